package claim

import (
	"testing"

	"github.com/payonce/payonce/sdk/internal/audit"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/pgtest"
	"github.com/payonce/payonce/sdk/internal/rules"
)

func TestNoHotStatementReadsAWholeTable(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	pgtest.RequireIndexedPlans(t, func(pool *pg.Pool) error {
		return pgtest.Err(Record(ctx, pool, []*Notice{{Entry: audit.Entry{Subject: rules.Subject{AccountKey: "k", TransactionID: "T"}}}}))
	})
}
