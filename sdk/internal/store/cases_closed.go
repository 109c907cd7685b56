package store

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// ClosedCase is a case as it stood when a person closed it.
type ClosedCase struct {
	Case
	rules.Closure
	Actor, Why string
	ClosedAt   time.Time
}

// closeCases closes the open cases that fit a condition on ?4, and returns how many.
func (tx *Tx) closeCases(ctx context.Context, decision Entry, condition string, id int64) (int64, error) {
	return tx.exec(ctx, `UPDATE payonce.cases SET closed_at = ?0, verdict = ?1, actor = ?2, why = ?3 WHERE closed_at IS NULL AND `+condition,
		decision.At, decision.Verdict, decision.Actor, decision.Detail, id)
}

// CloseCase reports false if the case is no longer open, or has been joined with
// another. Lock what it is about first, as whoever opens or ends a case does.
func (tx *Tx) CloseCase(ctx context.Context, c Case, decision Entry) (bool, error) {
	same, err := tx.exec(ctx, `SELECT FROM payonce.cases WHERE number = ? AND id = ? AND payment_id = ? AND webhook_ids = ? FOR UPDATE`,
		c.Number, c.ID, c.PaymentID, array(c.WebhookIDs))
	if err != nil || same == 0 {
		return false, err
	}
	closed, err := tx.closeCases(ctx, decision, `number = ?4`, c.Number)
	return closed == 1, err
}

// RenameCase files a closed case under the names that its decision gave the payment.
func (tx *Tx) RenameCase(ctx context.Context, c Case) error {
	_, err := tx.exec(ctx, `UPDATE payonce.cases SET transaction_id = ?, reference = ? WHERE number = ?`, c.TransactionID, c.Reference, c.Number)
	return err
}

// selectClosedCases adds what has become of each case's payment, job or finding since.
const selectClosedCases = `
	SELECT ` + caseFields + `, verdict, actor, why, closed_at, reopened_at, c.kind AS of_kind,
		p.state AS payment_state, p.reason AS payment_reason, p.refunded > 0 AND p.refunded >= p.amount AS given_back,
		c.kind = 'dead' AND job_kind = '' AS work_gone,
		CASE WHEN p.status = 'unconfirmed' THEN NOT ` + notSuperseded + ` OR EXISTS (
				SELECT FROM payonce.payments other WHERE other.transaction_id = p.transaction_id AND other.account_key = p.account_key
					AND other.state = 'unconfirmed' AND (p.transaction_id <> '' OR other.reference = p.reference))
			WHEN payment_id <> 0 THEN p.id IS NULL
			ELSE job_kind = '' AND webhook_ids = '{}' AND finding = '' END AS overtaken
	FROM ` + casesInFull + ` WHERE closed_at IS NOT NULL`

// ClosedCases returns the latest closed first.
func (q Queries) ClosedCases(ctx context.Context, f CaseFilter) ([]ClosedCase, error) {
	return list[ClosedCase](ctx, q.filtered(selectClosedCases, f,
		`(closed_at, number) < (coalesce(?4::timestamptz, 'infinity'), ?5) ORDER BY closed_at DESC, number DESC`))
}

// LockClosedCase returns the closed case that has an id, among those of some accounts.
// Cases from schema 2 and before may share one, and then it is the latest.
func (tx *Tx) LockClosedCase(ctx context.Context, accountKeys []string, id string) (ClosedCase, bool, error) {
	return first[ClosedCase](ctx, tx.raw(selectClosedCases+`
		AND c.id = ? AND c.account_key = ANY (?) ORDER BY closed_at DESC, number DESC LIMIT 1 FOR UPDATE OF c`, id, array(accountKeys)))
}

// Reopen opens a new case like a closed one, and puts back its job and its webhooks.
func (tx *Tx) Reopen(ctx context.Context, c Case, now time.Time) (err error) {
	if c.Kind == paytype.CaseDead {
		if c.JobID, err = tx.restoreJob(ctx, c); err != nil {
			return err
		}
	}
	for _, id := range c.WebhookIDs {
		if err := tx.unarchive(ctx, "audit_log", id); err != nil {
			return err
		}
	}
	if _, err := tx.exec(ctx, `UPDATE payonce.cases SET reopened_at = ?, finding = '', job_kind = '', job_payload = NULL WHERE number = ?`, now, c.Number); err != nil {
		return err
	}
	return tx.OpenCase(ctx, c)
}

// UnarchivePayment brings a payment back from the archive, if it is there, and keeps it from going.
func (tx *Tx) UnarchivePayment(ctx context.Context, id int64) error {
	return tx.unarchive(ctx, "payments", id)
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
