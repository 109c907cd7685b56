package sdk_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/internal/scratch"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
)

func TestARefundHasOneIDHoweverItIsLearntOf(t *testing.T) {
	t.Parallel()
	r := newRefundRig(t)
	r.settle(paid("T1", "O"))
	require.NoError(t, scratch.BackUp(t.Context(), r.servers.DatabaseURL))
	ids := func(learn func()) (done []string) {
		require.NoError(t, scratch.Restore(t.Context(), r.servers.DatabaseURL))
		learn()
		r.Drain()
		for _, refund := range r.timeline("T1").Refunds {
			require.Equal(t, sdk.RefundDone, refund.State)
			done = append(done, refund.ID)
		}
		return done
	}

	whole := ids(func() { require.NoError(t, r.record("T1", "any key", 0)) })
	require.Len(t, whole, 1)
	require.Equal(t, whole, ids(func() { r.listed("row", 5000) }))
	require.Equal(t, whole, ids(func() { r.refund("T1") }))
	require.Equal(t, whole, ids(func() {
		r.provider.answers(paytype.ErrRefused)
		r.refund("T1")
		r.Drain()
		r.listed("row", 5000)
	}))

	parts := ids(func() {
		require.NoError(t, errors.Join(r.record("T1", "1", 1000), r.record("T1", "2", 500), r.record("T1", "3", 1000)))
	})
	require.NotEqual(t, parts[0], parts[2])
	require.ElementsMatch(t, parts, ids(func() {
		r.listed("x", 500)
		r.listed("y", 1000)
		r.listed("z", 1000)
	}))
}

func TestARefusedRefundIsACaseAndItsKeyMovesNoMoney(t *testing.T) {
	t.Parallel()
	r := newRefundRig(t)
	r.settle(paid("T1", "O"))
	request := func(key string) sdk.Refund {
		refund, err := r.Client.Refund(t.Context(), sdk.RefundRequest{Decision: support, Account: "a", TransactionID: "T1", Key: key})
		require.NoError(t, err)
		r.Drain()
		return refund
	}
	r.provider.answers(fmt.Errorf("%w: the wallet is short", paytype.ErrRefused))
	require.False(t, request("first").Repeat)
	first := r.onlyCase(sdk.CaseRefund, sdk.ReasonRefundRefused)
	require.Contains(t, first.Detail, "the wallet is short")
	require.False(t, request("second").Repeat)
	second := r.onlyCase(sdk.CaseRefund, sdk.ReasonRefundRefused)
	require.ErrorIs(t, r.Client.Dismiss(t.Context(), first.ID, support), sdk.ErrCaseNotFound)

	r.provider.answers(nil)
	for _, key := range []string{"first", "second"} {
		repeat := request(key)
		require.True(t, repeat.Repeat)
		require.Equal(t, sdk.RefundRefused, repeat.State)
	}
	require.EqualValues(t, 2, r.provider.called.Load())

	require.NoError(t, r.Client.Retry(t.Context(), second.ID, support))
	r.Drain()
	r.stands("T1", sdk.StateCredited, 5000, "requested done 5000")
	require.Empty(t, r.cases())
	require.Equal(t, []string{"refund retried support-1", "refund refund_requested support-1"}, r.closed())
}

func TestARefusalsCaseEndsByDismissalOrOnceAllHasGoneBack(t *testing.T) {
	t.Parallel()
	r := newRefundRig(t)
	r.provider.answers(paytype.ErrRefused)
	r.settle(paid("T1", "O"), paid("T2", "P"))
	r.refund("T1")
	r.Drain()
	require.NoError(t, r.Client.Dismiss(t.Context(), r.caseFor(sdk.ReasonRefundRefused).ID, support))
	require.Empty(t, r.cases())

	r.refund("T2")
	r.Drain()
	require.NoError(t, r.record("T2", "part", 1000))
	r.onlyCase(sdk.CaseRefund, sdk.ReasonRefundRefused)
	require.NoError(t, r.record("T2", "rest", 0))
	require.Empty(t, r.cases())
	require.Equal(t, []string{"refund refunded support-1", "refund dismissed support-1"}, r.closed())
}

func TestARefundThatTheAppCannotHearOfIsACase(t *testing.T) {
	t.Parallel()
	r := newRefundRig(t, func(r *rig) { r.worker.OnRefund = nil })
	r.settle(paid("T1", "O"))
	require.NoError(t, r.record("T1", "", 2000))
	r.Drain()
	require.Equal(t, sdk.XOF(2000), r.onlyCase(sdk.CaseFlagged, sdk.ReasonRefundUnhandled).Amount)
}

func TestARepeatedRecordCanBeToldFromANewOne(t *testing.T) {
	t.Parallel()
	r := newRefundRig(t)
	r.settle(paid("T1", "O"))
	record := func(by, key string) (sdk.Refund, error) {
		return r.Client.RecordRefund(t.Context(), sdk.RefundRecord{
			Decision: sdk.Decision{By: by, Why: "cash"}, Account: "a", TransactionID: "T1", Amount: new(sdk.XOF(1000)), Key: key, OutsideProvider: true,
		})
	}
	first, err := record("till-1", "")
	require.NoError(t, err)
	again, err := record("till-1", "")
	require.NoError(t, err)
	require.Equal(t, []bool{false, true}, []bool{first.Repeat, again.Repeat})

	_, err = record("till-2", "")
	require.ErrorIs(t, err, sdk.ErrNotRefundable)
	require.ErrorContains(t, err, "till-1 recorded a refund of 1000 XOF")
	further, err := record("till-2", "second")
	require.NoError(t, err)
	require.False(t, further.Repeat)
	require.Equal(t, sdk.XOF(2000), r.payment("T1").Refunded)
}
