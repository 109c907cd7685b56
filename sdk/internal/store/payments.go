package store

import (
	"context"
	"strings"
	"time"

	"github.com/uptrace/bun"
)

// Payment is one outcome of a transaction.
type Payment struct {
	ID int64
	Subject
	Merchant         string
	Status           string
	State            string
	Reason           string
	Waived           string
	Amount           int64
	Currency         string
	AmountUnverified bool
	DeclaredAmount   int64
	DeclaredCurrency string
	Receipt          string
	ProviderStatus   string
	Personal         string
	Source           string
	PaidAt           time.Time
	ClaimedAt        time.Time
	CreditedAt       time.Time
}

// Columns are always named, so that a later migration can add one while this
// release still runs.
const paymentColumns = `id, account_key, account, transaction_id, reference, merchant, status, state, reason, waived, ` +
	`amount, currency, amount_unverified, declared_amount, declared_currency, receipt, provider_status, personal, ` +
	`source, paid_at, claimed_at, credited_at`

const allPayments = `(SELECT ` + paymentColumns + ` FROM payonce.payments
	UNION ALL SELECT ` + paymentColumns + ` FROM payonce.archived_payments)`

// notSuperseded hides the failure of a transaction that also succeeded.
const notSuperseded = `(p.status = 'succeeded' OR (SELECT true FROM payonce.processed_events e
	WHERE e.transaction_id = p.transaction_id AND e.account_key = p.account_key AND e.status = 'succeeded') IS NULL)`

// How closely a declaration matches a payment.
const (
	MatchNone      = ""
	MatchID        = "id"
	MatchReference = "reference" // declared on this account without an id
	MatchOrder     = "order"     // another attempt to pay the same order
)

// LockedPayment is a payment and what is known while it and its order are locked.
type LockedPayment struct {
	Payment

	Match               string
	DeclarationRef      string
	DeclarationAmount   int64
	DeclarationCurrency string

	// OrderPaid means paid by another payment.
	OrderPaid bool

	// HasSucceeded means that this transaction's success is claimed.
	HasSucceeded bool
}

var lockedColumns = "(payment)." + strings.ReplaceAll(paymentColumns, ", ", ", (payment).") + `,
	CASE WHEN (declaration).id IS NULL THEN ''
		WHEN (declaration).account_key <> (payment).account_key THEN 'order'
		WHEN (declaration).transaction_id = '' THEN 'reference'
		WHEN (declaration).transaction_id = (payment).transaction_id THEN 'id' ELSE 'order' END AS match,
	(declaration).reference AS declaration_ref, (declaration).amount AS declaration_amount,
	(declaration).currency AS declaration_currency, order_paid, has_succeeded`

// LockPayment locks a payment FOR UPDATE, and then its order.
func (tx *Tx) LockPayment(ctx context.Context, id int64) (LockedPayment, bool, error) {
	return first[LockedPayment](ctx, tx.raw(`SELECT `+lockedColumns+` FROM payonce.lock_payment(?)`, id))
}

// TakePaymentJob is [Tx.TakeJob] and [Tx.LockPayment] in one round trip. It
// reports false if the lease is lost or the payment is gone.
func (tx *Tx) TakePaymentJob(ctx context.Context, j Job, timeout time.Duration) (LockedPayment, bool, error) {
	return first[LockedPayment](ctx, tx.raw(
		`SELECT `+lockedColumns+` FROM payonce.lock_payment(payonce.take_job(?, ?, ?))`, j.ID, j.Lease, timeout.Milliseconds()))
}

// SavePayment writes the fields of a locked payment that can change.
func (tx *Tx) SavePayment(ctx context.Context, p Payment) error {
	_, err := tx.exec(ctx, `SELECT payonce.save_payment(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		p.ID, p.Reference, p.State, p.Reason, p.Waived, p.Amount, p.Currency, p.AmountUnverified,
		p.DeclaredAmount, p.DeclaredCurrency, bun.NullTime{Time: p.CreditedAt})
	return err
}

// DeletePayment removes an unconfirmed payment that a claim has replaced.
func (tx *Tx) DeletePayment(ctx context.Context, id int64) error {
	_, err := tx.exec(ctx, `DELETE FROM payonce.payments WHERE id = ? AND status = 'unconfirmed'`, id)
	return err
}

// AddUnconfirmed shows a hint that came to nothing to a person, and tells the
// app, unless the transaction has succeeded or is shown already.
func (tx *Tx) AddUnconfirmed(ctx context.Context, s Subject, merchant, reason string, now time.Time) error {
	_, err := tx.exec(ctx, `
		WITH payment AS (
			INSERT INTO payonce.payments (account_key, account, transaction_id, reference, merchant, status, state, reason, source, claimed_at)
			SELECT ?0, ?1, ?2, ?3, ?4, 'unconfirmed', 'unconfirmed', ?5, 'hint', ?6
			WHERE NOT EXISTS (SELECT FROM payonce.processed_events WHERE transaction_id = ?2 AND account_key = ?0 AND status = 'succeeded')
				AND NOT EXISTS (SELECT FROM payonce.payments
					WHERE transaction_id = ?2 AND account_key = ?0 AND state = 'unconfirmed' AND (?2 <> '' OR reference = ?3))
			RETURNING id
		), logged AS (
			INSERT INTO payonce.audit_log (at, account_key, account, transaction_id, reference, kind, verdict, detail)
			SELECT ?6, ?0, ?1, ?2, ?3, 'payment', 'unconfirmed', ?5 FROM payment
		)
		INSERT INTO payonce.jobs (kind, target_id, account_key, account, transaction_id, reference, due_at)
		SELECT 'held', id, ?0, ?1, ?2, ?3, ?6 FROM payment`,
		s.AccountKey, s.Account, s.TransactionID, s.Reference, merchant, reason, now)
	return err
}

// FindPayment returns a transaction's success, else its latest outcome. Without
// a transaction id it looks among the account's payments of the reference, and
// prefers a credited one.
func (q Queries) FindPayment(ctx context.Context, s Subject) (Payment, bool, error) {
	return first[Payment](ctx, q.raw(`
		SELECT * FROM `+allPayments+` p
		WHERE account_key = ?0 AND CASE WHEN ?1 <> '' THEN transaction_id = ?1 ELSE reference = ?2 AND reference <> '' END
		ORDER BY state = 'credited' DESC, status = 'succeeded' DESC, id + 0 DESC LIMIT 1`,
		s.AccountKey, s.TransactionID, s.Reference))
}

// PaymentFilter selects payments; zero fields do not narrow.
type PaymentFilter struct {
	AccountKeys []string
	State       string
	From, Until time.Time

	// BeforeTime and BeforeID are the last row of the previous page.
	BeforeTime time.Time
	BeforeID   int64

	Limit int
}

// Payments returns the newest payments, archived ones included. It merges each
// account's newest, so one index serves every scope.
func (q Queries) Payments(ctx context.Context, f PaymentFilter) ([]Payment, error) {
	return list[Payment](ctx, q.raw(`
		SELECT page.* FROM unnest(?0::text[]) AS keys (key), LATERAL (
			SELECT * FROM `+allPayments+` p
			WHERE account_key = key AND (?1 = '' OR state = ?1)
				AND claimed_at >= coalesce(?2::timestamptz, '-infinity') AND claimed_at < coalesce(?3::timestamptz, 'infinity')
				AND (claimed_at, id) < (coalesce(?4::timestamptz, ?3::timestamptz, 'infinity'), ?5) AND `+notSuperseded+`
			ORDER BY claimed_at DESC, id DESC LIMIT ?6
		) page
		ORDER BY claimed_at DESC, id DESC LIMIT ?6`,
		array(f.AccountKeys), f.State, bun.NullTime{Time: f.From}, bun.NullTime{Time: f.Until},
		bun.NullTime{Time: f.BeforeTime}, f.BeforeID, f.Limit))
}
