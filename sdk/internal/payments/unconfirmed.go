package payments

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/tables"
	"github.com/payonce/payonce/sdk/paytype"
)

// DeleteUnconfirmed removes an unconfirmed payment that a claim has replaced. If it stood
// for a row of the books, that row and the refunds that lack a payment are matched again.
func DeleteUnconfirmed(ctx context.Context, tx *pg.Tx, id int64) error {
	return tx.Query(`
		WITH gone AS (DELETE FROM payonce.payments WHERE id = @id AND status = 'unconfirmed' RETURNING *), `+cases.EndingOfPayments(`SELECT id FROM gone`)+`
		`+rematching(`account_key = (SELECT account_key FROM gone WHERE source = 'ledger') AND ((outgoing AND payment_id IS NULL)
			OR provider_id = (SELECT receipt FROM gone) OR transaction_id = (SELECT nullif(transaction_id, '') FROM gone))`),
		pg.Args{"id": id, "now": tx.Now()}).Run(ctx)
}

// AddUnconfirmed shows a hint that came to nothing to a person, and tells the
// app, unless the transaction has succeeded or is shown already.
func AddUnconfirmed(ctx context.Context, tx *pg.Tx, p rules.Payment) error {
	const named = `transaction_id = @transaction_id AND account_key = @account_key`
	var added bool
	err := tx.Query(`
		WITH shown AS (
			SELECT id FROM payonce.payments WHERE `+named+` AND state = 'unconfirmed'
				AND (@transaction_id <> '' OR (reference, attempt_reference) = (@reference, @attempt_reference))
		), payment AS (
			INSERT INTO payonce.payments (account_key, account, transaction_id, reference, merchant, status, state, reason, source,
				claimed_at, declared_amount, declared_currency, attempt_reference, undeclared, test)
			SELECT @account_key, @account, @transaction_id, @reference, @merchant, 'unconfirmed', 'unconfirmed', @reason, 'hint', @claimed_at,
				@declared_amount, @declared_currency, @attempt_reference, 'hold', `+tables.TestAccount+`
			WHERE NOT EXISTS (SELECT FROM payonce.processed_events WHERE `+named+` AND status = 'succeeded') AND NOT EXISTS (TABLE shown)
			RETURNING *
		), noted AS (`+tables.NoteNewPayments+`payment
		), logged AS (
			INSERT INTO payonce.audit_log (at, account_key, account, transaction_id, reference, kind, verdict, detail)
			SELECT @claimed_at, @account_key, @account, @transaction_id, @reference, 'payment', 'unconfirmed', @reason FROM payment
		), told AS (
			INSERT INTO payonce.jobs (kind, target_id, account_key, account, transaction_id, reference, due_at)
			SELECT 'held', id, @account_key, @account, @transaction_id, @reference, @claimed_at FROM payment
		)
		SELECT coalesce((SELECT id FROM payment), (SELECT min(id) FROM shown), 0), EXISTS (TABLE payment)`, pg.Fields(p)).Scan(ctx, &p.ID, &added)
	if err != nil || p.ID == 0 {
		return err
	}
	p.State = paytype.StateUnconfirmed
	if added {
		return cases.FitPayment(ctx, tx, p)
	}
	shown, _, err := LockRow(ctx, tx, p.ID)
	if shown.State == paytype.StateUnconfirmed {
		_, err = cases.JoinWebhooks(ctx, tx, shown)
	}
	return err
}
