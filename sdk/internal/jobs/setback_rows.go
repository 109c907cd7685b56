package jobs

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/paytype"
)

// Setback is why a started job is not done, and what becomes of it.
type Setback struct {
	At time.Time

	// DueAt is zero to leave it as it is.
	DueAt time.Time
	Dead  bool

	// Queued means that the task stays with asynq, which will retry it.
	Queued bool

	// Attempts counts those used so far. Lost and Interrupted add a loss and an outage.
	Attempts          int
	Lost, Interrupted bool

	// Verdict and Detail go to the audit log, unless Verdict is empty.
	Verdict paytype.Verdict
	Detail  string
}

// SetBack ends a job's lease. It does nothing if the lease is already over, so a
// late error never overwrites done.
func SetBack(ctx context.Context, q pg.DB, j Job, s Setback) error {
	return q.Query(`
		WITH job AS (
			UPDATE payonce.jobs
			SET state = CASE WHEN @dead THEN 'dead' WHEN @queued THEN state ELSE 'waiting' END, lease = CASE WHEN @queued THEN lease ELSE '' END,
				ran_alone = false, due_at = coalesce(@due_at, due_at), attempts = @attempts, losses = losses + @lost::integer, outages = outages + @interrupted::integer,
				last_error = coalesce(nullif(@detail, ''), last_error)
			WHERE id = @id AND lease = @lease AND lease <> '' AND NOT (@queued AND attempts >= @attempts)
			RETURNING *
		), payment AS (
			UPDATE payonce.payments SET state = 'dead', reason = 'handler_failed'
			WHERE @dead AND state = 'received' AND id = (SELECT target_id FROM job WHERE kind = 'success')
		), `+cases.OpeningDeadWork("job")+`
		INSERT INTO payonce.audit_log (at, account_key, account, transaction_id, reference, kind, verdict, detail)
		SELECT @now, account_key, account, transaction_id, reference,
			CASE kind WHEN 'task' THEN 'task' ELSE 'attempt' END, @verdict, @detail
		FROM job WHERE @verdict <> ''`, pg.Args{"id": j.ID, "lease": j.Lease, "now": s.At, "due_at": pg.OrNull(s.DueAt)}, pg.Fields(s)).Run(ctx)
}

// LostJob is a running job that no live worker lists.
type LostJob struct {
	Job
	RanAlone bool
}

// lockLostJobs returns jobs whose lease has run out. It skips one whose
// transaction is still open: that may yet commit.
func lockLostJobs(ctx context.Context, tx *pg.Tx, lease time.Duration) ([]LostJob, error) {
	return pg.List[LostJob](ctx, tx.Query(`
		SELECT `+Columns+`, ran_alone FROM payonce.jobs
		WHERE state = 'running' AND leased_at < now() - make_interval(secs => @lease)
			AND id NOT IN (SELECT unnest(held_jobs) FROM payonce.workers WHERE seen_at > now() - make_interval(secs => @lease))
		LIMIT 500 FOR UPDATE SKIP LOCKED`, pg.Args{"lease": lease.Seconds()}))
}
