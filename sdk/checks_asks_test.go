package sdk_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

func TestACancelledCheckLeavesTheOtherWaiterItsAnswer(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.a.set("T1", "ORD-1", sdk.StatusSucceeded, 5000)
	calling := make(chan struct{})
	r.a.answerWith(func(ctx context.Context, _ sdk.StatusQuery) (sdk.Transaction, error) {
		r.a.answerWith(nil)
		close(calling)
		<-ctx.Done()
		return sdk.Transaction{}, ctx.Err()
	})
	states := make(chan sdk.State, 2)
	check := func(ctx context.Context) {
		payment, _ := r.Client.Check(ctx, "a", sdk.Ref{TransactionID: "T1"})
		states <- payment.State
	}
	first, cancel := context.WithCancel(t.Context())
	go check(first)
	receive(t, calling)
	go check(t.Context())
	r.await(2, `payonce.check_waiters`)
	cancel()

	require.ElementsMatch(t, []sdk.State{"", sdk.StateReceived}, []sdk.State{receive(t, states), receive(t, states)})
	require.Zero(t, r.count(`payonce.check_waiters`))
}

func TestAFailedCheckLeavesAnOperatorsRequestStanding(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	ref := sdk.Ref{TransactionID: "T1"}
	r.a.set("T1", "ORD-1", sdk.StatusSucceeded, 5000)
	r.a.fail(sdk.ErrUnavailable)
	require.NoError(t, r.Client.RequestCheck(t.Context(), "a", ref, support))
	_, err := r.Client.Check(t.Context(), "a", ref)
	require.ErrorIs(t, err, sdk.ErrUnavailable)

	r.a.fail(nil)
	r.jump(time.Hour)
	require.Equal(t, []string{"T1"}, r.credited())
}
