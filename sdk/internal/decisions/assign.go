package decisions

import (
	"context"
	"fmt"
	"slices"

	"github.com/payonce/payonce/sdk/internal/claim"
	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/payments"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/valid"
	"github.com/payonce/payonce/sdk/paytype"
)

// Assign says which order a payment is for, and leaves the rest to the usual rules.
func (d Desk) Assign(ctx context.Context, r Ruling, reference, transactionID string) error {
	return d.decide(ctx, r, paytype.VerdictAssigned, func(closed *closing) (err error) {
		tx, open, p := closed.Tx, &closed.Case, closed.Payment
		if !rules.MayAssign(p.Reason, p.Assigned) {
			return valid.Error("the payment", fmt.Sprintf("is %s as %s, which another order would not cure", p.State, p.Reason))
		}
		switch {
		case p.TransactionID == "" && transactionID == "":
			return valid.Error("Assignment.TransactionID", "is required, because the payment's row lacks the id that its webhook would carry")
		case p.TransactionID == "":
			p.TransactionID = transactionID
		case transactionID != "" && transactionID != p.TransactionID:
			return valid.Error("Assignment.TransactionID", "differs from the payment's")
		}
		if err := refuseTwin(ctx, tx, p); err != nil {
			return err
		}
		if declared, found, err := declaredOrder(ctx, tx, p.Subject); err != nil {
			return err
		} else if found && declared != reference {
			return valid.Error("the payment", fmt.Sprintf("was declared for order %q", declared))
		}
		p = rules.Assigned(p, reference)
		open.Subject = p.Subject
		if open.Kind == paytype.CaseUnconfirmed {
			if p.ID, err = d.claimAssigned(ctx, tx, p, r.By); err != nil {
				return err
			}
		}
		if err := payments.Save(ctx, tx, p); err != nil {
			return err
		}
		return d.Queue(ctx, tx, jobs.KindSuccess, p.ID, p.Subject)
	})
}

// claimAssigned replaces an unconfirmed payment with a claim, and returns the new payment's id.
func (d Desk) claimAssigned(ctx context.Context, tx *pg.Tx, p rules.Payment, by string) (int64, error) {
	if err := payments.DeleteUnconfirmed(ctx, tx, p.ID); err != nil {
		return 0, err
	}
	entry := d.Entry(p.Subject, paytype.EventPayment, "", paytype.Money{Minor: p.Amount, Currency: p.Currency}.String())
	entry.Actor, p.Source, p.Reason = by, paytype.SourcePerson, paytype.ReasonNoOrder
	id, won, err := claim.WithoutOrder(ctx, tx, entry, p)
	if err == nil && !won {
		err = valid.Error("transaction "+p.TransactionID, "is on record already, so this is no new money: dismiss the case")
	}
	return id, err
}

// refuseTwin keeps a row from being credited when its money has since come under another id.
func refuseTwin(ctx context.Context, tx *pg.Tx, p rules.Payment) error {
	if p.Source != paytype.SourceLedger || p.Repeats() {
		return nil
	}
	twins, err := payments.Twins(ctx, tx, p)
	if i := slices.IndexFunc(twins, func(twin rules.Payment) bool {
		return twin.AccountKey == p.AccountKey && twin.TransactionID != p.TransactionID
	}); i >= 0 {
		return valid.Error("the payment", fmt.Sprintf("has the receipt of transaction %q, so it is no new money: dismiss the case", twins[i].TransactionID))
	}
	return err
}

// refuseOrderless keeps a release from crediting a row that nothing ties to an order.
func refuseOrderless(ctx context.Context, tx *pg.Tx, p rules.Payment) error {
	if rules.NeedsOrder(p.Reason, p.Reference) {
		return valid.Error("the payment", "has no order: assign it to one")
	}
	return refuseTwin(ctx, tx, p)
}

// declaredOrder returns the order that a transaction was declared for by its id.
func declaredOrder(ctx context.Context, q pg.DB, s rules.Subject) (string, bool, error) {
	return pg.First[string](ctx, q.Query(`
		SELECT coalesce(nullif(order_reference, ''), reference) FROM payonce.declarations
		WHERE transaction_id = @transaction_id AND by_reference = '' AND account_key = @account_key`,
		pg.Args{"transaction_id": s.TransactionID, "account_key": s.AccountKey}))
}
