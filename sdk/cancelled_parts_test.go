package sdk_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

func (r *rig) cancelTheOrder() {
	r.t.Helper()
	r.Clock.Add(time.Second)
	require.NoError(r.t, r.Client.Cancel(r.t.Context(), theOrder))
	r.Clock.Add(time.Second)
}

func (r *rig) releaseWithdrawn() {
	r.t.Helper()
	require.NoError(r.t, r.Client.Release(r.t.Context(), r.caseFor(sdk.ReasonWithdrawn).ID, sdk.Release{Decision: support}))
	r.Drain()
}

func TestExpectDoesNotReopenAPartlyPaidOrderThatWasCancelled(t *testing.T) {
	t.Parallel()
	importPart := func(r *rig) {
		_, err := r.Client.MarkSettled(r.t.Context(), []sdk.PastPayment{{Account: "a", TransactionID: "counter", Reference: "O", Amount: new(sdk.XOF(50_000))}})
		require.NoError(r.t, err)
	}
	for name, payAndCancel := range map[string]func(r *rig, part hook){
		"credited":         func(r *rig, part hook) { r.settle(part); r.cancelTheOrder() },
		"not yet credited": func(r *rig, part hook) { r.deliver(part); r.cancelTheOrder() },
		"released later":   func(r *rig, part hook) { r.cancelTheOrder(); r.settle(part); r.releaseWithdrawn() },
		"imported":         func(r *rig, _ hook) { importPart(r); r.cancelTheOrder() },
		"imported later":   func(r *rig, _ hook) { r.cancelTheOrder(); importPart(r) },
		"assigned": func(r *rig, _ hook) {
			r.settle(hook{id: "counter", ref: "mistyped", amount: "50000", status: sdk.StatusSucceeded})
			require.NoError(r.t, r.Client.Assign(r.t.Context(), r.caseFor(sdk.ReasonUndeclared).ID, sdk.Assignment{Decision: support, Reference: "O"}))
			r.Drain()
			r.cancelTheOrder()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, _ := newSchool(t, byDefault)
			payAndCancel(r, paying(r.start(partOf(50_000)), 50_000))
			r.expect("own", "O", 100_000)
			r.Drain()
			r.settle(hook{id: "own", ref: "O", amount: "100000", status: sdk.StatusSucceeded})
			require.Equal(t, sdk.XOF(50_000), r.caseFor(sdk.ReasonPartlyPaid).Amount)

			r.releaseWithdrawn()
			r.requireOrder(sdk.OrderPaid, 0)
			require.Empty(t, r.cases())
		})
	}
}

func TestDeclaringAReferenceAgainDoesNotUndoACancellationOfParts(t *testing.T) {
	t.Parallel()
	r, _ := newSchool(t, byDefault)
	r.start(partOf(50_000))
	r.expect("", "O", 75_000)
	r.settle(hook{id: "first", ref: "O", amount: "75000", status: sdk.StatusSucceeded})
	r.cancelTheOrder()
	r.expect("", "O", 75_000)
	r.settle(hook{id: "second", ref: "O", amount: "75000", status: sdk.StatusSucceeded})
	require.Equal(t, "second", r.caseFor(sdk.ReasonWithdrawn).TransactionID)
	require.Equal(t, sdk.XOF(75_000), r.caseFor(sdk.ReasonPartlyPaid).Amount)
}

func TestOnlyAnOfferReopensAnOrderInPartsThatWasCancelledUnpaid(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(r *rig){
		"started": func(r *rig) { r.start(partOf(50_000)) },
		"linked":  func(r *rig) { r.link(termIn(10_000)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, p := newSchool(t)
			open(r)
			r.cancelTheOrder()
			r.expect("own", "O", 40_000)
			r.jump(time.Minute)
			r.requireOrder(sdk.OrderCancelled, term)

			p.during = func() error { return sdk.ErrRefused }
			_, err := r.Client.Start(t.Context(), partOf(60_000))
			require.ErrorIs(t, err, sdk.ErrRefused)
			r.requireOrder(sdk.OrderCancelled, term)

			r.settle(paying(r.start(partOf(60_000)), 60_000))
			r.requireOrder(sdk.OrderPartlyPaid, 90_000)
			require.Empty(t, r.cases())
		})
	}
}

func TestANewTotalThatTheProviderRefusesCancelsNothing(t *testing.T) {
	t.Parallel()
	r, p := newSchool(t)
	first := r.start(partOf(50_000))
	dearer := partOf(50_000)
	dearer.Total.Minor = 200_000
	p.during = func() error { return sdk.ErrRefused }
	_, err := r.Client.Start(t.Context(), dearer)
	require.ErrorIs(t, err, sdk.ErrRefused)

	r.settle(paying(first, 50_000))
	r.releaseWithdrawn()
	r.requireOrder(sdk.OrderPartlyPaid, 150_000)
	require.Empty(t, r.cases())
	r.start(dearer)
}
