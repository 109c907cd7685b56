package jobs

import (
	"errors"
	"testing"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/pgtest"
)

func TestNoHotStatementReadsAWholeTable(t *testing.T) {
	t.Parallel()
	ctx, now := t.Context(), time.Now()
	pgtest.RequireIndexedPlans(t, func(pool *pg.Pool) error {
		job := Job{Kind: KindTask, DueAt: now}
		return errors.Join(Add(ctx, pool, job), heartbeat(ctx, pool, Worker{}, nil, now),
			pgtest.Err(Lease(ctx, pool, Request{})), pgtest.Err(oldestWaiting(ctx, pool, now)))
	})
}
