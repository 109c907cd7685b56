// Package due says when the work of all stages is next due.
package due

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/checks"
	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/reconcile"
)

// Next returns when the next job or status check after a time is due.
func Next(ctx context.Context, q pg.DB, after time.Time) (time.Time, bool, error) {
	return pg.First[time.Time](ctx, q.Query(`
		SELECT due_at FROM (
			SELECT min(due_at) AS due_at FROM payonce.jobs WHERE state = 'waiting' AND due_at > @now
			UNION ALL SELECT min(due_at) FROM payonce.checks WHERE due_at > @now
			UNION ALL SELECT min(paused_until) FROM payonce.check_gates WHERE paused_until > @now
			UNION ALL `+reconcile.NextBooksDue+`
			UNION ALL SELECT min(probe_at) FROM payonce.check_gates WHERE probe_at > @now
			UNION ALL `+checks.NextLedgerLag+`
		) times WHERE due_at IS NOT NULL ORDER BY 1 LIMIT 1`, pg.Args{"now": after}))
}

// Earliest returns the topics that have work, now or later. It is all that an
// idle worker asks.
func Earliest(ctx context.Context, q pg.DB, now time.Time, lanes []string) ([]jobs.Due, error) {
	return pg.List[jobs.Due](ctx, q.Hot(`
		SELECT * FROM (
			SELECT 'jobs' AS topic,
				(SELECT min(due_at) FROM payonce.jobs WHERE state = unstarted AND lane = name) AS at
			FROM unnest(@lanes::text[]) name, unnest('{waiting,queued}'::text[]) unstarted
			UNION ALL SELECT 'jobs', min(due_at) FROM payonce.jobs
				WHERE queue <> '' AND state <> 'dead' AND due_at > '-infinity' AND '`+jobs.LaneQueues+`' = ANY (@lanes)
			UNION ALL SELECT 'checks', min(due_at) FROM payonce.checks
				WHERE due_at > '-infinity' AND (leased_until IS NULL OR leased_until < now())
			UNION ALL SELECT 'checks', @now::timestamptz WHERE (SELECT min(id) FROM payonce.check_requests WHERE id > 0) IS NOT NULL
			UNION ALL SELECT 'books', @now WHERE EXISTS (`+reconcile.DueBooks+`)
		) work WHERE at IS NOT NULL`, pg.Args{"now": now, "lanes": lanes}))
}
