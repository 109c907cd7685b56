package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"time"

	"github.com/uptrace/bun"

	"github.com/payonce/payonce/sdk/paytype"
)

// LockedPayment is a payment and what is known while it and its order are locked.
type LockedPayment struct {
	Payment `json:"payment"`

	// Order's Reference is empty if the payment names no order.
	Order Order

	// Declares is [rules.Policy.Declares].
	Declares bool

	// HasNamesakes is false if the payment can have no [Queries.Twins].
	HasNamesakes bool `json:"has_namesakes"`

	// UnconfirmedID is another outcome of its transaction that waits to be confirmed, or zero.
	UnconfirmedID int64 `json:"unconfirmed_id"`
}

const lockStatement = `SELECT payonce.lock_payment($1, $2, $3, $4, $5, $6)::text`

// LockPayment locks a payment FOR UPDATE, and then its order.
func (tx *Tx) LockPayment(ctx context.Context, id int64, s Subject) (LockedPayment, bool, error) {
	return locked(tx.Bun.Tx.QueryRowContext(ctx, tx.lockSQL, id, s.AccountKey, s.TransactionID, nil, nil, nil))
}

// TakePaymentJob is [Tx.TakeJob] and [Tx.LockPayment] in one round trip. It reports
// false if the lease is lost or the payment is gone.
func (tx *Tx) TakePaymentJob(ctx context.Context, j Job, timeout time.Duration) (LockedPayment, bool, error) {
	return locked(tx.Bun.Tx.QueryRowContext(ctx, tx.lockSQL, tx.hotMode(), j.TargetID, j.AccountKey, j.TransactionID, j.ID, j.Lease, milliseconds(timeout)))
}

func locked(row *sql.Row) (p LockedPayment, found bool, err error) {
	var encoded []byte
	if err := row.Scan(&encoded); err != nil || encoded == nil {
		return p, false, err
	}
	if err := json.Unmarshal(encoded, &p); err != nil {
		return p, false, fmt.Errorf("read a locked payment: %w", err)
	}
	paymentInUTC(&p.Payment)
	orderInUTC(&p.Order)
	return p, true, nil
}

// Succeeded reports whether a transaction's success is claimed.
func (q Queries) Succeeded(ctx context.Context, s Subject) (bool, error) {
	_, claimed, err := first[bool](ctx, q.hot(`
		SELECT true FROM payonce.processed_events WHERE transaction_id = ? AND account_key = ? AND status = 'succeeded'`, s.TransactionID, s.AccountKey))
	return claimed, err
}

// SavePayment writes the fields of a locked payment that rules can change, and its case.
func (tx *Tx) SavePayment(ctx context.Context, p Payment) error {
	if err := tx.SaveOutcome(ctx, p); err != nil {
		return err
	}
	return tx.KeepCase(ctx, p)
}

// SaveOutcome is [Tx.SavePayment] for one that was in no case and is in none. A
// credit marks its order paid.
func (tx *Tx) SaveOutcome(ctx context.Context, p Payment) error {
	_, err := tx.execHot(ctx, `
		WITH paid AS (
			UPDATE payonce.orders SET paid = true, paid_by = ?0 WHERE ?15 AND reference = ?1 AND merchant = ?16 AND NOT paid
		)
		UPDATE payonce.payments
		SET reference = ?1, state = ?2, reason = ?3, waived = ?4, amount = ?5, currency = ?6, amount_unverified = ?7, declared_amount = ?8,
			declared_currency = ?9, credited_at = ?10, attempt_reference = ?11, assigned = ?12, same_as = ?13, other_money = ?14
		WHERE id = ?0`,
		p.ID, p.Reference, p.State, p.Reason, p.Waived, p.Amount, p.Currency, p.AmountUnverified, p.DeclaredAmount,
		p.DeclaredCurrency, bun.NullTime{Time: p.CreditedAt}, p.AttemptReference, p.Assigned, p.SameAs, p.OtherMoney,
		p.State == paytype.StateCredited, p.Merchant)
	return err
}
