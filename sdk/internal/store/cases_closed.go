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

// closeCases closes the open cases that fit a condition on @id, and returns how many.
func (tx *Tx) closeCases(ctx context.Context, decision Entry, condition string, id int64) (int64, error) {
	return tx.Query(`UPDATE payonce.cases SET closed_at = @at, verdict = @verdict, actor = @actor, why = @detail WHERE closed_at IS NULL AND `+condition,
		Args{"id": id}, Fields(decision)).Exec(ctx)
}

// CloseCase reports false if the case is no longer open, or has been joined with
// another. Lock what it is about first, as whoever opens or ends a case does.
func (tx *Tx) CloseCase(ctx context.Context, c Case, decision Entry) (bool, error) {
	same, err := tx.Query(`SELECT FROM payonce.cases WHERE number = @number AND id = @id AND payment_id = @payment_id AND webhook_ids = @webhook_ids FOR UPDATE`,
		Args{"webhook_ids": c.WebhookIDs}, Fields(c)).Exec(ctx)
	if err != nil || same == 0 {
		return false, err
	}
	closed, err := tx.closeCases(ctx, decision, `number = @id`, c.Number)
	return closed == 1, err
}

// RenameCase files a closed case under the names that its decision gave the payment.
func (tx *Tx) RenameCase(ctx context.Context, c Case) error {
	return tx.Query(`UPDATE payonce.cases SET transaction_id = @transaction_id, reference = @reference WHERE number = @number`, Fields(c)).Run(ctx)
}

// selectClosedCases adds what has become of each case's payment, job or finding since.
const selectClosedCases = `
	SELECT ` + caseFields + `, verdict, actor, why, closed_at, reopened_at, c.kind AS of_kind,
		p.state AS payment_state, p.reason AS payment_reason, p.refunded > 0 AND p.refunded >= p.amount AS given_back,
		c.kind = 'dead' AND job_kind = '' AS work_gone,
		CASE WHEN p.status = 'unconfirmed' THEN NOT ` + NotSuperseded + ` OR EXISTS (
				SELECT FROM payonce.payments other WHERE other.transaction_id = p.transaction_id AND other.account_key = p.account_key
					AND other.state = 'unconfirmed' AND (p.transaction_id <> '' OR other.reference = p.reference))
			WHEN payment_id <> 0 THEN p.id IS NULL
			ELSE job_kind = '' AND webhook_ids = '{}' AND finding = '' END AS overtaken
	FROM ` + casesInFull + ` WHERE closed_at IS NOT NULL`

// ClosedCases returns the latest closed first.
func (q Queries) ClosedCases(ctx context.Context, f CaseFilter) ([]ClosedCase, error) {
	return List[ClosedCase](ctx, q.filtered(selectClosedCases, f,
		`(closed_at, number) < (coalesce(@past_time::timestamptz, 'infinity'), @past_number) ORDER BY closed_at DESC, number DESC`))
}

// LockClosedCase returns the closed case that has an id, among those of some accounts.
// Cases from schema 2 and before may share one, and then it is the latest.
func (tx *Tx) LockClosedCase(ctx context.Context, accountKeys []string, id string) (ClosedCase, bool, error) {
	return First[ClosedCase](ctx, tx.Query(selectClosedCases+`
		AND c.id = @id AND c.account_key = ANY (@account_keys) ORDER BY closed_at DESC, number DESC LIMIT 1 FOR UPDATE OF c`,
		Args{"id": id, "account_keys": accountKeys}))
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
	if _, err := tx.Query(`UPDATE payonce.cases SET reopened_at = @now, finding = '', job_kind = '', job_payload = NULL WHERE number = @number`,
		Args{"now": now, "number": c.Number}).Exec(ctx); err != nil {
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
	if live, err := tx.Query(`SELECT 1 FROM payonce.`+table+` WHERE id = @id FOR KEY SHARE`, Args{"id": id}).Exec(ctx); err != nil || live == 1 {
		return err
	}
	return tx.Query(`
		WITH moved AS (DELETE FROM payonce.archived_`+table+` WHERE id = @id RETURNING *)
		INSERT INTO payonce.`+table+` SELECT * FROM moved`, Args{"id": id}).Run(ctx)
}
