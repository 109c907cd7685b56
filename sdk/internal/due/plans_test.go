package due

import (
	"testing"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/pgtest"
)

func TestNoHotStatementReadsAWholeTable(t *testing.T) {
	t.Parallel()
	ctx, now := t.Context(), time.Now()
	pgtest.RequireIndexedPlans(t, func(pool *pg.Pool) error {
		return pgtest.Err(Earliest(ctx, pool, now, nil))
	}, "ledger_reads")
}
