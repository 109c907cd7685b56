package checks

import (
	"errors"
	"testing"
	"time"

	"github.com/payonce/payonce/sdk/internal/checks/schedule"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/pgtest"
	"github.com/payonce/payonce/sdk/internal/rules"
)

func TestNoHotStatementReadsAWholeTable(t *testing.T) {
	t.Parallel()
	ctx, now := t.Context(), time.Now()
	pgtest.RequireIndexedPlans(t, func(pool *pg.Pool) error {
		keys := []string{"k"}
		return errors.Join(pgtest.Err(readNews(ctx, pool, now, Cursor{})), pgtest.Err(mergeRequests(ctx, pool, now, 0)),
			finishChecks(ctx, pool, schedule.FinishedCheck{}), withdrawOrderCases(ctx, pool, []schedule.Check{{}}), pgtest.Err(resumePolls(ctx, pool, now, time.Minute)),
			pool.InTx(ctx, func(tx *pg.Tx) error {
				return errors.Join(lapseDeclaration(ctx, tx, rules.Subject{}, now), pgtest.Err(lockLimit(ctx, tx, "other")), spendLimit(ctx, tx, "k", now))
			}),
			pool.InTx(ctx, func(tx *pg.Tx) error {
				return errors.Join(pgtest.Err(lockLimits(ctx, tx, keys)), pgtest.Err(coverPolls(ctx, tx, keys, now, time.Minute, time.Hour)),
					pgtest.Err(readCandidates(ctx, tx, nil, now, time.Minute)), pgtest.Err(leaseChecks(ctx, tx, leaseChanges{})))
			}))
	}, "check_gates")
}
