package settle

import (
	"context"
	"fmt"

	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/stage"
	"github.com/payonce/payonce/sdk/internal/store"
	"github.com/payonce/payonce/sdk/internal/text"
	"github.com/payonce/payonce/sdk/internal/valid"
	"github.com/payonce/payonce/sdk/paytype"
)

// Desk carries out what people decide about cases.
type Desk struct {
	stage.Env
	Pool *store.Pool
}

// Ruling is a person's decision about one case.
type Ruling struct {
	stage.Decision
	CaseID string

	// AccountKeys are the accounts that the person may act on.
	AccountKeys []string
}

func (r Ruling) notFound() error { return fmt.Errorf("%w: %.64q", paytype.ErrCaseNotFound, r.CaseID) }

// Action closes a case. It reports false if someone else did so first. It may
// correct the case's Subject, under which the decision is filed.
type Action func(tx *store.Tx, open *store.Case) (bool, error)

// Decide commits an action and its audit row together, if the rules allow the
// verdict for that kind of case.
func (d Desk) Decide(ctx context.Context, r Ruling, verdict paytype.Verdict, act Action) error {
	open, found, err := d.Pool.Case(ctx, r.AccountKeys, r.CaseID)
	switch {
	case err != nil:
		return fmt.Errorf("read case %s: %w", r.CaseID, err)
	case !found:
		return r.notFound()
	case !rules.MayDecide(open.Kind, open.Origin == store.CaseWebhook, verdict):
		return valid.Error("case "+r.CaseID, fmt.Sprintf("is %s and cannot be %s", open.Kind, verdict))
	}
	return d.Pool.InTx(ctx, func(tx *store.Tx) error {
		acted, err := act(tx, &open)
		if err != nil {
			return fmt.Errorf("case %s: %w", r.CaseID, err)
		}
		if !acted {
			return r.notFound()
		}
		if open.Origin == store.CaseWebhook && open.PaymentID != 0 {
			if _, err := tx.CloseWebhooks(ctx, open); err != nil {
				return err
			}
		}
		if err := tx.ForgetAnnouncement(ctx, open); err != nil {
			return err
		}
		return tx.RecordClosure(ctx, open, d.DecisionEntry(open.Subject, verdict, r.Decision))
	})
}

// LockCase locks a case's payment. It reports false if the payment has moved on
// since the case was read.
func LockCase(ctx context.Context, tx *store.Tx, open store.Case) (store.Payment, bool, error) {
	locked, found, err := tx.LockPayment(ctx, open.PaymentID, open.Subject)
	unchanged := locked.Holds == open.Holds && locked.Reason == open.Reason && rules.CaseOf(locked.Payment) == open.Kind
	return locked.Payment, found && unchanged, err
}

// Retry gives dead work a new round of attempts.
func (d Desk) Retry(ctx context.Context, r Ruling) error {
	return d.Decide(ctx, r, paytype.VerdictRetried, func(tx *store.Tx, open *store.Case) (bool, error) {
		if open.Origin == store.CaseRefund {
			return d.settleRefund(ctx, tx, *open, func(b rules.Refundable, _ store.Refund) (store.Refund, error) {
				return b.Request("", r.By, text.Clean(r.Why, len(r.Why)), d.Now())
			})
		}
		return tx.ReviveJob(ctx, open.RowID, d.Now())
	})
}

// Reprocess has a worker read an unreadable webhook again.
func (d Desk) Reprocess(ctx context.Context, r Ruling) error {
	return d.Decide(ctx, r, paytype.VerdictReprocessed, func(tx *store.Tx, open *store.Case) (bool, error) {
		closed, err := tx.CloseWebhooks(ctx, *open)
		if err != nil {
			return false, err
		}
		for _, id := range closed {
			stored, err := tx.Webhook(ctx, id)
			if err != nil {
				return false, err
			}
			if stored.Body == nil {
				return false, valid.Error("the webhook", "was not kept, because its adapter is not a Masker or it was purged")
			}
			if err := d.Queue(ctx, tx, store.JobReprocess, id, open.Subject); err != nil {
				return false, err
			}
		}
		return len(closed) > 0, nil
	})
}

// Dismiss closes any case without crediting or running anything.
func (d Desk) Dismiss(ctx context.Context, r Ruling) error {
	return d.Decide(ctx, r, paytype.VerdictDismissed, func(tx *store.Tx, open *store.Case) (bool, error) {
		switch {
		case open.Origin == store.CaseRefund:
			return d.settleRefund(ctx, tx, *open, func(_ rules.Refundable, asked store.Refund) (store.Refund, error) {
				return asked.Abandoned(), nil
			})
		case open.Origin == store.CaseWork:
			return tx.DropJob(ctx, open.RowID, d.Now())
		case open.Origin == store.CaseFinding:
			return tx.SetFindingOpen(ctx, open.RowID, false)
		case open.PaymentID == 0:
			return tx.SetWebhookOpen(ctx, open.RowID, false)
		}
		p, found, err := LockCase(ctx, tx, *open)
		if err != nil || !found {
			return false, err
		}
		return true, tx.SavePayment(ctx, rules.Dismissed(p))
	})
}
