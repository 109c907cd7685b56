package cases

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/audit"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/tables"
)

// Closed is a case as it stood when a person closed it.
type Closed struct {
	Case
	rules.Closure
	Actor, Why string
	ClosedAt   time.Time
}

// CloseWhere closes the open cases that fit a condition on @id, and returns how many.
func CloseWhere(ctx context.Context, tx *pg.Tx, decision audit.Entry, condition string, id int64) (int64, error) {
	return tx.Query(`UPDATE payonce.cases SET closed_at = @at, verdict = @verdict, actor = @actor, why = @detail WHERE closed_at IS NULL AND `+condition,
		pg.Args{"id": id}, pg.Fields(decision)).Exec(ctx)
}

// Close reports false if the case is no longer open, or has been joined with
// another. Lock what it is about first, as whoever opens or ends a case does.
func Close(ctx context.Context, tx *pg.Tx, c Case, decision audit.Entry) (bool, error) {
	same, err := tx.Query(`SELECT FROM payonce.cases
		WHERE number = @number AND id = @id AND payment_id = @payment_id AND webhook_ids = @webhook_ids FOR UPDATE`,
		pg.Args{"webhook_ids": c.WebhookIDs}, pg.Fields(c)).Exec(ctx)
	if err != nil || same == 0 {
		return false, err
	}
	closed, err := CloseWhere(ctx, tx, decision, `number = @id`, c.Number)
	return closed == 1, err
}

// Rename files a closed case under the names that its decision gave the payment.
func Rename(ctx context.Context, tx *pg.Tx, c Case) error {
	return tx.Query(`UPDATE payonce.cases SET transaction_id = @transaction_id, reference = @reference WHERE number = @number`, pg.Fields(c)).Run(ctx)
}

// selectClosed adds what has become of each case's payment, job or finding since.
const selectClosed = `
	SELECT ` + caseFields + `, verdict, actor, why, closed_at, reopened_at, c.kind AS of_kind,
		p.state AS payment_state, p.reason AS payment_reason, p.refunded > 0 AND p.refunded >= p.amount AS given_back,
		c.kind = 'dead' AND job_kind = '' AS work_gone,
		CASE WHEN p.status = 'unconfirmed' THEN NOT ` + tables.NotSuperseded + ` OR EXISTS (
				SELECT FROM payonce.payments other WHERE other.transaction_id = p.transaction_id AND other.account_key = p.account_key
					AND other.state = 'unconfirmed' AND (p.transaction_id <> '' OR other.reference = p.reference))
			WHEN payment_id <> 0 THEN p.id IS NULL
			ELSE job_kind = '' AND webhook_ids = '{}' AND finding = '' END AS overtaken
	FROM ` + casesInFull + ` WHERE closed_at IS NOT NULL`

// ListClosed returns the latest closed first.
func ListClosed(ctx context.Context, q pg.DB, f Filter) ([]Closed, error) {
	return pg.List[Closed](ctx, filtered(q, selectClosed, f,
		`(closed_at, number) < (coalesce(@past_time::timestamptz, 'infinity'), @past_number) ORDER BY closed_at DESC, number DESC`))
}

// LockClosed returns the closed case that has an id, among those of some accounts.
// Cases from schema 2 and before may share one, and then it is the latest.
func LockClosed(ctx context.Context, tx *pg.Tx, accountKeys []string, id string) (Closed, bool, error) {
	return pg.First[Closed](ctx, tx.Query(selectClosed+`
		AND c.id = @id AND c.account_key = ANY (@account_keys) ORDER BY closed_at DESC, number DESC LIMIT 1 FOR UPDATE OF c`,
		pg.Args{"id": id, "account_keys": accountKeys}))
}
