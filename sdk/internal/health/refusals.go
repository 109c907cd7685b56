package health

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/audit"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
)

// Refusal is a row of the audit log about a request that was not answered 200.
type Refusal struct {
	ID int64
	audit.Entry
}

// Refusals returns the newest that are before a row, or before none if at is zero.
func Refusals(ctx context.Context, q pg.DB, keys []string, at time.Time, id int64, limit int) ([]Refusal, error) {
	return pg.List[Refusal](ctx, q.Query(`
		SELECT id, `+audit.Columns+` FROM payonce.audit_log
		WHERE kind = 'webhook' AND verdict IN ('not_authentic', 'stale', 'unknown_account', 'wrong_method', 'too_large', 'unavailable')
			AND account_key || '' = ANY (@keys) AND (at, id) < (coalesce(@at::timestamptz, 'infinity'), @id)
		ORDER BY at DESC, id DESC LIMIT @limit`, pg.Args{"keys": keys, "at": pg.OrNull(at), "id": id, "limit": limit}))
}

// RefusalRun is an account's webhooks that were not authentic, since its last one that was.
type RefusalRun struct {
	AccountKey string
	rules.RefusalRun
	Since     time.Time
	LastCause string
}

// refusalRuns counts the rows since a time. It leaves out the flood cap's counts,
// which are written late.
func refusalRuns(ctx context.Context, q pg.DB, since time.Time) ([]RefusalRun, error) {
	const authentic = `SELECT at, id FROM payonce.audit_log WHERE account_key = r.account_key AND kind = 'webhook' AND requests = 1
		AND verdict IN ('accepted', 'duplicate', 'hint', 'unreadable', 'stale') AND at >= @since`
	return pg.List[RefusalRun](ctx, q.Query(`
		WITH refused AS (
			SELECT account_key, array_agg(id ORDER BY id) AS ids FROM payonce.audit_log
			WHERE kind = 'webhook' AND verdict = 'not_authentic' AND requests = 1 AND at >= @since GROUP BY 1
		)
		SELECT r.account_key, good.at AS last_authentic_at, run.count AS refused, latest.named, latest.missed, latest.proven,
			(SELECT count(*) FROM unnest(ids) id WHERE id <= broken.id AND id > coalesce(earlier.id, 0)) AS previous_run,
			(SELECT at FROM payonce.audit_log WHERE id = run.first) AS since,
			(SELECT detail FROM payonce.audit_log WHERE id = run.last) AS last_cause
		FROM refused r
		LEFT JOIN LATERAL (`+authentic+` ORDER BY at DESC, id DESC LIMIT 1) good ON true
		JOIN LATERAL (
			SELECT count(*), min(id) AS first, max(id) AS last FROM unnest(ids) id WHERE id > coalesce(good.id, 0)
		) run ON run.count > 0
		CROSS JOIN LATERAL (
			SELECT count(*) FILTER (WHERE transaction_id <> '' AND (
					SELECT true FROM payonce.payments WHERE transaction_id = a.transaction_id AND account_key || '' = r.account_key
						AND status = 'succeeded' AND source IN ('poll', 'check', 'ledger') AND claimed_at >= @since LIMIT 1
				) AND NOT EXISTS (`+authentic+` AND transaction_id = a.transaction_id AND transaction_id <> '')) AS proven,
				count(*) FILTER (WHERE transaction_id <> '' OR reference <> '') AS named,
				count(*) FILTER (WHERE transaction_id <> '' AND coalesce(
					(SELECT true FROM payonce.declarations WHERE transaction_id = a.transaction_id AND transaction_id <> '' AND account_key = r.account_key LIMIT 1),
					(SELECT true FROM payonce.processed_events WHERE transaction_id = a.transaction_id AND account_key = r.account_key LIMIT 1)
				) AND NOT EXISTS (`+authentic+` AND transaction_id = a.transaction_id AND transaction_id <> '')) AS missed
			FROM payonce.audit_log a WHERE id = ANY (ids[cardinality(ids) - least(run.count, @long_run)::int + 1:])
		) latest
		LEFT JOIN LATERAL (
			SELECT id, at FROM payonce.audit_log WHERE id = (SELECT max(n) FROM unnest(ids) n WHERE n < good.id)
		) broken ON true
		LEFT JOIN LATERAL (`+authentic+` AND at <= broken.at AND id < broken.id ORDER BY at DESC, id DESC LIMIT 1) earlier ON true`,
		pg.Args{"since": since, "long_run": rules.LongRun}))
}
