package store

import (
	"context"
	"slices"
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

// piece is a stretch of time that is read from the totals of one span or, if that
// is zero, from the rows themselves.
type piece struct {
	span        time.Duration
	from, until time.Time
}

// cut covers a period with the longest spans that fit.
func cut(from, until time.Time, spans []time.Duration) []piece {
	if !from.Before(until) {
		return nil
	}
	if len(spans) == 0 {
		return []piece{{0, from, until}}
	}
	span := spans[0]
	start, end := floor(from.Add(span-time.Microsecond), span), floor(until, span)
	if !start.Before(end) {
		return cut(from, until, spans[1:])
	}
	return slices.Concat(cut(from, start, spans[1:]), []piece{{span, start, end}}, cut(end, until, spans[1:]))
}

// floor is [floorSQL], for times since 1970.
func floor(t time.Time, span time.Duration) time.Time {
	return time.Unix(t.Unix()-t.Unix()%int64(span.Seconds()), 0)
}

// mostLookups bounds accounts times pieces. Beyond it, most accounts have few
// payments, and reading all their quarters of an hour in one go costs less.
const mostLookups = 30_000

func (f TotalsFilter) pieces() []piece {
	var long, short []piece
	for i, until := range f.Bounds[1:] {
		long = append(long, cut(f.Bounds[i], until, spans)...)
		for _, p := range cut(f.Bounds[i], until, []time.Duration{quarter}) {
			if last := len(short) - 1; last >= 0 && short[last].span == p.span && short[last].until.Equal(p.from) {
				short[last].until = p.until
			} else {
				short = append(short, p)
			}
		}
	}
	if len(f.Bounds) > 2 && len(f.AccountKeys)*len(long) > mostLookups {
		return short
	}
	return long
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
	)
	recent := paymentsWhere(uncounted+` AND `+inScope) + `
		UNION ALL SELECT sign, ` + changeColumns + ` FROM payonce.payment_changes WHERE id <= ` + counted + ` AND ` + inScope
	unconfirmed := ""
	if f.Unpaid {
		recent += ` UNION ALL ` + supersededWhere(uncounted+` AND `+inScope)
		// These are few, and a claim hides them without touching them.
		unconfirmed = `UNION ALL SELECT account_key, claimed_at, state, '', false, 1, 0, 0, 0, 0, 0, true FROM ` + allPayments + ` p
			WHERE reason <> '' AND status = 'unconfirmed' AND ` + inScope + ` AND ` + notSuperseded
	}
	// A quarter of an hour that a bound cuts is read from the payments alone.
	startOfQuarter := floorSQL("starts_at", "900")
	query := `
		WITH pieces AS (
			SELECT * FROM unnest(?3::int[], ?4::timestamptz[], ?5::timestamptz[]) AS pieces (length, since, until)
		), shares AS (
			SELECT t.*, false AS unconfirmed FROM unnest(CASE WHEN ?0 THEN '{""}' ELSE ?1::text[] END) key, pieces, LATERAL (
				SELECT account_key, starts_at, state, currency, imported, payments, polled, fees_known, amount, refunded, fees
				FROM payonce.payment_totals WHERE account_key = key AND span = length AND starts_at >= since AND starts_at < until OFFSET 0
			) t WHERE length > 0
			UNION ALL SELECT *, false FROM (` + sharesOf(recent) + `) recent
			WHERE width_bucket(` + startOfQuarter + `, ?2::timestamptz[]) = width_bucket(` + startOfQuarter + ` + interval '899.999999 s', ?2::timestamptz[])
			UNION ALL SELECT edge.*, false
			FROM pieces, LATERAL (SELECT DISTINCT key FROM payonce.accounts WHERE length = 0 AND (?0 OR key = ANY (?1))) keys, LATERAL (
				` + sharesOf(paymentsWhere(`account_key = key AND claimed_at >= since AND claimed_at < until AND `+notSuperseded)) + ` OFFSET 0
			) edge WHERE length = 0
			` + unconfirmed + `
		)
		SELECT period - 1 AS period, account_key, state, currency, imported, unconfirmed, payments::bigint, polled::bigint, fees_known::bigint,
			least(amount, 9e18)::bigint AS amount, least(refunded, 9e18)::bigint AS refunded, least(fees, 9e18)::bigint AS fees
		FROM (
			SELECT width_bucket(starts_at, ?2::timestamptz[]) AS period, CASE WHEN ?0 THEN '' ELSE account_key END AS account_key,
				state, currency COLLATE "C", imported, unconfirmed, ` + sumShares + `
			FROM shares WHERE ?6 OR state <> 'failed' GROUP BY 1, 2, 3, 4, 5, 6
		) sums WHERE period BETWEEN 1 AND ?7 AND payments <> 0`

	pieces := f.pieces()
	err = p.readByIndex(ctx, func(q Queries) error {
		totals, err = list[Total](ctx, q.raw(query, f.AccountKeys == nil, array(f.AccountKeys), times(f.Bounds),
			array(column(pieces, func(p piece) int64 { return int64(p.span.Seconds()) })),
			times(column(pieces, func(p piece) time.Time { return p.from })), times(column(pieces, func(p piece) time.Time { return p.until })),
			f.Unpaid, len(f.Bounds)-1))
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
			) webhooks GROUP BY 1, 2`, array(keys), since, floor(since.Add(day-time.Microsecond), day)))
		return err
	})
	return counts, err
}
