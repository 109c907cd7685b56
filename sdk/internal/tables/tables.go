// Package tables is the SQL with which several stages name the same rows.
package tables

// ListedAs is true of a payment that only a row tells of, if one of the names is that
// row's. It may have no other.
func ListedAs(names string) string {
	return `(receipt = ANY (` + names + `) AND receipt <> '' AND source = 'ledger')`
}

// AttemptColumns are the fields of a [rules.Attempt].
const AttemptColumns = `id, account_key, account, transaction_id, reference, merchant, amount, currency,
	token_hash, data, metadata, declared_at, expires_at, lapsed_at, order_reference, payer_hash, link, withdrawn_at, closed_at,
	leased_until > clock_timestamp() IS TRUE AS creating`

// PaymentColumns are the fields of a [rules.Payment].
const PaymentColumns = `id, account_key, account, transaction_id, reference, merchant, status, state, reason, waived, ` +
	`amount, currency, amount_unverified, declared_amount, declared_currency, receipt, provider_status, personal, ` +
	`source, paid_at, claimed_at, credited_at, fee, refunded, returned_fee, attempt_reference, assigned, undeclared, test, ` +
	`same_as, other_money, handler_hold, metadata, part, remaining`

// AllPayments includes the archive.
const AllPayments = `(SELECT ` + PaymentColumns + ` FROM payonce.payments
	UNION ALL SELECT ` + PaymentColumns + ` FROM payonce.archived_payments)`

// CountedAt is the time at which a payment counts, and RefundCountedAt that of a refund.
// Their indexes are by account_key, this and id.
const (
	CountedAt       = `payonce.counted_at(claimed_at, paid_at)`
	RefundCountedAt = `coalesce(listed_at, refunded_at, requested_at)`
)

// NotSuperseded hides the failure of a transaction that also succeeded.
const NotSuperseded = `(p.status = 'succeeded' OR (SELECT true FROM payonce.processed_events e
	WHERE e.transaction_id = p.transaction_id AND e.account_key = p.account_key AND e.status = 'succeeded') IS NULL)`

// NoteNewPayments tells totals and the search of the rows that follow it. Every insert of payments needs it.
const NoteNewPayments = `INSERT INTO payonce.changed_rows (kind, id, account_key, at, transaction_id)
	SELECT 'payment', id, account_key, payonce.counted_at(claimed_at, paid_at), CASE status WHEN 'succeeded' THEN transaction_id END FROM `

// TestAccount is true if the money of account @account_key is not real.
const TestAccount = `(SELECT test FROM payonce.accounts WHERE key = @account_key) IS TRUE`

// AllRefunds are the refunds under their payments' present names.
const AllRefunds = `(
	SELECT r.id, r.payment_id, r.number, r.account_key, p.account, p.transaction_id, p.reference, p.merchant, r.source, r.state,
		r.key, r.ledger_id, r.outside, r.amount, r.currency, r.kept, r.after_credit, r.actor, r.why, r.detail, r.calls, r.doubts,
		r.suspended, r.suspended_error, r.requested_at, r.refunded_at, r.public_id, r.request_keys, r.listed_at, r.returned_fee, p.test
	FROM payonce.refunds r, LATERAL (SELECT * FROM ` + AllPayments + ` p WHERE id = r.payment_id LIMIT 1) p)`

// RefundedAfterCredit holds for a credited payment that has wholly gone back.
const RefundedAfterCredit = `(state = 'credited' AND refunded > 0 AND refunded >= amount)`
