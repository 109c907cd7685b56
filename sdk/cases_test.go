package sdk_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

func (r *rig) release(open sdk.Case) {
	r.t.Helper()
	require.NoError(r.t, r.Client.Release(r.t.Context(), open.ID, sdk.Release{Decision: support}))
	r.Drain()
}

func TestAnUnderpaymentIsHeldAndReleasingTwiceAtOnceCreditsOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.expect("T1", "ORD-1", 9000)
	r.settle(paid("T1", "ORD-1"), paid("T1", "ORD-1"))
	open := r.onlyCase(sdk.CaseHeld, sdk.ReasonAmountDiffers)
	require.Equal(t, []sdk.Money{sdk.XOF(5000), sdk.XOF(9000)}, []sdk.Money{open.Amount, open.DeclaredAmount})
	require.Equal(t, []string{"held amount_differs"}, r.told())
	require.Empty(t, r.credited())

	errs := atOnce(8, func(int) error { return r.Client.Release(t.Context(), open.ID, sdk.Release{Decision: support}) })
	r.Drain()

	require.Len(t, slices.DeleteFunc(errs, func(err error) bool { return errors.Is(err, sdk.ErrCaseNotFound) }), 1)
	require.Equal(t, []string{"5000"}, r.strings(`SELECT amount FROM credits`))
	require.Equal(t, []string{"support-1: checked with the provider"}, r.strings(`SELECT actor || ': ' || detail FROM payonce.audit_log WHERE kind = 'decision'`))
}

func TestOfSimultaneousPaymentsOfOneOrderOneIsCredited(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for i := range 8 {
		require.Equal(t, 200, send(r.Client, []string{"a", "b"}[i%2], paid(fmt.Sprint(i), "ORD-1")))
	}
	r.Drain()
	require.Len(t, r.credited(), 1)
	require.Equal(t, slices.Repeat([]string{"held order_already_paid"}, 7), r.told())

	r.release(r.cases()[0])
	require.Len(t, r.credited(), 2)
}

func TestSeveralPaymentsCanBeAllowed(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) { r.worker.AllowSeveralPayments = true })
	r.settle(paid("T1", "ORD-1"), paid("T2", "ORD-1"), paid("T2", "ORD-1"))

	require.Equal(t, []string{"T1", "T2"}, r.credited())
}

func TestAReleaseDoesNotOverruleThatTheOrderWasPaidMeanwhile(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.expect("T1", "ORD-1", 9000)
	r.expect("T2", "ORD-1", 5000)
	r.settle(paid("T1", "ORD-1"), paid("T2", "ORD-1"))

	first := r.onlyCase(sdk.CaseHeld, sdk.ReasonAmountDiffers)
	r.release(first)
	require.ErrorIs(t, r.Client.Release(t.Context(), first.ID, sdk.Release{Decision: support}), sdk.ErrCaseNotFound, "a repeated release")
	require.Equal(t, []string{"T2"}, r.credited())
	r.release(r.onlyCase(sdk.CaseHeld, sdk.ReasonOrderAlreadyPaid))
	require.Equal(t, []string{"T2", "T1"}, r.credited())
}

func TestAnAttemptToPayTheBalanceDoesNotExcuseAnUnderpayment(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.expect("T1", "ORD-1", 10_000)
	r.settle(paid("T1", "ORD-1"))
	r.expect("balance", "ORD-1", 5000)
	r.Drain()

	require.Equal(t, sdk.XOF(10_000), r.onlyCase(sdk.CaseHeld, sdk.ReasonAmountDiffers).DeclaredAmount)
	require.Empty(t, r.credited())
}

func TestAPaymentWithoutAnAmount(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	noAmount := func(id, ref string) hook { return hook{id: id, ref: ref, status: sdk.StatusSucceeded} }
	r.expect("T1", "ORD-1", 9000)
	r.settle(noAmount("T1", ""))
	require.Equal(t, sdk.XOF(9000), r.payment("T1").Amount)
	require.True(t, r.payment("T1").AmountUnverified)

	r.settle(noAmount("T2", ""))
	r.onlyCase(sdk.CaseHeld, sdk.ReasonNoAmount)
	r.expect("T2", "ORD-2", 8000)
	r.Drain()

	r.expect("", "ORD-3", 7000)
	r.settle(noAmount("T3", "ORD-3"))
	open := r.onlyCase(sdk.CaseHeld, sdk.ReasonNoAmount)
	require.ErrorIs(t, r.Client.Release(t.Context(), open.ID, sdk.Release{Decision: support}), sdk.ErrInvalid)
	require.NoError(t, r.Client.Release(t.Context(), open.ID, sdk.Release{Decision: support, Amount: new(sdk.XOF(6000))}))
	r.Drain()

	require.Equal(t, []string{"ORD-1 9000", "ORD-2 8000", "ORD-3 6000"}, r.strings(`SELECT reference || ' ' || amount FROM credits ORDER BY id`))
}

func TestALateDeclarationReleasesAnUndeclaredHold(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) { r.worker.HoldUndeclared = true })
	r.settle(paid("T1", ""), paid("T2", "ORD-2"), paid("T3", "ORD-3"))
	require.Empty(t, r.credited())

	r.expect("T1", "ORD-1", 5000)
	r.expect("", "ORD-2", 5000)
	r.expect("T3", "ORD-3", 9000)
	r.Drain()

	require.ElementsMatch(t, []string{"T1", "T2"}, r.credited())
	require.Equal(t, "T3", r.onlyCase(sdk.CaseHeld, sdk.ReasonAmountDiffers).TransactionID)
}

func TestALateDeclarationFlagsWhatItContradicts(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.settle(paid("agrees", "ORD-1"), paid("amount", "ORD-2"), paid("reference", ""), paid("twice", ""))
	declare := func() {
		r.expect("agrees", "ORD-1", 5000)
		r.expect("a later attempt", "ORD-1", 100)
		r.expect("", "ORD-2", 9000)
		r.expect("reference", "ORD-3", 5000)
		r.expect("twice", "ORD-1", 5000)
		r.Drain()
	}
	declare()

	reasons := map[string]sdk.Reason{}
	for _, open := range r.cases() {
		reasons[open.TransactionID] = open.Reason
		require.ErrorContains(t, r.Client.Release(t.Context(), open.ID, sdk.Release{Decision: support}), "is flagged and cannot be released")
		require.NoError(t, r.Client.Dismiss(t.Context(), open.ID, support))
	}
	require.Equal(t, map[string]sdk.Reason{"amount": sdk.ReasonAmountDiffers, "reference": sdk.ReasonReferenceDiffers, "twice": sdk.ReasonOrderAlreadyPaid}, reasons)

	declare()
	require.Empty(t, r.cases(), "a dismissed flag stays dismissed")
	require.Equal(t, 4, r.count(`payonce.payments WHERE state = 'credited'`))
	r.expect("again", "ORD-3", 5000)
	r.settle(paid("again", "ORD-3"))
	r.onlyCase(sdk.CaseHeld, sdk.ReasonOrderAlreadyPaid)
}

func TestDecisionsNeedANameAReasonAndTheRightMerchant(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.expect("T1", "ORD-1", 9000)
	r.settle(paid("T1", "ORD-1"))
	id, ctx := r.cases()[0].ID, t.Context()

	require.ErrorContains(t, r.Client.Dismiss(ctx, id, sdk.Decision{Why: "x"}), "Decision.By is required")
	require.ErrorContains(t, r.Client.Dismiss(ctx, id, sdk.Decision{By: "x", Why: " "}), "Decision.Why is required")
	require.ErrorIs(t, r.Client.Dismiss(ctx, id, sdk.Decision{By: "x", Why: "y", Scope: sdk.OnlyMerchants("other")}), sdk.ErrCaseNotFound)
	require.ErrorIs(t, r.Client.Dismiss(ctx, id, sdk.Decision{By: "x", Why: "y", Scope: sdk.OnlyMerchants()}), sdk.ErrCaseNotFound)
	require.ErrorIs(t, r.Client.Dismiss(ctx, "nonsense", support), sdk.ErrCaseNotFound)
	require.ErrorIs(t, r.Client.Retry(ctx, id, support), sdk.ErrInvalid)
	require.ErrorContains(t, r.Client.Release(ctx, id, sdk.Release{Decision: support, Amount: new(sdk.XOF(9000))}), "differs from the payment's 5000 XOF")

	require.NoError(t, r.Client.Dismiss(ctx, id, sdk.Decision{By: "x", Why: "refunded", Scope: sdk.OnlyMerchants(sdk.DefaultMerchant)}))
	r.settle(paid("T1", "ORD-1"))
	require.ErrorIs(t, r.Client.Release(ctx, id, sdk.Release{Decision: support}), sdk.ErrCaseNotFound)
	require.Empty(t, r.credited())
}

func TestAnUnreadableWebhookIsProcessedAgainAfterAFix(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	require.NoError(t, r.Client.Expect(t.Context(), sdk.Declaration{Account: "a", TransactionID: "T1", Reference: "ORD-1", Token: "hush", Amount: sdk.XOF(5000)}))
	unreadable := hook{token: "hush", status: sdk.StatusSucceeded, amount: "five thousand"}
	r.settle(unreadable)
	open := r.onlyCase(sdk.CaseUnreadable, "")
	require.Equal(t, "ORD-1", open.Reference)
	require.Contains(t, open.Detail, "five thousand")

	require.NoError(t, r.Client.Reprocess(t.Context(), open.ID, support))
	r.settle(unreadable)
	require.Len(t, r.cases(), 2, "still unreadable, so open again")

	r.a.fixParser()
	for _, open := range r.cases() {
		require.NoError(t, r.Client.Reprocess(t.Context(), open.ID, support))
		require.ErrorIs(t, r.Client.Reprocess(t.Context(), open.ID, support), sdk.ErrCaseNotFound)
	}
	r.Drain()
	require.Empty(t, r.cases())
	require.Equal(t, []string{"T1"}, r.credited())
}

func TestAWebhookThatNamesNoPaymentIsFoundByItsCaseAndNeverDropsOutOfSight(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	require.Equal(t, 200, post(r.Client.Handler(""), "/a", "garbled").Code)
	open := r.onlyCase(sdk.CaseUnreadable, "")
	require.Equal(t, "garbled", string(r.timeline(open.ID).Events[0].Request.Body))
	require.ErrorIs(t, r.Client.Dismiss(t.Context(), strings.Replace(open.ID, "-", "-0", 1), support), sdk.ErrCaseNotFound)

	require.NoError(t, r.Client.Reprocess(t.Context(), open.ID, support))
	withoutTheAccount := r.newWorker(r.open(func(c *sdk.Config) { c.Accounts = nil }), r.worker)
	for range len(schedule) + 1 {
		require.NoError(t, withoutTheAccount.Drain(t.Context()))
		r.Clock.Add(time.Hour)
	}
	require.Contains(t, r.onlyCase(sdk.CaseDead, "").Detail, "unknown account")
}

func TestDeadWorkIsFoundUnderTheDeclaredReference(t *testing.T) {
	t.Parallel()
	r := newRig(t, onSuccess(func(context.Context, *sdk.Tx, sdk.Payment) error { return sdk.Permanent(errors.New("no stock")) }))
	r.expect("T1", "ORD-1", 5000)
	r.settle(paid("T1", ""))

	dead := r.onlyCase(sdk.CaseDead, sdk.ReasonHandlerFailed)
	require.Equal(t, "ORD-1", dead.Reference)
	found, err := r.Client.Cases(t.Context(), sdk.CaseQuery{Search: "ORD-1"})
	require.NoError(t, err)
	require.Equal(t, []sdk.Case{dead}, found.Items)
}

func TestEachOpeningOfACaseHasItsOwnID(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) { r.worker.HoldUndeclared = true })
	r.settle(paid("T1", "O"))
	held := r.onlyCase(sdk.CaseHeld, sdk.ReasonUndeclared)
	require.NoError(t, r.Client.Release(t.Context(), held.ID, sdk.Release{Decision: support}))
	r.Drain()
	r.expect("T1", "O", 9000)
	r.Drain()

	require.ErrorIs(t, r.Client.Dismiss(t.Context(), held.ID, support), sdk.ErrCaseNotFound)
	require.NotEqual(t, held.ID, r.onlyCase(sdk.CaseFlagged, sdk.ReasonAmountDiffers).ID)
}
