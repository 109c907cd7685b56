package store

import (
	"context"
	"time"

	"github.com/uptrace/bun"

	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// ClosedCase is a case as it stood when a person closed it.
type ClosedCase struct {
	Number int64
	CaseID string
	Case
	rules.Closure
	Actor, Why string
	ClosedAt   time.Time
}

// RecordClosure logs the decision that closes a case, and keeps the case for the list of closed ones.
func (q Queries) RecordClosure(ctx context.Context, c Case, decision Entry) error {
	var decisionID int64
	err := q.raw(`
		INSERT INTO payonce.audit_log (at, account_key, account, transaction_id, reference, kind, verdict, detail, actor)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id`,
		decision.At, c.AccountKey, c.Account, c.TransactionID, c.Reference, decision.Kind, decision.Verdict, decision.Detail, decision.Actor,
	).Scan(ctx, &decisionID)
	if err != nil {
		return err
	}
	return q.addClosed(ctx, c.ID(), c, decision, decisionID)
}

// addClosed takes a decisionID of zero for a decision that has no row of its own in the audit log.
func (q Queries) addClosed(ctx context.Context, caseID string, c Case, decision Entry, decisionID int64) error {
	_, err := q.exec(ctx, `
		INSERT INTO payonce.closed_cases (decision_id, case_id, origin, row_id, payment_id, account_key, account, transaction_id, reference,
			kind, key, reason, detail, amount, currency, declared_amount, declared_currency, since, verdict, actor, why, closed_at)
		VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		decisionID, caseID, c.Origin, c.RowID, c.PaymentID, c.AccountKey, c.Account, c.TransactionID, c.Reference,
		c.Kind, c.Key, c.Reason, c.Detail, c.Amount, c.Currency, c.DeclaredAmount, c.DeclaredCurrency, c.Since,
		decision.Verdict, decision.Actor, decision.Detail, decision.At)
	return err
}

// selectClosed adds what has become of each case's payment, job or finding since.
const selectClosed = `
	SELECT c.id AS number, case_id, origin, row_id, payment_id, c.account_key, c.account, c.transaction_id, c.reference, kind, key,
		c.reason, detail, c.amount, c.currency, c.declared_amount, c.declared_currency, since, verdict, actor, why, closed_at, reopened_at,
		(SELECT a.merchant ` + caseAccount + `) AS merchant, (SELECT a.currency ` + caseAccount + `) AS account_currency,
		coalesce(p.test, (SELECT a.test ` + caseAccount + `)) AS test,
		coalesce(p.receipt, '') AS receipt, kind AS of_kind, p.state AS payment_state, p.reason AS payment_reason, p.refunded > 0 AND p.refunded >= p.amount AS given_back,
		origin = 'work' AND NOT EXISTS (SELECT FROM payonce.dismissed_jobs WHERE id = row_id) AS work_gone,
		CASE WHEN origin = 'finding' THEN NOT EXISTS (SELECT FROM payonce.findings WHERE id = row_id AND NOT open)
			WHEN origin = '' THEN true
			WHEN p.status = 'unconfirmed' THEN NOT ` + notSuperseded + ` OR EXISTS (
				SELECT FROM payonce.payments other WHERE other.transaction_id = p.transaction_id AND other.account_key = p.account_key
					AND other.state = 'unconfirmed' AND (p.transaction_id <> '' OR other.reference = p.reference))
			ELSE payment_id <> 0 AND p.id IS NULL END AS overtaken
	FROM payonce.closed_cases c LEFT JOIN LATERAL (SELECT * FROM ` + allPayments + ` p WHERE id = c.payment_id LIMIT 1) p ON true`

// ClosedFilter selects closed cases; zero fields other than AccountKeys do not narrow.
type ClosedFilter struct {
	AccountKeys []string
	Kind        paytype.CaseKind

	// Name is a case's id, a transaction id or a reference.
	Name string

	// BeforeTime and BeforeNumber are the last case of the previous page.
	BeforeTime   time.Time
	BeforeNumber int64

	Limit int
}

// ClosedCases returns the latest closed first.
func (q Queries) ClosedCases(ctx context.Context, f ClosedFilter) ([]ClosedCase, error) {
	return list[ClosedCase](ctx, q.raw(selectClosed+`
		WHERE c.account_key = ANY (?0) AND (?1 IN ('', kind) OR (?1 = 'unreadable' AND origin = 'webhook'))
			AND (?2 = '' OR case_id = ?2 OR c.transaction_id = ?2 OR c.reference = ?2)
			AND (closed_at, c.id) < (coalesce(?3::timestamptz, 'infinity'), ?4)
		ORDER BY closed_at DESC, c.id DESC LIMIT ?5`,
		array(f.AccountKeys), f.Kind, f.Name, bun.NullTime{Time: f.BeforeTime}, f.BeforeNumber, f.Limit))
}

// LockClosedCase returns the latest closing of the case that has an id, among those of some accounts.
func (tx *Tx) LockClosedCase(ctx context.Context, accountKeys []string, caseID string) (ClosedCase, bool, error) {
	return first[ClosedCase](ctx, tx.raw(selectClosed+`
		WHERE case_id = ? AND c.account_key = ANY (?) ORDER BY closed_at DESC, c.id DESC LIMIT 1 FOR UPDATE OF c`, caseID, array(accountKeys)))
}

// MarkReopened records that a closed case is open again.
func (tx *Tx) MarkReopened(ctx context.Context, c ClosedCase, now time.Time) error {
	_, err := tx.exec(ctx, `UPDATE payonce.closed_cases SET reopened_at = ? WHERE id = ?`, now, c.Number)
	return err
}

// UnarchivePayment brings a payment back from the archive, if it is there, and keeps it from going.
func (tx *Tx) UnarchivePayment(ctx context.Context, id int64) error {
	return tx.unarchive(ctx, "payments", id)
}

// ReopenWebhook opens the case of an unreadable webhook again, wherever its row is.
func (tx *Tx) ReopenWebhook(ctx context.Context, id int64) error {
	if err := tx.unarchive(ctx, "audit_log", id); err != nil {
		return err
	}
	_, err := tx.SetWebhookOpen(ctx, id, true)
	return err
}

func (tx *Tx) unarchive(ctx context.Context, table string, id int64) error {
	// The lock waits for a move to the archive that is under way.
	if live, err := tx.exec(ctx, `SELECT 1 FROM payonce.`+table+` WHERE id = ? FOR KEY SHARE`, id); err != nil || live == 1 {
		return err
	}
	_, err := tx.exec(ctx, `
		WITH moved AS (DELETE FROM payonce.archived_`+table+` WHERE id = ? RETURNING *)
		INSERT INTO payonce.`+table+` SELECT * FROM moved`, id)
	return err
}

// RestoreJob puts dismissed work back as dead, with the row that it is about.
func (tx *Tx) RestoreJob(ctx context.Context, c Case) error {
	var job Job
	err := tx.raw(`
		WITH job AS (DELETE FROM payonce.dismissed_jobs WHERE id = ?0 RETURNING *)
		INSERT INTO payonce.jobs (id, kind, lane, target_id, transaction_id, reference, task_key, payload, account_key, account, state, due_at, last_error)
		SELECT id, kind, lane, target_id, transaction_id, reference, task_key, payload, ?1, ?2, 'dead', ?3, ?4 FROM job
		RETURNING kind, target_id`, c.RowID, c.AccountKey, c.Account, c.Since, c.Detail).Scan(ctx, &job)
	if err != nil {
		return err
	}
	switch job.Kind {
	case JobFailure, JobHeld, JobReconcile:
		return tx.UnarchivePayment(ctx, job.TargetID)
	case JobReprocess:
		return tx.unarchive(ctx, "audit_log", job.TargetID)
	default:
		return nil
	}
}
