package store

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/paytype"
)

// JobCase tells the app of a case. Its target is the case's number.
const JobCase = "case"

// SilentTask is the TargetID of a task that OnCase added. Its death is not
// announced, or a broken mail service would make cases without end.
const SilentTask = -1

// opening is the one way to open cases, as part of a WITH: each gets its job for OnCase.
// rows selects account_key, account, transaction_id and reference, and then the other columns.
func opening(columns, rows, dueAt string) string {
	return `opened AS (
		INSERT INTO payonce.cases (account_key, account, transaction_id, reference, ` + columns + `)
		SELECT account_key, account, transaction_id,
			coalesce((SELECT coalesce(nullif(d.order_reference, ''), d.reference) FROM payonce.attempt_of(c.account_key, c.transaction_id, c.reference) d), reference), ` + columns + `
		FROM (` + rows + `) c (account_key, account, transaction_id, reference, ` + columns + `)
		ON CONFLICT DO NOTHING RETURNING *
	), announced AS (` + announcing(`opened`, dueAt) + `)`
}

func announcing(cases, dueAt string) string {
	return `INSERT INTO payonce.jobs (kind, target_id, account_key, account, transaction_id, reference, due_at)
		SELECT '` + JobCase + `', number, account_key, account, transaction_id, reference, ` + dueAt + ` FROM ` + cases + ` WHERE NOT silent ORDER BY since, number`
}

// openingDeadWork opens the cases of some rows of jobs that are dead, at the time @now.
func openingDeadWork(jobs string) string {
	return opening(`kind, reason, detail, amount, currency, since, payment_id, job_id, work, silent`, `
		SELECT j.account_key, j.account, j.transaction_id, j.reference, 'dead', CASE j.kind WHEN 'success' THEN 'handler_failed' ELSE '' END,
			j.last_error, coalesce(p.amount, 0), coalesce(p.currency, ''), j.due_at, coalesce(p.id, 0), j.id,
			CASE j.kind WHEN 'task' THEN substr(j.lane, 6) ELSE j.kind END, j.kind = 'case' OR j.target_id < 0
		FROM `+jobs+` j LEFT JOIN payonce.payments p ON j.kind = 'success' AND p.id = j.target_id WHERE j.state = 'dead'`, `@now`)
}

// OpenCase opens a case under a new id. One whose Finding is open or was dismissed
// only has its description brought up to date.
func (q Queries) OpenCase(ctx context.Context, c Case) error {
	const described = `kind, reason, detail, amount, currency, declared_amount, declared_currency`
	const description = `@kind::text, @reason::text, @detail::text, @amount::bigint, @currency::text, @declared_amount::bigint, @declared_currency::text`
	return q.Query(`
		WITH `+opening(described+`, since, payment_id, job_id, refund_id, webhook_ids, work, finding, silent`,
		`SELECT @account_key, @account, @transaction_id, @reference, `+description+`, @since::timestamptz, @payment_id, @job_id, @refund_id, @webhook_ids::bigint[], @work, @finding, @silent`, `@now`)+`
		UPDATE payonce.cases SET (`+described+`) = (`+description+`) WHERE finding = @finding AND finding <> '' AND account_key = @account_key AND closed_at IS NULL`,
		Args{"webhook_ids": c.WebhookIDs, "now": q.now()}, Fields(c)).Run(ctx)
}

// EndFinding forgets a finding that no longer holds, if there is one.
func (q Queries) EndFinding(ctx context.Context, accountKey, finding string) error {
	const named = `finding = @finding AND finding <> '' AND account_key = @account_key`
	return q.Query(`
		WITH ended AS (DELETE FROM payonce.cases WHERE `+named+` AND closed_at IS NULL)
		UPDATE payonce.cases SET finding = '' WHERE `+named+` AND closed_at IS NOT NULL`, Args{"account_key": accountKey, "finding": finding}).Run(ctx)
}

// Difference is a finding of the books, open or dismissed.
type Difference struct {
	Finding string
	Subject
	Reason    paytype.Reason
	Dismissed bool

	// CaseID is empty once it is dismissed.
	CaseID string
}

// Differences returns those of an account's findings that hold.
func (q Queries) Differences(ctx context.Context, accountKey string, findings []string) (map[string]Difference, error) {
	byName := make(map[string]Difference)
	if len(findings) == 0 {
		return byName, nil
	}
	found, err := List[Difference](ctx, q.Batch(len(findings), `
		SELECT finding, account_key, account, transaction_id, reference, reason, closed_at IS NOT NULL AS dismissed,
			CASE WHEN closed_at IS NULL THEN id END AS case_id
		FROM payonce.cases WHERE finding = ANY (@findings) AND finding <> '' AND account_key || '' = @account_key`,
		Args{"findings": findings, "account_key": accountKey}))
	for _, d := range found {
		byName[d.Finding] = d
	}
	return byName, err
}

// AnnounceCases gives a job to a batch of the open cases that OnCase has not heard of,
// because a worker without that handler came to them, and returns how many.
func (q Queries) AnnounceCases(ctx context.Context, now time.Time, batch int) (int64, error) {
	return q.Query(`
		WITH unheard AS (
			UPDATE payonce.cases SET heard = true WHERE number = ANY (ARRAY(
				SELECT number FROM payonce.cases WHERE closed_at IS NULL AND NOT heard ORDER BY since LIMIT @batch FOR UPDATE SKIP LOCKED))
			RETURNING *
		) `+announcing(`unheard`, `@now`), Args{"now": now, "batch": batch}).Exec(ctx)
}

// AnnouncedCase returns the case that a job is about, if it is still open.
func (q Queries) AnnouncedCase(ctx context.Context, number int64) (Case, bool, error) {
	return First[Case](ctx, q.Query(selectOpenCases+` AND number = @number`, Args{"number": number}))
}

// MarkUnheard lets a case be announced again.
func (q Queries) MarkUnheard(ctx context.Context, c Case) error {
	return q.Query(`UPDATE payonce.cases SET heard = false WHERE number = @number`, Args{"number": c.Number}).Run(ctx)
}
