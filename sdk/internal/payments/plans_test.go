package payments

import (
	"errors"
	"testing"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/pgtest"
	"github.com/payonce/payonce/sdk/internal/rules"
)

func TestNoHotStatementReadsAWholeTable(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	pgtest.RequireIndexedPlans(t, func(pool *pg.Pool) error {
		return pool.InTx(ctx, func(tx *pg.Tx) error {
			return errors.Join(Save(ctx, tx, rules.Payment{}), pgtest.Err(Succeeded(ctx, tx, rules.Subject{})), pgtest.Err(Twins(ctx, tx, rules.Payment{})))
		})
	})
}
