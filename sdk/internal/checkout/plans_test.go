package checkout

import (
	"errors"
	"testing"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/orders"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/pgtest"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

func TestNoHotStatementReadsAWholeTable(t *testing.T) {
	t.Parallel()
	ctx, now := t.Context(), time.Now()
	pgtest.RequireIndexedPlans(t, func(pool *pg.Pool) error {
		attempt := rules.Attempt{Subject: rules.Subject{AccountKey: "k", TransactionID: "T", Reference: "R"}, OrderReference: "O", DeclaredAt: now, ExpiresAt: now}
		return errors.Join(pgtest.Err(Declare(ctx, pool, nil, attempt, now, "")), pgtest.Err(Declare(ctx, pool, nil, attempt, now, "")),
			pool.InTx(ctx, func(tx *pg.Tx) error {
				return errors.Join(pgtest.Err(orders.LockSnapshot(ctx, tx, "m", "O", func(orders.Snapshot) error { return nil })),
					beginAttempt(ctx, tx, attempt, paytype.Buyer{}, time.Minute), offerAttempt(ctx, tx, rules.Attempt{}, now, ""),
					accounts.SaveOutcome(ctx, tx, accounts.NewOutcome("k", accounts.TopicCheckouts, now, nil)))
			}))
	})
}
