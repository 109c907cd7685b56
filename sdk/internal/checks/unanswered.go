package checks

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/checks/schedule"
	"github.com/payonce/payonce/sdk/internal/pg"
)

// No caller waits this long, so an older ticket is a dead process's.
const staleWaiters = `payonce.check_waiters WHERE since < now() - interval '10 minutes'`

// anyOverdue reports whether a check has been open since a time, or a ticket is stale.
func anyOverdue(ctx context.Context, q pg.DB, since time.Time) (bool, error) {
	overdue, _, err := pg.First[bool](ctx, q.Query(`SELECT EXISTS (SELECT FROM payonce.checks WHERE since <= @since) OR EXISTS (SELECT FROM `+staleWaiters+`)`,
		pg.Args{"since": since}))
	return overdue, err
}

// removeStaleWaiters forgets the tickets that dead processes left.
func removeStaleWaiters(ctx context.Context, q pg.DB) error {
	return q.Query(`DELETE FROM ` + staleWaiters).Run(ctx)
}

// unansweredChecks are those that have been open since @since, and get no answer.
const unansweredChecks = `payonce.checks c LEFT JOIN ` + itsDeclaration + ` ON true
	WHERE c.since <= @since AND (c.errors > 0 OR c.account_key IN (SELECT account_key FROM payonce.check_gates WHERE failed_calls > 0))`

// inDoubt is true of a check that money may be waiting behind since @since: a hint, an
// attempt that expired and was never confirmed unpaid, one that was still payable when
// its daily polls should have ended, or an operator's request.
const inDoubt = `(c.hinted_at <= @since OR (c.polling AND d.lapsed_at IS NULL AND d.expires_at <= @since)
	OR (c.polling AND d.declared_at <= @declared_by)
	OR (c.urgency = 1 AND NOT c.polling AND c.asked_until IS NULL)) IS TRUE`

// UnansweredCheck is a check that a person must be shown.
type UnansweredCheck struct {
	schedule.Check
	Merchant string
}

// takeUnanswered returns some checks that have been in doubt since a time, on
// accounts that may be unknown by now, and marks them as having a case from now.
func takeUnanswered(ctx context.Context, tx *pg.Tx, since, now time.Time, most int) ([]UnansweredCheck, error) {
	return pg.List[UnansweredCheck](ctx, tx.Query(`
		WITH marked AS (
			UPDATE payonce.checks SET case_at = @now WHERE id = ANY (ARRAY(
				SELECT c.id FROM `+unansweredChecks+` AND c.case_at IS NULL AND `+inDoubt+` LIMIT @most FOR UPDATE OF c SKIP LOCKED))
			RETURNING *
		)
		SELECT `+checkFields+`, coalesce(d.merchant,
			(SELECT merchant FROM payonce.accounts WHERE key = c.account_key)) AS merchant
		FROM marked c LEFT JOIN `+itsDeclaration+` ON true`,
		pg.Args{"since": since, "declared_by": since.Add(-schedule.LatePolling), "most": most, "now": now}))
}

// dropUnanswered ends some checks that have had no answer for retryAfterDeadline before
// a time, and leave no doubt that a person has not been shown.
func dropUnanswered(ctx context.Context, q pg.DB, since time.Time, most int) (int64, error) {
	return q.Query(`
		DELETE FROM payonce.checks WHERE id = ANY (ARRAY(
			SELECT c.id FROM `+unansweredChecks+` AND (greatest(c.hinted_at, d.expires_at, c.case_at) > @since) IS NOT TRUE
				AND (c.case_at IS NOT NULL OR NOT `+inDoubt+`)
			LIMIT @most FOR UPDATE OF c SKIP LOCKED))`,
		pg.Args{"since": since.Add(-retryAfterDeadline), "declared_by": since.Add(-schedule.LatePolling), "most": most}).Exec(ctx)
}

// markCase records that a check's payment was shown to a person, until a better answer comes.
func markCase(ctx context.Context, tx *pg.Tx, c schedule.Check, at time.Time) error {
	return tx.Query(`UPDATE payonce.checks SET case_at = @at WHERE id = @id AND lease = @lease`, pg.Args{"at": at, "id": c.ID, "lease": c.Lease}).Run(ctx)
}

// withdrawUnconfirmed closes the case that a check got for want of an answer. A case
// that the payment had already is about something else, and stays.
func withdrawUnconfirmed(ctx context.Context, tx *pg.Tx, c schedule.Check) error {
	return tx.Query(`
		WITH withdrawn AS (
			DELETE FROM payonce.payments WHERE transaction_id = @transaction_id AND account_key || '' = @account_key AND state = 'unconfirmed'
				AND (@transaction_id <> '' OR @reference = coalesce(nullif(attempt_reference, ''), reference))
				AND claimed_at = (SELECT case_at FROM payonce.checks WHERE id = @id AND lease = @lease)
			RETURNING id
		), `+cases.EndingOfPayments(`TABLE withdrawn`)+`
		UPDATE payonce.checks SET case_at = NULL WHERE id = @id AND lease = @lease`, pg.Fields(c)).Run(ctx)
}

// withdrawOrderCases closes the cases of hints that named only the reference of an
// attempt that has now succeeded. A case from well before the attempt was declared
// is about another payment.
func withdrawOrderCases(ctx context.Context, q pg.DB, paid []schedule.Check) error {
	if len(paid) == 0 {
		return nil
	}
	return q.Hot(`
		WITH withdrawn AS (DELETE FROM payonce.payments WHERE state || '' = 'unconfirmed' AND id = ANY (ARRAY(
			SELECT hinted.id FROM unnest(@account_keys::text[], @declaration_refs::text[], @declared_ats::timestamptz[]) AS paid (key, name,
				declared_at), LATERAL (
				SELECT id FROM payonce.payments
				WHERE reference = name AND reference <> '' AND transaction_id || '' = '' AND account_key || '' = key AND state = 'unconfirmed'
					AND source = 'hint' AND declared_currency = '' AND claimed_at + interval '1 minute' > declared_at OFFSET 0
			) hinted)) RETURNING id
		), `+cases.EndingOfPayments(`TABLE withdrawn`)+` SELECT`, pg.Args{
		"account_keys":     pg.Column(paid, func(c schedule.Check) string { return c.AccountKey }),
		"declaration_refs": pg.Column(paid, func(c schedule.Check) string { return c.DeclarationRef }),
		"declared_ats":     pg.Column(paid, func(c schedule.Check) time.Time { return c.DeclaredAt }),
	}).Run(ctx)
}

// askAboutAttempts has the provider asked about each unpaid attempt that a hint
// without a transaction id may mean, and returns what is known of them so far.
func askAboutAttempts(ctx context.Context, q pg.DB, hint schedule.Check, now time.Time) (schedule.AttemptOutcomes, error) {
	var outcomes schedule.AttemptOutcomes
	err := q.Query(`
		WITH attempts AS (
			SELECT d.*, e.* FROM payonce.declarations d, LATERAL (
				SELECT bool_or(status = 'succeeded') IS TRUE AS succeeded,
					bool_or(status = 'failed' AND claimed_at > @hinted_at::timestamptz - interval '1 hour') AS failed
				FROM payonce.processed_events WHERE transaction_id = d.transaction_id AND account_key = d.account_key
			) e
			WHERE d.reference = @reference AND d.account_key || '' = @account_key AND d.transaction_id || '' <> ''
		), asked AS (
			INSERT INTO payonce.check_requests (account_key, account, transaction_id, reference, cause, due_at, trace, asked_until)
			SELECT account_key, account, transaction_id, reference, 'ask', @now, @trace, @now::timestamptz + interval '1 hour'
			FROM attempts WHERE NOT succeeded
		)
		SELECT count(*) AS attempts, count(*) FILTER (WHERE succeeded) AS succeeded, count(*) FILTER (WHERE failed) AS failed FROM attempts`,
		pg.Args{"now": now}, pg.Fields(hint)).Scan(ctx, &outcomes)
	return outcomes, err
}
