package checks

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/checks/schedule"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
)

// DueAccount is an account that has due checks.
type DueAccount struct {
	Key string

	// From is when the oldest of those that were seen fell due.
	From time.Time

	// Asked means that someone may be waiting, and Urgent that or a first hint.
	Asked, Urgent bool
}

// dueAccounts selects the [DueAccount] of each account among some checks, as JSON.
func dueAccounts(checks string) string {
	return `(SELECT jsonb_agg(a) FROM (
		SELECT account_key AS key, min(due_at) AS from, bool_or(asked AND (errors = 0 OR asked_until > @now)) AS asked,
			bool_or(asked OR (hinted_at IS NOT NULL AND hint_answers = 0)) AS urgent
		FROM ` + checks + ` GROUP BY 1) a)`
}

// Cursor is how far a scheduler has scanned. Starting there spares it the
// backlog, and the dead rows that a long transaction keeps in the indexes.
type Cursor struct {
	DueAt     time.Time
	RequestID int64
}

// newWork is what there is to do about status checks, after a cursor.
type newWork struct {
	Due []DueAccount `bun:"type:jsonb"`

	// Unmerged means that requests are waiting for [mergeRequests].
	Unmerged bool

	// LastRequestID is the latest id given out, whether or not its row is committed.
	LastRequestID int64
}

// readNews is one cheap statement, because idle workers repeat it all day.
func readNews(ctx context.Context, q pg.DB, now time.Time, after Cursor) (newWork, error) {
	var news newWork
	err := q.Hot(`
		SELECT (SELECT min(id) FROM payonce.check_requests WHERE id > @request_id) IS NOT NULL AS unmerged,
			pg_sequence_last_value('payonce.check_requests_id_seq') AS last_request_id,
			`+dueAccounts(`payonce.checks WHERE due_at BETWEEN @due_at AND @now AND (leased_until IS NULL OR leased_until < now())`)+` AS due`,
		pg.Args{"now": now, "due_at": orEpoch(after.DueAt), "request_id": after.RequestID}).Scan(ctx, &news)
	return news, err
}

// orEpoch reads the zero time as no lower bound.
func orEpoch(t time.Time) time.Time {
	if t.IsZero() {
		return time.Unix(0, 0)
	}
	return t
}

// candidateQuery asks for the first checks of each class of an account.
type candidateQuery struct {
	AccountKey string

	// From is a time before which the account has no due check, or zero.
	From  time.Time
	Limit int
}

// A young poll that is later than this has lost to newer ones, and queues with the
// others. That bounds the search for young polls.
const youngPollPatience = time.Minute

// candidateFields are those of a [schedule.Candidate]; the numbers are [schedule.Class] values.
// A check that fails while nobody waits for it is ranked with the retries.
const candidateFields = `c.id, c.account_key, c.due_at,
	CASE WHEN class = 0 AND c.errors > 0 AND (c.asked_until > @now) IS NOT TRUE THEN 3 ELSE class END AS class,
	` + checkSucceeded + ` AND NOT (c.asked AND c.asked_until IS NULL) OR (c.urgency = 1 AND NOT c.polling AND c.asked_until < @now) IS TRUE AS needless`

// readCandidates returns each class in its order. window is how long an attempt is young.
func readCandidates(ctx context.Context, tx *pg.Tx, queries []candidateQuery, now time.Time, window time.Duration) ([]schedule.Candidate, error) {
	head := func(class, where, order string) string {
		return `(SELECT ` + class + ` AS class, * FROM payonce.checks
			WHERE account_key = a.key AND due_at BETWEEN a.due_from AND @now AND (leased_until IS NULL OR leased_until < now())
				AND ` + where + ` ORDER BY ` + order + ` LIMIT a.most)`
	}
	const firstHint = `hinted_at IS NOT NULL AND hint_answers = 0`
	return pg.List[schedule.Candidate](ctx, tx.Hot(`
		SELECT `+candidateFields+`
		FROM unnest(@account_keys::text[], @due_froms::timestamptz[], @limits::integer[]) AS a (key, due_from, most), LATERAL (
			`+head("0", `asked`, `due_at`)+`
			UNION ALL `+head("1", firstHint+` AND polling`, `due_at`)+`
			UNION ALL `+head("1", firstHint+` AND NOT polling`, `due_at`)+`
			UNION ALL `+head("2", `polling AND NOT covered AND since > @window_start AND due_at > @patience_start`, `since DESC`)+`
			UNION ALL `+head("3", `urgency = 2`, `due_at`)+`
			UNION ALL `+head("4", `urgency = 0`, `due_at`)+`
		) c`, pg.Args{
		"now": now, "account_keys": pg.Column(queries, func(q candidateQuery) string { return q.AccountKey }),
		"due_froms": pg.Column(queries, func(q candidateQuery) time.Time { return orEpoch(q.From) }),
		"limits":    pg.Column(queries, func(q candidateQuery) int64 { return int64(q.Limit) }), "window_start": now.Add(-window),
		"patience_start": now.Add(-youngPollPatience),
	}))
}

// candidateOf returns the check of one payment, if someone waits for it and it is free.
func candidateOf(ctx context.Context, tx *pg.Tx, s rules.Subject, now time.Time) ([]schedule.Candidate, error) {
	return pg.List[schedule.Candidate](ctx, tx.Query(`
		SELECT `+candidateFields+` FROM (
			SELECT 0 AS class, * FROM payonce.checks
			WHERE account_key = @account_key AND transaction_id = @transaction_id
				AND by_reference = CASE WHEN @transaction_id = '' THEN @reference ELSE '' END OFFSET 0
		) c WHERE asked AND due_at <= @now AND (leased_until IS NULL OR leased_until < now())`, pg.Args{"now": now}, pg.Fields(s)))
}

// leaseChanges is what a scheduler has decided about some candidates.
type leaseChanges struct {
	Lease    string
	Duration time.Duration
	Now      time.Time

	// Wanted checks are leased, and Needless ones deleted.
	Wanted, Needless []int64

	// Limits are saved with their NextCallAt and Turn.
	Limits []rateLimit
}

// leaseChecks leases checks of any number of accounts, whose limits must be locked,
// and deletes the needless ones. It passes over a check that is being written.
func leaseChecks(ctx context.Context, tx *pg.Tx, changes leaseChanges) ([]schedule.Check, error) {
	return pg.List[schedule.Check](ctx, tx.Hot(`
		WITH spent AS (
			UPDATE payonce.check_gates g SET free_at = s.next_call_at, turn = s.turn
			FROM unnest(@row_ids::tid[], @next_call_ats::timestamptz[], @turns::integer[]) AS s (row_id, next_call_at, turn) WHERE g.ctid = s.row_id
		), ended AS (
			DELETE FROM payonce.checks WHERE id = ANY (ARRAY(
				SELECT id FROM (SELECT `+candidateFields+` FROM (
					SELECT 0 AS class, * FROM payonce.checks WHERE id = ANY (@needless) FOR UPDATE SKIP LOCKED) c) again WHERE needless))
		), c AS (
			UPDATE payonce.checks SET lease = @lease, leased_until = clock_timestamp() + make_interval(secs => @duration)
			WHERE id = ANY (ARRAY(SELECT id FROM payonce.checks WHERE id = ANY (@wanted) FOR UPDATE SKIP LOCKED))
			RETURNING *
		)
		SELECT `+checkFields+` FROM c LEFT JOIN `+itsDeclaration+` ON true`, pg.Args{
		"now": changes.Now, "wanted": changes.Wanted, "needless": changes.Needless, "lease": changes.Lease, "duration": changes.Duration.Seconds(),
		"row_ids":       pg.Column(changes.Limits, func(limit rateLimit) string { return limit.RowID }),
		"next_call_ats": pg.Column(changes.Limits, func(limit rateLimit) time.Time { return limit.NextCallAt }),
		"turns":         pg.Column(changes.Limits, func(limit rateLimit) int64 { return int64(limit.Turn) }),
	}))
}
