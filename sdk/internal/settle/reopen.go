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

// Reopen undoes a dismissal. It queues nothing.
func (d Desk) Reopen(ctx context.Context, r Ruling) error {
	return d.Pool.InTx(ctx, func(tx *store.Tx) error {
		closed, err := r.lockClosed(ctx, tx)
		if err != nil {
			return err
		}
		var p store.Payment
		if closed.PaymentID != 0 {
			if p, err = r.lockPayment(ctx, tx, closed); err != nil {
				return err
			}
		}
		if err := tx.Reopen(ctx, closed.Case, d.Now()); err != nil {
			return err
		}
		if p.ID != 0 {
			if err := tx.SavePayment(ctx, rules.Reopened(p, closed.Kind, closed.Reason)); err != nil {
				return err
			}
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

func (r Ruling) lockPayment(ctx context.Context, tx *store.Tx, closed store.ClosedCase) (store.Payment, error) {
	if err := tx.UnarchivePayment(ctx, closed.PaymentID); err != nil {
		return store.Payment{}, err
	}
	locked, found, err := tx.LockPayment(ctx, closed.PaymentID, closed.Subject)
	if err == nil {
		// A refund may have come between the first look and the lock.
		_, err = r.lockClosed(ctx, tx)
	}
	if err == nil && !found {
		err = r.notFound()
	}
	return locked.Payment, err
}
