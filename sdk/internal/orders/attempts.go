package orders

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/tables"
)

func attemptIDs(attempts []rules.Attempt) []int64 {
	return pg.Column(attempts, func(a rules.Attempt) int64 { return a.ID })
}

// CloseAttempts queues the closing of a locked order's attempts at their providers.
func CloseAttempts(ctx context.Context, tx *pg.Tx, attempts []rules.Attempt, now time.Time) error {
	if len(attempts) == 0 {
		return nil
	}
	return tx.Query(`
		WITH closed AS (
			UPDATE payonce.declarations SET closed_at = @now WHERE id = ANY (@ids) AND closed_at IS NULL RETURNING *
		)
		INSERT INTO payonce.jobs (kind, lane, target_id, account_key, account, transaction_id, reference, due_at)
		SELECT @kind, @lane, id, account_key, account, transaction_id, coalesce(nullif(order_reference, ''), reference), @now FROM closed`,
		pg.Args{"ids": attemptIDs(attempts), "now": now, "kind": jobs.KindClose, "lane": jobs.LaneEvents}).Run(ctx)
}

// WithdrawAttempts marks a locked order's attempts, so that money on them is held.
func WithdrawAttempts(ctx context.Context, tx *pg.Tx, attempts []rules.Attempt, now time.Time) error {
	if len(attempts) == 0 {
		return nil
	}
	return tx.Query(`UPDATE payonce.declarations SET withdrawn_at = @now WHERE id = ANY (@ids)`, pg.Args{"now": now, "ids": attemptIDs(attempts)}).Run(ctx)
}

// Attempt returns a declaration by id.
func Attempt(ctx context.Context, q pg.DB, id int64) (rules.Attempt, error) {
	var a rules.Attempt
	err := q.Query(`SELECT `+tables.AttemptColumns+` FROM payonce.declarations WHERE id = @id`, pg.Args{"id": id}).Scan(ctx, &a)
	return a, err
}

// LookAtLink has a worker ask at a time, unless that is zero, whether a link's order has expired.
func LookAtLink(ctx context.Context, tx *pg.Tx, merchant string, order rules.Subject, at time.Time) error {
	if at.IsZero() {
		return nil
	}
	return jobs.Add(ctx, tx, jobs.Job{Subject: order, Kind: jobs.KindLinkDate, Payload: []byte(merchant), DueAt: at})
}
