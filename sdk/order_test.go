package sdk_test

import (
	"bytes"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
)

var orderO = sdk.OrderRef{Reference: "O"}

func part(id, francs string) hook {
	return hook{id: id, ref: "O", amount: francs, status: sdk.StatusSucceeded}
}

// stands requires order O to be in a state, on the record and in its timeline alike.
func (r *rig) stands(state sdk.OrderState, waiting sdk.Waiting) sdk.OrderStatus {
	r.t.Helper()
	status, err := r.Client.OrderStatus(r.t.Context(), orderO)
	require.NoError(r.t, err)
	require.Equal(r.t, state, status.State)
	require.Equal(r.t, waiting, status.Waiting)
	require.Equal(r.t, state, r.timeline("O").Status.State)
	return status
}

func (r *rig) checkOrder() sdk.OrderStatus {
	r.t.Helper()
	status, err := r.Client.CheckOrder(r.t.Context(), orderO)
	require.NoError(r.t, err)
	return status
}

func TestAskingAboutAnUnknownOrderCreatesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	require.Equal(t, sdk.OrderUnknown, r.checkOrder().State)
	_, err := r.Client.RequestOrderCheck(t.Context(), orderO, support)
	require.ErrorIs(t, err, sdk.ErrUnknownOrder)
	_, err = r.Client.Check(t.Context(), "a", sdk.Ref{Reference: "O"})
	require.NoError(t, err)
	r.stands(sdk.OrderUnknown, "")
}

func TestCheckForeseesTheHoldOfAnUndeclaredUnderpayment(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.expect("A", "O", 25000)
	r.a.set("B", "O", sdk.StatusSucceeded, 100)

	p, err := r.Client.Check(t.Context(), "a", sdk.Ref{TransactionID: "B"})
	require.NoError(t, err)
	require.Equal(t, sdk.StateHeld, p.State)
	require.Equal(t, sdk.ReasonUndeclared, p.Reason)
	r.stands(sdk.OrderPending, sdk.WaitingForWorker)
}

func TestAFailedAttemptDoesNotHideALaterOne(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.expect("first", "O", 5000)
	r.settle(failed("first", "O"))
	r.stands(sdk.OrderUnpaid, "")

	r.expect("second", "O", 5000)
	r.stands(sdk.OrderPending, sdk.WaitingForWorker)
	for cause, waiting := range map[error]sdk.Waiting{
		sdk.ErrUnavailable: sdk.WaitingForProvider, sdk.ErrCredentials: sdk.WaitingForKeys, sdk.ErrUnsupported: sdk.WaitingForWebhook,
	} {
		r.a.fail(cause)
		r.Clock.Add(time.Minute)
		status := r.checkOrder()
		require.Equal(t, sdk.OrderPending, status.State)
		require.Equal(t, waiting, status.Waiting)
	}

	r.a.fail(nil)
	r.Clock.Add(time.Minute)
	r.a.set("first", "O", sdk.StatusFailed, 0)
	r.a.set("second", "O", sdk.StatusPending, 0)
	p, err := r.Client.Check(t.Context(), "a", sdk.Ref{Reference: "O"})
	require.NoError(t, err)
	require.Equal(t, sdk.StateUnpaid, p.State)
	attempts := r.stands(sdk.OrderPending, sdk.WaitingForBuyer).Attempts
	require.Equal(t, sdk.AttemptFailed, attempts[0].State)
	require.Equal(t, sdk.VerdictPending, attempts[1].Answer.Verdict)

	r.a.set("second", "O", sdk.StatusSucceeded, 5000)
	p, err = r.Client.Check(t.Context(), "a", sdk.Ref{Reference: "O"})
	require.NoError(t, err)
	require.Equal(t, sdk.StateReceived, p.State)
	require.Equal(t, "second", p.TransactionID)
	r.stands(sdk.OrderPaid, "")
}

func TestAnUnansweredHintKeepsAFailedOrderPending(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.settle(failed("first", "O"))
	r.deliver(hook{id: "second", ref: "O"})
	r.stands(sdk.OrderPending, sdk.WaitingForWorker)

	r.a.fail(sdk.ErrUnavailable)
	r.Drain()
	r.stands(sdk.OrderPending, sdk.WaitingForProvider)

	r.a.fail(nil)
	r.a.set("second", "O", sdk.StatusFailed, 0)
	r.jump(10 * time.Minute)
	r.stands(sdk.OrderUnpaid, "")
}

func TestAnOrderExpiresOnTheProvidersWord(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.expect("A", "O", 5000)
	r.a.fail(sdk.ErrUnavailable)
	r.jump(time.Hour)
	r.stands(sdk.OrderPending, sdk.WaitingForProvider)
	r.a.fail(nil)
	r.jump(time.Hour)
	r.stands(sdk.OrderExpired, "")
}

func TestAnOrderPaidInTwoPartsTakesOneReleaseEach(t *testing.T) {
	t.Parallel()
	for name, declareBalance := range map[string]bool{"undeclared balance": false, "declared balance": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			release := func(reason sdk.Reason) {
				require.NoError(t, r.Client.Release(t.Context(), r.onlyCase(sdk.CaseHeld, reason).ID, sdk.Release{Decision: support}))
				r.Drain()
			}
			r.expect("A", "O", 25000)
			r.settle(part("A", "20000"))
			release(sdk.ReasonAmountDiffers)
			reason := sdk.ReasonUndeclared
			if declareBalance {
				r.expect("B", "O", 5000)
				reason = sdk.ReasonBalance
			}
			r.settle(part("B", "5000"))
			release(reason)

			require.Equal(t, []string{"A", "B"}, r.credited())
			status := r.stands(sdk.OrderPaid, "")
			require.Equal(t, []sdk.Money{sdk.XOF(25000), sdk.XOF(25000), sdk.XOF(25000)}, []sdk.Money{status.Due, status.Received, status.Credited})

			r.expect("C", "O", 5000)
			r.settle(part("C", "5000"))
			r.onlyCase(sdk.CaseHeld, sdk.ReasonOrderAlreadyPaid)
		})
	}
}

func TestAReferenceIsNoProofWhereUndeclaredPaymentsAreHeld(t *testing.T) {
	t.Parallel()
	for name, strict := range map[string]func(*rig){
		"by the worker":  func(r *rig) { r.worker.HoldUndeclared = true },
		"by the account": func(r *rig) { r.config.Accounts[0].HoldUndeclared = true },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, strict)
			r.expect("mine", "O", 5000)
			r.Drain()
			r.deliver(paid("theirs", "O"))
			require.Equal(t, sdk.StateHeld, r.stands(sdk.OrderPending, sdk.WaitingForWorker).Payments[0].State)
			r.settle(paid("mine", "O"), paid("stray", "P"))

			require.Equal(t, []string{"mine"}, r.credited())
			require.Equal(t, sdk.StateHeld, r.payment("theirs").State)
			require.Equal(t, sdk.ReasonUndeclared, r.payment("stray").Reason)
		})
	}
}

func TestAnAccountCanInsistOnTheStatusAPI(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) { r.config.Accounts[0].ConfirmWithProvider = true })
	r.a.set("real", "P", sdk.StatusSucceeded, 100)
	r.settle(paid("invented", "O"), paid("real", "P"))
	require.Equal(t, []string{"real 100"}, r.strings(`SELECT transaction_id || ' ' || amount FROM credits`))
}

func TestAnOrderBelongsToOneMerchant(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) { r.config.Accounts[1].Merchant = "seller-b" })
	r.expect("A", "O", 25000)
	require.Equal(t, http.StatusOK, send(r.Client, "b", part("B", "100")))
	r.Drain()

	_, err := r.Client.OrderStatus(t.Context(), orderO)
	require.ErrorIs(t, err, sdk.ErrInvalid)
	mine := sdk.OrderRef{Merchant: sdk.DefaultMerchant, Reference: "O"}
	status, err := r.Client.OrderStatus(t.Context(), mine)
	require.NoError(t, err)
	require.Equal(t, sdk.OrderPending, status.State)
	require.Nil(t, r.timeline("O").Status)

	stranger := support
	stranger.Scope = sdk.OnlyMerchants("seller-b")
	_, err = r.Client.RequestOrderCheck(t.Context(), mine, stranger)
	require.ErrorIs(t, err, sdk.ErrUnknownOrder)
}

func TestAPersonCanAskAboutEveryAttemptOfAPaidOrder(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.expect("A", "O", 5000)
	r.expect("B", "O", 5000)
	r.settle(paid("A", "O"))
	r.a.set("B", "O", sdk.StatusSucceeded, 5000)

	asked, err := r.Client.RequestOrderCheck(t.Context(), orderO, support)
	require.NoError(t, err)
	require.Equal(t, 1, asked)
	require.True(t, r.stands(sdk.OrderPaid, "").Attempts[1].Asking)
	r.Drain()

	status := r.stands(sdk.OrderPaid, "")
	require.False(t, status.Attempts[1].Asking)
	require.Equal(t, sdk.XOF(10000), status.Received)
	require.Len(t, status.Cases, 1)
}

type unpollable struct{ *stub }

func (unpollable) Describe() paytype.Description {
	return paytype.Description{NoStatusAPI: "set APIKey"}
}

func TestDeclaringOnAnAccountThatCannotBePolledWarnsOnce(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	r := newRig(t, func(r *rig) {
		r.config.Accounts[0].Provider = unpollable{r.a}
		r.config.Logger = slog.New(slog.NewTextHandler(&log, nil))
	})
	r.expect("A", "O", 5000)
	r.expect("B", "P", 5000)
	require.Equal(t, 1, strings.Count(log.String(), "set APIKey"))
}
