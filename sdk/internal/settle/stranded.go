package settle

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
)

// stranded are the payments that wait for a handler, or for its retry, and have no
// job. A job and its payment's state change together, so only damage leaves one.
const stranded = `payonce.payments p WHERE state IN ('received', 'dead')
	AND NOT EXISTS (SELECT FROM payonce.jobs WHERE kind = 'success' AND target_id = p.id)`

// CountStranded reads every payment outside the archive.
func CountStranded(ctx context.Context, q pg.DB) (int, error) {
	count, _, err := pg.First[int](ctx, q.Query(`SELECT count(*) FROM `+stranded))
	return count, err
}

// paymentIDUpTo returns the highest id outside the archive that is at most limit, or zero.
func paymentIDUpTo(ctx context.Context, q pg.DB, limit int64) (int64, error) {
	id, _, err := pg.First[int64](ctx, q.Query(`SELECT coalesce(max(id), 0) FROM payonce.payments WHERE id <= @limit`, pg.Args{"limit": limit}))
	return id, err
}

// repairStranded gives a job to the stranded payments with an id above after, up to
// last, and returns them. That of a dead payment is dead, and so a case.
func repairStranded(ctx context.Context, p *pg.Pool, after, last int64, now time.Time) (repaired []rules.Subject, err error) {
	ids, err := pg.List[int64](ctx, p.Query(`SELECT id FROM `+stranded+` AND id > @after AND id <= @last`, pg.Args{"after": after, "last": last}))
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	err = p.InTx(ctx, func(tx *pg.Tx) error {
		// The second look, under these locks, sees what another worker has repaired.
		locked, err := pg.List[int64](ctx, tx.Query(`SELECT id FROM payonce.payments WHERE id = ANY (@ids) FOR UPDATE SKIP LOCKED`, pg.Args{"ids": ids}))
		if err != nil {
			return err
		}
		repaired, err = pg.List[rules.Subject](ctx, tx.Query(`
			WITH added AS (
				INSERT INTO payonce.jobs (kind, target_id, account_key, account, transaction_id, reference, due_at, state, last_error)
				SELECT 'success', id, account_key, account, transaction_id, reference, @now,
					CASE state WHEN 'dead' THEN 'dead' ELSE 'waiting' END, @detail
				FROM `+stranded+` AND id = ANY (@locked)
				RETURNING *
			), stale AS (
				DELETE FROM payonce.cases WHERE closed_at IS NULL AND payment_id IN (SELECT target_id FROM added)
			), `+cases.OpeningDeadWork("added")+`
			INSERT INTO payonce.audit_log (at, account_key, account, transaction_id, reference, kind, verdict, detail)
			SELECT @now, account_key, account, transaction_id, reference, 'attempt', 'interrupted', @detail FROM added
			RETURNING account_key, account, transaction_id, reference`,
			pg.Args{"locked": locked, "now": now, "detail": "success: its job was lost, and has been made again"}))
		return err
	})
	return repaired, err
}
