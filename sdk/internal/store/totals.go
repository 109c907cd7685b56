package store

import (
	"context"
	"time"

	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/payonce/payonce/sdk/paytype"
)

// TotalsFilter selects payments, and the periods that they are summed by.
type TotalsFilter struct {
	// AccountKeys is nil for all accounts as one.
	AccountKeys []string

	// Bounds rise. Each period includes one and excludes the next.
	Bounds []time.Time

	// Unpaid also counts failed and unconfirmed payments, as lists show them.
	Unpaid bool
}

// Total is the payments that have a period, an account, a state and a currency in common.
type Total struct {
	Period     int
	AccountKey string
	State      paytype.State
	Currency   string
	Imported   bool

	// Unconfirmed marks hints that came to nothing, also once they are dismissed.
	Unconfirmed bool

	Payments, Polled, FeesKnown int
	Amount, Refunded, Fees      int64
}

func times(values []time.Time) *pgdialect.ArrayValue {
	return array(column(values, func(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.999999Z") }))
}

// Totals sums payments, archived ones included.
func (p *Pool) Totals(ctx context.Context, f TotalsFilter) (totals []Total, err error) {
	const (
		counted   = `(SELECT payments_counted FROM payonce.tally)`
		uncounted = `id > ` + counted + ` AND id < 9000000000000000000`
		inScope   = `(?0 OR account_key || '' = ANY (?1))`
		bounds    = `(SELECT bounds FROM periods)`
	)
	pieces, edges := f.cover()
	recent := paymentsWhere(uncounted+` AND `+inScope) + `
		UNION ALL SELECT sign, ` + changeColumns + ` FROM payonce.payment_changes WHERE id <= ` + counted + ` AND ` + inScope
	var others string
	if f.Unpaid {
		recent += ` UNION ALL ` + supersededWhere(uncounted+` AND `+inScope)
		// These are few, and a claim hides them without touching them.
		others += ` UNION ALL SELECT 0, true, account_key, claimed_at, state, '', false, 1, 0, 0, 0, 0, 0 FROM ` + allPayments + ` p
			WHERE reason <> '' AND ` + countedStatus + ` = 'unconfirmed' AND ` + inScope + ` AND ` + notSuperseded
	}
	if len(edges) > 0 {
		others += ` UNION ALL SELECT 0, false, edge.* FROM unnest(?10::timestamptz[], ?11::timestamptz[]) edges (since, until),
			(SELECT key FROM payonce.accounts WHERE ?0 OR key = ANY (?1)) keys, LATERAL (
				` + sharesOf(paymentsWhere(`account_key = key AND claimed_at >= since AND claimed_at < until AND `+notSuperseded)) + ` OFFSET 0
			) edge`
	}
	startOfQuarter := floorSQL("starts_at", "900")
	query := `
		WITH periods AS MATERIALIZED (SELECT ?2::timestamptz[] AS bounds), shares AS (
			SELECT period, false AS unconfirmed, t.*
			FROM unnest(CASE WHEN ?0 THEN '{""}' ELSE ?1::text[] END) key,
				unnest(?5::int[], ?6::int[], ?7::int[], ?8::float8[], ?9::float8[]) pieces (period, sign, length, since, until),
			LATERAL (
				SELECT account_key, starts_at, state, currency, imported, sign * payments AS payments, sign * polled AS polled,
					sign * fees_known AS fees_known, sign * amount AS amount, sign * refunded AS refunded, sign * fees AS fees
				FROM payonce.payment_totals
				WHERE account_key = key AND span = length AND starts_at >= to_timestamp(since) AND starts_at < to_timestamp(until) OFFSET 0
			) t
			UNION ALL SELECT 0, false, * FROM (` + sharesOf(recent) + `) recent
			WHERE width_bucket(` + startOfQuarter + `, ` + bounds + `) = width_bucket(` + startOfQuarter + ` + interval '899.999999 s', ` + bounds + `)
			` + others + `
		)
		SELECT period - 1 AS period, account_key, state, currency, imported, unconfirmed, payments::bigint, polled::bigint, fees_known::bigint,
			least(amount, 9e18)::bigint AS amount, least(refunded, 9e18)::bigint AS refunded, least(fees, 9e18)::bigint AS fees
		FROM (
			SELECT coalesce(nullif(period, 0), width_bucket(starts_at, ` + bounds + `)) AS period,
				CASE WHEN ?0 THEN '' ELSE account_key END AS account_key, state, currency COLLATE "C", imported, unconfirmed, ` + sumShares + `
			FROM shares WHERE ?3 OR state <> 'failed' GROUP BY 1, 2, 3, 4, 5, 6
		) sums WHERE period BETWEEN 1 AND ?4 AND payments <> 0`

	numbers := func(field func(piece) int64) *pgdialect.ArrayValue { return array(column(pieces, field)) }
	err = p.readByIndex(ctx, func(q Queries) error {
		totals, err = list[Total](ctx, q.raw(query, f.AccountKeys == nil, array(f.AccountKeys), times(f.Bounds), f.Unpaid, len(f.Bounds)-1,
			numbers(func(p piece) int64 { return p.period }), numbers(func(p piece) int64 { return p.sign }),
			numbers(func(p piece) int64 { return p.span }), numbers(func(p piece) int64 { return p.from }), numbers(func(p piece) int64 { return p.until }),
			times(column(edges, func(e edge) time.Time { return e.from })), times(column(edges, func(e edge) time.Time { return e.until }))))
		return err
	})
	return totals, err
}

func (p *Pool) readByIndex(ctx context.Context, read func(Queries) error) error {
	return p.InSnapshot(ctx, func(q Queries) error {
		if _, err := q.exec(ctx, byIndex+`; SET LOCAL enable_sort = off`); err != nil {
			return err
		}
		return read(q)
	})
}

// VerdictCount is the number of an account's webhooks with one verdict.
type VerdictCount struct {
	AccountKey string
	Verdict    paytype.Verdict
	Count      int
}

// CountWebhooks counts the webhooks since a time, archived ones included.
func (p *Pool) CountWebhooks(ctx context.Context, keys []string, since time.Time) (counts []VerdictCount, err error) {
	err = p.readByIndex(ctx, func(q Queries) error {
		counts, err = list[VerdictCount](ctx, q.raw(`
			SELECT account_key, verdict, sum(requests)::bigint AS count FROM (
				SELECT older.* FROM unnest(?0::text[]) key, LATERAL (
					SELECT account_key, verdict, requests FROM payonce.webhook_totals WHERE account_key = key AND day >= ?2
					UNION ALL SELECT account_key, verdict, requests FROM `+allWebhooks+` w WHERE account_key = key AND at >= ?1 AND at < ?2 AND ?1 < ?2
					OFFSET 0
				) older
				UNION ALL SELECT account_key, verdict, requests FROM `+allWebhooks+` w
				WHERE id > (SELECT entries_counted FROM payonce.tally) AND id < 9000000000000000000
					AND account_key || '' = ANY (?0) AND at + interval '0' >= ?2
			) webhooks GROUP BY 1, 2`, array(keys), since, ceiling(since, day)))
		return err
	})
	return counts, err
}
