package receive

import (
	"testing"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/pgtest"
)

func TestNoHotStatementReadsAWholeTable(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	pgtest.RequireIndexedPlans(t, func(pool *pg.Pool) error {
		return pgtest.Err2(findToken(ctx, pool, "k", "hash"))
	})
}
