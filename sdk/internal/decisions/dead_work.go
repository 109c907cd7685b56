package decisions

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/pg"
)

// lockJob locks a case's dead job, if it is still there.
func lockJob(ctx context.Context, tx *pg.Tx, c cases.Case) error {
	return tx.Query(`SELECT FROM payonce.jobs WHERE id = @job_id AND state = 'dead' FOR UPDATE`, pg.Args{"job_id": c.JobID}).Run(ctx)
}

// reviveJob gives a case's dead job a new round of attempts.
func reviveJob(ctx context.Context, tx *pg.Tx, c cases.Case, now time.Time) error {
	return tx.Query(`
		WITH job AS (UPDATE payonce.jobs SET state = 'waiting', attempts = 0, outages = 0, due_at = @now,
			losses = CASE kind WHEN 'task' THEN 0 ELSE losses END WHERE id = @job_id AND state = 'dead')
		UPDATE payonce.payments SET state = 'received', reason = '' WHERE id = @payment_id AND state = 'dead'`,
		pg.Args{"job_id": c.JobID, "now": now, "payment_id": c.PaymentID}).Run(ctx)
}

// dropJob gives a case's dead job up. The case keeps what is needed to put it back.
func dropJob(ctx context.Context, tx *pg.Tx, c cases.Case) error {
	return tx.Query(`
		WITH job AS (DELETE FROM payonce.jobs WHERE id = @job_id AND state = 'dead' RETURNING *), kept AS (
			UPDATE payonce.cases SET (job_kind, job_lane, job_queue, job_target_id, job_task_key, job_payload) = (job.kind, lane, queue, target_id, task_key, payload)
			FROM job WHERE number = @number
		)
		UPDATE payonce.payments SET state = 'dismissed' WHERE id = @payment_id AND state = 'dead'`, pg.Fields(c)).Run(ctx)
}

// restoreJob puts dismissed work back as dead, with the row that it is about, and returns its id.
func restoreJob(ctx context.Context, tx *pg.Tx, c cases.Case) (int64, error) {
	var job jobs.Job
	err := tx.Query(`
		INSERT INTO payonce.jobs (kind, lane, queue, target_id, task_key, payload, account_key, account, transaction_id, reference, state, due_at, last_error)
		SELECT job_kind, job_lane, job_queue, job_target_id, job_task_key, job_payload, account_key, account, transaction_id, reference, 'dead', since, detail
		FROM payonce.cases WHERE number = @number RETURNING id, kind, target_id`, pg.Args{"number": c.Number}).Scan(ctx, &job)
	if err != nil {
		return 0, err
	}
	switch job.Kind {
	case jobs.KindFailure, jobs.KindHeld, jobs.KindReconsider:
		err = unarchivePayment(ctx, tx, job.TargetID)
	case jobs.KindReprocess:
		err = unarchive(ctx, tx, "audit_log", job.TargetID)
	}
	return job.ID, err
}
