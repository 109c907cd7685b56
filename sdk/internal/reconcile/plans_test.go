package reconcile

import (
	"errors"
	"testing"
	"time"

	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/pgtest"
	"github.com/payonce/payonce/sdk/internal/rules"
)

func TestNoHotStatementReadsAWholeTable(t *testing.T) {
	t.Parallel()
	ctx, now := t.Context(), time.Now()
	pgtest.RequireIndexedPlans(t, func(pool *pg.Pool) error {
		period := rules.Period{Since: now, Until: now}
		return errors.Join(setLedgerCover(ctx, pool, "k", now, now), pgtest.Err(dueBooks(ctx, pool, now)), pgtest.Err2(leaseRead(ctx, pool, "k", now, "", time.Minute)),
			saveRead(ctx, pool, LedgerRead{}), pgtest.Err(oldestPendingRow(ctx, pool, "k", now)), pgtest.Err(ledgerLacks(ctx, pool, "k", period)),
			pgtest.Err(dueRows(ctx, pool, "k", now, 1)), pgtest.Err2(leaseQuestion(ctx, pool, "k", now, now)),
			pool.InTx(ctx, func(tx *pg.Tx) error {
				ledger, err := openLedger(ctx, tx, "k")
				return errors.Join(err, ledger.Lock(ctx), pgtest.Err(ledger.Add(ctx, nil, period, now)), pgtest.Err(ledger.Rows(ctx, nil)),
					pgtest.Err(ledger.Ours(ctx, make([]rules.LedgerRow, 1))), pgtest.Err(saveDetails(ctx, tx, nil)),
					pgtest.Err(cases.Differences(ctx, tx, "k", []string{"f"})), ledger.Save(ctx, nil))
			}))
	}, "ledger_reads")
}
