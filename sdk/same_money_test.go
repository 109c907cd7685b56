package sdk_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
)

func atOneAggregator(r *rig) {
	for i := range r.config.Accounts {
		r.config.Accounts[i].Provider = at("wave", paytype.ModeLive)
	}
}

func (r *rig) received() sdk.Money {
	r.t.Helper()
	totals, err := r.Client.Totals(r.t.Context(), sdk.PaymentQuery{})
	require.NoError(r.t, err)
	page, err := r.Client.Payments(r.t.Context(), sdk.PaymentQuery{})
	require.NoError(r.t, err)
	var added sdk.Totals
	for _, p := range page.Items {
		added.Add(p)
	}
	require.Equal(r.t, added, totals, "the totals are those of the list")
	return totals.Sums[0].Received
}

func TestARetryToARenamedAccountIsTheSameMoney(t *testing.T) {
	t.Parallel()
	r := newRig(t, atOneAggregator)
	refundCopy := func() error {
		_, err := r.Client.RecordRefund(t.Context(), sdk.RefundRecord{Decision: support, Account: "b", TransactionID: "T1"})
		return err
	}
	r.settle(paid("T1", "O"))
	require.Equal(t, 200, send(r.Client, "b", paid("T1", "O")))
	require.ErrorIs(t, refundCopy(), sdk.ErrNotRefundable, "also before a worker has seen it")
	require.NoError(t, r.newWorker(r.Client, r.worker).CountTotals(t.Context()))
	r.Drain()

	held := r.onlyCase(sdk.CaseHeld, sdk.ReasonSameMoney)
	require.Equal(t, "T1", held.SameAs)
	require.ErrorContains(t, refundCopy(), "probably the same money")
	require.Equal(t, sdk.XOF(5000), r.received())
	require.Equal(t, sdk.XOF(5000), r.stands(sdk.OrderPaid, "").Received)

	require.NoError(t, r.Client.Dismiss(t.Context(), held.ID, support))
	require.ErrorIs(t, refundCopy(), sdk.ErrNotRefundable)
	require.Equal(t, sdk.XOF(5000), r.received())

	require.NoError(t, r.Client.Reopen(t.Context(), held.ID, support))
	require.NoError(t, r.Client.Release(t.Context(), r.onlyCase(sdk.CaseHeld, sdk.ReasonSameMoney).ID, sdk.Release{Decision: support}))
	r.Drain()
	r.onlyCase(sdk.CaseHeld, sdk.ReasonOrderAlreadyPaid)
	require.Equal(t, sdk.XOF(10000), r.received(), "a person has said that it is other money")
	require.NoError(t, refundCopy())
	require.Equal(t, []string{"T1"}, r.credited())
}

func TestAnIDThatWasDeclaredOnAnotherAccountIsToldAndItsCopyCancelsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, atOneAggregator)
	r.expect("T1", "O", 5000)
	require.Equal(t, 200, send(r.Client, "b", paid("T1", "O")))
	r.Drain()
	held := r.onlyCase(sdk.CaseHeld, sdk.ReasonUndeclared)
	require.Equal(t, "a", held.DeclaredOn)
	require.Contains(t, held.Detail, "do not refund it")

	r.settle(paid("T1", "O"))
	require.NoError(t, r.Client.Dismiss(t.Context(), r.caseFor(sdk.ReasonSameMoney).ID, support))
	require.Equal(t, sdk.XOF(5000), r.stands(sdk.OrderAttention, "").Received)
	require.NoError(t, r.Client.Release(t.Context(), held.ID, sdk.Release{Decision: support}))
	r.Drain()
	require.Equal(t, sdk.XOF(5000), r.stands(sdk.OrderPaid, "").Credited)
}

func TestAnIDAndAReceiptCanBeTheSameMoney(t *testing.T) {
	t.Parallel()
	withReceipt := hook{id: "cos-1", ref: "P", amount: "5000", status: sdk.StatusSucceeded, receipt: "T_LATE1"}
	for name, hooks := range map[string][]hook{
		"the receipt is an earlier id": {paid("T_LATE1", "O"), withReceipt},
		"the id is an earlier receipt": {withReceipt, paid("T_LATE1", "O")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.deliver(hooks...)
			r.Drain()
			require.Equal(t, []string{hooks[0].id}, r.credited())
			require.Equal(t, hooks[0].id, r.onlyCase(sdk.CaseHeld, sdk.ReasonSameMoney).SameAs)
			require.Equal(t, sdk.XOF(5000), r.received())
		})
	}
}

func TestOneIDIsOtherMoneyAtAnotherAggregatorOrMerchant(t *testing.T) {
	t.Parallel()
	for name, b := range map[string]sdk.Account{
		"aggregator": {Name: "b", Provider: at("other", paytype.ModeLive)},
		"merchant":   {Name: "b", Merchant: "other", Provider: at("wave", paytype.ModeLive)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, atOneAggregator, func(r *rig) { r.config.Accounts[1] = b })
			require.Equal(t, 200, send(r.Client, "b", paid("T1", "")))
			r.settle(paid("T1", ""))
			require.Len(t, r.credited(), 2)
		})
	}
}

func TestTwinsThatComeAtOnceAreCreditedOnce(t *testing.T) {
	t.Parallel()
	const payments = 60
	r := newRig(t, atOneAggregator)
	other := r.open()
	r.run(r.newWorker(r.Client, r.worker))
	r.run(r.newWorker(other, r.worker))
	atOnce(2*payments, func(i int) int {
		reference := fmt.Sprint("ORD-", i/2)
		if i%4 == 0 {
			reference = ""
		}
		return send([]*sdk.Client{r.Client, other}[i%2], []string{"a", "b"}[i%2], paid(fmt.Sprint("T", i/2), reference))
	})
	r.await(payments, `told WHERE about = 'same_money'`)
	r.await(0, `payonce.jobs`)
	require.Len(t, r.credited(), payments)
	require.Len(t, r.strings(`SELECT DISTINCT transaction_id FROM credits`), payments)
}
