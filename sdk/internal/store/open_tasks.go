package store

import (
	"context"
	"slices"
	"time"
)

// OpenTask is a task that has not run to its end.
type OpenTask struct {
	ID int64
	Subject
	Kind, Lane string
	Payload    []byte
	Attempts   int
	LastError  string
	DueAt      time.Time
	Dead       bool
}

// CaseID finds a dead task's case among those that were read with it.
func (t OpenTask) CaseID(cases []Case) string {
	if i := slices.IndexFunc(cases, func(c Case) bool { return c.JobID == t.ID }); i >= 0 {
		return cases[i].ID
	}
	return ""
}

// openTasks also reports whether any other job under the names is still to run.
func (q Queries) openTasks(ctx context.Context, keys, names []string, limit int) (tasks []OpenTask, others bool, err error) {
	jobs, err := List[OpenTask](ctx, q.Query(`
		SELECT id, account_key, account, transaction_id, reference, kind, lane, payload, attempts, last_error, due_at, state = 'dead' AS dead
		FROM payonce.jobs
		WHERE account_key = ANY (@keys) AND (transaction_id = ANY (@names) OR reference = ANY (@names))
		ORDER BY id LIMIT @limit`, Args{"keys": keys, "names": names, "limit": limit}))
	for _, job := range jobs {
		if job.Kind == JobTask {
			tasks = append(tasks, job)
		}
		others = others || (job.Kind != JobTask && !job.Dead)
	}
	return tasks, others, err
}

// ShopEventPrefix begins the type of a task that tells a shop what happened.
const ShopEventPrefix = "event:"

// UntoldShop is an account's events that keep failing, and are still being retried.
type UntoldShop struct {
	AccountKey string
	Events     int
	LastError  string
}

// UntoldShops counts, for each account, the events that have failed so many times.
func (q Queries) UntoldShops(ctx context.Context, failures int) ([]UntoldShop, error) {
	return List[UntoldShop](ctx, q.Query(`
		SELECT account_key, count(*) AS events, (array_agg(last_error ORDER BY id DESC))[1] AS last_error FROM (
			SELECT id, account_key, replace(last_error, substr(lane, 6) || ': ', '') AS last_error FROM payonce.jobs
			WHERE state IN ('waiting', 'queued', 'running') AND lane LIKE 'task:' || @shop_event_prefix || '%' AND attempts >= @failures
		) failing GROUP BY 1`, Args{"shop_event_prefix": ShopEventPrefix, "failures": failures}))
}
