package health

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/pg"
)

// FailingTasks are an account's tasks of one type that keep failing, and are still being retried.
type FailingTasks struct {
	AccountKey, Type string
	Count            int
	LastError        string
}

// readFailingTasks counts those that have failed so many times.
func readFailingTasks(ctx context.Context, q pg.DB, failures int) ([]FailingTasks, error) {
	return pg.List[FailingTasks](ctx, q.Query(`
		SELECT account_key, type, count(*), replace((array_agg(last_error ORDER BY id DESC))[1], type || ': ', '') AS last_error
		FROM payonce.jobs, substr(lane, 6) type
		WHERE state IN ('waiting', 'queued') AND lane > 'task:' AND attempts >= @failures GROUP BY 1, 2`, pg.Args{"failures": failures}))
}
