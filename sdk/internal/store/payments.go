package store

import (
	"context"

	"github.com/payonce/payonce/sdk/paytype"
)

const paymentColumns = `id, account_key, account, transaction_id, reference, merchant, status, state, reason, waived, ` +
	`amount, currency, amount_unverified, declared_amount, declared_currency, receipt, provider_status, personal, ` +
	`source, paid_at, claimed_at, credited_at, fee, refunded, attempt_reference, assigned, undeclared, test, same_as, other_money`

const AllPayments = `(SELECT ` + paymentColumns + ` FROM payonce.payments
	UNION ALL SELECT ` + paymentColumns + ` FROM payonce.archived_payments)`

// NotSuperseded hides the failure of a transaction that also succeeded.
const NotSuperseded = `(p.status = 'succeeded' OR (SELECT true FROM payonce.processed_events e
	WHERE e.transaction_id = p.transaction_id AND e.account_key = p.account_key AND e.status = 'succeeded') IS NULL)`

// noteNewPayments tells totals and the search of the rows that follow it. Every insert of payments needs it.
const noteNewPayments = `INSERT INTO payonce.changed_rows (kind, id, account_key, at, transaction_id)
	SELECT 'payment', id, account_key, payonce.counted_at(claimed_at, paid_at), CASE status WHEN 'succeeded' THEN transaction_id END FROM `

// testAccount is true if the money of account @account_key is not real.
const testAccount = `(SELECT test FROM payonce.accounts WHERE key = @account_key) IS TRUE`

// DeletePayment removes an unconfirmed payment that a claim has replaced.
func (tx *Tx) DeletePayment(ctx context.Context, id int64) error {
	return tx.Query(`
		WITH gone AS (DELETE FROM payonce.payments WHERE id = @id AND status = 'unconfirmed' RETURNING id), `+endingCasesOf(`TABLE gone`)+` SELECT`,
		Args{"id": id}).Run(ctx)
}

// AddUnconfirmed shows a hint that came to nothing to a person, and tells the
// app, unless the transaction has succeeded or is shown already.
func (tx *Tx) AddUnconfirmed(ctx context.Context, p Payment) error {
	const named = `transaction_id = @transaction_id AND account_key = @account_key`
	var added bool
	err := tx.Query(`
		WITH shown AS (
			SELECT id FROM payonce.payments WHERE `+named+` AND state = 'unconfirmed' AND (@transaction_id <> '' OR (reference, attempt_reference) = (@reference, @attempt_reference))
		), payment AS (
			INSERT INTO payonce.payments (account_key, account, transaction_id, reference, merchant, status, state, reason, source,
				claimed_at, declared_amount, declared_currency, attempt_reference, undeclared, test)
			SELECT @account_key, @account, @transaction_id, @reference, @merchant, 'unconfirmed', 'unconfirmed', @reason, 'hint', @claimed_at, @declared_amount, @declared_currency, @attempt_reference, 'hold', `+testAccount+`
			WHERE NOT EXISTS (SELECT FROM payonce.processed_events WHERE `+named+` AND status = 'succeeded') AND NOT EXISTS (TABLE shown)
			RETURNING *
		), noted AS (`+noteNewPayments+`payment
		), logged AS (
			INSERT INTO payonce.audit_log (at, account_key, account, transaction_id, reference, kind, verdict, detail)
			SELECT @claimed_at, @account_key, @account, @transaction_id, @reference, 'payment', 'unconfirmed', @reason FROM payment
		), told AS (
			INSERT INTO payonce.jobs (kind, target_id, account_key, account, transaction_id, reference, due_at)
			SELECT 'held', id, @account_key, @account, @transaction_id, @reference, @claimed_at FROM payment
		)
		SELECT coalesce((TABLE payment), (SELECT min(id) FROM shown), 0), EXISTS (TABLE payment)`, Fields(p)).Scan(ctx, &p.ID, &added)
	if err != nil || p.ID == 0 {
		return err
	}
	if p.State = paytype.StateUnconfirmed; added {
		return tx.KeepCase(ctx, p)
	}
	shown, _, err := tx.LockRow(ctx, p.ID)
	if shown.State == paytype.StateUnconfirmed {
		_, err = tx.joinWebhookCases(ctx, shown)
	}
	return err
}

// FindPayment returns a transaction's success, else its latest outcome. Without
// a transaction id it looks among the account's payments of the reference, and
// prefers a credited one.
func (q Queries) FindPayment(ctx context.Context, s Subject) (Payment, bool, error) {
	return First[Payment](ctx, q.Query(`
		SELECT * FROM `+AllPayments+` p
		WHERE account_key = @account_key AND CASE WHEN @transaction_id <> '' THEN transaction_id = @transaction_id ELSE reference = @reference AND reference <> '' END
		ORDER BY state = 'credited' DESC, status = 'succeeded' DESC, id + 0 DESC LIMIT 1`, Fields(s)))
}
