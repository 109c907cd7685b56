package sdk_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

func soldOut(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
	if err := credit(ctx, tx, p); err != nil || p.Released {
		return err
	}
	return fmt.Errorf("reserve: %w", sdk.Hold("sold out"))
}

func TestAHandlerHoldsItsPaymentUntilAPersonReleasesIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, onSuccess(soldOut))
	r.settle(paid("T1", "ORD-1"))
	r.expect("T1", "ORD-1", 5000)
	r.Advance(2 * time.Hour)

	held := r.onlyCase(sdk.CaseHeld, sdk.ReasonHandlerHeld)
	require.Equal(t, "sold out", held.Detail)
	require.Equal(t, []string{"held handler_held"}, r.told(), "a late declaration does not ask the handler again")
	require.Empty(t, r.credited())
	require.Empty(t, r.tasksRun())
	require.Zero(t, r.count(`payonce.orders WHERE paid`))
	require.False(t, r.payment("T1").Released)

	require.NoError(t, r.Client.Release(t.Context(), held.ID, sdk.Release{Decision: support}))
	r.Drain()
	require.Equal(t, []string{"T1"}, r.credited())
	require.Equal(t, "sold out", r.payment("T1").HoldReason)
	require.Empty(t, r.cases())
	require.Equal(t, []string{"sold out"}, r.strings(`SELECT detail FROM payonce.audit_log WHERE verdict = 'held'`))
}

func TestOnlyAReleaseOfItsOwnHoldOverrulesTheHandler(t *testing.T) {
	t.Parallel()
	r := newRig(t, onSuccess(soldOut))
	r.expect("T1", "ORD-1", 9000)
	r.settle(paid("T1", "ORD-1"))
	for _, reason := range []sdk.Reason{sdk.ReasonAmountDiffers, sdk.ReasonHandlerHeld} {
		require.Empty(t, r.credited())
		require.NoError(t, r.Client.Release(t.Context(), r.onlyCase(sdk.CaseHeld, reason).ID, sdk.Release{Decision: support}))
		r.Drain()
	}
	require.Equal(t, []string{"T1"}, r.credited())
}

func TestMoneyThatAHandlerHeldCanGoBack(t *testing.T) {
	t.Parallel()
	r := newRig(t, onSuccess(soldOut))
	r.settle(paid("T1", "ORD-1"))
	fits, err := r.Client.RefundListed(t.Context(), "a", "T1", "row-1", sdk.XOF(5000))
	require.NoError(t, err)
	require.True(t, fits)
	r.Drain()
	require.Empty(t, r.cases())
	require.Equal(t, sdk.StateRefunded, r.payment("T1").State)
}

func TestAHoldAfterItsOwnCommitOrFromAnotherHandlerHoldsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, onSuccess(func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
		return errors.Join(credit(ctx, tx, p), tx.SQL().Commit(), sdk.Hold("too late"))
	}), func(r *rig) {
		r.worker.OnFailure = func(context.Context, *sdk.Tx, sdk.Payment) error { return sdk.Hold("no money") }
	})
	r.settle(paid("T1", "ORD-1"), failed("T2", "ORD-2"))
	require.Equal(t, sdk.StateCredited, r.payment("T1").State)
	require.Equal(t, "T1", r.caseFor(sdk.ReasonHandlerCommitted).TransactionID)
	require.Contains(t, r.caseFor("").Detail, "only OnSuccess can hold a payment")
}
