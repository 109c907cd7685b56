package checks

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/checks/schedule"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// waiter is a caller that waits for a status call.
type waiter struct {
	rules.Subject
	Ticket string

	// Until is when its request lapses. It is never withdrawn, as others may share it.
	Until time.Time
}

// addWaiter asks for a status call, whose verdict is left under the ticket.
func addWaiter(ctx context.Context, q pg.DB, w waiter, now time.Time, trace string) error {
	return q.Query(`
		WITH waiter AS (
			INSERT INTO payonce.check_waiters (ticket, account_key, transaction_id, by_reference)
			VALUES (@ticket, @account_key, @transaction_id, CASE WHEN @transaction_id = '' THEN @reference ELSE '' END) ON CONFLICT DO NOTHING
		)
		INSERT INTO payonce.check_requests (account_key, account, transaction_id, reference, cause, due_at, trace, asked_until)
		VALUES (@account_key, @account, @transaction_id, @reference, 'ask', @now, @trace, @until)`,
		pg.Args{"now": now, "trace": trace, "until": pg.OrNull(w.Until)}, pg.Fields(w)).Run(ctx)
}

// removeWaiter forgets a ticket.
func removeWaiter(ctx context.Context, q pg.DB, ticket string) error {
	return q.Query(`DELETE FROM payonce.check_waiters WHERE ticket = @ticket`, pg.Args{"ticket": ticket}).Run(ctx)
}

// tellWaiters leaves a call's verdict for those who asked before it was leased.
func tellWaiters(ctx context.Context, q pg.DB, c schedule.Check, verdict paytype.Verdict, detail string) error {
	return q.Query(`
		UPDATE payonce.check_waiters SET verdict = @verdict, detail = @detail
		WHERE account_key = @account_key AND transaction_id = @transaction_id
			AND by_reference = CASE WHEN @transaction_id = '' THEN @reference ELSE '' END AND since <= @leased_at`,
		pg.Args{"verdict": verdict, "detail": detail}, pg.Fields(c)).Run(ctx)
}

// waiterStatus is how far a waiter's call has come.
type waiterStatus struct {
	// Verdict is empty until a call has ended.
	Verdict paytype.Verdict
	Detail  string

	// Succeeded means that the transaction's success is claimed, so no call is needed.
	Succeeded bool

	// Requested means that the call is still to come, and Calling that it has begun.
	Requested, Calling bool

	PausedUntil time.Time
}

// readWaiter uses one statement, so that the parts of the status agree.
func readWaiter(ctx context.Context, q pg.DB, w waiter) (waiterStatus, error) {
	var status waiterStatus
	err := q.Query(`
		SELECT w.verdict, w.detail, g.paused_until, c.leased_until > now() AS calling,
			EXISTS (SELECT FROM payonce.processed_events
			WHERE transaction_id = @transaction_id AND account_key = @account_key AND status = 'succeeded') AS succeeded,
			c.asked OR EXISTS (SELECT FROM payonce.check_requests
				WHERE cause = 'ask' AND account_key = @account_key AND transaction_id = @transaction_id
					AND (@transaction_id <> '' OR reference = @reference)) AS requested
		FROM (SELECT) one
		LEFT JOIN payonce.check_waiters w ON w.ticket = @ticket
		LEFT JOIN payonce.check_gates g ON g.account_key = @account_key
		LEFT JOIN payonce.checks c ON c.account_key = @account_key AND c.transaction_id = @transaction_id
			AND c.by_reference = CASE WHEN @transaction_id = '' THEN @reference ELSE '' END`,
		pg.Fields(w)).Scan(ctx, &status)
	return status, err
}
