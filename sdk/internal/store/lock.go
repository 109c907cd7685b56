package store

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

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

const lockStatement = `SELECT payonce.lock_payment(@id, @account_key, @transaction_id, @job_id, @lease, @timeout)::text`

// LockPayment locks a payment FOR UPDATE, and then its order.
func (tx *Tx) LockPayment(ctx context.Context, id int64, s Subject) (LockedPayment, bool, error) {
	return locked(ctx, tx.Bound(lockStatement, Args{"id": id, "job_id": nil, "lease": nil, "timeout": nil}, Fields(s)))
}

// TakePaymentJob is [Tx.TakeJob] and [Tx.LockPayment] in one round trip. It reports
// false if the lease is lost or the payment is gone.
func (tx *Tx) TakePaymentJob(ctx context.Context, j Job, timeout time.Duration) (LockedPayment, bool, error) {
	return locked(ctx, tx.Bound(lockStatement, Args{"id": j.TargetID, "job_id": j.ID, "timeout": Milliseconds(timeout)}, Fields(j)))
}

func locked(ctx context.Context, lock Statement) (p LockedPayment, found bool, err error) {
	encoded, _, err := First[string](ctx, lock)
	if err != nil || encoded == "" {
		return p, false, err
	}
	if err := json.Unmarshal([]byte(encoded), &p); err != nil {
		return p, false, fmt.Errorf("read a locked payment: %w", err)
	}
	paymentInUTC(&p.Payment)
	orderInUTC(&p.Order)
	return p, true, nil
}

// Succeeded reports whether a transaction's success is claimed.
func (q Queries) Succeeded(ctx context.Context, s Subject) (bool, error) {
	_, claimed, err := First[bool](ctx, q.Hot(`
		SELECT true FROM payonce.processed_events WHERE transaction_id = @transaction_id AND account_key = @account_key AND status = 'succeeded'`,
		Args{"transaction_id": s.TransactionID, "account_key": s.AccountKey}))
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
	return tx.Hot(`
		WITH paid AS (
			UPDATE payonce.orders SET paid = true, paid_by = @id WHERE @credited AND reference = @reference AND merchant = @merchant AND NOT paid
		)
		UPDATE payonce.payments
		SET reference = @reference, state = @state, reason = @reason, waived = @waived, amount = @amount, currency = @currency, amount_unverified = @amount_unverified, declared_amount = @declared_amount,
			declared_currency = @declared_currency, credited_at = @credited_at, attempt_reference = @attempt_reference, assigned = @assigned, same_as = @same_as, other_money = @other_money
		WHERE id = @id`, Args{"credited_at": OrNull(p.CreditedAt), "credited": p.State == paytype.StateCredited}, Fields(p)).Run(ctx)
}
