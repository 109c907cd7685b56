package sdk_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
)

// refundRig is a rig whose account "a" can refund, and whose app notes refunds.
type refundRig struct {
	*rig
	provider *refunder
}

type refunder struct {
	*stub
	answer atomic.Pointer[func(context.Context) error]
	called atomic.Int64
}

func (p *refunder) RefundPayment(ctx context.Context, _ sdk.Ref) error {
	p.called.Add(1)
	return (*p.answer.Load())(ctx)
}

func (p *refunder) does(answer func(context.Context) error) { p.answer.Store(&answer) }

func (p *refunder) answers(err error) { p.does(func(context.Context) error { return err }) }

func newRefundRig(t *testing.T, adjust ...func(*rig)) refundRig {
	t.Helper()
	provider := &refunder{}
	provider.answers(nil)
	return refundRig{provider: provider, rig: newRig(t, append([]func(*rig){func(r *rig) {
		provider.stub, r.config.Accounts[0].Provider = r.a, provider
		r.worker.OnHeld = nil
		r.worker.OnRefund = func(ctx context.Context, tx *sdk.Tx, refund sdk.Refund) error {
			return tell(ctx, tx, "refund", fmt.Sprint(refund.TransactionID, " ", refund.Amount.Minor, " kept ", refund.Kept.Minor))
		}
	}}, adjust...)...)}
}

func (r refundRig) request(id string) (sdk.Refund, error) {
	return r.Client.Refund(r.t.Context(), sdk.RefundRequest{Decision: support, Account: "a", TransactionID: id})
}

func (r refundRig) refund(id string) {
	r.t.Helper()
	_, err := r.request(id)
	require.NoError(r.t, err)
}

// record takes zero francs for all that is left.
func (r refundRig) record(id, key string, francs int64) error {
	record := sdk.RefundRecord{Decision: support, Account: "a", TransactionID: id, Key: key}
	if francs != 0 {
		record.Amount = new(sdk.XOF(francs))
	}
	_, err := r.Client.RecordRefund(r.t.Context(), record)
	return err
}

// listed shows a refund's row of the payment T1.
func (r refundRig) listed(row string, francs int64) bool {
	r.t.Helper()
	fits, err := r.Client.RefundListed(r.t.Context(), "a", "T1", row, sdk.XOF(francs))
	require.NoError(r.t, err)
	return fits
}

// stands checks a payment's state and sum, and its refunds as "source state amount".
func (r refundRig) stands(id string, state sdk.State, refunded int64, refunds ...string) {
	r.t.Helper()
	var found []string
	for _, refund := range r.timeline(id).Refunds {
		if refund.TransactionID == id {
			found = append(found, fmt.Sprint(refund.Source, " ", refund.State, " ", refund.Amount.Minor))
		}
	}
	require.Equal(r.t, refunds, found)
	require.Equal(r.t, state, r.payment(id).State)
	require.Equal(r.t, refunded, r.payment(id).Refunded.Minor)
}

func (r refundRig) closed() (lines []string) {
	for _, c := range r.closedCases(sdk.CaseQuery{}) {
		lines = append(lines, fmt.Sprint(c.Kind, " ", c.Verdict, " ", c.By))
	}
	return lines
}

func (r refundRig) hold(id string) sdk.Case {
	r.t.Helper()
	r.expect(id, "ORD-"+id, 4000)
	r.settle(paid(id, "ORD-"+id))
	return r.onlyCase(sdk.CaseHeld, sdk.ReasonAmountDiffers)
}

func TestRefundTakesEffectOnce(t *testing.T) {
	t.Parallel()
	r := newRefundRig(t)
	r.settle(paid("T1", "ORD-1"))

	ids := atOnce(8, func(int) string {
		refund, err := r.request("T1")
		return fmt.Sprint(refund.ID, err)
	})
	r.stands("T1", sdk.StateCredited, 0, "requested pending 5000")
	require.ErrorIs(t, r.record("T1", "", 1), sdk.ErrNotRefundable, "the sum is reserved")
	r.Drain()
	r.refund("T1")
	r.settle(paid("T1", "ORD-1"))

	r.stands("T1", sdk.StateCredited, 5000, "requested done 5000")
	for _, id := range ids {
		require.Equal(t, r.timeline("T1").Refunds[0].ID+"<nil>", id)
	}
	require.EqualValues(t, 1, r.provider.called.Load())
	require.Equal(t, []string{"refund T1 5000 kept 0"}, r.told())
	require.Subset(t, r.story("ORD-1"), []string{"decision refund_requested", "refund refunded"})
	require.ErrorIs(t, r.record("T1", "", 5000), sdk.ErrNotRefundable)
}

func TestRefundsThatCannotBe(t *testing.T) {
	t.Parallel()
	r := newRefundRig(t)
	r.settle(paid("T1", "ORD-1"), failed("T2", "ORD-2"))
	require.Equal(t, 200, send(r.Client, "b", paid("T3", "ORD-3")))
	r.Drain()
	ask := func(client *sdk.Client, account, id string, scope sdk.Scope) error {
		_, err := client.Refund(t.Context(), sdk.RefundRequest{Decision: sdk.Decision{By: "x", Why: "y", Scope: scope}, Account: account, TransactionID: id})
		return err
	}

	require.ErrorIs(t, ask(r.Client, "a", "T2", sdk.Scope{}), sdk.ErrNotRefundable)
	require.ErrorIs(t, ask(r.Client, "a", "T3", sdk.Scope{}), sdk.ErrPaymentNotFound)
	require.ErrorIs(t, ask(r.Client, "a", "", sdk.Scope{}), sdk.ErrInvalid)
	require.ErrorIs(t, ask(r.Client, "a", "T1", sdk.OnlyMerchants("another")), sdk.ErrUnknownAccount)
	require.ErrorIs(t, ask(r.Client, "b", "T3", sdk.Scope{}), sdk.ErrUnsupported)
	require.True(t, r.Client.CanRefund(t.Context(), "a"))
	require.False(t, r.Client.CanRefund(t.Context(), "b"))
	require.ErrorIs(t, r.record("T1", "", -5), sdk.ErrInvalid)
	require.ErrorContains(t, r.record("T1", "", 5001), "is left")
	require.Zero(t, r.count("payonce.refunds"))

	keyless := r.open(func(c *sdk.Config) { c.Accounts = nil })
	require.ErrorIs(t, ask(keyless, "b", "T3", sdk.Scope{}), sdk.ErrUnsupported)
	require.True(t, keyless.CanRefund(t.Context(), "a"))

	// A released program does not register what the provider can do, so the worker refuses.
	_, err := r.DB.ExecContext(t.Context(), `UPDATE payonce.accounts SET refunds = NULL`)
	require.NoError(t, err)
	require.NoError(t, ask(keyless, "b", "T3", sdk.Scope{}))
	r.Drain()
	r.stands("T3", sdk.StateCredited, 0, "requested refused 5000")
	require.Contains(t, r.timeline("T3").Refunds[0].Detail, "no refund call")
}

func TestRecordedRefundsNeverPassWhatWasPaid(t *testing.T) {
	t.Parallel()
	r := newRefundRig(t)
	r.settle(paid("T1", "ORD-1"))

	require.NoError(t, r.record("T1", "", 500))
	require.NoError(t, r.record("T1", "", 500))
	require.ErrorContains(t, r.record("T1", "", 700), "if this is a further one, give it a key")
	require.ErrorContains(t, r.record("T1", "", 0), "give it a key")
	_, err := r.request("T1")
	require.ErrorContains(t, err, "only whole payments")
	atOnce(8, func(i int) error { return r.record("T1", fmt.Sprint(i), 2000) })
	require.NoError(t, r.record("T1", "rest", 0))
	require.NoError(t, r.record("T1", "rest", 0))
	r.Drain()

	r.stands("T1", sdk.StateCredited, 5000, "recorded done 500", "recorded done 2000", "recorded done 2000", "recorded done 500")
	require.ElementsMatch(t, []string{"refund T1 500 kept 4500", "refund T1 2000 kept 2500", "refund T1 2000 kept 500", "refund T1 500 kept 0"}, r.told())

	first, err := r.Client.Refunds(t.Context(), sdk.RefundQuery{TransactionID: "T1", Limit: 3})
	require.NoError(t, err)
	require.Equal(t, "rest", first.Items[0].Key)
	second, err := r.Client.Refunds(t.Context(), sdk.RefundQuery{State: sdk.RefundDone, Limit: 3, Cursor: first.Next})
	require.NoError(t, err)
	require.Equal(t, r.timeline("T1").Refunds[:1], second.Items)
	none, err := r.Client.Refunds(t.Context(), sdk.RefundQuery{Account: "b"})
	require.NoError(t, err)
	require.Empty(t, none.Items)
}

func TestRefundOfAHeldPaymentRunsNoHandler(t *testing.T) {
	t.Parallel()
	r := newRefundRig(t)
	held := r.hold("T1")

	r.refund("T1")
	r.stands("T1", sdk.StateRefunding, 0, "requested pending 5000")
	require.ErrorIs(t, r.Client.Release(t.Context(), held.ID, sdk.Release{Decision: support}), sdk.ErrCaseNotFound)

	r.provider.answers(fmt.Errorf("%w: the wallet is short", paytype.ErrRefused))
	r.Drain()
	r.stands("T1", sdk.StateHeld, 0, "requested refused 5000")
	require.ElementsMatch(t, []sdk.Reason{sdk.ReasonAmountDiffers, sdk.ReasonRefundRefused}, r.reasons())

	r.provider.answers(nil)
	r.jump(time.Minute)
	r.refund("T1")
	r.Drain()
	r.stands("T1", sdk.StateRefunded, 5000, "requested done 5000")
	require.Empty(t, r.cases())
	require.ElementsMatch(t, []string{"held refunded support-1", "refund refund_requested support-1", "held refund_requested support-1"}, r.closed())
	require.Empty(t, r.credited())
	require.Empty(t, r.told())
}

func TestReleaseAfterAPartialRefundCreditsTheRest(t *testing.T) {
	t.Parallel()
	r := newRefundRig(t)
	held := r.hold("T1")

	require.NoError(t, r.record("T1", "", 1000))
	r.stands("T1", sdk.StateHeld, 1000, "recorded done 1000")
	require.NoError(t, r.Client.Release(t.Context(), held.ID, sdk.Release{Decision: support}))
	r.Drain()
	require.Equal(t, []string{"4000"}, r.strings(`SELECT amount FROM credits`))
	require.Empty(t, r.told())

	require.NoError(t, r.record("T1", "rest", 0))
	r.Drain()
	require.Equal(t, []string{"refund T1 4000 kept 0"}, r.told())
	status := r.timeline("T1").Status
	require.Equal(t, []sdk.Money{sdk.XOF(5000), sdk.XOF(4000), sdk.XOF(5000)}, []sdk.Money{status.Received, status.Credited, status.Refunded})
	for _, event := range r.timeline("T1").Events {
		if event.Verdict == sdk.VerdictCredited {
			require.Equal(t, sdk.XOF(4000), event.Amount)
		}
	}
}

func TestRefundOfADeadPayment(t *testing.T) {
	t.Parallel()
	r := newRefundRig(t, onSuccess(func(context.Context, *sdk.Tx, sdk.Payment) error { return sdk.Permanent(errors.New("out of stock")) }))
	r.settle(paid("T1", "ORD-1"))
	dead := r.onlyCase(sdk.CaseDead, sdk.ReasonHandlerFailed)

	r.provider.answers(sdk.ErrCredentials)
	r.refund("T1")
	require.ErrorIs(t, r.Client.Retry(t.Context(), dead.ID, support), sdk.ErrCaseNotFound)
	r.Drain()
	r.stands("T1", sdk.StateDead, 0, "requested refused 5000")
	require.Equal(t, dead.Detail, r.caseFor(sdk.ReasonHandlerFailed).Detail)

	require.NoError(t, r.record("T1", "", 0))
	r.Drain()
	r.stands("T1", sdk.StateRefunded, 5000, "requested done 5000")
	require.Subset(t, r.closed(), []string{"dead refunded support-1", "refund refunded support-1"})
	require.Empty(t, r.cases())
	require.Empty(t, r.told())
}

func TestAWholeRefundClosesAFlag(t *testing.T) {
	t.Parallel()
	r := newRefundRig(t)
	r.settle(paid("T1", "ORD-1"))
	r.expect("T1", "ORD-1", 4000)
	r.Drain()

	require.NoError(t, r.record("T1", "", 1000))
	r.onlyCase(sdk.CaseFlagged, sdk.ReasonAmountDiffers)
	require.NoError(t, r.record("T1", "rest", 0))
	require.Empty(t, r.cases())
	require.Equal(t, []string{"flagged refunded support-1"}, r.closed())
}

func TestRefundOfAPaymentWithNoAmount(t *testing.T) {
	t.Parallel()
	r := newRefundRig(t)
	r.settle(hook{id: "T1", ref: "ORD-1", status: sdk.StatusSucceeded})

	require.ErrorContains(t, r.record("T1", "", 0), "amount is unknown")
	require.NoError(t, r.record("T1", "", 3000))
	r.stands("T1", sdk.StateRefunded, 3000, "recorded done 3000")
}

func TestTheDeclaredAmountBoundsARefundBeforeAnyCredit(t *testing.T) {
	t.Parallel()
	r := newRefundRig(t, onSuccess(func(context.Context, *sdk.Tx, sdk.Payment) error { return sdk.Permanent(errors.New("out of stock")) }))
	r.expect("T1", "ORD-1", 5000)
	r.deliver(hook{id: "T1", ref: "ORD-1", status: sdk.StatusSucceeded}, hook{id: "T2", ref: "ORD-2", status: sdk.StatusSucceeded})

	require.ErrorContains(t, r.record("T1", "", 6000), "5000 XOF is left")
	require.ErrorContains(t, r.record("T2", "", 6000), "not known yet")
	r.Drain()
	require.NoError(t, r.record("T1", "", 1000))
	r.stands("T1", sdk.StateDead, 1000, "recorded done 1000")
}

func TestRefundWaitsForTheCredit(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	down.Store(true)
	r := newRefundRig(t, onSuccess(func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
		if down.Load() {
			return errors.New("down")
		}
		return tell(ctx, tx, "credit", p.Amount.Decimal())
	}))
	r.settle(paid("T1", "ORD-1"), paid("T2", "ORD-2"))

	r.refund("T1")
	require.NoError(t, r.record("T2", "", 1000))
	r.jump(2 * time.Second)
	r.stands("T1", sdk.StateReceived, 0, "requested pending 5000")
	r.stands("T2", sdk.StateReceived, 0, "recorded pending 1000")
	require.Zero(t, r.provider.called.Load())

	down.Store(false)
	r.jump(time.Hour)
	r.jump(time.Minute)
	told := r.told()
	require.ElementsMatch(t, []string{"credit 5000", "credit 5000", "refund T1 5000 kept 0", "refund T2 1000 kept 4000"}, told)
	require.Equal(t, "credit 5000", told[0])
}

func TestUnansweredRefundStaysReservedUntilSettled(t *testing.T) {
	t.Parallel()
	for name, settle := range map[string]func(r refundRig, c sdk.Case){
		"a repeat by itself": func(r refundRig, _ sdk.Case) {
			r.provider.answers(nil)
			r.jump(time.Minute)
		},
		"a retry after the last repeat": func(r refundRig, c sdk.Case) {
			for range 12 {
				r.jump(24 * time.Hour)
			}
			require.EqualValues(r.t, 9, r.provider.called.Load())
			r.provider.answers(nil)
			require.NoError(r.t, r.Client.Retry(r.t.Context(), c.ID, support))
		},
		"the ledger": func(r refundRig, _ sdk.Case) { require.True(r.t, r.listed("row", 5000)) },
		"a person":   func(r refundRig, _ sdk.Case) { require.NoError(r.t, r.record("T1", "", 0)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRefundRig(t)
			r.settle(paid("T1", "ORD-1"))
			r.provider.answers(sdk.ErrUnavailable)
			r.refund("T1")
			r.Drain()
			// Refused keys say nothing about the call before.
			r.provider.answers(sdk.ErrCredentials)
			r.jump(2 * time.Second)
			r.stands("T1", sdk.StateCredited, 0, "requested unanswered 5000")
			require.ErrorIs(t, r.record("T1", "", 100), sdk.ErrNotRefundable)

			settle(r, r.onlyCase(sdk.CaseRefund, ""))
			r.Drain()
			r.stands("T1", sdk.StateCredited, 5000, "requested done 5000")
			require.Equal(t, []string{"refund T1 5000 kept 0"}, r.told())
			require.Empty(t, r.cases())
			require.Len(t, r.closed(), 1)
			require.Zero(t, r.count("payonce.jobs"))
		})
	}
}

func TestARateLimitLeavesNoDoubt(t *testing.T) {
	t.Parallel()
	r := newRefundRig(t)
	r.settle(paid("T1", "ORD-1"))
	r.provider.answers(&sdk.RateLimitError{RetryAfter: time.Minute})
	r.refund("T1")
	r.Drain()
	r.jump(59 * time.Second)
	require.EqualValues(t, 1, r.provider.called.Load())
	require.Empty(t, r.cases())

	r.provider.answers(sdk.ErrNotFound)
	r.jump(time.Second)
	r.stands("T1", sdk.StateCredited, 0, "requested refused 5000")
}

func TestASuccessAfterTheRefundWasDismissedStillCounts(t *testing.T) {
	t.Parallel()
	r := newRefundRig(t)
	r.hold("T1")
	r.provider.answers(sdk.ErrUnavailable)
	r.refund("T1")
	r.Drain()
	unanswered := r.onlyCase(sdk.CaseRefund, "")

	var dismissed error
	var meanwhile []string
	r.provider.does(func(ctx context.Context) error {
		dismissed = r.Client.Dismiss(ctx, unanswered.ID, support)
		meanwhile = r.strings(`SELECT state FROM payonce.payments`)
		return nil
	})
	r.jump(time.Minute)

	require.NoError(t, dismissed)
	require.Equal(t, []string{"held"}, meanwhile)
	r.stands("T1", sdk.StateRefunded, 5000, "requested done 5000")
}

func TestAWorkerThatStopsDuringTheCallLeavesADoubt(t *testing.T) {
	t.Parallel()
	r := newRefundRig(t, func(r *rig) { r.worker.ShutdownTimeout = time.Millisecond })
	r.settle(paid("T1", "ORD-1"))
	calling := make(chan struct{})
	signal := sync.OnceFunc(func() { close(calling) })
	r.provider.does(func(ctx context.Context) error {
		signal()
		<-ctx.Done()
		return ctx.Err()
	})
	r.refund("T1")
	stop := r.run(r.newWorker(r.Client, r.worker))
	receive(t, calling)
	stop()

	r.provider.answers(sdk.ErrCredentials)
	r.jump(time.Minute)
	r.stands("T1", sdk.StateCredited, 0, "requested unanswered 5000")
}

func TestLedgerRowsAndPeopleDescribeTheSameRefundOnce(t *testing.T) {
	t.Parallel()
	r := newRefundRig(t)
	r.settle(paid("T1", "ORD-1"))

	require.NoError(t, r.record("T1", "portal", 1000))
	require.True(t, r.listed("row 1", 1000))
	require.True(t, r.listed("row 2", 1000))
	require.True(t, r.listed("row 2", 1000))
	require.NoError(t, r.record("T1", "portal again", 1000))
	_, err := r.Client.RecordRefund(t.Context(), sdk.RefundRecord{Decision: support, Account: "a", TransactionID: "T1", Key: "cash", Amount: new(sdk.XOF(2000)), OutsideProvider: true})
	require.NoError(t, err)
	require.False(t, r.listed("row 3", 2000), "cash has no row, and only 1000 is left")
	r.Drain()

	r.stands("T1", sdk.StateCredited, 4000, "recorded done 1000", "found done 1000", "recorded done 2000")
	require.Len(t, r.told(), 3)
}

func TestAUniqueKeyMakesOneRefundForEachMerchant(t *testing.T) {
	t.Parallel()
	const payments = 6
	r := newRefundRig(t, func(r *rig) { r.config.Accounts[1].Merchant = "rival" })
	for i := range payments {
		require.Equal(t, 200, send(r.Client, []string{"a", "b"}[i%2], paid(fmt.Sprint("T", i), "")))
	}
	r.Drain()
	var merchants []string
	for _, merchant := range atOnce(payments, func(i int) string {
		refund, _ := r.Client.RecordRefund(t.Context(), sdk.RefundRecord{
			Decision: support, Account: []string{"a", "b"}[i%2], TransactionID: fmt.Sprint("T", i), Key: "k", UniqueKey: true,
		})
		return refund.Merchant
	}) {
		if merchant != "" {
			merchants = append(merchants, merchant)
		}
	}
	require.ElementsMatch(t, []string{sdk.DefaultMerchant, "rival"}, merchants)
}

func TestArchivedPaymentsCanBeRefunded(t *testing.T) {
	t.Parallel()
	r := newRefundRig(t)
	require.NoError(t, r.Client.Dismiss(t.Context(), r.hold("T1").ID, support))
	r.hold("T2")
	require.NoError(t, r.record("T2", "", 0))
	r.settle(paid("T3", "ORD-3"))
	r.jump(100 * 24 * time.Hour)
	stop := r.run(r.newWorker(r.Client, r.worker))
	r.await(3, "payonce.archived_payments")
	stop()

	r.refund("T1")
	r.refund("T3")
	r.Drain()
	r.stands("T1", sdk.StateRefunded, 5000, "requested done 5000")
	r.stands("T2", sdk.StateRefunded, 5000, "recorded done 5000")
	r.stands("T3", sdk.StateCredited, 5000, "requested done 5000")
	require.Equal(t, []string{"refund T3 5000 kept 0"}, r.told())
}
