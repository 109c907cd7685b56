// Package payments reads and writes the rows of payments.
package payments

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/tables"
)

// Succeeded reports whether a transaction's success is claimed.
func Succeeded(ctx context.Context, q pg.DB, s rules.Subject) (bool, error) {
	_, claimed, err := pg.First[bool](ctx, q.Hot(`
		SELECT true FROM payonce.processed_events WHERE transaction_id = @transaction_id AND account_key = @account_key AND status = 'succeeded'`,
		pg.Args{"transaction_id": s.TransactionID, "account_key": s.AccountKey}))
	return claimed, err
}

// Save writes the fields of a locked payment that rules can change, and its case.
func Save(ctx context.Context, tx *pg.Tx, p rules.Payment) error {
	if err := Update(tx, p).Run(ctx); err != nil {
		return err
	}
	return cases.FitPayment(ctx, tx, p)
}

// Update is the statement of [Save], and enough for a payment that was in no case
// and is in none. A credit that leaves nothing to pay marks its order paid.
func Update(tx pg.DB, p rules.Payment) pg.Statement {
	return tx.Hot(`
		WITH paid AS (
			UPDATE payonce.orders SET paid = true, paid_by = @id WHERE @completes AND reference = @reference AND merchant = @merchant AND NOT paid
		)
		UPDATE payonce.payments
		SET reference = @reference, state = @state, reason = @reason, waived = @waived, amount = @amount, currency = @currency,
			amount_unverified = @amount_unverified, declared_amount = @declared_amount, declared_currency = @declared_currency,
			credited_at = @credited_at, attempt_reference = @attempt_reference, assigned = @assigned, same_as = @same_as,
			other_money = @other_money, handler_hold = @handler_hold, metadata = @metadata, part = @part, remaining = @remaining
		WHERE id = @id`, pg.Args{"credited_at": pg.OrNull(p.CreditedAt), "completes": p.Completes()}, pg.Fields(p))
}

// Find returns a transaction's success, else its latest outcome. Without
// a transaction id it looks among the account's payments of the reference, and
// prefers a credited one.
func Find(ctx context.Context, q pg.DB, s rules.Subject) (rules.Payment, bool, error) {
	return pg.First[rules.Payment](ctx, q.Query(`
		SELECT * FROM `+tables.AllPayments+` p
		WHERE account_key = @account_key AND CASE WHEN @transaction_id <> '' THEN transaction_id = @transaction_id ELSE reference = @reference
			AND reference <> '' END
		ORDER BY state = 'credited' DESC, status = 'succeeded' DESC, id + 0 DESC LIMIT 1`, pg.Fields(s)))
}

// Refunds returns the refunds of some payments, oldest first.
func Refunds(ctx context.Context, q pg.DB, payments ...rules.Payment) ([]rules.Refund, error) {
	return pg.List[rules.Refund](ctx, q.Query(`SELECT * FROM `+tables.AllRefunds+` r WHERE payment_id = ANY (@ids) ORDER BY id + 0`,
		pg.Args{"ids": pg.Column(payments, func(p rules.Payment) int64 { return p.ID })}))
}

// LockRow locks a payment without its order, and reports false if it is in the archive.
func LockRow(ctx context.Context, tx *pg.Tx, id int64) (rules.Payment, bool, error) {
	return pg.First[rules.Payment](ctx, tx.Query(`SELECT `+tables.PaymentColumns+` FROM payonce.payments WHERE id = @id FOR UPDATE`, pg.Args{"id": id}))
}

// RematchRefunds has the open rows that say a payment went back matched again.
func RematchRefunds(ctx context.Context, tx *pg.Tx, p rules.Payment) error {
	return tx.Query(rematching(`account_key = @account_key AND outgoing AND payment_id = @id`), pg.Args{"now": tx.Now()}, pg.Fields(p)).Run(ctx)
}

// rematching makes some open rows of the books due at @now. It waits for none: whoever
// has one locked is matching it, and may be waiting for the payment.
func rematching(condition string) string {
	return `UPDATE payonce.ledger_rows SET due_at = @now WHERE id = ANY (ARRAY(
		SELECT id FROM payonce.ledger_rows WHERE due_at > @now AND ` + condition + ` FOR UPDATE SKIP LOCKED))`
}
