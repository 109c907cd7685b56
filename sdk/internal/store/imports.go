package store

import "context"

// PaidOrder is an order and, if known, the transaction that paid it.
type PaidOrder struct {
	Subject
	Merchant string
}

// AdoptWaitingPayments marks successes that no handler has credited yet as
// credited before payonce was adopted, and returns how many there were.
func (q Queries) AdoptWaitingPayments(ctx context.Context, orders []PaidOrder) (int, error) {
	adopted, _, err := First[int](ctx, q.Query(`
		WITH adopted AS (
			UPDATE payonce.payments p
			SET state = 'credited', reason = '', source = 'import', reference = coalesce(nullif(o.reference, ''), p.reference)
			FROM unnest(@references::text[], @account_keys::text[], @transaction_ids::text[]) AS o (reference, account_key, transaction_id)
			WHERE p.transaction_id = o.transaction_id AND p.account_key = o.account_key AND p.state IN ('received', 'held', 'dead')
			RETURNING p.id
		), needless AS (
			DELETE FROM payonce.jobs WHERE state = 'dead' AND kind = 'success' AND target_id IN (SELECT id FROM adopted)
		), `+endingCasesOf(`TABLE adopted`)+`
		SELECT count(*) FROM adopted`, Args{
		"references":      Column(orders, func(o PaidOrder) string { return o.Reference }),
		"account_keys":    Column(orders, func(o PaidOrder) string { return o.AccountKey }),
		"transaction_ids": Column(orders, func(o PaidOrder) string { return o.TransactionID }),
	}))
	return adopted, err
}

// MarkOrdersPaid marks orders that were paid before payonce was adopted, and
// returns how many of those without a transaction id were not marked yet.
func (q Queries) MarkOrdersPaid(ctx context.Context, orders []PaidOrder) (int, error) {
	// A transaction that the SDK claimed itself marks its order when it is credited.
	marked, _, err := First[int](ctx, q.Query(`
		WITH marked AS (
			INSERT INTO payonce.orders (reference, merchant, paid, paid_by)
			SELECT DISTINCT ON (1, 2) o.reference, o.merchant, true, coalesce(p.id, 0)
			FROM unnest(@references::text[], @merchants::text[], @account_keys::text[], @transaction_ids::text[]) AS o (reference, merchant, account_key, transaction_id)
			LEFT JOIN payonce.payments p ON p.transaction_id = o.transaction_id AND p.account_key = o.account_key AND p.source = 'import'
			WHERE o.reference <> '' AND (o.transaction_id = '' OR p.id IS NOT NULL)
			ORDER BY 1, 2, p.id
			ON CONFLICT (reference, merchant) DO UPDATE SET paid = true, paid_by = excluded.paid_by WHERE NOT orders.paid
			RETURNING paid_by
		)
		SELECT count(*) FROM marked WHERE paid_by = 0`, Args{
		"references":      Column(orders, func(o PaidOrder) string { return o.Reference }),
		"merchants":       Column(orders, func(o PaidOrder) string { return o.Merchant }),
		"account_keys":    Column(orders, func(o PaidOrder) string { return o.AccountKey }),
		"transaction_ids": Column(orders, func(o PaidOrder) string { return o.TransactionID }),
	}))
	return marked, err
}
