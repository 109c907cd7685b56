package decisions

import (
	"context"
	"fmt"
	"time"

	"github.com/payonce/payonce/sdk/internal/audit"
	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/orders"
	"github.com/payonce/payonce/sdk/internal/payments"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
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
	return d.Pool.InTx(ctx, func(tx *pg.Tx) error {
		closed, err := r.lockClosed(ctx, tx)
		if err != nil {
			return err
		}
		var p rules.Payment
		if closed.PaymentID != 0 {
			if p, err = r.lockPayment(ctx, tx, closed); err != nil {
				return err
			}
		}
		var others []cases.Case
		if closed.StandsForAll() {
			if others, err = cases.DismissedWith(ctx, tx, closed); err != nil {
				return err
			}
		}
		for _, c := range append([]cases.Case{closed.Case}, others...) {
			if err := openAgain(ctx, tx, c, d.Now()); err != nil {
				return err
			}
		}
		if p.ID != 0 {
			if err := payments.Save(ctx, tx, rules.Reopened(p, closed.Kind, closed.Reason)); err != nil {
				return err
			}
		}
		return audit.Log(ctx, tx, d.DecisionEntry(closed.Subject, paytype.VerdictReopened, r.Decision))
	})
}

// lockClosed returns the ruling's case, or why it cannot be reopened.
func (r Ruling) lockClosed(ctx context.Context, tx *pg.Tx) (cases.Closed, error) {
	closed, found, err := cases.LockClosed(ctx, tx, r.AccountKeys, r.CaseID)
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

func (r Ruling) lockPayment(ctx context.Context, tx *pg.Tx, closed cases.Closed) (rules.Payment, error) {
	if err := unarchivePayment(ctx, tx, closed.PaymentID); err != nil {
		return rules.Payment{}, err
	}
	locked, found, err := orders.LockPayment(ctx, tx, closed.PaymentID, closed.Subject)
	if err == nil {
		// A refund may have come between the first look and the lock.
		_, err = r.lockClosed(ctx, tx)
	}
	if err == nil && !found {
		err = r.notFound()
	}
	return locked.Payment, err
}

// openAgain opens a new case like a closed one, and puts back its job and its webhooks.
func openAgain(ctx context.Context, tx *pg.Tx, c cases.Case, now time.Time) (err error) {
	if c.Kind == paytype.CaseDead {
		if c.JobID, err = restoreJob(ctx, tx, c); err != nil {
			return err
		}
	}
	for _, id := range c.WebhookIDs {
		if err := unarchive(ctx, tx, "audit_log", id); err != nil {
			return err
		}
	}
	if _, err := tx.Query(`UPDATE payonce.cases SET reopened_at = @now, finding = '', job_kind = '', job_payload = NULL WHERE number = @number`,
		pg.Args{"now": now, "number": c.Number}).Exec(ctx); err != nil {
		return err
	}
	return cases.Open(ctx, tx, c)
}

// unarchivePayment brings a payment back from the archive, if it is there, and keeps it from going.
func unarchivePayment(ctx context.Context, tx *pg.Tx, id int64) error {
	return unarchive(ctx, tx, "payments", id)
}

func unarchive(ctx context.Context, tx *pg.Tx, table string, id int64) error {
	// The lock waits for a move to the archive that is under way.
	if live, err := tx.Query(`SELECT 1 FROM payonce.`+table+` WHERE id = @id FOR KEY SHARE`, pg.Args{"id": id}).Exec(ctx); err != nil || live == 1 {
		return err
	}
	return tx.Query(`
		WITH moved AS (DELETE FROM payonce.archived_`+table+` WHERE id = @id RETURNING *)
		INSERT INTO payonce.`+table+` SELECT * FROM moved`, pg.Args{"id": id}).Run(ctx)
}
