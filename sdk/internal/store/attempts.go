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
		array(attemptIDs(attempts)), now, JobClose, LaneEvents)
	return err
}

// WithdrawAttempts marks a locked order's attempts, so that money on them is held.
func (tx *Tx) WithdrawAttempts(ctx context.Context, attempts []Declaration, now time.Time) error {
	if len(attempts) == 0 {
		return nil
	}
	_, err := tx.exec(ctx, `UPDATE payonce.declarations SET withdrawn_at = ? WHERE id = ANY (?)`, now, array(attemptIDs(attempts)))
	return err
}

// BeginAttempt stores an attempt that its provider has yet to create, under a lease.
func (tx *Tx) BeginAttempt(ctx context.Context, d Declaration, lease time.Duration) error {
	_, err := tx.execHot(ctx, `
		INSERT INTO payonce.declarations (account_key, account, merchant, transaction_id, reference, order_reference, payer_hash,
			amount, currency, token_hash, data, declared_at, expires_at, leased_until)
		VALUES (?, ?, ?, '', ?, ?, ?, ?, ?, '', 'null', ?, ?, clock_timestamp() + make_interval(secs => ?))`,
		d.AccountKey, d.Account, d.Merchant, d.Reference, d.OrderReference, d.PayerHash,
		d.Amount, d.Currency, d.DeclaredAt, d.ExpiresAt, lease.Seconds())
	return err
}

// startedAttempt finds an attempt by its reference which, unlike its id, no restore gives out again.
const startedAttempt = `reference = ?0 AND order_reference || '' <> ''`

// Creating reports whether a started attempt is still under its lease.
func (q Queries) Creating(ctx context.Context, reference string) (bool, error) {
	_, creating, err := first[bool](ctx, q.raw(`
		SELECT true FROM payonce.declarations WHERE `+startedAttempt+` AND leased_until > clock_timestamp()`, reference))
	return creating, err
}

// EndLease lets others start the order again, after an attempt came to nothing.
func (q Queries) EndLease(ctx context.Context, reference string) error {
	_, err := q.exec(ctx, `UPDATE payonce.declarations SET leased_until = NULL WHERE `+startedAttempt, reference)
	return err
}

// saveAttempt ends a started attempt's lease, and stores what its provider returned.
const saveAttempt = `
	UPDATE payonce.declarations
	SET leased_until = NULL, transaction_id = ?1, token_hash = ?2, data = ?3, link = ?4, declared_at = ?5, expires_at = ?6
	WHERE ` + startedAttempt

// SaveAttempt saves a started attempt whose link no buyer will have.
func (tx *Tx) SaveAttempt(ctx context.Context, d Declaration) error {
	_, err := tx.exec(ctx, saveAttempt, d.Reference, d.TransactionID, d.TokenHash, d.Data, d.Link, d.DeclaredAt, d.ExpiresAt)
	return err
}

// OfferAttempt saves an attempt whose link is about to be given out, asks for
// polling from firstPoll, and opens its locked order again.
func (tx *Tx) OfferAttempt(ctx context.Context, d Declaration, firstPoll time.Time, trace string) error {
	_, err := tx.execHot(ctx, `
		WITH saved AS (`+saveAttempt+`), reopened AS (
			UPDATE payonce.orders SET paid = false, paid_by = 0, expired = false WHERE reference = ?7 AND merchant = ?8 AND (paid OR expired)
		)
		INSERT INTO payonce.check_requests (account_key, account, transaction_id, reference, cause, due_at, trace)
		VALUES (?9, ?10, ?1, ?0, 'declaration', ?11, ?12)`,
		d.Reference, d.TransactionID, d.TokenHash, d.Data, d.Link, d.DeclaredAt, d.ExpiresAt,
		d.OrderReference, d.Merchant, d.AccountKey, d.Account, firstPoll, trace)
	return err
}

// ForgetLinks erases one batch of the links that expired before a time, with their
// QR images, and returns the number of rows. The attempts still count as offered.
func (q Queries) ForgetLinks(ctx context.Context, before time.Time, batch int) (int64, error) {
	return q.exec(ctx, `
		UPDATE payonce.declarations SET link = '{}' WHERE id = ANY (ARRAY(
			SELECT id FROM payonce.declarations WHERE octet_length(link) > 2 AND expires_at < ?
			ORDER BY expires_at LIMIT ? FOR UPDATE SKIP LOCKED))`, before, batch)
}
