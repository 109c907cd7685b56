// Package decisions tells the app of cases, and carries out what people decide about them.
package decisions

import (
	"cmp"
	"context"
	"fmt"

	"github.com/payonce/payonce/sdk/internal/audit"
	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/orders"
	"github.com/payonce/payonce/sdk/internal/payments"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/refunds"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/stage"
	"github.com/payonce/payonce/sdk/internal/text"
	"github.com/payonce/payonce/sdk/internal/valid"
	"github.com/payonce/payonce/sdk/paytype"
)

// Desk carries out what people decide about cases.
type Desk struct {
	stage.Env
	Pool *pg.Pool
}

// Ruling is a person's decision about one case.
type Ruling struct {
	stage.Decision
	CaseID string

	// AccountKeys are the accounts that the person may act on.
	AccountKeys []string
}

func (r Ruling) notFound() error { return fmt.Errorf("%w: %.64q", paytype.ErrCaseNotFound, r.CaseID) }

// closing is a case that has just been closed, with what it is about under lock.
type closing struct {
	*pg.Tx

	// The action may correct Case's Subject, under which the decision is filed.
	Case cases.Case

	// Payment is zero for dead work. Refunds is nil unless the case is a refund's.
	Payment rules.Payment
	Refunds *refunds.Locked
}

// decide closes a case and commits what follows from that, if the rules allow the
// verdict for that kind of case.
func (d Desk) decide(ctx context.Context, r Ruling, verdict paytype.Verdict, act func(*closing) error) error {
	open, found, err := cases.Get(ctx, d.Pool, r.AccountKeys, r.CaseID)
	switch {
	case err != nil:
		return fmt.Errorf("read case %s: %w", r.CaseID, err)
	case !found:
		return r.notFound()
	case !rules.MayDecide(open.Kind, open.Unreadable(), verdict):
		return valid.Error("case "+r.CaseID, fmt.Sprintf("is %s and cannot be %s", open.Kind, verdict))
	}
	return d.Pool.InTx(ctx, func(tx *pg.Tx) error {
		closed, decision := &closing{Tx: tx, Case: open}, d.DecisionEntry(open.Subject, verdict, r.Decision)
		if err := closed.lock(ctx); err != nil {
			return fmt.Errorf("case %s: %w", r.CaseID, err)
		}
		if done, err := cases.Close(ctx, tx, open, decision); err != nil || !done {
			return cmp.Or(err, r.notFound())
		}
		if err := act(closed); err != nil {
			return fmt.Errorf("case %s: %w", r.CaseID, err)
		}
		decision.Subject = closed.Case.Subject
		if decision.Subject != open.Subject {
			if err := cases.Rename(ctx, tx, closed.Case); err != nil {
				return err
			}
		}
		return audit.Log(ctx, tx, decision)
	})
}

func (c *closing) lock(ctx context.Context) (err error) {
	switch open := c.Case; {
	case open.JobID != 0:
		err = lockJob(ctx, c.Tx, open)
	case open.RefundID != 0:
		c.Refunds, err = refunds.Lock(ctx, c.Tx, open.Subject)
	case open.PaymentID != 0:
		var locked orders.LockedPayment
		locked, _, err = orders.LockPayment(ctx, c.Tx, open.PaymentID, open.Subject)
		c.Payment = locked.Payment
	}
	return err
}

// Retry gives dead work a new round of attempts, or has a refund asked for again.
func (d Desk) Retry(ctx context.Context, r Ruling) error {
	return d.decide(ctx, r, paytype.VerdictRetried, func(tx *closing) error {
		now := d.Now()
		if tx.Refunds == nil {
			return reviveJob(ctx, tx.Tx, tx.Case, now)
		}
		again, err := tx.Refunds.Request("", r.By, text.Clean(r.Why, len(r.Why)), now)
		if err == nil {
			_, err = tx.Refunds.Save(ctx, again, now, now)
		}
		return err
	})
}

// Reprocess has a worker read a case's unreadable webhooks again.
func (d Desk) Reprocess(ctx context.Context, r Ruling) error {
	return d.decide(ctx, r, paytype.VerdictReprocessed, func(tx *closing) error {
		for _, id := range tx.Case.WebhookIDs {
			stored, err := audit.Get(ctx, tx, id)
			if err != nil {
				return err
			}
			if stored.Body == nil {
				return valid.Error("the webhook", "was not kept, because its adapter is not a Masker or it was purged")
			}
			if err := d.Queue(ctx, tx.Tx, jobs.KindReprocess, id, tx.Case.Subject); err != nil {
				return err
			}
		}
		if tx.Payment.ID == 0 {
			return nil
		}
		// The payment is still unconfirmed, in a case of its own.
		return cases.FitPayment(ctx, tx.Tx, tx.Payment)
	})
}

// Dismiss closes any case without crediting or running anything.
func (d Desk) Dismiss(ctx context.Context, r Ruling) error {
	return d.decide(ctx, r, paytype.VerdictDismissed, func(tx *closing) (err error) {
		switch now := d.Now(); {
		case tx.Case.JobID != 0:
			err = dropJob(ctx, tx.Tx, tx.Case)
		case tx.Refunds != nil:
			asked, _ := tx.Refunds.Requested()
			_, err = tx.Refunds.Save(ctx, asked.Abandoned(), now, now)
		case tx.Payment.ID != 0:
			err = payments.Save(ctx, tx.Tx, rules.Dismissed(tx.Payment))
		case tx.Case.StandsForAll():
			err = cases.DismissRestore(ctx, tx.Tx, tx.Case)
		}
		return err
	})
}
