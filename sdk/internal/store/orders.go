package store

import (
	"context"
	"time"
)

// Order is a merchant's order reference.
type Order struct {
	Merchant  string
	Reference string
}

// PaidOrder is an order and, if known, the transaction that paid it.
type PaidOrder struct {
	Subject
	Merchant string
}

// AdoptWaitingPayments marks successes that no handler has credited yet as
// credited before payonce was adopted, and returns how many there were.
func (q Queries) AdoptWaitingPayments(ctx context.Context, orders []PaidOrder) (int, error) {
	adopted, _, err := first[int](ctx, q.raw(`
		WITH adopted AS (
			UPDATE payonce.payments p
			SET state = 'credited', reason = '', source = 'import', reference = coalesce(nullif(o.reference, ''), p.reference)
			FROM unnest(?::text[], ?::text[], ?::text[]) AS o (reference, account_key, transaction_id)
			WHERE p.transaction_id = o.transaction_id AND p.account_key = o.account_key AND p.state IN ('received', 'held', 'dead')
			RETURNING p.id
		), needless AS (
			DELETE FROM payonce.jobs WHERE state = 'dead' AND kind = 'success' AND target_id IN (SELECT id FROM adopted)
		)
		SELECT count(*) FROM adopted`,
		array(column(orders, func(o PaidOrder) string { return o.Reference })),
		array(column(orders, func(o PaidOrder) string { return o.AccountKey })),
		array(column(orders, func(o PaidOrder) string { return o.TransactionID }))))
	return adopted, err
}

// MarkOrdersPaid marks orders that were paid before payonce was adopted, and
// returns how many of those without a transaction id were not marked yet.
func (q Queries) MarkOrdersPaid(ctx context.Context, orders []PaidOrder) (int, error) {
	// A transaction that the SDK claimed itself marks its order when it is credited.
	marked, _, err := first[int](ctx, q.raw(`
		WITH marked AS (
			INSERT INTO payonce.order_marks (reference, merchant, mark, payment_id)
			SELECT o.reference, o.merchant, 'paid', p.id
			FROM unnest(?::text[], ?::text[], ?::text[], ?::text[]) AS o (reference, merchant, account_key, transaction_id)
			LEFT JOIN payonce.payments p ON p.transaction_id = o.transaction_id AND p.account_key = o.account_key AND p.source = 'import'
			WHERE o.reference <> '' AND (o.transaction_id = '' OR p.id IS NOT NULL)
			ORDER BY 1, 2
			ON CONFLICT DO NOTHING
			RETURNING payment_id
		)
		SELECT count(*) FROM marked WHERE payment_id IS NULL`,
		array(column(orders, func(o PaidOrder) string { return o.Reference })),
		array(column(orders, func(o PaidOrder) string { return o.Merchant })),
		array(column(orders, func(o PaidOrder) string { return o.AccountKey })),
		array(column(orders, func(o PaidOrder) string { return o.TransactionID }))))
	return marked, err
}

// ExpireOrder locks an order and marks it expired. It reports false if the order
// has a success, an attempt that may still be paid, or has expired before.
func (tx *Tx) ExpireOrder(ctx context.Context, o Order) (bool, error) {
	if _, err := tx.exec(ctx, `SELECT payonce.lock_order(?, ?)`, o.Merchant, o.Reference); err != nil {
		return false, err
	}
	marked, err := tx.exec(ctx, `
		INSERT INTO payonce.order_marks (reference, merchant, mark)
		SELECT ?1, ?0, 'expired'
		WHERE NOT EXISTS (SELECT FROM payonce.order_marks WHERE reference = ?1 AND merchant = ?0)
			AND NOT EXISTS (SELECT FROM payonce.payments WHERE reference = ?1 AND merchant = ?0 AND status = 'succeeded')
			AND NOT EXISTS (SELECT FROM payonce.declarations d
				WHERE reference = ?1 AND merchant = ?0 AND (lapsed_at IS NULL OR (SELECT true FROM payonce.processed_events e
					WHERE e.transaction_id = d.transaction_id AND e.account_key = d.account_key AND e.status = 'succeeded')))`,
		o.Merchant, o.Reference)
	return marked == 1, err
}

// LapseDeclaration records that the provider confirmed an attempt unpaid after
// its window, and has the order's expiry looked at.
func (tx *Tx) LapseDeclaration(ctx context.Context, id int64, askedAt time.Time) error {
	_, err := tx.exec(ctx, `
		WITH lapsed AS (
			UPDATE payonce.declarations SET lapsed_at = ?1 WHERE id = ?0 AND lapsed_at IS NULL AND expires_at <= ?1
			RETURNING *
		)
		INSERT INTO payonce.jobs (kind, target_id, account_key, account, transaction_id, reference, due_at)
		SELECT 'expired', id, account_key, account, transaction_id, reference, ?1 FROM lapsed`,
		id, askedAt)
	return err
}
