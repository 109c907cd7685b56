package tasks

import (
	"errors"
	"testing"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/pgtest"
)

func TestNoHotStatementReadsAWholeTable(t *testing.T) {
	t.Parallel()
	pgtest.RequireIndexedPlans(t, func(pool *pg.Pool) error {
		return errors.Join(pgtest.Err(waitingLines(t.Context(), pool)), complete(t.Context(), pool, nil))
	})
}
