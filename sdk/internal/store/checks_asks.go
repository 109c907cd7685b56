package store

import (
	"context"
	"time"

	"github.com/uptrace/bun"

	"github.com/payonce/payonce/sdk/paytype"
)

// AskForCheck is [Queries.AskForChecks] for one payment.
func (q Queries) AskForCheck(ctx context.Context, s Subject, now time.Time, trace string) error {
	return q.AskForChecks(ctx, []Subject{s}, now, trace)
}

// AskForChecks has the workers ask about each payment, ahead of polls, until the
// provider answers.
func (q Queries) AskForChecks(ctx context.Context, subjects []Subject, now time.Time, trace string) error {
	_, err := q.exec(ctx, `
		INSERT INTO payonce.check_requests (account_key, account, transaction_id, reference, cause, due_at, trace)
		SELECT *, 'ask', ?4, ?5 FROM unnest(?0::text[], ?1::text[], ?2::text[], ?3::text[])`,
		array(column(subjects, func(s Subject) string { return s.AccountKey })),
		array(column(subjects, func(s Subject) string { return s.Account })),
		array(column(subjects, func(s Subject) string { return s.TransactionID })),
		array(column(subjects, func(s Subject) string { return s.Reference })), now, trace)
	return err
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
	_, err := q.exec(ctx, `
		WITH waiter AS (
			INSERT INTO payonce.check_waiters (ticket, account_key, transaction_id, by_reference)
			VALUES (?4, ?0, ?2, CASE WHEN ?2 = '' THEN ?3 ELSE '' END) ON CONFLICT DO NOTHING
		)
		INSERT INTO payonce.check_requests (account_key, account, transaction_id, reference, cause, due_at, trace, asked_until)
		VALUES (?0, ?1, ?2, ?3, 'ask', ?5, ?6, ?7)`,
		w.AccountKey, w.Account, w.TransactionID, w.Reference, w.Ticket, now, trace, bun.NullTime{Time: w.Until})
	return err
}

// RemoveWaiter forgets a ticket.
func (q Queries) RemoveWaiter(ctx context.Context, ticket string) error {
	_, err := q.exec(ctx, `DELETE FROM payonce.check_waiters WHERE ticket = ?`, ticket)
	return err
}

// TellWaiters leaves a call's verdict for those who asked before it was leased.
func (q Queries) TellWaiters(ctx context.Context, c Check, verdict paytype.Verdict, detail string) error {
	_, err := q.exec(ctx, `
		UPDATE payonce.check_waiters SET verdict = ?4, detail = ?5
		WHERE account_key = ?0 AND transaction_id = ?1 AND by_reference = CASE WHEN ?1 = '' THEN ?2 ELSE '' END AND since <= ?3`,
		c.AccountKey, c.TransactionID, c.Reference, c.LeasedAt, verdict, detail)
	return err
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
	err := q.raw(`
		SELECT w.verdict, w.detail, g.paused_until, c.leased_until > now() AS calling,
			EXISTS (SELECT FROM payonce.processed_events WHERE transaction_id = ?1 AND account_key = ?0 AND status = 'succeeded') AS succeeded,
			c.asked OR EXISTS (SELECT FROM payonce.check_requests
				WHERE cause = 'ask' AND account_key = ?0 AND transaction_id = ?1 AND (?1 <> '' OR reference = ?2)) AS requested
		FROM (SELECT) one
		LEFT JOIN payonce.check_waiters w ON w.ticket = ?3
		LEFT JOIN payonce.check_gates g ON g.account_key = ?0
		LEFT JOIN payonce.checks c ON c.account_key = ?0 AND c.transaction_id = ?1 AND c.by_reference = CASE WHEN ?1 = '' THEN ?2 ELSE '' END`,
		w.AccountKey, w.TransactionID, w.Reference, w.Ticket).Scan(ctx, &status)
	return status, err
}
