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

// openingDeadWork opens the cases of some rows of jobs that are dead.
func (q Queries) openingDeadWork(jobs string) string {
	return opening(`kind, reason, detail, amount, currency, since, payment_id, job_id, work, silent`, `
		SELECT j.account_key, j.account, j.transaction_id, j.reference, 'dead', CASE j.kind WHEN 'success' THEN 'handler_failed' ELSE '' END,
			j.last_error, coalesce(p.amount, 0), coalesce(p.currency, ''), j.due_at, coalesce(p.id, 0), j.id,
			CASE j.kind WHEN 'task' THEN substr(j.lane, 6) ELSE j.kind END, j.kind = 'case' OR j.target_id < 0
		FROM `+jobs+` j LEFT JOIN payonce.payments p ON j.kind = 'success' AND p.id = j.target_id WHERE j.state = 'dead'`, string(timeLiteral(q.now())))
}

// OpenCase opens a case under a new id. One whose Finding is open or was dismissed
// only has its description brought up to date.
func (q Queries) OpenCase(ctx context.Context, c Case) error {
	const described = `kind, reason, detail, amount, currency, declared_amount, declared_currency`
	const description = `?4::text, ?5::text, ?6::text, ?7::bigint, ?8::text, ?9::bigint, ?10::text`
	_, err := q.exec(ctx, `
		WITH `+opening(described+`, since, payment_id, job_id, refund_id, webhook_ids, work, finding, silent`,
		`SELECT ?0, ?1, ?2, ?3, `+description+`, ?11::timestamptz, ?12, ?13, ?14, ?15::bigint[], ?16, ?17, ?18`, `?19`)+`
		UPDATE payonce.cases SET (`+described+`) = (`+description+`) WHERE finding = ?17 AND finding <> '' AND account_key = ?0 AND closed_at IS NULL`,
		c.AccountKey, c.Account, c.TransactionID, c.Reference, c.Kind, c.Reason, c.Detail, c.Amount, c.Currency, c.DeclaredAmount, c.DeclaredCurrency,
		c.Since, c.PaymentID, c.JobID, c.RefundID, array(c.WebhookIDs), c.Work, c.Finding, c.Silent, q.now())
	return err
}

// EndFinding forgets a finding that no longer holds, if there is one.
func (q Queries) EndFinding(ctx context.Context, accountKey, finding string) error {
	const named = `finding = ?1 AND finding <> '' AND account_key = ?0`
	_, err := q.exec(ctx, `
		WITH ended AS (DELETE FROM payonce.cases WHERE `+named+` AND closed_at IS NULL)
		UPDATE payonce.cases SET finding = '' WHERE `+named+` AND closed_at IS NOT NULL`, accountKey, finding)
	return err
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
	found, err := list[Difference](ctx, q.batch(len(findings), `
		SELECT finding, account_key, account, transaction_id, reference, reason, closed_at IS NOT NULL AS dismissed,
			CASE WHEN closed_at IS NULL THEN id END AS case_id
		FROM payonce.cases WHERE finding = ANY (?) AND finding <> '' AND account_key || '' = ?`, array(findings), accountKey))
	for _, d := range found {
		byName[d.Finding] = d
	}
	return byName, err
}

// AnnounceCases gives a job to a batch of the open cases that OnCase has not heard of,
// because a worker without that handler came to them, and returns how many.
func (q Queries) AnnounceCases(ctx context.Context, now time.Time, batch int) (int64, error) {
	return q.exec(ctx, `
		WITH unheard AS (
			UPDATE payonce.cases SET heard = true WHERE number = ANY (ARRAY(
				SELECT number FROM payonce.cases WHERE closed_at IS NULL AND NOT heard ORDER BY since LIMIT ?1 FOR UPDATE SKIP LOCKED))
			RETURNING *
		) `+announcing(`unheard`, `?0`), now, batch)
}

// AnnouncedCase returns the case that a job is about, if it is still open.
func (q Queries) AnnouncedCase(ctx context.Context, number int64) (Case, bool, error) {
	return first[Case](ctx, q.raw(selectOpenCases+` AND number = ?`, number))
}

// MarkUnheard lets a case be announced again.
func (q Queries) MarkUnheard(ctx context.Context, c Case) error {
	_, err := q.exec(ctx, `UPDATE payonce.cases SET heard = false WHERE number = ?`, c.Number)
	return err
}
