package store

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/paytype"
)

// AskForCheck is [Queries.AskForChecks] for one payment.
func (q Queries) AskForCheck(ctx context.Context, s Subject, now time.Time, trace string) error {
	return q.AskForChecks(ctx, []Subject{s}, now, trace)
}

// AskForChecks has the workers ask about each payment, ahead of polls, until the
// provider answers.
func (q Queries) AskForChecks(ctx context.Context, subjects []Subject, now time.Time, trace string) error {
	return q.Query(`
		INSERT INTO payonce.check_requests (account_key, account, transaction_id, reference, cause, due_at, trace)
		SELECT *, 'ask', @now, @trace FROM unnest(@account_keys::text[], @accounts::text[], @transaction_ids::text[], @references::text[])`, Args{
		"account_keys":    Column(subjects, func(s Subject) string { return s.AccountKey }),
		"accounts":        Column(subjects, func(s Subject) string { return s.Account }),
		"transaction_ids": Column(subjects, func(s Subject) string { return s.TransactionID }),
		"references":      Column(subjects, func(s Subject) string { return s.Reference }), "now": now, "trace": trace,
	}).Run(ctx)
}

// Waiter is a caller that waits for a status call.
type Waiter struct {
	Subject
	Ticket string

	// Until is when its request lapses. It is never withdrawn, as others may share it.
	Until time.Time
}

// AddWaiter asks for a status call, whose verdict is left under the ticket.
func (q Queries) AddWaiter(ctx context.Context, w Waiter, now time.Time, trace string) error {
	return q.Query(`
		WITH waiter AS (
			INSERT INTO payonce.check_waiters (ticket, account_key, transaction_id, by_reference)
			VALUES (@ticket, @account_key, @transaction_id, CASE WHEN @transaction_id = '' THEN @reference ELSE '' END) ON CONFLICT DO NOTHING
		)
		INSERT INTO payonce.check_requests (account_key, account, transaction_id, reference, cause, due_at, trace, asked_until)
		VALUES (@account_key, @account, @transaction_id, @reference, 'ask', @now, @trace, @until)`, Args{"now": now, "trace": trace, "until": OrNull(w.Until)}, Fields(w)).Run(ctx)
}

// RemoveWaiter forgets a ticket.
func (q Queries) RemoveWaiter(ctx context.Context, ticket string) error {
	return q.Query(`DELETE FROM payonce.check_waiters WHERE ticket = @ticket`, Args{"ticket": ticket}).Run(ctx)
}

// TellWaiters leaves a call's verdict for those who asked before it was leased.
func (q Queries) TellWaiters(ctx context.Context, c Check, verdict paytype.Verdict, detail string) error {
	return q.Query(`
		UPDATE payonce.check_waiters SET verdict = @verdict, detail = @detail
		WHERE account_key = @account_key AND transaction_id = @transaction_id AND by_reference = CASE WHEN @transaction_id = '' THEN @reference ELSE '' END AND since <= @leased_at`,
		Args{"verdict": verdict, "detail": detail}, Fields(c)).Run(ctx)
}

// WaiterStatus is how far a waiter's call has come.
type WaiterStatus struct {
	// Verdict is empty until a call has ended.
	Verdict paytype.Verdict
	Detail  string

	// Succeeded means that the transaction's success is claimed, so no call is needed.
	Succeeded bool

	// Requested means that the call is still to come, and Calling that it has begun.
	Requested, Calling bool

	PausedUntil time.Time
}

// WaiterStatus reads it at one moment.
func (q Queries) WaiterStatus(ctx context.Context, w Waiter) (WaiterStatus, error) {
	var status WaiterStatus
	err := q.Query(`
		SELECT w.verdict, w.detail, g.paused_until, c.leased_until > now() AS calling,
			EXISTS (SELECT FROM payonce.processed_events WHERE transaction_id = @transaction_id AND account_key = @account_key AND status = 'succeeded') AS succeeded,
			c.asked OR EXISTS (SELECT FROM payonce.check_requests
				WHERE cause = 'ask' AND account_key = @account_key AND transaction_id = @transaction_id AND (@transaction_id <> '' OR reference = @reference)) AS requested
		FROM (SELECT) one
		LEFT JOIN payonce.check_waiters w ON w.ticket = @ticket
		LEFT JOIN payonce.check_gates g ON g.account_key = @account_key
		LEFT JOIN payonce.checks c ON c.account_key = @account_key AND c.transaction_id = @transaction_id AND c.by_reference = CASE WHEN @transaction_id = '' THEN @reference ELSE '' END`,
		Fields(w)).Scan(ctx, &status)
	return status, err
}
