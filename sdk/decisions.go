package sdk

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/payonce/payonce/sdk/internal/stage"
	"github.com/payonce/payonce/sdk/internal/store"
	"github.com/payonce/payonce/sdk/internal/telemetry"
	"github.com/payonce/payonce/sdk/internal/valid"
)

// Decision is who acts and why. Both go to the audit log.
type Decision struct {
	By  string `validate:"notblank,key"`
	Why string `validate:"notblank,max=1000"`

	// Scope limits what may be acted on.
	Scope Scope
}

func (d Decision) signed() stage.Decision { return stage.Decision{By: d.By, Why: d.Why} }

// Release is a decision to credit a payment.
type Release struct {
	Decision

	// Amount is required if the case has none. It cannot overrule the provider's.
	Amount *Money

	// TransactionID is required if the case has none. Take it from the provider's
	// dashboard: it is what makes a later webhook a duplicate.
	TransactionID string `validate:"key"`
}

// Release sends a held or unconfirmed payment to the success handler. However
// often it is called, the payment is credited once; later calls get
// [ErrCaseNotFound]. If the order has been paid since the payment was held for
// another reason, it is held again as [ReasonOrderAlreadyPaid], in a new case.
func (c *Client) Release(ctx context.Context, caseID string, r Release) error {
	if err := valid.Struct(r); err != nil {
		return err
	}
	return c.decide(ctx, caseID, r.Decision, VerdictReleased, []CaseKind{CaseHeld, CaseUnconfirmed},
		func(tx *store.Tx, open *store.Case) (bool, error) {
			p, found, err := lockCase(ctx, tx, *open)
			if err != nil || !found {
				return false, err
			}
			if err := r.complete(&p); err != nil {
				return false, err
			}
			if open.TransactionID == "" {
				if err := refuseForeignID(ctx, tx, p); err != nil {
					return false, err
				}
			}
			open.Subject = p.Subject
			if p.State == StateUnconfirmed {
				return true, c.claimByPerson(ctx, tx, p, r.By)
			}
			p.State, p.Reason, p.Waived = StateReceived, "", p.Reason
			if err := tx.SavePayment(ctx, p); err != nil {
				return false, err
			}
			return true, c.env.Queue(ctx, tx, store.JobSuccess, p.ID, p.Subject)
		})
}

// complete fills in what the person had to give.
func (r Release) complete(p *store.Payment) error {
	switch known := (Money{Minor: p.Amount, Currency: p.Currency}); {
	case p.Currency == "" && (r.Amount == nil || r.Amount.Minor == 0):
		return valid.Error("Release.Amount", "is required, because the payment has none")
	case p.Currency == "":
		p.Amount, p.Currency = r.Amount.Minor, r.Amount.Currency
	case r.Amount != nil && *r.Amount != known:
		return valid.Error("Release.Amount", "differs from the payment's "+known.String())
	}
	switch {
	case p.TransactionID == "" && r.TransactionID == "":
		return valid.Error("Release.TransactionID", "is required, because the payment has none")
	case p.TransactionID != "" && r.TransactionID != "" && r.TransactionID != p.TransactionID:
		return valid.Error("Release.TransactionID", "differs from the payment's")
	}
	p.TransactionID = cmp.Or(p.TransactionID, r.TransactionID)
	return nil
}

// refuseForeignID keeps a mistyped id from closing the case as a duplicate of
// another order's payment.
func refuseForeignID(ctx context.Context, tx *store.Tx, p store.Payment) error {
	other, found, err := tx.FindPayment(ctx, p.Subject)
	if found && other.Reference != p.Reference {
		return valid.Error("Release.TransactionID", fmt.Sprintf("belongs to order %q", other.Reference))
	}
	return err
}

// claimByPerson replaces an unconfirmed payment with a claim like any other, so
// that it cannot double one that the provider confirms.
func (c *Client) claimByPerson(ctx context.Context, tx *store.Tx, p store.Payment, by string) error {
	if err := tx.DeletePayment(ctx, p.ID); err != nil {
		return err
	}
	paid := Transaction{Status: StatusSucceeded, Amount: &Money{Minor: p.Amount, Currency: p.Currency}}
	notice := &store.Notice{Entry: c.env.Entry(p.Subject, EventPayment, "", paid.Amount.String()), Claim: store.NewClaim(paid, p.Merchant, SourcePerson), Trace: telemetry.Parent(ctx)}
	notice.Actor, notice.Claim.Waived = by, p.Reason
	_, err := tx.Record(ctx, []*store.Notice{notice})
	return err
}

// Retry gives dead work a new round of attempts. Work that has completed cannot
// be dead, so Retry cannot credit twice.
func (c *Client) Retry(ctx context.Context, caseID string, d Decision) error {
	return c.decide(ctx, caseID, d, VerdictRetried, []CaseKind{CaseDead}, func(tx *store.Tx, open *store.Case) (bool, error) {
		return tx.ReviveJob(ctx, open.RowID, c.config.Now())
	})
}

// Reprocess has a worker read an unreadable webhook again, after the adapter was
// fixed. If it is still unreadable, the case opens again.
func (c *Client) Reprocess(ctx context.Context, caseID string, d Decision) error {
	return c.decide(ctx, caseID, d, VerdictReprocessed, []CaseKind{CaseUnreadable}, func(tx *store.Tx, open *store.Case) (bool, error) {
		if closed, err := tx.SetWebhookOpen(ctx, open.RowID, false); err != nil || !closed {
			return false, err
		}
		stored, err := tx.Webhook(ctx, open.RowID)
		if err != nil {
			return false, err
		}
		if stored.Body == nil {
			return false, valid.Error("the webhook", "was not kept, because its adapter is not a Masker")
		}
		return true, c.env.Queue(ctx, tx, store.JobReprocess, open.RowID, open.Subject)
	})
}

// Dismiss closes any case without crediting or running anything, for good. A
// dismissed unconfirmed payment is still credited if the provider later confirms it.
func (c *Client) Dismiss(ctx context.Context, caseID string, d Decision) error {
	return c.decide(ctx, caseID, d, VerdictDismissed, caseKinds, func(tx *store.Tx, open *store.Case) (bool, error) {
		switch open.Origin {
		case store.CaseWork:
			return tx.DropJob(ctx, open.RowID, c.config.Now())
		case store.CaseWebhook:
			return tx.SetWebhookOpen(ctx, open.RowID, false)
		}
		p, found, err := lockCase(ctx, tx, *open)
		if err != nil || !found {
			return false, err
		}
		if p.State == StateCredited {
			p.Reason, p.Waived = "", p.Reason
		} else {
			p.State = StateDismissed
		}
		return true, tx.SavePayment(ctx, p)
	})
}

// lockCase reports false if the payment has moved on since the case was read.
func lockCase(ctx context.Context, tx *store.Tx, open store.Case) (store.Payment, bool, error) {
	locked, found, err := tx.LockPayment(ctx, open.RowID, open.Subject)
	unchanged := locked.Holds == open.Holds && locked.Reason == open.Reason && (CaseKind(locked.State) == open.Kind || open.Kind == CaseFlagged)
	return locked.Payment, found && unchanged, err
}

// decide commits an action and its audit row together. act reports false if
// someone else closed the case first.
func (c *Client) decide(
	ctx context.Context, caseID string, d Decision, verdict Verdict, kinds []CaseKind, act func(*store.Tx, *store.Case) (bool, error),
) error {
	if err := valid.Struct(d); err != nil {
		return err
	}
	notFound := fmt.Errorf("%w: %.64q", ErrCaseNotFound, caseID)
	origin, rowID := parseCaseID(caseID)
	if origin == "" {
		return notFound
	}
	accounts, err := c.inScope(ctx, d.Scope, "")
	if err != nil {
		return err
	}
	cases, err := c.general.Cases(ctx, store.CaseFilter{AccountKeys: store.Keys(accounts), Origin: origin, RowID: rowID, Limit: 1})
	if err != nil {
		return fmt.Errorf("read case %s: %w", caseID, err)
	}
	if len(cases) == 0 || formatCaseID(cases[0]) != caseID {
		return notFound
	}
	open := &cases[0]
	if !slices.Contains(kinds, open.Kind) {
		return valid.Error("case "+caseID, fmt.Sprintf("is %s and cannot be %s", open.Kind, verdict))
	}

	return c.general.InTx(ctx, func(tx *store.Tx) error {
		acted, err := act(tx, open)
		if err != nil {
			return fmt.Errorf("case %s: %w", caseID, err)
		}
		if !acted {
			return notFound
		}
		return tx.Log(ctx, c.env.DecisionEntry(open.Subject, verdict, d.signed()))
	})
}
