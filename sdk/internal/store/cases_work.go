package store

import (
	"context"
	"time"
)

// LockJob locks a case's dead job, if it is still there.
func (tx *Tx) LockJob(ctx context.Context, c Case) error {
	_, err := tx.exec(ctx, `SELECT FROM payonce.jobs WHERE id = ? AND state = 'dead' FOR UPDATE`, c.JobID)
	return err
}

// ReviveJob gives a case's dead job a new round of attempts.
func (tx *Tx) ReviveJob(ctx context.Context, c Case, now time.Time) error {
	_, err := tx.exec(ctx, `
		WITH job AS (UPDATE payonce.jobs SET state = 'waiting', attempts = 0, outages = 0, due_at = ?1 WHERE id = ?0 AND state = 'dead')
		UPDATE payonce.payments SET state = 'received', reason = '' WHERE id = ?2 AND state = 'dead'`, c.JobID, now, c.PaymentID)
	return err
}

// DropJob gives a case's dead job up. The case keeps what is needed to put it back.
func (tx *Tx) DropJob(ctx context.Context, c Case) error {
	_, err := tx.exec(ctx, `
		WITH job AS (DELETE FROM payonce.jobs WHERE id = ?0 AND state = 'dead' RETURNING *), kept AS (
			UPDATE payonce.cases SET (job_kind, job_lane, job_target_id, job_task_key, job_payload) = (job.kind, lane, target_id, task_key, payload)
			FROM job WHERE number = ?1
		)
		UPDATE payonce.payments SET state = 'dismissed' WHERE id = ?2 AND state = 'dead'`, c.JobID, c.Number, c.PaymentID)
	return err
}

// restoreJob puts dismissed work back as dead, with the row that it is about, and returns its id.
func (tx *Tx) restoreJob(ctx context.Context, c Case) (int64, error) {
	var job Job
	err := tx.raw(`
		INSERT INTO payonce.jobs (kind, lane, target_id, task_key, payload, account_key, account, transaction_id, reference, state, due_at, last_error)
		SELECT job_kind, job_lane, job_target_id, job_task_key, job_payload, account_key, account, transaction_id, reference, 'dead', since, detail
		FROM payonce.cases WHERE number = ? RETURNING id, kind, target_id`, c.Number).Scan(ctx, &job)
	if err != nil {
		return 0, err
	}
	switch job.Kind {
	case JobFailure, JobHeld, JobReconcile:
		err = tx.UnarchivePayment(ctx, job.TargetID)
	case JobReprocess:
		err = tx.unarchive(ctx, "audit_log", job.TargetID)
	}
	return job.ID, err
}
