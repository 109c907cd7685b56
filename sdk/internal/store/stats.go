package store

import (
	"context"
	"time"
)

// Backlog is a lane's due work. Status checks are reported as the lane "checks".
type Backlog struct {
	Lane      string
	Count     int
	OldestDue time.Time
}

// LaneChecks names the status checks in a [Backlog].
const LaneChecks = "checks"

// Backlogs returns the work that is due and not yet running.
func (q Queries) Backlogs(ctx context.Context, now time.Time) ([]Backlog, error) {
	return List[Backlog](ctx, q.Query(`
		SELECT lane, count(*), min(due_at) AS oldest_due FROM (
			SELECT lane, due_at FROM payonce.jobs WHERE state IN ('waiting', 'queued')
			UNION ALL SELECT 'checks', due_at FROM payonce.checks WHERE lease = ''
			UNION ALL SELECT 'checks', due_at FROM payonce.check_requests
		) work WHERE due_at <= @now GROUP BY lane ORDER BY lane`, Args{"now": now}))
}

// Server is the database's clock and durability.
type Server struct {
	Now     time.Time
	Durable bool
}

// Server reads the database's clock and settings.
func (q Queries) Server(ctx context.Context) (Server, error) {
	var s Server
	err := q.Query(`SELECT clock_timestamp() AS now, NOT EXISTS (SELECT FROM `+durabilityOff+`) AS durable`).Scan(ctx, &s)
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
	return List[ProviderHealth](ctx, q.Query(`
		SELECT account_key, coalesce(nullif(last_error, ''), failing.answer) AS last_error, credentials_refused,
			failing.count AS failing_checks
		FROM payonce.check_gates LEFT JOIN (
			SELECT account_key, count(*), max(last_answer) AS answer FROM payonce.checks WHERE errors > 0 GROUP BY 1
		) failing USING (account_key)
		WHERE last_error <> '' OR failing.count > 0`))
}

// LastWebhook is when an account last had an authentic webhook about a payment.
type LastWebhook struct {
	AccountKey string
	At         time.Time
}

// LastWebhooks leaves out accounts that have none outside the archive.
func (q Queries) LastWebhooks(ctx context.Context, keys []string) ([]LastWebhook, error) {
	return List[LastWebhook](ctx, q.Query(`
		SELECT key AS account_key, at FROM unnest(@keys::text[]) AS keys (key), LATERAL (
			SELECT at FROM payonce.audit_log
			WHERE account_key = key AND kind = 'webhook' AND verdict IN ('accepted', 'duplicate', 'hint')
			ORDER BY at DESC LIMIT 1
		) latest`, Args{"keys": keys}))
}
