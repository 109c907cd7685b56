// Package reports adds up payments and webhooks, and searches payments and attempts.
//
// Both read a cache, and the rows themselves wherever it is out of date. So they
// are right with no worker running, and [Refresh] only makes them quick.
package reports

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/pg"
)

// byIndex is for statements whose tables may have no statistics yet, or very old ones.
const byIndex = `SET LOCAL enable_seqscan = off; SET LOCAL enable_sort = off; SET LOCAL jit = off; SET LOCAL max_parallel_workers_per_gather = 0`

// read lets fn see the caches, the notes and the rows at one moment.
func read(ctx context.Context, pool *pg.Pool, fn func(pg.DB) error) error {
	return pool.InSnapshot(ctx, func(q pg.DB) error {
		if _, err := q.Query(byIndex).Exec(ctx); err != nil {
			return err
		}
		return fn(q)
	})
}
