package health

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
)

// namedAs is equal for rows about one transaction or, lacking its id, one reference.
const namedAs = `ARRAY[account_key, transaction_id, CASE transaction_id WHEN '' THEN reference ELSE '' END]`

// waitingCount is an account's payments that wait for a worker.
type waitingCount struct {
	AccountKey string
	Count      int
	OldestDue  time.Time
}

// waitingPayments counts the successes whose handler has not committed, and the
// hints about which the provider is due to be asked.
func waitingPayments(ctx context.Context, q pg.DB, now time.Time) ([]waitingCount, error) {
	return pg.List[waitingCount](ctx, q.Query(`
		SELECT account_key, count(DISTINCT `+namedAs+`), min(due_at) AS oldest_due FROM (
			SELECT account_key, transaction_id, reference, due_at FROM payonce.jobs WHERE kind = 'success' AND state <> 'dead'
			UNION ALL SELECT account_key, transaction_id, reference, due_at FROM payonce.check_requests WHERE cause = 'hint'
			UNION ALL SELECT account_key, transaction_id, reference, due_at FROM payonce.checks c
			WHERE hinted_at IS NOT NULL AND due_at <= @now AND (SELECT true FROM payonce.processed_events e
				WHERE e.transaction_id = c.transaction_id AND e.account_key = c.account_key AND e.status = 'succeeded') IS NULL
		) waiting GROUP BY 1`, pg.Args{"now": now}))
}

// backlog is a lane's due work. Status checks are reported as the lane "checks".
type backlog struct {
	Lane      string
	Count     int
	OldestDue time.Time
}

// laneChecks names the status checks in a [backlog].
const laneChecks = "checks"

// backlogs returns the work that is due and not yet running.
func backlogs(ctx context.Context, q pg.DB, now time.Time) ([]backlog, error) {
	return pg.List[backlog](ctx, q.Query(`
		SELECT lane, count(*), min(due_at) AS oldest_due FROM (
			SELECT CASE queue WHEN '' THEN lane ELSE line END AS lane, due_at FROM payonce.jobs WHERE state IN ('waiting', 'queued')
			UNION ALL SELECT 'checks', due_at FROM payonce.checks WHERE lease = ''
			UNION ALL SELECT 'checks', due_at FROM payonce.check_requests
		) work WHERE due_at <= @now GROUP BY lane ORDER BY lane`, pg.Args{"now": now}))
}

// serverState is the database's clock and durability.
type serverState struct {
	Now     time.Time
	Durable bool
}

// readServer reads the database's clock and settings.
func readServer(ctx context.Context, q pg.DB) (serverState, error) {
	var s serverState
	err := q.Query(`SELECT clock_timestamp() AS now, NOT EXISTS (SELECT FROM `+pg.DurabilityOff+`) AS durable`).Scan(ctx, &s)
	return s, err
}

// ProviderHealth is how an account's status calls are going.
type ProviderHealth struct {
	AccountKey         string
	LastError          string
	CredentialsRefused bool
	FailingChecks      int
}

// FailingProviders returns the accounts whose status calls fail.
func FailingProviders(ctx context.Context, q pg.DB) ([]ProviderHealth, error) {
	return pg.List[ProviderHealth](ctx, q.Query(`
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
func LastWebhooks(ctx context.Context, q pg.DB, keys []string) ([]LastWebhook, error) {
	return pg.List[LastWebhook](ctx, q.Query(`
		SELECT key AS account_key, at FROM unnest(@keys::text[]) AS keys (key), LATERAL (
			SELECT at FROM payonce.audit_log
			WHERE account_key = key AND kind = 'webhook' AND verdict IN ('accepted', 'duplicate', 'hint')
			ORDER BY at DESC LIMIT 1
		) latest`, pg.Args{"keys": keys}))
}
