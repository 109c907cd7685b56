package cases

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/pg"
)

// JobKind tells the app of a case. Its target is the case's number.
const JobKind = "case"

// SilentTask is the TargetID of a task that OnCase added. Its death is not
// announced, or a broken mail service would make cases without end.
const SilentTask = -1

// Opening is the one way to open cases, as part of a WITH: each gets its job for OnCase.
// rows selects account_key, account, transaction_id and reference, and then the other columns.
func Opening(columns, rows, dueAt string) string {
	return `opened AS (
		INSERT INTO payonce.cases (account_key, account, transaction_id, reference, ` + columns + `)
		SELECT account_key, account, transaction_id,
			coalesce((SELECT coalesce(nullif(d.order_reference, ''), d.reference) FROM payonce.attempt_of(c.account_key, c.transaction_id, c.reference) d), reference), ` + columns + `
		FROM (` + rows + `) c (account_key, account, transaction_id, reference, ` + columns + `)
		ON CONFLICT DO NOTHING RETURNING *
	), announced AS (` + Announcing(`opened`, dueAt) + `)`
}

// Announcing gives some rows of cases their jobs for OnCase.
func Announcing(cases, dueAt string) string {
	return `INSERT INTO payonce.jobs (kind, target_id, account_key, account, transaction_id, reference, due_at)
		SELECT '` + JobKind + `', number, account_key, account, transaction_id, reference, ` + dueAt + ` FROM ` + cases + ` WHERE NOT silent ORDER BY since, number`
}

// OpeningDeadWork opens the cases of some rows of jobs that are dead, at the time @now.
func OpeningDeadWork(jobs string) string {
	return Opening(`kind, reason, detail, amount, currency, since, payment_id, job_id, work, silent`, `
		SELECT j.account_key, j.account, j.transaction_id, j.reference, 'dead', CASE j.kind WHEN 'success' THEN 'handler_failed' ELSE '' END,
			j.last_error, coalesce(p.amount, 0), coalesce(p.currency, ''), j.due_at, coalesce(p.id, 0), j.id,
			CASE j.kind WHEN 'task' THEN substr(j.lane, 6) ELSE j.kind END, j.kind = 'case' OR j.target_id < 0
		FROM `+jobs+` j LEFT JOIN payonce.payments p ON j.kind = 'success' AND p.id = j.target_id WHERE j.state = 'dead'`, `@now`)
}

// Open opens a case under a new id. One whose Finding is open or was dismissed
// only has its description brought up to date.
func Open(ctx context.Context, q pg.DB, c Case) error {
	const described = `kind, reason, detail, amount, currency, declared_amount, declared_currency`
	const description = `@kind::text, @reason::text, @detail::text, @amount::bigint, @currency::text, @declared_amount::bigint, @declared_currency::text`
	return q.Query(`
		WITH `+Opening(described+`, since, payment_id, job_id, refund_id, webhook_ids, work, finding, silent`,
		`SELECT @account_key, @account, @transaction_id, @reference, `+description+`, @since::timestamptz, @payment_id, @job_id, @refund_id,
			@webhook_ids::bigint[], @work, @finding, @silent`, `@now`)+`
		UPDATE payonce.cases SET (`+described+`) = (`+description+`)
		WHERE finding = @finding AND finding <> '' AND account_key = @account_key AND closed_at IS NULL`,
		pg.Args{"webhook_ids": c.WebhookIDs, "now": q.Now()}, pg.Fields(c)).Run(ctx)
}
