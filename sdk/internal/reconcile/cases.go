package reconcile

import (
	"cmp"
	"context"
	"fmt"

	"github.com/payonce/payonce/sdk/internal/audit"
	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

func paymentCaseKey(id int64) string { return fmt.Sprintf("books:payment:%d", id) }
func refundCaseKey(id int64) string  { return fmt.Sprintf("books:refund:%d", id) }

// caseKey is empty unless the row is a case of its own. It says how the row differs, so
// that what a person has dismissed excuses no other difference.
func (f finding) caseKey() string {
	if f.Outcome != rules.RowDiffers {
		return ""
	}
	return fmt.Sprintf("books:row:%d:%s:%s", f.row.ID, f.Reason, f.theirs())
}

// theirs is the provider's amount, or a statement's where that says otherwise.
func (f finding) theirs() paytype.Money {
	if f.row.StatedGross != nil {
		return paytype.Money{Minor: *f.row.StatedGross, Currency: f.row.Currency}
	}
	return paytype.Money{Minor: f.row.Gross + f.ImpliedFee, Currency: f.row.Currency}
}

// ours is what we have for the row. A refund that is not matched to it has a line of its own.
func (f finding) ours() paytype.Money {
	switch {
	case !f.row.Outgoing:
		return paytype.Money{Minor: f.Payment.Amount, Currency: f.Payment.Currency}
	case f.Payment.RowRefund > 0:
		return paytype.Money{Minor: f.Payment.RowRefund, Currency: f.Payment.Currency}
	default:
		return paytype.Money{}
	}
}

func (f finding) ref() paytype.Ref {
	return paytype.Ref{
		TransactionID: cmp.Or(f.Payment.TransactionID, f.row.TransactionID), Reference: cmp.Or(f.Payment.Reference, f.row.Reference),
	}
}

// keepCase opens and closes a row's case to fit its outcome, and returns the case's key.
func (b book) keepCase(ctx context.Context, tx *pg.Tx, f finding) (string, error) {
	key := f.caseKey()
	if key == f.row.CaseKey {
		return key, nil
	}
	if f.row.CaseKey != "" {
		if err := b.closeCases(ctx, tx, f.row.CaseKey); err != nil || key == "" {
			return "", err
		}
	}
	detail := fmt.Sprintf("row %s of %s", f.row.ProviderID, f.row.At.UTC().Format("2006-01-02 15:04 UTC"))
	if f.row.ProviderType != "" {
		detail += ", " + f.row.ProviderType
	}
	return key, b.openCase(ctx, tx, cases.Case{
		Finding: key, Subject: b.subject(cmp.Or(f.ref().TransactionID, f.row.ProviderID), f.ref().Reference), Reason: f.Reason, Detail: detail,
		Amount: f.theirs().Minor, Currency: f.theirs().Currency, DeclaredAmount: f.ours().Minor, DeclaredCurrency: f.ours().Currency,
	})
}

func (b book) openCase(ctx context.Context, tx *pg.Tx, c cases.Case) error {
	c.Kind, c.Since = paytype.CaseDifference, b.Now()
	if err := cases.Open(ctx, tx, c); err != nil {
		return err
	}
	return audit.Log(ctx, tx, b.Entry(c.Subject, paytype.EventLedger, paytype.VerdictDiffers, string(c.Reason)))
}

// closeCases ends those of the cases that exist.
func (b book) closeCases(ctx context.Context, tx *pg.Tx, keys ...string) error {
	open, err := cases.Differences(ctx, tx, b.account.Key, keys)
	if err != nil {
		return err
	}
	for key, c := range open {
		if err := cases.EndFinding(ctx, tx, b.account.Key, key); err != nil {
			return err
		}
		if err := audit.Log(ctx, tx, b.Entry(c.Subject, paytype.EventLedger, paytype.VerdictAgrees, string(c.Reason))); err != nil {
			return err
		}
	}
	return nil
}
