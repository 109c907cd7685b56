package reports

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/tables"
	"github.com/payonce/payonce/sdk/paytype"
)

// Filter selects rows, and the intervals that they are summed by.
type Filter struct {
	// AccountKeys is nil for all accounts as one.
	AccountKeys []string

	// Bounds rise. Each interval includes one and excludes the next.
	Bounds []time.Time

	// WithoutFailed saves reading failed payments, which are in no sum.
	WithoutFailed bool
}

// Total is the payments that have an interval, an account, a state and a currency in common.
type Total struct {
	Interval   int
	AccountKey string
	State      paytype.State
	Currency   string
	Imported   bool
	Test       bool

	// Unconfirmed marks what is listed and brought no money of its own: hints that
	// came to nothing, also once they are dismissed, and the same money again.
	Unconfirmed bool

	Count, Polled, FeesKnown int
	Amount, Fees             int64

	// Refunded and ReturnedFees are of [Refunds], which sets no other figure.
	Refunded, ReturnedFees int64
}

// Totals sums payments, archived ones included.
func Totals(ctx context.Context, pool *pg.Pool, f Filter) ([]Total, error) {
	return payments.sum(ctx, pool, f)
}

// Refunds sums the refunds that are done, each at its own time and in its payment's state.
// They are few, and read from their rows.
func Refunds(ctx context.Context, pool *pg.Pool, f Filter) (totals []Total, err error) {
	err = read(ctx, pool, func(q pg.DB) error {
		totals, err = pg.List[Total](ctx, q.Query(`
			SELECT width_bucket(at, @bounds::timestamptz[]) - 1 AS interval, CASE WHEN @all_accounts THEN '' ELSE key END AS account_key, state, currency, test,
				least(sum(amount), 9e18)::bigint AS refunded, least(sum(returned_fee), 9e18)::bigint AS returned_fees
			FROM (SELECT key FROM payonce.accounts WHERE @all_accounts OR key = ANY (@keys::text[])) keys, LATERAL (
				SELECT payment_id, amount, currency, returned_fee, `+tables.RefundCountedAt+` AS at FROM payonce.refunds
				WHERE account_key = keys.key AND `+tables.RefundCountedAt+` >= @first AND `+tables.RefundCountedAt+` < @last AND state = 'done' OFFSET 0
			) r, LATERAL (SELECT state, test FROM `+tables.AllPayments+` p WHERE id = payment_id LIMIT 1) p
			GROUP BY 1, 2, 3, 4, 5`,
			pg.Args{"all_accounts": f.AccountKeys == nil, "keys": f.AccountKeys, "bounds": f.Bounds, "first": f.Bounds[0], "last": f.Bounds[len(f.Bounds)-1]}))
		return err
	})
	return totals, err
}

// RefundedAfterCredit is [Totals] and [Refunds] for the credited payments that have wholly gone back.
func RefundedAfterCredit(ctx context.Context, pool *pg.Pool, f Filter) (totals []Total, err error) {
	err = read(ctx, pool, func(q pg.DB) error {
		totals, err = pg.List[Total](ctx, q.Query(`
			WITH back AS (
				SELECT p.* FROM (SELECT key FROM payonce.accounts WHERE @all_accounts OR key = ANY (@keys::text[])) keys,
					LATERAL (SELECT DISTINCT payment_id FROM payonce.refunds WHERE account_key = keys.key) r,
					LATERAL (SELECT * FROM `+tables.AllPayments+` p WHERE id = payment_id LIMIT 1) p
				WHERE `+tables.RefundedAfterCredit+`
			), parts AS (
				SELECT `+tables.CountedAt+` AS at, account_key, state, currency, test, source = 'import' AS imported, 1 AS count,
					(source = 'poll')::int AS polled, (fee IS NOT NULL)::int AS fees_known, amount, coalesce(fee, 0) AS fees, 0 AS refunded, 0 AS returned_fees
				FROM back p
				UNION ALL SELECT r.at, account_key, state, currency, test, false, 0, 0, 0, 0, 0, r.amount, r.returned_fee FROM back p, LATERAL (
					SELECT `+tables.RefundCountedAt+` AS at, amount, returned_fee FROM payonce.refunds WHERE payment_id = p.id AND state = 'done' OFFSET 0) r
			)
			SELECT width_bucket(at, @bounds::timestamptz[]) - 1 AS interval, account_key, state, currency, test, imported, count, polled, fees_known,
				amount, fees, refunded, returned_fees
			FROM parts WHERE at >= @first AND at < @last`,
			pg.Args{"all_accounts": f.AccountKeys == nil, "keys": f.AccountKeys, "bounds": f.Bounds, "first": f.Bounds[0], "last": f.Bounds[len(f.Bounds)-1]}))
		return err
	})
	return totals, err
}

// VerdictCount is the number of an account's webhooks with one verdict.
type VerdictCount struct {
	AccountKey string
	Verdict    paytype.Verdict
	Count      int
}

// CountWebhooks counts the webhooks since a time, archived ones included.
func CountWebhooks(ctx context.Context, pool *pg.Pool, keys []string, since time.Time) ([]VerdictCount, error) {
	ever := time.Date(9000, 1, 1, 0, 0, 0, 0, time.UTC)
	totals, err := webhooks.sum(ctx, pool, Filter{AccountKeys: keys, Bounds: []time.Time{since, ever}})
	counts := make([]VerdictCount, len(totals))
	for i, t := range totals {
		counts[i] = VerdictCount{AccountKey: t.AccountKey, Verdict: paytype.Verdict(t.State), Count: t.Count}
	}
	return counts, err
}

// sum adds three things: the stored totals, their corrections where they are stale,
// and the rows of the periods that a bound cuts.
func (s series) sum(ctx context.Context, pool *pg.Pool, f Filter) (totals []Total, err error) {
	pieces, edges := cover(f, s.spans)
	args := pg.Args{
		"kind": s.kind, "all_accounts": f.AccountKeys == nil, "keys": f.AccountKeys, "without_failed": f.WithoutFailed,
		"bounds": f.Bounds, "first": f.Bounds[0], "last": f.Bounds[len(f.Bounds)-1], "pieces": pg.JSON(pieces), "edges": pg.JSON(edges),
	}
	intervalOf := func(at string) string { return `width_bucket(` + at + `, (SELECT bounds FROM given))` }
	query := `
		WITH given AS MATERIALIZED (SELECT @bounds::timestamptz[] AS bounds), stale AS (
			SELECT * FROM (
				SELECT account_key, starts_at FROM payonce.stale_periods WHERE kind = @kind
				UNION ` + s.touchedBy("payonce.changed_rows") + `
			) periods
			WHERE starts_at >= @first AND starts_at < @last AND (@all_accounts OR account_key = ANY (@keys::text[]))
				AND ` + intervalOf("starts_at") + ` = ` + intervalOf(s.endOf("starts_at")+` - interval '1 microsecond'`) + `
		), parts AS (
			SELECT piece.place, stored.*
			FROM unnest(CASE WHEN @all_accounts THEN '{""}' ELSE @keys::text[] END) key,
				json_to_recordset(@pieces) piece (place int, sign int, span int, since float8, until float8),
			LATERAL (
				SELECT account_key, starts_at, ` + groups + `, sign * count AS count, sign * polled AS polled, sign * fees_known AS fees_known,
					sign * amount AS amount, sign * fees AS fees
				FROM payonce.totals t WHERE account_key = key AND t.span = piece.span AND kind = @kind
					AND starts_at >= to_timestamp(since) AND starts_at < to_timestamp(until) OFFSET 0
			) stored
			UNION ALL SELECT 0, * FROM (` + s.corrections("stale") + `) corrections
			UNION ALL SELECT 0, live.* FROM json_to_recordset(@edges) edge (since timestamptz, until timestamptz),
				(SELECT key FROM payonce.accounts WHERE @all_accounts OR key = ANY (@keys::text[])) keys,
				LATERAL (` + s.between("key", "since", "until") + ` OFFSET 0) live
			WHERE json_array_length(@edges) > 0
		)
		SELECT place - 1 AS interval, account_key, ` + groups + `, count::bigint, polled::bigint, fees_known::bigint,
			least(amount, 9e18)::bigint AS amount, least(fees, 9e18)::bigint AS fees
		FROM (
			SELECT coalesce(nullif(place, 0), ` + intervalOf("starts_at") + `) AS place,
				CASE WHEN @all_accounts THEN '' ELSE account_key END AS account_key, ` + groups + `, ` + sums + `
			FROM parts WHERE NOT (@without_failed AND state = 'failed') GROUP BY 1, 2, ` + groups + `
		) sums WHERE count <> 0`
	err = read(ctx, pool, func(q pg.DB) error {
		totals, err = pg.List[Total](ctx, q.Query(query, args))
		return err
	})
	return totals, err
}
