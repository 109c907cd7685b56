package store

import (
	"context"
	"time"
)

// stranded are the payments that wait for a handler, or for its retry, and have no
// job. A job and its payment's state change together, so only damage leaves one.
const stranded = `payonce.payments p WHERE state IN ('received', 'dead')
	AND NOT EXISTS (SELECT FROM payonce.jobs WHERE kind = 'success' AND target_id = p.id)`

// CountStranded reads every payment outside the archive.
func (q Queries) CountStranded(ctx context.Context) (int, error) {
	count, _, err := First[int](ctx, q.Query(`SELECT count(*) FROM `+stranded))
	return count, err
}

// PaymentIDUpTo returns the highest id outside the archive that is at most limit, or zero.
func (q Queries) PaymentIDUpTo(ctx context.Context, limit int64) (int64, error) {
	id, _, err := First[int64](ctx, q.Query(`SELECT coalesce(max(id), 0) FROM payonce.payments WHERE id <= @limit`, Args{"limit": limit}))
	return id, err
}

// RepairStranded gives a job to the stranded payments with an id above after, up to
// last, and returns them. That of a dead payment is dead, and so a case.
func (p *Pool) RepairStranded(ctx context.Context, after, last int64, now time.Time) (repaired []Subject, err error) {
	ids, err := List[int64](ctx, p.Query(`SELECT id FROM `+stranded+` AND id > @after AND id <= @last`, Args{"after": after, "last": last}))
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	err = p.InTx(ctx, func(tx *Tx) error {
		// The second look, under these locks, sees what another worker has repaired.
		locked, err := List[int64](ctx, tx.Query(`SELECT id FROM payonce.payments WHERE id = ANY (@ids) FOR UPDATE SKIP LOCKED`, Args{"ids": ids}))
		if err != nil {
			return err
		}
		repaired, err = List[Subject](ctx, tx.Query(`
			WITH added AS (
				INSERT INTO payonce.jobs (kind, target_id, account_key, account, transaction_id, reference, due_at, state, last_error)
				SELECT 'success', id, account_key, account, transaction_id, reference, @now,
					CASE state WHEN 'dead' THEN 'dead' ELSE 'waiting' END, @detail
				FROM `+stranded+` AND id = ANY (@locked)
				RETURNING *
			), stale AS (
				DELETE FROM payonce.cases WHERE closed_at IS NULL AND payment_id IN (SELECT target_id FROM added)
			), `+openingDeadWork("added")+`
			INSERT INTO payonce.audit_log (at, account_key, account, transaction_id, reference, kind, verdict, detail)
			SELECT @now, account_key, account, transaction_id, reference, 'attempt', 'interrupted', @detail FROM added
			RETURNING account_key, account, transaction_id, reference`,
			Args{"locked": locked, "now": now, "detail": "success: its job was lost, and has been made again"}))
		return err
	})
	return repaired, err
}
