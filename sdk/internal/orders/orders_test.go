package orders_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/internal/orders"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/pgtest"
	"github.com/payonce/payonce/sdk/internal/stage/stagetest"
	"github.com/payonce/payonce/sdk/paytype"
)

func TestAnOrderHoldsOnlyItsOwnPaymentsAndCases(t *testing.T) {
	t.Parallel()
	in := stagetest.New(t)
	own := in.Settle("ours", "T1", "R", paytype.StateHeld, paytype.ReasonUndeclared)
	in.Settle("theirs", "T2", "R", paytype.StateHeld, paytype.ReasonUndeclared)
	in.Settle("ours", "R", "another order", paytype.StateHeld, paytype.ReasonUndeclared)

	order, err := orders.Read(t.Context(), in.Pool, orders.Query{Merchant: "ours", Reference: "R", Now: in.Now()})
	require.NoError(t, err)
	require.Len(t, order.Payments, 1)
	require.Equal(t, own.ID, order.Payments[0].ID)
	require.Len(t, order.Cases, 1)
	require.Equal(t, own.ID, order.Cases[0].PaymentID)
}

func TestALockedOrderIsRefusedWithoutWaitingAndElseWaitedFor(t *testing.T) {
	t.Parallel()
	ctx, in := t.Context(), stagetest.New(t)
	p := in.Claim("ours", "T1", "R", paytype.StatusSucceeded)
	require.NoError(t, in.Pool.InTx(ctx, func(tx *pg.Tx) error { return pgtest.Err(orders.Lock(ctx, tx, "ours", "R")) }))
	lock := func(merchant string, refusal error) error {
		return in.Pool.InTx(ctx, func(tx *pg.Tx) error {
			pgtest.Exec(t, tx, `SET LOCAL lock_timeout = '20ms'`)
			return pgtest.Err(orders.LockSnapshot(ctx, tx, merchant, "R", func(orders.Snapshot) error { return refusal }))
		})
	}
	require.NoError(t, in.Pool.InTx(ctx, func(handler *pg.Tx) error {
		require.NoError(t, pgtest.Err2(orders.LockPayment(ctx, handler, p.ID, p.Subject)))
		paid := errors.New("paid")
		require.ErrorIs(t, lock("ours", paid), paid)
		require.ErrorContains(t, lock("ours", nil), "55P03", "lock_not_available")
		return lock("theirs", nil)
	}))
}
