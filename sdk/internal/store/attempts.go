package store

import (
	"context"
	"time"
)

func attemptIDs(attempts []Declaration) []int64 {
	return Column(attempts, func(d Declaration) int64 { return d.ID })
}

// CloseAttempts queues the closing of a locked order's attempts at their providers.
func (tx *Tx) CloseAttempts(ctx context.Context, attempts []Declaration, now time.Time) error {
	if len(attempts) == 0 {
		return nil
	}
	return tx.Query(`
		WITH closed AS (
			UPDATE payonce.declarations SET closed_at = @now WHERE id = ANY (@ids) AND closed_at IS NULL RETURNING *
		)
		INSERT INTO payonce.jobs (kind, lane, target_id, account_key, account, transaction_id, reference, due_at)
		SELECT @kind, @lane, id, account_key, account, transaction_id, coalesce(nullif(order_reference, ''), reference), @now FROM closed`,
		Args{"ids": attemptIDs(attempts), "now": now, "kind": JobClose, "lane": LaneEvents}).Run(ctx)
}

// WithdrawAttempts marks a locked order's attempts, so that money on them is held.
func (tx *Tx) WithdrawAttempts(ctx context.Context, attempts []Declaration, now time.Time) error {
	if len(attempts) == 0 {
		return nil
	}
	return tx.Query(`UPDATE payonce.declarations SET withdrawn_at = @now WHERE id = ANY (@ids)`, Args{"now": now, "ids": attemptIDs(attempts)}).Run(ctx)
}

// BeginAttempt stores an attempt that its provider has yet to create, under a lease.
func (tx *Tx) BeginAttempt(ctx context.Context, d Declaration, lease time.Duration) error {
	return tx.Hot(`
		INSERT INTO payonce.declarations (account_key, account, merchant, transaction_id, reference, order_reference, payer_hash,
			amount, currency, token_hash, data, declared_at, expires_at, leased_until)
		VALUES (@account_key, @account, @merchant, '', @reference, @order_reference, @payer_hash, @amount, @currency, '', 'null', @declared_at, @expires_at, clock_timestamp() + make_interval(secs => @lease))`,
		Args{"lease": lease.Seconds()}, Fields(d)).Run(ctx)
}

// startedAttempt finds an attempt by its reference which, unlike its id, no restore gives out again.
const startedAttempt = `reference = @reference AND order_reference || '' <> ''`

// Creating reports whether a started attempt is still under its lease.
func (q Queries) Creating(ctx context.Context, reference string) (bool, error) {
	_, creating, err := First[bool](ctx, q.Query(`
		SELECT true FROM payonce.declarations WHERE `+startedAttempt+` AND leased_until > clock_timestamp()`, Args{"reference": reference}))
	return creating, err
}

// EndLease lets others start the order again, after an attempt came to nothing.
func (q Queries) EndLease(ctx context.Context, reference string) error {
	return q.Query(`UPDATE payonce.declarations SET leased_until = NULL WHERE `+startedAttempt, Args{"reference": reference}).Run(ctx)
}

// saveAttempt ends a started attempt's lease, and stores what its provider returned.
const saveAttempt = `
	UPDATE payonce.declarations
	SET leased_until = NULL, transaction_id = @transaction_id, token_hash = @token_hash, data = @data, link = @link, declared_at = @declared_at, expires_at = @expires_at
	WHERE ` + startedAttempt

// SaveAttempt saves a started attempt whose link no buyer will have.
func (tx *Tx) SaveAttempt(ctx context.Context, d Declaration) error {
	return tx.Query(saveAttempt, Fields(d)).Run(ctx)
}

// OfferAttempt saves an attempt whose link is about to be given out, asks for
// polling from firstPoll, and opens its locked order again.
func (tx *Tx) OfferAttempt(ctx context.Context, d Declaration, firstPoll time.Time, trace string) error {
	return tx.Hot(`
		WITH saved AS (`+saveAttempt+`), reopened AS (
			UPDATE payonce.orders SET paid = false, paid_by = 0, expired = false WHERE reference = @order_reference AND merchant = @merchant AND (paid OR expired)
		)
		INSERT INTO payonce.check_requests (account_key, account, transaction_id, reference, cause, due_at, trace)
		VALUES (@account_key, @account, @transaction_id, @reference, 'declaration', @first_poll, @trace)`, Args{"first_poll": firstPoll, "trace": trace}, Fields(d)).Run(ctx)
}

// ForgetLinks erases one batch of the links that expired before a time, with their
// QR images, and returns the number of rows. The attempts still count as offered.
func (q Queries) ForgetLinks(ctx context.Context, before time.Time, batch int) (int64, error) {
	return q.Query(`
		UPDATE payonce.declarations SET link = '{}' WHERE id = ANY (ARRAY(
			SELECT id FROM payonce.declarations WHERE octet_length(link) > 2 AND expires_at < @before
			ORDER BY expires_at LIMIT @batch FOR UPDATE SKIP LOCKED))`, Args{"before": before, "batch": batch}).Exec(ctx)
}
