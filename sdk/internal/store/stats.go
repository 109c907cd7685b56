package store

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/paytype"
)

// Backlog is a lane's due work. Status checks are reported as the lane "checks".
type Backlog struct {
	Lane      string
	Count     int
	OldestDue time.Time
}

// LaneChecks names the status checks in a [Backlog].
const LaneChecks = "checks"

// Backlogs returns the work that is due and not yet running. Both lanes of
// handlers count as [LaneEvents].
func (q Queries) Backlogs(ctx context.Context, now time.Time) ([]Backlog, error) {
	return list[Backlog](ctx, q.raw(`
		SELECT lane, count(*), min(due_at) AS oldest_due FROM (
			SELECT CASE lane WHEN 'follow-ups' THEN 'events' ELSE lane END AS lane, due_at FROM payonce.jobs WHERE state IN ('waiting', 'queued')
			UNION ALL SELECT 'checks', due_at FROM payonce.checks WHERE lease = ''
			UNION ALL SELECT 'checks', due_at FROM payonce.check_requests
		) work WHERE due_at <= ? GROUP BY lane ORDER BY lane`, now))
}

// Server is the database's clock and durability.
type Server struct {
	Now     time.Time
	Durable bool
}

// Server reads the database's clock and settings.
func (q Queries) Server(ctx context.Context) (Server, error) {
	var s Server
	err := q.raw(`SELECT clock_timestamp() AS now, NOT EXISTS (SELECT FROM `+durabilityOff+`) AS durable`).Scan(ctx, &s)
	return s, err
}

// ProviderHealth is how an account's status calls are going.
type ProviderHealth struct {
	AccountKey         string
	LastError          string
	CredentialsRefused bool
	FailingChecks      int
}

// ProviderHealth returns the accounts whose status calls fail.
func (q Queries) ProviderHealth(ctx context.Context) ([]ProviderHealth, error) {
	return list[ProviderHealth](ctx, q.raw(`
		SELECT account_key, coalesce(nullif(last_error, ''), failing.answer) AS last_error, credentials_refused,
			failing.count AS failing_checks
		FROM payonce.check_gates LEFT JOIN (
			SELECT account_key, count(*), max(last_answer) AS answer FROM payonce.checks WHERE errors > 0 GROUP BY 1
		) failing USING (account_key)
		WHERE last_error <> '' OR failing.count > 0`))
}

// DayTotal is an account's successful payments of one UTC day and currency.
type DayTotal struct {
	AccountKey string
	Day        time.Time
	Currency   string
	Payments   int
	Polled     int
	Amount     int64
}

// DayTotals sums the successful payments since a time, imported ones apart.
func (q Queries) DayTotals(ctx context.Context, keys []string, since time.Time) ([]DayTotal, error) {
	// Ordered in the same query, every payment would be sorted instead of the sums.
	return list[DayTotal](ctx, q.raw(`
		WITH totals AS MATERIALIZED (
			SELECT account_key, floor(date_part('epoch', claimed_at) / 86400) AS days, currency, count(*) AS payments,
				count(*) FILTER (WHERE source = 'poll') AS polled, least(sum(amount), 9e18)::bigint AS amount
			FROM payonce.payments
			WHERE account_key = ANY (?) AND claimed_at >= ? AND status = 'succeeded' AND source <> 'import'
			GROUP BY 1, 2, 3
		)
		SELECT account_key, to_timestamp(days * 86400) AS day, currency, payments, polled, amount
		FROM totals ORDER BY 1, 2, 3`, array(keys), since))
}

// VerdictCount is the number of an account's webhooks with one verdict.
type VerdictCount struct {
	AccountKey string
	Verdict    paytype.Verdict
	Count      int
}

// CountWebhooks counts the webhooks since a time.
func (q Queries) CountWebhooks(ctx context.Context, keys []string, since time.Time) ([]VerdictCount, error) {
	return list[VerdictCount](ctx, q.raw(`
		SELECT account_key, verdict, sum(requests) AS count FROM payonce.audit_log
		WHERE account_key = ANY (?) AND at >= ? AND kind = 'webhook' GROUP BY 1, 2`, array(keys), since))
}

// LastWebhook is when an account last had an authentic webhook about a payment.
type LastWebhook struct {
	AccountKey string
	At         time.Time
}

// LastWebhooks leaves out accounts that have none outside the archive.
func (q Queries) LastWebhooks(ctx context.Context, keys []string) ([]LastWebhook, error) {
	return list[LastWebhook](ctx, q.raw(`
		SELECT key AS account_key, at FROM unnest(?::text[]) AS keys (key), LATERAL (
			SELECT at FROM payonce.audit_log
			WHERE account_key = key AND kind = 'webhook' AND verdict IN ('accepted', 'duplicate', 'hint')
			ORDER BY at DESC LIMIT 1
		) latest`, array(keys)))
}
