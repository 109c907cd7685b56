package store

import (
	"context"
	"time"
)

func attemptIDs(attempts []Declaration) []int64 {
	return column(attempts, func(d Declaration) int64 { return d.ID })
}

// CloseAttempts queues the closing of a locked order's attempts at their providers.
func (tx *Tx) CloseAttempts(ctx context.Context, attempts []Declaration, now time.Time) error {
	if len(attempts) == 0 {
		return nil
	}
	_, err := tx.exec(ctx, `
		WITH closed AS (
			UPDATE payonce.declarations SET closed_at = ?1 WHERE id = ANY (?0) AND closed_at IS NULL RETURNING *
		)
		INSERT INTO payonce.jobs (kind, lane, target_id, account_key, account, transaction_id, reference, due_at)
		SELECT ?2, ?3, id, account_key, account, transaction_id, coalesce(nullif(order_reference, ''), reference), ?1 FROM closed`,
		array(attemptIDs(attempts)), now, JobClose, LaneFollowUps)
	return err
}
