package settle

import (
	"context"
	"fmt"

	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/store"
	"github.com/payonce/payonce/sdk/internal/valid"
	"github.com/payonce/payonce/sdk/paytype"
)

var obstacles = map[paytype.Obstacle]string{
	paytype.ObstacleNotDismissed: "only a dismissal can be undone",
	paytype.ObstacleRefunded:     "its payment has been refunded, or is being",
	paytype.ObstaclePayloadGone:  "the work's payload was purged, or deleted by the version of payonce that dismissed it",
	paytype.ObstacleOvertaken:    "what it was about has changed since",
}

// Closed lists closed cases.
func (d Desk) Closed(ctx context.Context, f store.ClosedFilter) ([]store.ClosedCase, error) {
	// On a read-only database, what is already there can still be listed.
	if err := d.Pool.AdoptDecisions(ctx); err != nil && d.Pool.Writable(ctx) {
		return nil, err
	}
	return d.Pool.ClosedCases(ctx, f)
}

// Reopen undoes a dismissal. It queues nothing.
func (d Desk) Reopen(ctx context.Context, r Ruling) error {
	if err := d.Pool.AdoptDecisions(ctx); err != nil {
		return fmt.Errorf("read case %s: %w", r.CaseID, err)
	}
	return d.Pool.InTx(ctx, func(tx *store.Tx) error {
		closed, err := r.lockClosed(ctx, tx)
		if err != nil {
			return err
		}
		if closed.PaymentID != 0 {
			if err := reopenPayment(ctx, tx, r, closed); err != nil {
				return err
			}
		}
		switch closed.Origin {
		case store.CaseWork:
			err = tx.RestoreJob(ctx, closed.Case)
		case store.CaseWebhook:
			err = tx.ReopenWebhook(ctx, closed.RowID)
		case store.CaseFinding:
			_, err = tx.SetFindingOpen(ctx, closed.RowID, true)
		}
		if err != nil {
			return err
		}
		if err := tx.MarkReopened(ctx, closed, d.Now()); err != nil {
			return err
		}
		return tx.Log(ctx, d.DecisionEntry(closed.Subject, paytype.VerdictReopened, r.Decision))
	})
}

// lockClosed returns the ruling's case, or why it cannot be reopened.
func (r Ruling) lockClosed(ctx context.Context, tx *store.Tx) (store.ClosedCase, error) {
	closed, found, err := tx.LockClosedCase(ctx, r.AccountKeys, r.CaseID)
	switch obstacle := closed.Obstacle(); {
	case err != nil:
		return closed, fmt.Errorf("read case %s: %w", r.CaseID, err)
	case !found || obstacle == paytype.ObstacleReopened:
		return closed, r.notFound()
	case obstacle != "":
		return closed, valid.Error("case "+r.CaseID, fmt.Sprintf("was %s and cannot be reopened: %s", closed.Verdict, obstacles[obstacle]))
	default:
		return closed, nil
	}
}

func reopenPayment(ctx context.Context, tx *store.Tx, r Ruling, closed store.ClosedCase) error {
	if err := tx.UnarchivePayment(ctx, closed.PaymentID); err != nil {
		return err
	}
	locked, found, err := tx.LockPayment(ctx, closed.PaymentID, closed.Subject)
	if err != nil {
		return err
	}
	// A refund may have come between the first look and the lock.
	if _, err := r.lockClosed(ctx, tx); err != nil {
		return err
	}
	if !found {
		return r.notFound()
	}
	return tx.SavePayment(ctx, rules.Reopened(locked.Payment, closed.Kind, closed.Reason))
}
