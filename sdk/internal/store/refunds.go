package store

import (
	"context"
	"time"

	"github.com/uptrace/bun"

	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// Refund is a refund, under its payment's present names.
type Refund = rules.Refund

const allRefunds = `(
	SELECT r.id, r.payment_id, r.number, r.account_key, p.account, p.transaction_id, p.reference, p.merchant, r.source, r.state,
		r.key, r.ledger_id, r.outside, r.amount, r.currency, r.kept, r.after_credit, r.actor, r.why, r.detail, r.calls, r.doubts,
		r.suspended, r.suspended_error, r.requested_at, r.refunded_at, r.public_id, r.request_keys, p.test
	FROM payonce.refunds r, LATERAL (SELECT * FROM ` + allPayments + ` p WHERE id = r.payment_id LIMIT 1) p)`

// RefundsOf returns the refunds of some payments, oldest first.
func (q Queries) RefundsOf(ctx context.Context, payments ...Payment) ([]Refund, error) {
	return list[Refund](ctx, q.raw(`SELECT * FROM `+allRefunds+` r WHERE payment_id = ANY (?) ORDER BY id + 0`,
		array(column(payments, func(p Payment) int64 { return p.ID }))))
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
	return list[Refund](ctx, q.raw(`
		SELECT * FROM `+allRefunds+` r WHERE id = ANY (ARRAY(
			SELECT page.id FROM unnest(?0::text[]) AS keys (account), LATERAL (
				SELECT id, requested_at FROM payonce.refunds
				WHERE account_key = keys.account AND ?1 IN ('', state)
					AND (?2 = '' OR payment_id = ANY (ARRAY(SELECT id FROM `+allPayments+` p WHERE transaction_id = ?2)))
					AND requested_at >= coalesce(?3::timestamptz, '-infinity') AND requested_at < coalesce(?4::timestamptz, 'infinity')
					AND (requested_at, id) < (coalesce(?5::timestamptz, 'infinity'), ?6)
				ORDER BY requested_at DESC, id DESC LIMIT ?7
			) page ORDER BY requested_at DESC, id DESC LIMIT ?7))
		ORDER BY requested_at DESC, id DESC`,
		array(f.AccountKeys), f.State, f.TransactionID, bun.NullTime{Time: f.From}, bun.NullTime{Time: f.Until},
		bun.NullTime{Time: f.Before.RequestedAt}, f.Before.ID, f.Limit))
}
