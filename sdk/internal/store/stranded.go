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
	count, _, err := first[int](ctx, q.raw(`SELECT count(*) FROM `+stranded))
	return count, err
}

// PaymentIDUpTo returns the highest id outside the archive that is at most limit, or zero.
func (q Queries) PaymentIDUpTo(ctx context.Context, limit int64) (int64, error) {
	id, _, err := first[int64](ctx, q.raw(`SELECT coalesce(max(id), 0) FROM payonce.payments WHERE id <= ?`, limit))
	return id, err
}

// RepairStranded gives a job to the stranded payments with an id above after, up to
// last, and returns them. That of a dead payment is dead, and so a case.
func (p *Pool) RepairStranded(ctx context.Context, after, last int64, now time.Time) (repaired []Subject, err error) {
	ids, err := list[int64](ctx, p.raw(`SELECT id FROM `+stranded+` AND id > ? AND id <= ?`, after, last))
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	err = p.InTx(ctx, func(tx *Tx) error {
		// The second look, under these locks, sees what another worker has repaired.
		locked, err := list[int64](ctx, tx.raw(`SELECT id FROM payonce.payments WHERE id = ANY (?) FOR UPDATE SKIP LOCKED`, array(ids)))
		if err != nil {
			return err
		}
		repaired, err = list[Subject](ctx, tx.raw(`
			WITH added AS (
				INSERT INTO payonce.jobs (kind, target_id, account_key, account, transaction_id, reference, due_at, state, last_error)
				SELECT 'success', id, account_key, account, transaction_id, reference, ?1,
					CASE state WHEN 'dead' THEN 'dead' ELSE 'waiting' END, ?2
				FROM `+stranded+` AND id = ANY (?0)
				RETURNING *
			), stale AS (
				DELETE FROM payonce.cases WHERE closed_at IS NULL AND payment_id IN (SELECT target_id FROM added)
			), `+tx.openingDeadWork("added")+`
			INSERT INTO payonce.audit_log (at, account_key, account, transaction_id, reference, kind, verdict, detail)
			SELECT ?1, account_key, account, transaction_id, reference, 'attempt', 'interrupted', ?2 FROM added
			RETURNING account_key, account, transaction_id, reference`,
			array(locked), now, "success: its job was lost, and has been made again"))
		return err
	})
	return repaired, err
}
