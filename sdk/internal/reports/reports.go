// Package reports adds up payments and webhooks, and searches payments and attempts.
//
// Both read a cache, and the rows themselves wherever it is out of date. So they
// are right with no worker running, and [Refresh] only makes them quick.
package reports

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/store"
)

// byIndex is for statements whose tables may have no statistics yet.
const byIndex = `SET LOCAL enable_seqscan = off; SET LOCAL jit = off; SET LOCAL max_parallel_workers_per_gather = 0`

// byHash also keeps sums from sorting their rows, whose number the planner cannot guess.
const byHash = byIndex + `; SET LOCAL enable_sort = off`

// read lets fn see one moment, under some planner settings.
func read(ctx context.Context, pool *store.Pool, settings string, fn func(store.Queries) error) error {
	return pool.InSnapshot(ctx, func(q store.Queries) error {
		if _, err := q.Exec(ctx, settings); err != nil {
			return err
		}
		return fn(q)
	})
}
