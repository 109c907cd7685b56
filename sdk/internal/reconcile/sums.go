package reconcile

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/tables"
)

// DaySum is the provider's side of one day in one currency.
type DaySum struct {
	// Day counts from 0.
	Day      int
	Currency string

	Payments, Matched, Pending, UnknownFees               int
	Gross, Fees, Refunds, ReturnedFees, OtherIn, OtherOut int64
}

// Sums adds up the rows of consecutive days, given their starts and the last one's end.
func (l Ledger) Sums(ctx context.Context, edges []time.Time) ([]DaySum, error) {
	sum := func(of, where string) string {
		return `least(coalesce(sum(` + of + `) FILTER (WHERE ` + where + `), 0), 9e18)::bigint`
	}
	return pg.List[DaySum](ctx, l.query(`
		SELECT width_bucket(at, @edges::timestamptz[]) - 1 AS day, currency,
			count(*) FILTER (WHERE income) AS payments, count(*) FILTER (WHERE outcome = 'matched') AS matched,
			count(*) FILTER (WHERE status = 'pending') AS pending, count(*) FILTER (WHERE income AND fee IS NULL) AS unknown_fees,
			`+sum("gross", "income")+` AS gross, `+sum("fee", "income")+` AS fees,
			`+sum("gross + implied_fee", "refund")+` AS refunds, `+sum("coalesce(fee, 0) + implied_fee", "refund")+` AS returned_fees,
			`+sum("gross", "moved AND NOT outgoing AND NOT income")+` AS other_in, `+sum("gross", "moved AND outgoing AND NOT refund")+` AS other_out
		FROM {rows}, LATERAL (SELECT status = 'succeeded' AS moved) m, LATERAL (
			SELECT moved AND NOT outgoing AND (kind = 'payment' OR payment_id IS NOT NULL) AS income, moved AND outgoing AND kind = 'refund' AS refund) k
		WHERE account_key = @account_key AND at >= @since AND at < @until AND status IN ('succeeded', 'pending')
		GROUP BY 1, 2 ORDER BY 1, 2`, pg.Args{"edges": edges, "since": edges[0], "until": edges[len(edges)-1]}))
}

// Apart returns a period's first rows that are neither income nor refunds.
func (l Ledger) Apart(ctx context.Context, p rules.Period, limit int) ([]rules.LedgerRow, error) {
	return pg.List[rules.LedgerRow](ctx, l.query(`
		SELECT `+ledgerRowColumns+` FROM {rows} r WHERE account_key = @account_key AND at >= @since AND at < @until AND outcome = 'apart'
		ORDER BY at, id LIMIT @limit`, pg.Args{"since": p.Since, "until": p.Until, "limit": limit}))
}

// Unlisted is a movement of ours that no row is matched to.
type Unlisted struct {
	ID int64
	rules.Subject
	Amount   int64
	Currency string

	// Period is when the provider may have booked it, and BookedAt is when we count it.
	rules.Period
	BookedAt time.Time
}

// UnlistedPayments returns a period's successes after one that have no row. An import
// without its time belongs to no period.
func (l Ledger) UnlistedPayments(ctx context.Context, p rules.Period, after Unlisted, limit int) ([]Unlisted, error) {
	const at = tables.CountedAt
	return pg.List[Unlisted](ctx, l.query(`
		SELECT id, account_key, account, transaction_id, reference, amount, currency, `+at+` AS booked_at, `+at+` AS until,
			least(`+at+`, (SELECT declared_at FROM payonce.declarations d
				WHERE paid_at IS NULL AND d.transaction_id = p.transaction_id AND by_reference = '' AND d.account_key = @account_key)) AS since
		FROM `+tables.AllPayments+` p
		WHERE account_key = @account_key AND (`+at+`, id) > (greatest(@since::timestamptz, @booked_at), @id) AND `+at+` < @until
			AND status || '' = 'succeeded' AND reason <> 'same_money' AND (paid_at IS NOT NULL OR source <> 'import')
			AND coalesce((SELECT true FROM {rows} WHERE payment_id = p.id AND NOT outgoing),
				(SELECT true FROM payonce.ledger_rows WHERE payment_id = p.id AND NOT outgoing AND NOT (at >= @alone_since AND at < @alone_until))) IS NULL
		ORDER BY `+at+`, id LIMIT @limit`, pg.Args{
		"alone_since": l.alone.Since, "alone_until": l.alone.Until, "booked_at": pg.OrNull(after.BookedAt), "id": after.ID, "limit": limit,
	}, pg.Fields(p)))
}

// UnlistedRefunds is [Ledger.UnlistedPayments] for refunds through a provider that lists
// them. One that a person recorded may have been made at any time since its payment.
func (l Ledger) UnlistedRefunds(ctx context.Context, p rules.Period, after Unlisted, limit int) ([]Unlisted, error) {
	return pg.List[Unlisted](ctx, l.query(`
		SELECT r.id, r.account_key, account, transaction_id, reference, r.amount, r.currency, refunded_at AS booked_at, refunded_at AS until,
			CASE r.source WHEN 'recorded' THEN coalesce(paid_at, claimed_at) ELSE requested_at END AS since
		FROM payonce.refunds r, LATERAL (SELECT * FROM `+tables.AllPayments+` p WHERE id = r.payment_id LIMIT 1) p
		WHERE r.account_key = @account_key AND r.state = 'done' AND NOT outside AND ledger_id = ''
			AND (refunded_at, r.id) > (greatest(@since::timestamptz, @booked_at), @id) AND refunded_at < @until
			AND (SELECT refunds FROM payonce.accounts WHERE key = @account_key)
			AND (SELECT true FROM {rows} WHERE outgoing AND outcome = 'refunds' AND payment_id = r.payment_id AND r.amount IN (gross, gross + implied_fee) LIMIT 1) IS NULL
		ORDER BY refunded_at, r.id LIMIT @limit`,
		pg.Args{"since": p.Since, "until": p.Until, "booked_at": pg.OrNull(after.BookedAt), "id": after.ID, "limit": limit}))
}

// usualCurrency returns that of the account's latest payment, declaration or config, or "".
func usualCurrency(ctx context.Context, q pg.DB, accountKey string) (string, error) {
	currency, _, err := pg.First[string](ctx, q.Query(`
		(SELECT currency FROM `+tables.AllPayments+` p WHERE account_key = @account_key AND currency <> '' ORDER BY `+tables.CountedAt+` DESC, id DESC LIMIT 1)
		UNION ALL (SELECT currency FROM payonce.declarations WHERE account_key = @account_key ORDER BY id DESC LIMIT 1)
		UNION ALL (SELECT currency FROM payonce.accounts WHERE key = @account_key) LIMIT 1`, pg.Args{"account_key": accountKey}))
	return currency, err
}
