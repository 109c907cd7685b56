package store

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// Refund is a refund, under its payment's present names.
type Refund = rules.Refund

const allRefunds = `(
	SELECT r.id, r.payment_id, r.number, r.account_key, p.account, p.transaction_id, p.reference, p.merchant, r.source, r.state,
		r.key, r.ledger_id, r.outside, r.amount, r.currency, r.kept, r.after_credit, r.actor, r.why, r.detail, r.calls, r.doubts,
		r.suspended, r.suspended_error, r.requested_at, r.refunded_at, r.public_id, r.request_keys, p.test
	FROM payonce.refunds r, LATERAL (SELECT * FROM ` + AllPayments + ` p WHERE id = r.payment_id LIMIT 1) p)`

// RefundsOf returns the refunds of some payments, oldest first.
func (q Queries) RefundsOf(ctx context.Context, payments ...Payment) ([]Refund, error) {
	return List[Refund](ctx, q.Query(`SELECT * FROM `+allRefunds+` r WHERE payment_id = ANY (@ids) ORDER BY id + 0`,
		Args{"ids": Column(payments, func(p Payment) int64 { return p.ID })}))
}

// RefundFilter selects refunds; zero fields other than AccountKeys do not narrow.
type RefundFilter struct {
	AccountKeys   []string
	TransactionID string
	State         paytype.RefundState
	From, Until   time.Time

	// Before is the last refund of the previous page.
	Before Refund

	Limit int
}

// Refunds returns the newest refunds.
func (q Queries) Refunds(ctx context.Context, f RefundFilter) ([]Refund, error) {
	return List[Refund](ctx, q.Query(`
		SELECT * FROM `+allRefunds+` r WHERE id = ANY (ARRAY(
			SELECT page.id FROM unnest(@account_keys::text[]) AS keys (account), LATERAL (
				SELECT id, requested_at FROM payonce.refunds
				WHERE account_key = keys.account AND @state IN ('', state)
					AND (@transaction_id = '' OR payment_id = ANY (ARRAY(SELECT id FROM `+AllPayments+` p WHERE transaction_id = @transaction_id)))
					AND requested_at >= coalesce(@from::timestamptz, '-infinity') AND requested_at < coalesce(@until::timestamptz, 'infinity')
					AND (requested_at, id) < (coalesce(@requested_at::timestamptz, 'infinity'), @id)
				ORDER BY requested_at DESC, id DESC LIMIT @limit
			) page ORDER BY requested_at DESC, id DESC LIMIT @limit))
		ORDER BY requested_at DESC, id DESC`, Args{
		"account_keys": f.AccountKeys, "from": OrNull(f.From), "until": OrNull(f.Until),
		"requested_at": OrNull(f.Before.RequestedAt), "id": f.Before.ID,
	}, Fields(f)))
}
