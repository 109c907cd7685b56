package decisions

import (
	"cmp"
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/loop"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/stage"
)

const (
	announceInterval = 30 * time.Second
	announceBatch    = 5000
)

// Announcer tells the app of each case that opens.
type Announcer struct {
	stage.Env
	Pool   *pg.Pool
	OnCase stage.Hook[cases.Case]

	// Interval is the pause between two looks for cases that were left to it, if not the default.
	Interval time.Duration
}

// Run looks for the cases that were left to it, until ctx ends.
func (a Announcer) Run(ctx context.Context) {
	loop.Repeat(ctx, a.Logger, "look for new cases", cmp.Or(a.Interval, announceInterval), func(ctx context.Context) error {
		_, err := a.QueueNew(ctx)
		return err
	})
}

// QueueNew gives a job to each case that a worker without the handler came to, and reports whether there were any.
func (a Announcer) QueueNew(ctx context.Context) (bool, error) {
	if a.OnCase == nil {
		return false, nil
	}
	// Even an insert of no jobs would wake the workers.
	if unheard, err := a.Pool.Query(`SELECT FROM payonce.cases WHERE closed_at IS NULL AND NOT heard LIMIT 1`).Exec(ctx); unheard == 0 {
		return false, err
	}
	queued, err := announceCases(ctx, a.Pool, a.Now(), announceBatch)
	return queued > 0, err
}

// Announce runs a case's job.
func (a Announcer) Announce(ctx context.Context, tx *jobs.Tx) (jobs.Step, error) {
	if taken, err := tx.Take(ctx); err != nil || !taken {
		return jobs.Step{}, err
	}
	open, found, err := announcedCase(ctx, tx, tx.Job.TargetID)
	if err != nil || !found {
		return jobs.Step{}, err
	}
	// During the deploy that adds the handler, the case is left to a worker that has it.
	if a.OnCase == nil {
		return jobs.Step{}, markUnheard(ctx, tx, open)
	}
	return a.OnCase.Step(tx, open.Subject, open), nil
}

// announceCases gives a job to a batch of the open cases that OnCase has not heard of,
// because a worker without that handler came to them, and returns how many.
func announceCases(ctx context.Context, q pg.DB, now time.Time, batch int) (int64, error) {
	return q.Query(`
		WITH unheard AS (
			UPDATE payonce.cases SET heard = true WHERE number = ANY (ARRAY(
				SELECT number FROM payonce.cases WHERE closed_at IS NULL AND NOT heard ORDER BY since LIMIT @batch FOR UPDATE SKIP LOCKED))
			RETURNING *
		) `+cases.Announcing(`unheard`, `@now`), pg.Args{"now": now, "batch": batch}).Exec(ctx)
}

// announcedCase returns the case that a job is about, if it is still open.
func announcedCase(ctx context.Context, q pg.DB, number int64) (cases.Case, bool, error) {
	return pg.First[cases.Case](ctx, q.Query(cases.SelectOpen+` AND number = @number`, pg.Args{"number": number}))
}

// markUnheard lets a case be announced again.
func markUnheard(ctx context.Context, q pg.DB, c cases.Case) error {
	return q.Query(`UPDATE payonce.cases SET heard = false WHERE number = @number`, pg.Args{"number": c.Number}).Run(ctx)
}
