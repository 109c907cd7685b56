package reports

import (
	"fmt"
	"time"

	"github.com/payonce/payonce/sdk/internal/tables"
)

const (
	quarter = 15 * time.Minute
	day     = 24 * time.Hour
)

// series is a kind of row that is added up.
type series struct {
	kind string

	// spans are the lengths that totals are stored for, longest first. Each is a
	// multiple of the next. The last is the period: what goes stale, and is computed again.
	spans []time.Duration

	// rows selects account_key, at, the [groups] and the [figures] of each row.
	rows string
}

const (
	groups  = `state, currency, imported, unconfirmed, test`
	figures = `count, polled, fees_known, amount, fees`
	sums    = `sum(count) AS count, sum(polled) AS polled, sum(fees_known) AS fees_known,
		sum(amount) AS amount, sum(fees) AS fees`
)

// Every time zone's days begin on a quarter of an hour. Only a success has money,
// and the same money again is listed like a payment that was never confirmed.
var payments = series{
	kind:  "payment",
	spans: []time.Duration{day, time.Hour, quarter},
	rows: `SELECT account_key, payonce.counted_at(claimed_at, paid_at) AS at, state,
			CASE paid WHEN 1 THEN currency ELSE '' END COLLATE "C" AS currency, source = 'import' AS imported, unconfirmed, test,
			1 AS count, paid * (source = 'poll')::int AS polled, paid * (fee IS NOT NULL)::int AS fees_known,
			paid * amount AS amount, paid * coalesce(fee, 0) AS fees
		FROM ` + tables.AllPayments + ` p,
			LATERAL (SELECT status = 'unconfirmed' OR reason = 'same_money' AS unconfirmed) doubt,
			LATERAL (SELECT (status = 'succeeded' AND NOT unconfirmed)::int AS paid) money
		WHERE ` + tables.NotSuperseded,
}

var webhooks = series{
	kind:  "webhook",
	spans: []time.Duration{day},
	rows: `SELECT account_key, at, verdict COLLATE "C" AS state, '' COLLATE "C" AS currency, false AS imported, false AS unconfirmed, false AS test,
			requests AS count, 0 AS polled, 0 AS fees_known, 0 AS amount, 0 AS fees
		FROM (SELECT account_key, at, kind, verdict, requests FROM payonce.audit_log
			UNION ALL SELECT account_key, at, kind, verdict, requests FROM payonce.archived_audit_log) w
		WHERE kind = 'webhook'`,
}

func (s series) period() time.Duration { return s.spans[len(s.spans)-1] }

func seconds(d time.Duration) int64 { return int64(d / time.Second) }

// periodOf is the start of a time's period.
func (s series) periodOf(at string) string {
	return fmt.Sprintf(`payonce.span_start(%s, %d)`, at, seconds(s.period()))
}

// endOf is the end of the period with this start.
func (s series) endOf(start string) string {
	return fmt.Sprintf(`(%s + interval '%d s')`, start, seconds(s.period()))
}

// between selects one account's rows from one time until another.
func (s series) between(key, from, until string) string {
	return `SELECT * FROM (` + s.rows + `) r WHERE r.account_key = ` + key + ` AND r.at >= ` + from + ` AND r.at < ` + until
}

// touchedBy selects the account_key and starts_at of the periods that some changed
// rows make stale: their own, and those of the failures that a new success hides.
func (s series) touchedBy(changed string) string {
	return `SELECT account_key, ` + s.periodOf("at") + ` AS starts_at FROM ` + changed + ` WHERE kind = '` + s.kind + `'
		UNION SELECT c.account_key, ` + s.periodOf("hidden.at") + ` FROM ` + changed + ` c, LATERAL (
			SELECT payonce.counted_at(claimed_at, paid_at) AS at FROM ` + tables.AllPayments + ` p
			WHERE p.transaction_id = c.transaction_id AND p.account_key || '' = c.account_key AND p.status || '' <> 'succeeded' OFFSET 0
		) hidden WHERE c.kind = '` + s.kind + `' AND c.transaction_id <> ''`
}

// corrections selects what the stored totals lack in some periods: the rows as they
// are now, less what is stored. It gives account_key, starts_at, the [groups] and the [figures].
func (s series) corrections(periods string) string {
	return fmt.Sprintf(`SELECT stale.account_key, stale.starts_at, correction.* FROM %s stale, LATERAL (
			SELECT `+groups+`, `+figures+` FROM (%s) live
			UNION ALL SELECT `+groups+`, -count, -polled, -fees_known, -amount, -fees FROM payonce.totals t
			WHERE t.account_key = stale.account_key AND t.span = %d AND t.kind = '%s' AND t.starts_at = stale.starts_at
			OFFSET 0
		) correction`, periods, s.between("stale.account_key", "stale.starts_at", s.endOf("stale.starts_at")), seconds(s.period()), s.kind)
}
