package checks

import (
	"context"
	"encoding/json"
	"time"

	"github.com/payonce/payonce/sdk/internal/checks/schedule"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
)

// checkFields are the fields of a [schedule.Check], from c and [itsDeclaration].
const checkFields = `c.id, c.account_key, c.account, c.transaction_id, c.reference, c.hinted_at, c.asked, c.polling,
	c.hint_answers, c.errors, c.last_answer, c.due_at, c.revision, c.trace, c.lease, clock_timestamp() AS leased_at,
	c.asked AND ` + checkSucceeded + ` AS settled,
	c.case_at IS NOT NULL AS has_case, d.id IS NOT NULL AS declared, d.reference AS declaration_ref, d.order_reference, d.amount AS declaration_amount,
	d.currency AS declaration_currency, d.data AS declaration_data, d.declared_at, d.expires_at, d.withdrawn_at,
	d.lapsed_at IS NOT NULL AS lapsed,
	CASE WHEN d.id IS NOT NULL THEN d.order_reference <> '' AND d.link = '' AND (d.leased_until > now()) IS NOT TRUE
		ELSE (SELECT bool_and(s.order_reference <> '' AND s.link = '' AND (s.leased_until > now()) IS NOT TRUE)
			FROM payonce.declarations s WHERE s.reference = c.reference AND s.account_key || '' = c.account_key) END AS never_offered,
	c.transaction_id = '' AND (
		SELECT bool_or(p.account_key = c.account_key AND p.credited_at >= d.declared_at AND p.attempt_reference IN ('', d.reference))
		FROM payonce.payments p WHERE p.reference = coalesce(nullif(d.order_reference, ''), d.reference) AND p.reference <> ''
	) IS TRUE AS credited_since_declared,
	c.asked AND (SELECT o.hinted_at FROM payonce.checks o
		WHERE o.transaction_id = '' AND o.by_reference = d.reference AND o.account_key = c.account_key) IS NOT NULL AS order_hinted`

// checkSucceeded is true if the success of check c's transaction is claimed.
const checkSucceeded = `(SELECT true FROM payonce.processed_events e
	WHERE e.transaction_id = c.transaction_id AND e.account_key = c.account_key AND e.status = 'succeeded') IS NOT NULL`

// itsDeclaration is the declaration of check c's attempt.
const itsDeclaration = `LATERAL (
	SELECT * FROM payonce.declarations
	WHERE transaction_id = c.transaction_id AND by_reference = c.by_reference AND account_key = c.account_key LIMIT 1
) d`

// finishChecks ends leases and saves the progress, or deletes the checks that are
// over. If a request came during a call, that check is due again instead.
func finishChecks(ctx context.Context, q pg.DB, finished ...schedule.FinishedCheck) error {
	rows, err := json.Marshal(finished)
	if err != nil {
		return err
	}
	// Rows are locked in the order that merging locks them.
	_, err = q.Hot(`
		WITH f AS (
			SELECT f.*, c.revision = f."Revision" AS undisturbed, f."HintedAt" IS NOT NULL OR f."Asked" OR f."Polling" AS open,
				c.repeats >= @newsworthy_repeats AND (c.asked AND c.asked_until > f."EndedAt") IS NOT TRUE AS replayed
			FROM payonce.checks c JOIN jsonb_to_recordset(@rows) AS f ("ID" bigint, "Lease" text, "Revision" integer, "HintedAt" timestamptz,
				"Asked" boolean, "Polling" boolean, "HintAnswers" integer, "Errors" integer, "LastAnswer" text,
				"DueAt" timestamptz, "EndedAt" timestamptz) ON c.id = f."ID" AND c.lease = f."Lease"
			WHERE c.id = ANY (@ids) ORDER BY c.account_key || '', c.transaction_id, c.reference FOR UPDATE OF c
		), ended AS (
			DELETE FROM payonce.checks WHERE id = ANY (ARRAY(SELECT "ID" FROM f WHERE undisturbed AND NOT open))
		), again AS (
			UPDATE payonce.checks c SET lease = '', leased_until = NULL, errors = f."Errors", last_answer = f."LastAnswer",
				repeats = least(c.repeats + (c.hinted_at IS NOT NULL)::integer, @newsworthy_repeats),
				hint_answers = greatest(c.hint_answers, replayed::integer), asked = c.asked AND NOT replayed,
				due_at = f."EndedAt" + CASE WHEN replayed THEN make_interval(secs => @replay_pause) ELSE '0' END
			FROM f WHERE c.id = ANY (@ids) AND c.id = f."ID" AND NOT undisturbed
		)
		UPDATE payonce.checks c SET lease = '', leased_until = NULL, errors = f."Errors", last_answer = f."LastAnswer",
			hinted_at = f."HintedAt", asked = f."Asked", polling = f."Polling", hint_answers = f."HintAnswers", due_at = f."DueAt",
			repeats = CASE WHEN f."HintedAt" IS NULL THEN 0 ELSE c.repeats END, covered = false
		FROM f WHERE c.id = ANY (@ids) AND c.id = f."ID" AND undisturbed AND open`, pg.Args{
		"rows": string(rows), "ids": pg.Column(finished, func(f schedule.FinishedCheck) int64 { return f.ID }),
		"newsworthy_repeats": newsworthyRepeats, "replay_pause": replayPause.Seconds(),
	}).Exec(ctx)
	return err
}

// releaseCheck ends a lease whose call was not made or not awaited.
func releaseCheck(ctx context.Context, q pg.DB, c schedule.Check, now time.Time) error {
	return q.Query(`UPDATE payonce.checks SET lease = '', leased_until = NULL, due_at = @now WHERE id = @id AND lease = @lease`,
		pg.Args{"now": now, "id": c.ID, "lease": c.Lease}).Run(ctx)
}

// lapseDeclaration records that the provider confirmed an attempt unpaid after
// its window, and has the order's expiry looked at. It goes by the attempt's name:
// after a restore, an id that was read before the call may be another attempt's.
func lapseDeclaration(ctx context.Context, tx *pg.Tx, s rules.Subject, askedAt time.Time) error {
	return tx.Hot(`
		WITH lapsed AS (
			UPDATE payonce.declarations SET lapsed_at = @asked_at
			WHERE account_key = @account_key AND transaction_id = @transaction_id AND by_reference = CASE WHEN @transaction_id = '' THEN @reference ELSE '' END
				AND lapsed_at IS NULL AND expires_at <= @asked_at
			RETURNING *
		)
		INSERT INTO payonce.jobs (kind, target_id, account_key, account, transaction_id, reference, due_at)
		SELECT 'expired', id, account_key, account, transaction_id, coalesce(nullif(order_reference, ''), reference), @asked_at FROM lapsed`,
		pg.Args{"asked_at": askedAt}, pg.Fields(s)).Run(ctx)
}
