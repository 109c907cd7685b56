package store

import (
	"context"
	"time"

	"github.com/uptrace/bun"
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

	// The declaration of this very attempt; DeclarationID is zero without one.
	DeclarationID       int64
	DeclarationRef      string
	DeclarationAmount   int64
	DeclarationCurrency string
	DeclarationData     string
	DeclaredAt          time.Time
	ExpiresAt           time.Time
	Lapsed              bool

	// CreditedSinceDeclared is set for a check by reference whose order has
	// been credited on this account since it was declared.
	CreditedSinceDeclared bool
}

// CheckProgress is the part of a check that an answer changes.
type CheckProgress struct {
	// The three reasons to ask; a check with none is over.
	HintedAt time.Time
	Asked    bool
	Polling  bool

	HintAnswers int
	Errors      int
	Recognised  bool
	LastAnswer  string
	DueAt       time.Time
}

// Open reports whether there is still a reason to ask.
func (p CheckProgress) Open() bool { return !p.HintedAt.IsZero() || p.Asked || p.Polling }

// FoldCheckRequests coalesces a batch of requests into checks, and reports
// whether there were any. A declaration whose payment came first gets a job that
// reconciles the two; a payment that comes later finds the declaration itself.
func (q Queries) FoldCheckRequests(ctx context.Context, now time.Time) (bool, error) {
	folded, err := q.exec(ctx, `
		WITH taken AS (
			DELETE FROM payonce.check_requests
			WHERE id = ANY (ARRAY(SELECT id FROM payonce.check_requests ORDER BY id LIMIT 1000 FOR UPDATE SKIP LOCKED))
			RETURNING *
		), reconciled AS (
			INSERT INTO payonce.jobs (kind, target_id, account_key, account, transaction_id, reference, due_at)
			SELECT DISTINCT 'reconcile', p.id, p.account_key, p.account, p.transaction_id, p.reference, ?0::timestamptz
			FROM taken t, LATERAL (
				SELECT * FROM payonce.payments WHERE transaction_id = t.transaction_id AND account_key || '' = t.account_key
				UNION ALL
				SELECT * FROM payonce.payments WHERE reference = t.reference AND reference <> ''
					AND merchant IN (SELECT merchant FROM payonce.accounts WHERE key = t.account_key)
				OFFSET 0
			) p
			WHERE t.cause = 'declaration' AND p.status = 'succeeded'
		)
		INSERT INTO payonce.checks AS c (account_key, transaction_id, account, reference, hinted_at, asked, polling, trace, due_at, asked_until)
		SELECT account_key, transaction_id, max(account), max(reference), max(due_at) FILTER (WHERE cause = 'hint'),
			bool_or(cause = 'ask'), bool_or(cause = 'declaration'), max(trace), min(due_at),
			nullif(max(coalesce(asked_until, 'infinity')) FILTER (WHERE cause = 'ask'), 'infinity')
		FROM taken
		GROUP BY account_key, transaction_id, CASE WHEN transaction_id = '' THEN reference END
		ORDER BY account_key, transaction_id, 4
		ON CONFLICT (transaction_id, by_reference, account_key) DO UPDATE SET
			reference = coalesce(nullif(c.reference, ''), excluded.reference),
			hinted_at = coalesce(excluded.hinted_at, c.hinted_at),
			hint_answers = CASE WHEN excluded.hinted_at IS NULL THEN c.hint_answers ELSE 0 END,
			asked = c.asked OR excluded.asked,
			asked_until = CASE WHEN NOT excluded.asked THEN c.asked_until WHEN NOT c.asked THEN excluded.asked_until
				WHEN c.asked_until < excluded.asked_until THEN excluded.asked_until WHEN excluded.asked_until IS NOT NULL THEN c.asked_until END,
			polling = c.polling OR excluded.polling,
			trace = coalesce(nullif(excluded.trace, ''), c.trace),
			due_at = least(c.due_at, excluded.due_at),
			revision = c.revision + 1`, now)
	return folded > 0, err
}

// DueChecks is what there is to do about status checks.
type DueChecks struct {
	// Unfolded means that requests are waiting for [Queries.FoldCheckRequests].
	Unfolded bool

	// AccountKeys are the accounts that have a call to make and are not paused.
	AccountKeys []string `bun:",array"`
}

// DueChecks is one cheap statement, because idle workers repeat it all day.
func (q Queries) DueChecks(ctx context.Context, now time.Time) (DueChecks, error) {
	var due DueChecks
	err := q.raw(`
		SELECT (SELECT min(id) FROM payonce.check_requests) IS NOT NULL AS unfolded, ARRAY(
			SELECT account_key FROM payonce.checks WHERE due_at <= ?0 AND (leased_until IS NULL OR leased_until < now())
			EXCEPT SELECT account_key FROM payonce.check_gates WHERE paused_until > ?0) AS account_keys`, now).Scan(ctx, &due)
	return due, err
}

// Gate is an account's allowance of status calls, read under its lock.
type Gate struct {
	NextCallAt  time.Time
	PausedUntil time.Time
	DatabaseNow time.Time
	InFlight    int
}

// LockGate serialises the leasing of an account's checks.
func (tx *Tx) LockGate(ctx context.Context, accountKey string) (Gate, error) {
	var gate Gate
	err := tx.raw(`
		INSERT INTO payonce.check_gates (account_key) VALUES (?)
		ON CONFLICT (account_key) DO UPDATE SET account_key = excluded.account_key
		RETURNING next_call_at, paused_until, clock_timestamp() AS database_now`, accountKey).Scan(ctx, &gate)
	if err != nil {
		return Gate{}, err
	}
	err = tx.raw(`SELECT count(*) FROM payonce.checks WHERE account_key = ? AND leased_until > clock_timestamp()`,
		accountKey).Scan(ctx, &gate.InFlight)
	return gate, err
}

// SpendGate records when the account may call next.
func (tx *Tx) SpendGate(ctx context.Context, accountKey string, nextCallAt time.Time) error {
	_, err := tx.exec(ctx, `UPDATE payonce.check_gates SET next_call_at = ? WHERE account_key = ?`, nextCallAt, accountKey)
	return err
}

// CallReport is how an account's latest status call went.
type CallReport struct {
	Error              string
	CredentialsRefused bool
	PauseUntil         time.Time
}

// ReportCall keeps the report for operators, and applies its pause.
func (q Queries) ReportCall(ctx context.Context, accountKey string, r CallReport) error {
	_, err := q.exec(ctx, `
		UPDATE payonce.check_gates SET last_error = ?1, credentials_refused = ?2, paused_until = greatest(paused_until, ?3)
		WHERE account_key = ?0 AND (last_error <> ?1 OR paused_until < ?3)`,
		accountKey, r.Error, r.CredentialsRefused, bun.NullTime{Time: r.PauseUntil})
	return err
}

// CheckLease describes which of an account's due checks to lease.
type CheckLease struct {
	AccountKey string
	Now        time.Time
	Lease      string
	Duration   time.Duration

	// Most bounds all checks, and MostPolls those that nobody is waiting for.
	Most, MostPolls int

	// Only, if set, is the one check wanted.
	Only *Subject
}

// LeaseChecks leases due checks, hints first. On its way it deletes checks whose
// transaction has succeeded, which need no call. The gate must be locked.
func (tx *Tx) LeaseChecks(ctx context.Context, l CheckLease) ([]Check, error) {
	var only Subject
	if l.Only != nil {
		only = *l.Only
	}
	return list[Check](ctx, tx.raw(`
		WITH due AS (
			SELECT id, urgency, due_at, (SELECT true FROM payonce.processed_events e WHERE e.transaction_id = c.transaction_id
				AND e.account_key = c.account_key AND e.status = 'succeeded') IS NOT NULL
				OR (urgency = 1 AND NOT polling AND asked_until < ?1) IS TRUE AS succeeded
			FROM payonce.checks c
			WHERE account_key = ?0 AND due_at <= ?1 AND (leased_until IS NULL OR leased_until < now())
				AND (?6 OR (transaction_id = ?7 AND by_reference = CASE WHEN ?7 = '' THEN ?8 ELSE '' END))
			ORDER BY urgency DESC, due_at LIMIT ?4 + 50 FOR UPDATE SKIP LOCKED
		), ended AS (
			DELETE FROM payonce.checks WHERE id = ANY (ARRAY(SELECT id FROM due WHERE succeeded))
		), ranked AS (
			SELECT id, urgency, row_number() OVER (ORDER BY urgency DESC, due_at) AS rank FROM due WHERE NOT succeeded
		), leased AS (
			UPDATE payonce.checks SET lease = ?2, leased_until = clock_timestamp() + make_interval(secs => ?3)
			WHERE id = ANY (ARRAY(SELECT id FROM ranked WHERE rank <= CASE WHEN urgency > 0 THEN ?4 ELSE ?5 END))
			RETURNING *
		)
		SELECT c.id, c.account_key, c.account, c.transaction_id, c.reference, c.hinted_at, c.asked, c.polling,
			c.hint_answers, c.errors, c.recognised, c.last_answer, c.due_at, c.revision, c.trace, c.lease, clock_timestamp() AS leased_at,
			d.id AS declaration_id, d.reference AS declaration_ref, d.amount AS declaration_amount,
			d.currency AS declaration_currency, d.data AS declaration_data, d.declared_at, d.expires_at,
			d.lapsed_at IS NOT NULL AS lapsed,
			c.transaction_id = '' AND (SELECT bool_or(p.account_key = c.account_key AND p.credited_at >= d.declared_at)
				FROM payonce.payments p WHERE p.reference = c.reference AND p.reference <> '') IS TRUE AS credited_since_declared
		FROM leased c LEFT JOIN LATERAL (
			SELECT * FROM payonce.declarations
			WHERE transaction_id = c.transaction_id AND by_reference = c.by_reference AND account_key = c.account_key LIMIT 1
		) d ON true`,
		l.AccountKey, l.Now, l.Lease, l.Duration.Seconds(), l.Most, l.MostPolls,
		l.Only == nil, only.TransactionID, only.Reference))
}

// FinishCheck ends a lease and saves the progress, or deletes a check that is
// over. If a request came during the call, the check stays due instead.
func (q Queries) FinishCheck(ctx context.Context, c Check, next CheckProgress) error {
	query := `DELETE FROM payonce.checks WHERE id = ?0 AND lease = ?1 AND revision = ?2`
	if next.Open() {
		query = `
			UPDATE payonce.checks SET lease = '', leased_until = NULL, hinted_at = ?3, asked = ?4, polling = ?5,
				hint_answers = ?6, errors = ?7, recognised = ?8, last_answer = ?9, due_at = ?10
			WHERE id = ?0 AND lease = ?1 AND revision = ?2`
	}
	finished, err := q.exec(ctx, query, c.ID, c.Lease, c.Revision, bun.NullTime{Time: next.HintedAt}, next.Asked,
		next.Polling, next.HintAnswers, next.Errors, next.Recognised, next.LastAnswer, next.DueAt)
	if err != nil || finished == 1 {
		return err
	}
	return q.ReleaseCheck(ctx, c)
}

// ReleaseCheck ends a lease and leaves the check due.
func (q Queries) ReleaseCheck(ctx context.Context, c Check) error {
	_, err := q.exec(ctx, `UPDATE payonce.checks SET lease = '', leased_until = NULL WHERE id = ? AND lease = ?`, c.ID, c.Lease)
	return err
}
