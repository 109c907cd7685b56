package decisions

import (
	"cmp"
	"context"
	"fmt"

	"github.com/payonce/payonce/sdk/internal/claim"
	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/payments"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/telemetry"
	"github.com/payonce/payonce/sdk/internal/valid"
	"github.com/payonce/payonce/sdk/paytype"
)

// Supplement is what a person must give where a payment lacks it.
type Supplement struct {
	Amount        *paytype.Money
	TransactionID string
}

// Release sends a held or unconfirmed payment to the success handler.
func (d Desk) Release(ctx context.Context, r Ruling, given Supplement) error {
	return d.decide(ctx, r, paytype.VerdictReleased, func(closed *closing) error {
		tx, open, p := closed.Tx, &closed.Case, closed.Payment
		if err := given.complete(&p, open.ExpectedCurrency()); err != nil {
			return err
		}
		if err := refuseOrderless(ctx, tx, p); err != nil {
			return err
		}
		if open.TransactionID == "" {
			if err := refuseForeignID(ctx, tx, p); err != nil {
				return err
			}
		}
		open.Subject = p.Subject
		if p.State == paytype.StateUnconfirmed {
			return d.claimByPerson(ctx, tx, p, r.By)
		}
		p = rules.Released(p)
		if err := payments.Save(ctx, tx, p); err != nil || p.State == paytype.StateHeld {
			return err
		}
		return d.Queue(ctx, tx, jobs.KindSuccess, p.ID, p.Subject)
	})
}

func (s Supplement) complete(p *rules.Payment, currency string) error {
	if s.Amount != nil {
		s.Amount = new(rules.InCurrency(*s.Amount, currency))
		switch {
		case !paytype.IsCurrency(s.Amount.Currency):
			return valid.Error("Release.Amount.Currency", "must be an upper-case ISO 4217 code, such as XOF")
		case s.Amount.Minor < 0:
			return valid.Error("Release.Amount.Minor", "must be at least 0")
		}
	}
	switch stored := (paytype.Money{Minor: p.Amount, Currency: p.Currency}); {
	case p.Currency == "" && (s.Amount == nil || s.Amount.Minor == 0):
		return valid.Error("Release.Amount", "is required, because the payment has none")
	case p.Currency == "":
		p.Amount, p.Currency = s.Amount.Minor, s.Amount.Currency
	case s.Amount != nil && *s.Amount != stored:
		return valid.Error("Release.Amount", "differs from the payment's "+stored.String())
	}
	switch {
	case p.TransactionID == "" && s.TransactionID == "":
		return valid.Error("Release.TransactionID", "is required, because the payment has none")
	case p.TransactionID != "" && s.TransactionID != "" && s.TransactionID != p.TransactionID:
		return valid.Error("Release.TransactionID", "differs from the payment's")
	}
	p.TransactionID = cmp.Or(p.TransactionID, s.TransactionID)
	return nil
}

// refuseForeignID keeps a mistyped id from closing the case as a duplicate of
// another order's payment, or from paying another order.
func refuseForeignID(ctx context.Context, tx *pg.Tx, p rules.Payment) error {
	other, found, err := payments.Find(ctx, tx, p.Subject)
	if err == nil && !found {
		other.Reference, found, err = declaredOrder(ctx, tx, p.Subject)
	}
	if found && other.Reference != p.Reference {
		return valid.Error("Release.TransactionID", fmt.Sprintf("belongs to order %q", other.Reference))
	}
	return err
}

// claimByPerson replaces an unconfirmed payment with a claim like any other, so
// that it cannot double one that the provider confirms.
func (d Desk) claimByPerson(ctx context.Context, tx *pg.Tx, p rules.Payment, by string) error {
	if err := payments.DeleteUnconfirmed(ctx, tx, p.ID); err != nil {
		return err
	}
	paid := paytype.Transaction{Status: paytype.StatusSucceeded, Amount: &paytype.Money{Minor: p.Amount, Currency: p.Currency}, Receipt: p.Receipt, PaidAt: p.PaidAt}
	notice := &claim.Notice{
		Entry: d.Entry(p.Subject, paytype.EventPayment, "", paid.Amount.String()),
		Claim: claim.New(paid, claim.StampOf(p), paytype.SourcePerson), Trace: telemetry.Parent(ctx),
	}
	notice.Reference = cmp.Or(p.AttemptReference, p.Reference)
	notice.Actor, notice.Claim.Waived, notice.Claim.Personal = by, p.Reason, p.Personal
	_, err := claim.Record(ctx, tx, []*claim.Notice{notice})
	return err
}
