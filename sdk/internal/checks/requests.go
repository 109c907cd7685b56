package checks

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
)

// A provider may send several hints about one payment, and nothing tells them from
// replays. So the first few repeats are taken as news: each causes a call at once and
// restarts the retries. A later one only brings the next call within replayPause.
const (
	newsworthyRepeats = 3
	replayPause       = 10 * time.Second
)

const mergeBatch = 1000

// mergeResult is what a batch of requests came to.
type mergeResult struct {
	Requests int
	Due      []DueAccount `bun:"type:jsonb"`
}

// Full reports whether more requests may be waiting.
func (m mergeResult) Full() bool { return m.Requests == mergeBatch }

// mergeRequests merges a batch of the requests after an id into one check per
// payment. A declaration whose payment came first gets a job that reconciles the
// two; a payment that comes later finds the declaration itself.
func mergeRequests(ctx context.Context, q pg.DB, now time.Time, afterID int64) (mergeResult, error) {
	var merged mergeResult
	err := q.Hot(`
		WITH taken AS (
			DELETE FROM payonce.check_requests
			WHERE id = ANY (ARRAY(SELECT id FROM payonce.check_requests WHERE id > @after_id ORDER BY id LIMIT @merge_batch FOR UPDATE SKIP LOCKED))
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
		SELECT (SELECT count(*) FROM taken) AS requests, `+dueAccounts(`merged WHERE due_at <= @now`)+` AS due`, pg.Args{
		"now": now, "after_id": afterID, "merge_batch": mergeBatch, "newsworthy_repeats": newsworthyRepeats,
		"replay_pause": replayPause.Seconds(),
	}).Scan(ctx, &merged)
	return merged, err
}

// Request is [requestAll] for one payment.
func Request(ctx context.Context, q pg.DB, s rules.Subject, now time.Time, trace string) error {
	return requestAll(ctx, q, []rules.Subject{s}, now, trace)
}

// requestAll has the workers ask about each payment, ahead of polls, until the
// provider answers.
func requestAll(ctx context.Context, q pg.DB, subjects []rules.Subject, now time.Time, trace string) error {
	return q.Query(`
		INSERT INTO payonce.check_requests (account_key, account, transaction_id, reference, cause, due_at, trace)
		SELECT *, 'ask', @now, @trace FROM unnest(@account_keys::text[], @accounts::text[], @transaction_ids::text[], @references::text[])`, pg.Args{
		"account_keys":    pg.Column(subjects, func(s rules.Subject) string { return s.AccountKey }),
		"accounts":        pg.Column(subjects, func(s rules.Subject) string { return s.Account }),
		"transaction_ids": pg.Column(subjects, func(s rules.Subject) string { return s.TransactionID }),
		"references":      pg.Column(subjects, func(s rules.Subject) string { return s.Reference }), "now": now, "trace": trace,
	}).Run(ctx)
}
