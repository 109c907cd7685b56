package store

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"time"

	"github.com/uptrace/bun"

	"github.com/payonce/payonce/sdk/internal/rules"
)

// LockedPayment is a payment and what is known while it and its order are locked.
type LockedPayment struct {
	Payment

	// Order is empty if the lock saved a credit. Its Reference is empty if the
	// payment names no order.
	Order Order

	// HasSucceeded means that this transaction's success is claimed.
	HasSucceeded bool

	// JustCredited means that the lock also saved the credit.
	JustCredited bool
}

// Credit lets a lock save a credit that leaves nothing to decide.
type Credit struct {
	// At is zero for a lock that must credit nothing.
	At time.Time

	Policy rules.Policy
}

var lockStatement = "SELECT (payment)." + strings.ReplaceAll(paymentColumns, ", ", ", (payment).") + `, of_order, has_succeeded, just_credited
	FROM payonce.lock_payment($1, $2, $3, $4, $5, $6, $7, $8, $9)`

// LockPayment locks a payment FOR UPDATE, and then its order.
func (tx *Tx) LockPayment(ctx context.Context, id int64, s Subject) (LockedPayment, bool, error) {
	return tx.locked(ctx, tx.Bun.Tx.QueryRowContext(ctx, tx.lockSQL, id, s.AccountKey, s.TransactionID, nil, nil, nil, nil, "", false))
}

// TakePaymentJob is [Tx.TakeJob] and [Tx.LockPayment] together, in one round trip
// if it credits. It reports false if the lease is lost or the payment is gone.
func (tx *Tx) TakePaymentJob(ctx context.Context, j Job, timeout time.Duration, credit Credit) (LockedPayment, bool, error) {
	return tx.locked(ctx, tx.Bun.Tx.QueryRowContext(ctx, tx.lockSQL, tx.hotMode(), j.TargetID, j.AccountKey, j.TransactionID,
		j.ID, j.Lease, milliseconds(timeout), timestamp(credit.At), string(credit.Policy.Undeclared), credit.Policy.AllowSeveralPayments))
}

func (tx *Tx) locked(ctx context.Context, row *sql.Row) (LockedPayment, bool, error) {
	var p LockedPayment
	var order string
	var paidAt, creditedAt sql.NullTime
	err := row.Scan(&p.ID, &p.AccountKey, &p.Account, &p.TransactionID, &p.Reference, &p.Merchant, &p.Status, &p.State,
		&p.Reason, &p.Waived, &p.Amount, &p.Currency, &p.AmountUnverified, &p.DeclaredAmount, &p.DeclaredCurrency,
		&p.Receipt, &p.ProviderStatus, &p.Personal, &p.Source, &paidAt, &p.ClaimedAt, &creditedAt, &p.Holds,
		&p.Fee, &p.Refunded, &p.AttemptReference, &p.Assigned, &p.Undeclared, &p.Test, &p.SameAs, &p.OtherMoney, &order, &p.HasSucceeded, &p.JustCredited)
	if errors.Is(err, sql.ErrNoRows) {
		return LockedPayment{}, false, nil
	}
	p.PaidAt, p.ClaimedAt, p.CreditedAt = paidAt.Time.UTC(), p.ClaimedAt.UTC(), creditedAt.Time.UTC()
	if err == nil && !p.JustCredited {
		p.Order, err = tx.Order(ctx, p.Merchant, order)
	}
	return p, err == nil, err
}

// SavePayment writes the fields of a locked payment that rules can change. A
// credit marks its order paid.
func (tx *Tx) SavePayment(ctx context.Context, p Payment) error {
	_, err := tx.execHot(ctx, `
		WITH saved AS (
			UPDATE payonce.payments
			SET reference = ?1, state = ?2, reason = ?3, waived = ?4, amount = ?5, currency = ?6, amount_unverified = ?7,
				declared_amount = ?8, declared_currency = ?9, credited_at = ?10, attempt_reference = ?11, assigned = ?12,
				same_as = ?13, other_money = ?14, holds = holds + (?2 = 'held' AND (state <> 'held' OR reason <> ?3))::integer
			WHERE id = ?0
			RETURNING id, merchant, reference, state
		)
		INSERT INTO payonce.order_marks (reference, merchant, mark, payment_id)
		SELECT reference, merchant, 'paid', id FROM saved WHERE state = 'credited' AND reference <> ''
		ON CONFLICT DO NOTHING`,
		p.ID, p.Reference, p.State, p.Reason, p.Waived, p.Amount, p.Currency, p.AmountUnverified,
		p.DeclaredAmount, p.DeclaredCurrency, bun.NullTime{Time: p.CreditedAt}, p.AttemptReference, p.Assigned, p.SameAs, p.OtherMoney)
	return err
}
