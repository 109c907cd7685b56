package store

import (
	"context"
	"encoding/json"
	"time"
)

// Check is a question that is open with a provider.
type Check struct {
	ID int64
	Subject
	CheckProgress
	Revision int
	Trace    string
	Lease    string
	LeasedAt time.Time

	// Settled means that someone asked about a transaction whose success was claimed before the call.
	Settled bool

	// HasCase means that a person was shown the payment for want of an answer.
	HasCase bool

	// The declaration of this very attempt, if Declared.
	Declared            bool
	DeclarationRef      string
	OrderReference      string
	DeclarationAmount   int64
	DeclarationCurrency string
	DeclarationData     string
	DeclaredAt          time.Time
	ExpiresAt           time.Time
	WithdrawnAt         time.Time
	Lapsed              bool

	// NeverOffered means a started attempt whose link no buyer has had or will have.
	NeverOffered bool

	// CreditedSinceDeclared is set for a check by reference whose attempt has
	// been credited since it was declared.
	CreditedSinceDeclared bool

	// OrderHinted means that a hint which names only the attempt's reference is being pursued.
	OrderHinted bool
}

// CheckProgress is the part of a check that an answer changes.
type CheckProgress struct {
	// The three reasons to ask; a check with none is over.
	HintedAt time.Time `json:",omitzero"`
	Asked    bool
	Polling  bool

	HintAnswers int
	Errors      int
	LastAnswer  string
	DueAt       time.Time
}

// Open reports whether there is still a reason to ask.
func (p CheckProgress) Open() bool { return !p.HintedAt.IsZero() || p.Asked || p.Polling }

// checkFields are the fields of a [Check], from c and [itsDeclaration].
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

// A provider may send several hints about one payment, and nothing tells them from
// replays. So the first few repeats are taken as news: each causes a call at once and
// restarts the retries. A later one only brings the next call within replayPause.
const (
	newsworthyRepeats = 3
	replayPause       = 10 * time.Second
)

const foldBatch = 1000

// Folded is what a batch of requests came to.
type Folded struct {
	Requests int
	Due      []DueAccount `bun:"type:jsonb"`
}

// Full reports whether more requests may be waiting.
func (f Folded) Full() bool { return f.Requests == foldBatch }

// FoldCheckRequests merges a batch of the requests after an id into one check per
// payment. A declaration whose payment came first gets a job that reconciles the
// two; a payment that comes later finds the declaration itself.
func (q Queries) FoldCheckRequests(ctx context.Context, now time.Time, afterID int64) (Folded, error) {
	var folded Folded
	err := q.Hot(`
		WITH taken AS (
			DELETE FROM payonce.check_requests
			WHERE id = ANY (ARRAY(SELECT id FROM payonce.check_requests WHERE id > @after_id ORDER BY id LIMIT @fold_batch FOR UPDATE SKIP LOCKED))
			RETURNING *
		), reconciled AS (
			INSERT INTO payonce.jobs (kind, target_id, account_key, account, transaction_id, reference, due_at)
			SELECT DISTINCT 'reconcile', p.id, p.account_key, p.account, p.transaction_id, p.reference, @now::timestamptz
			FROM taken t, LATERAL (
				SELECT * FROM payonce.payments WHERE transaction_id = t.transaction_id AND account_key || '' = t.account_key
				UNION ALL
				SELECT * FROM payonce.payments WHERE reference = t.reference AND reference <> ''
					AND merchant IN (SELECT merchant FROM payonce.accounts WHERE key = t.account_key)
				OFFSET 0
			) p
			WHERE t.cause = 'declaration' AND p.status = 'succeeded'
		), merged AS (
			INSERT INTO payonce.checks AS c (account_key, transaction_id, account, reference, hinted_at, asked, polling, trace, due_at, since, asked_until)
			SELECT account_key, transaction_id, max(account), max(reference), min(due_at) FILTER (WHERE cause = 'hint'),
				bool_or(cause = 'ask'), bool_or(cause = 'declaration'), max(trace), min(due_at), min(due_at),
				nullif(max(coalesce(asked_until, 'infinity')) FILTER (WHERE cause = 'ask'), 'infinity')
			FROM taken
			GROUP BY account_key, transaction_id, CASE WHEN transaction_id = '' THEN reference END
			ORDER BY account_key, transaction_id, 4
			ON CONFLICT (transaction_id, by_reference, account_key) DO UPDATE SET
				reference = coalesce(nullif(c.reference, ''), excluded.reference),
				hinted_at = coalesce(c.hinted_at, excluded.hinted_at),
				hint_answers = CASE WHEN excluded.hinted_at IS NULL OR c.repeats >= @newsworthy_repeats THEN c.hint_answers ELSE 0 END,
				repeats = c.repeats + (excluded.hinted_at IS NOT NULL AND c.hint_answers > 0 AND c.repeats < @newsworthy_repeats)::integer,
				due_at = least(c.due_at, excluded.due_at
					+ CASE WHEN c.repeats >= @newsworthy_repeats AND NOT excluded.asked THEN make_interval(secs => @replay_pause) ELSE '0' END),
				asked = c.asked OR excluded.asked,
				asked_until = CASE WHEN NOT excluded.asked THEN c.asked_until WHEN NOT c.asked THEN excluded.asked_until
					WHEN c.asked_until < excluded.asked_until THEN excluded.asked_until WHEN excluded.asked_until IS NOT NULL THEN c.asked_until END,
				polling = c.polling OR excluded.polling,
				since = CASE WHEN excluded.polling THEN excluded.since ELSE c.since END,
				covered = false,
				trace = coalesce(nullif(excluded.trace, ''), c.trace),
				revision = c.revision + 1
			RETURNING *
		)
		SELECT (SELECT count(*) FROM taken) AS requests, `+dueAccounts(`merged WHERE due_at <= @now`)+` AS due`, Args{
		"now": now, "after_id": afterID, "fold_batch": foldBatch, "newsworthy_repeats": newsworthyRepeats,
		"replay_pause": replayPause.Seconds(),
	}).Scan(ctx, &folded)
	return folded, err
}

// FinishedCheck is a leased check's progress after its call.
type FinishedCheck struct {
	ID       int64
	Lease    string
	Revision int
	CheckProgress
	EndedAt time.Time
}

// Finished returns what [Queries.FinishChecks] needs.
func (c Check) Finished(next CheckProgress, endedAt time.Time) FinishedCheck {
	return FinishedCheck{ID: c.ID, Lease: c.Lease, Revision: c.Revision, CheckProgress: next, EndedAt: endedAt}
}

// FinishChecks ends leases and saves the progress, or deletes the checks that are
// over. If a request came during a call, that check is due again instead.
func (q Queries) FinishChecks(ctx context.Context, finished ...FinishedCheck) error {
	rows, err := json.Marshal(finished)
	if err != nil {
		return err
	}
	// Rows are locked in the order that folding locks them.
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
		FROM f WHERE c.id = ANY (@ids) AND c.id = f."ID" AND undisturbed AND open`, Args{
		"rows": string(rows), "ids": Column(finished, func(f FinishedCheck) int64 { return f.ID }),
		"newsworthy_repeats": newsworthyRepeats, "replay_pause": replayPause.Seconds(),
	}).Exec(ctx)
	return err
}

// ReleaseCheck ends a lease whose call was not made or not awaited.
func (q Queries) ReleaseCheck(ctx context.Context, c Check, now time.Time) error {
	return q.Query(`UPDATE payonce.checks SET lease = '', leased_until = NULL, due_at = @now WHERE id = @id AND lease = @lease`,
		Args{"now": now, "id": c.ID, "lease": c.Lease}).Run(ctx)
}

// LapseDeclaration records that the provider confirmed an attempt unpaid after
// its window, and has the order's expiry looked at. It goes by the attempt's name:
// after a restore, an id that was read before the call may be another attempt's.
func (tx *Tx) LapseDeclaration(ctx context.Context, s Subject, askedAt time.Time) error {
	return tx.Hot(`
		WITH lapsed AS (
			UPDATE payonce.declarations SET lapsed_at = @asked_at
			WHERE account_key = @account_key AND transaction_id = @transaction_id AND by_reference = CASE WHEN @transaction_id = '' THEN @reference ELSE '' END
				AND lapsed_at IS NULL AND expires_at <= @asked_at
			RETURNING *
		)
		INSERT INTO payonce.jobs (kind, target_id, account_key, account, transaction_id, reference, due_at)
		SELECT 'expired', id, account_key, account, transaction_id, coalesce(nullif(order_reference, ''), reference), @asked_at FROM lapsed`,
		Args{"asked_at": askedAt}, Fields(s)).Run(ctx)
}
