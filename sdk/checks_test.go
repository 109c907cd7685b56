package sdk_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

func TestHintsCoalesceAndOneDuringACallCausesAnother(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	other := r.open()
	var openTransactions int
	r.a.answerWith(func(ctx context.Context, _ sdk.StatusQuery) (sdk.Transaction, error) {
		r.a.answerWith(nil)
		r.a.set("T1", "", sdk.StatusSucceeded, 5000)
		send(other, "a", hook{id: "T1"})
		return sdk.Transaction{Status: sdk.StatusPending}, r.DB.QueryRowContext(ctx, `SELECT count(*) FROM pg_stat_activity
			WHERE datname = current_database() AND state LIKE 'idle in transaction%'`).Scan(&openTransactions)
	})
	r.deliver(hook{id: "T1"}, hook{id: "T1"}, hook{id: "T1", ref: "ORD-1"})
	r.Drain()

	require.Equal(t, 2, r.a.calls())
	require.Zero(t, openTransactions, "no transaction may stay open across a call")
	require.Equal(t, sdk.SourceHint, r.payment("T1").Source)
	require.Zero(t, r.count(`payonce.checks`))
}

func TestAHintIsPursuedOnTheScheduleAndEndsUnconfirmed(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) { r.config.RetrySchedule = []time.Duration{} })
	r.settle(hook{id: "T1", ref: "ORD-1"})
	for i, wait := range append(schedule[:5:5], time.Hour) {
		r.jump(wait - time.Millisecond)
		require.Equal(t, i+1, r.a.calls())
		r.jump(time.Millisecond)
		require.Equal(t, i+2, r.a.calls())
	}
	r.Advance(21 * time.Hour)
	require.Empty(t, r.cases())
	r.Advance(time.Hour)

	open := r.onlyCase(sdk.CaseUnconfirmed, sdk.ReasonNeverConfirmed)
	require.Equal(t, []string{"held never_confirmed"}, r.told())
	require.Zero(t, r.count(`payonce.checks`))

	require.ErrorContains(t, r.Client.Release(t.Context(), open.ID, sdk.Release{Decision: support}), "Release.Amount is required")
	require.NoError(t, r.Client.Release(t.Context(), open.ID, sdk.Release{Decision: support, Amount: new(sdk.XOF(700))}))
	r.settle(paid("T1", "ORD-1"))
	require.Equal(t, []string{"700"}, r.strings(`SELECT amount FROM credits`))
	require.Equal(t, sdk.SourcePerson, r.payment("T1").Source)
	require.Empty(t, r.cases())
}

func TestAHintThatStaysPendingEndsInACase(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.a.set("T1", "", "a new word", 5000)
	r.settle(hook{id: "T1"})
	r.jump(25 * time.Hour)

	r.onlyCase(sdk.CaseUnconfirmed, sdk.ReasonNeverConfirmed)
	require.Zero(t, r.count(`payonce.checks`))
}

func TestAHintThatCannotBeCheckedGoesToAPersonUntilARealWebhookComes(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.a.fail(sdk.ErrUnsupported)
	r.settle(hook{id: "T1"}, hook{id: "T1"}, failed("T1", ""))
	r.onlyCase(sdk.CaseUnconfirmed, sdk.ReasonNeverConfirmed)

	r.settle(paid("T1", ""))
	require.Empty(t, r.cases())
	require.Equal(t, []string{"T1"}, r.credited())

	r.settle(hook{ref: "ORD-2"})
	release := sdk.Release{Decision: support, Amount: new(sdk.XOF(1))}
	open := r.onlyCase(sdk.CaseUnconfirmed, sdk.ReasonNeverConfirmed)
	require.ErrorContains(t, r.Client.Release(t.Context(), open.ID, release), "Release.TransactionID is required")
	release.TransactionID = "T1"
	require.ErrorContains(t, r.Client.Release(t.Context(), open.ID, release), "belongs to order")
	r.expect("UNPAID", "another", 5000)
	release.TransactionID = "UNPAID"
	require.ErrorContains(t, r.Client.Release(t.Context(), open.ID, release), `belongs to order "another"`)

	r.settle(paid("T2", "ORD-2"))
	release.TransactionID = "T2"
	require.NoError(t, r.Client.Release(t.Context(), open.ID, release))
	r.Drain()
	require.Equal(t, []string{"T1", "T2"}, r.credited(), "a person cannot credit a settled transaction again")
}

func TestAStatusAPIThatStillShowsTheOldFailureIsAskedAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.a.set("T1", "", sdk.StatusFailed, 0)
	r.deliver(hook{id: "T1"}, hook{id: "T1"})
	r.Drain()
	r.a.set("T1", "", sdk.StatusSucceeded, 5000)
	r.Advance(10 * time.Second)

	require.Equal(t, []string{"failure T1"}, r.told())
	require.Equal(t, []string{"T1"}, r.credited())
}

func TestAnswersThatCannotBeBelieved(t *testing.T) {
	t.Parallel()
	answers := map[string]sdk.Transaction{
		"another id": {Ref: sdk.Ref{TransactionID: "other"}, Status: sdk.StatusSucceeded, Amount: new(sdk.XOF(1))},
		"no id":      {Status: sdk.StatusSucceeded, Amount: new(sdk.XOF(1))},
		"negative":   {Ref: sdk.Ref{TransactionID: "negative"}, Status: sdk.StatusSucceeded, Amount: new(sdk.XOF(-1))},
	}
	r := newRig(t)
	r.a.answerWith(func(_ context.Context, q sdk.StatusQuery) (sdk.Transaction, error) {
		if q.TransactionID == "payout" {
			return sdk.Transaction{}, sdk.ErrNotPayment
		}
		return answers[q.TransactionID], nil
	})
	r.settle(hook{id: "another id"}, hook{id: "no id"}, hook{id: "negative"}, hook{id: "payout"})
	r.jump(25 * time.Hour)

	require.Zero(t, r.count(`payonce.processed_events`))
	require.Equal(t, []string{"another id", "negative", "no id"}, r.strings(`SELECT transaction_id FROM payonce.payments WHERE state = 'unconfirmed' ORDER BY 1`))
}

func TestChecksOutliveAnyOutage(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.expect("T1", "ORD-1", 5000)
	r.deliver(hook{id: "T2"})
	r.a.set("T1", "ORD-1", sdk.StatusSucceeded, 5000)
	r.a.set("T2", "ORD-2", sdk.StatusSucceeded, 5000)
	r.a.answerWith(func(context.Context, sdk.StatusQuery) (sdk.Transaction, error) { panic("adapter bug") })
	r.jump(30 * time.Hour)
	r.a.fail(fmt.Errorf("%w: renew the API key", sdk.ErrCredentials))
	r.jump(30 * time.Hour)

	health, err := r.Client.Health(t.Context())
	require.NoError(t, err)
	require.Equal(t, []sdk.FailingAccount{{Account: "a", LastError: "credentials refused: renew the API key", CredentialsRefused: true, Checks: 2}}, health.FailingAccounts)
	require.Equal(t, []string{"held never_confirmed", "held never_confirmed"}, r.told(), "only the provider's word expires an order")

	r.a.fail(nil)
	r.Advance(5 * time.Minute)
	require.ElementsMatch(t, []string{"T1", "T2"}, r.credited())
	require.Empty(t, r.cases())
	health, err = r.Client.Health(t.Context())
	require.NoError(t, err)
	require.Empty(t, health.FailingAccounts)
}

func TestRetryAfterPausesOnlyThatAccount(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.a.fail(&sdk.RateLimitError{RetryAfter: time.Minute})
	r.settle(hook{id: "T1"})
	r.a.fail(nil)
	r.a.set("T1", "", sdk.StatusSucceeded, 5000)
	r.a.set("T2", "", sdk.StatusSucceeded, 5000)
	r.b.set("T3", "", sdk.StatusSucceeded, 5000)
	r.deliver(hook{id: "T2"})
	require.Equal(t, 200, send(r.Client, "b", hook{id: "T3"}))

	r.Advance(59 * time.Second)
	_, err := r.Client.Check(t.Context(), "a", sdk.Ref{TransactionID: "T2"})
	limited, _ := errors.AsType[*sdk.RateLimitError](err)
	require.Equal(t, &sdk.RateLimitError{RetryAfter: time.Second}, limited)
	require.Equal(t, 1, r.a.calls())
	require.Equal(t, []string{"T3"}, r.credited())

	r.Advance(time.Second)
	require.Len(t, r.credited(), 3)
}

func TestConcurrencyHoldsAcrossWorkersWithASlotKeptForHints(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) { r.config.Accounts[0].CheckConcurrency = 3 })
	var inFlight, most atomic.Int32
	polls, release := make(chan struct{}, 20), make(chan struct{})
	r.a.answerWith(func(_ context.Context, q sdk.StatusQuery) (sdk.Transaction, error) {
		if q.TransactionID != "hinted" {
			if n := inFlight.Add(1); n > 2 {
				most.Store(n)
			}
			defer inFlight.Add(-1)
			polls <- struct{}{}
			<-release
		}
		return sdk.Transaction{Ref: q.Ref, Status: sdk.StatusSucceeded, Amount: new(sdk.XOF(5000))}, nil
	})
	for i := range 20 {
		r.expect(fmt.Sprint(i), fmt.Sprint(i), 5000)
	}
	r.Clock.Add(10 * time.Second)
	for range 3 {
		r.run(r.newWorker(r.open(), r.worker))
	}
	receive(t, polls)
	receive(t, polls)

	r.b.set("elsewhere", "", sdk.StatusSucceeded, 5000)
	r.deliver(hook{id: "hinted"})
	require.Equal(t, 200, send(r.Client, "b", hook{id: "elsewhere"}))
	r.await(2, `credits`)
	require.ElementsMatch(t, []string{"hinted", "elsewhere"}, r.credited())

	close(release)
	r.await(22, `credits`)
	require.Zero(t, most.Load(), "more than two polls ran at once")
}

func TestTheRateHoldsAcrossWorkersAndHintsGoFirst(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) { r.config.Accounts[0].ChecksPerSecond = 0.001 })
	for i := range 5 {
		r.expect(fmt.Sprint(i), fmt.Sprint(i), 5000)
	}
	r.Clock.Add(time.Minute)
	r.a.set("hinted", "", sdk.StatusSucceeded, 5000)
	r.deliver(hook{id: "hinted"})
	for range 3 {
		r.run(r.newWorker(r.open(), r.worker))
	}
	r.await(1, `payonce.audit_log WHERE verdict = 'done'`)

	_, err := r.Client.Check(t.Context(), "a", sdk.Ref{TransactionID: "0"})
	require.ErrorIs(t, err, sdk.ErrUnavailable)
	require.Equal(t, 1, r.a.calls())
}

func TestTheReturnPage(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	check := func(ref sdk.Ref) sdk.State {
		t.Helper()
		payment, err := r.Client.Check(t.Context(), "a", ref)
		require.NoError(t, err)
		return payment.State
	}
	byID := sdk.Ref{TransactionID: "T1"}

	require.Equal(t, sdk.StateUnpaid, check(byID))
	require.Zero(t, r.count(`payonce.checks`), "an id that a customer typed is not pursued")
	r.a.set("T1", "ORD-1", sdk.StatusFailed, 0)
	require.Equal(t, sdk.StateFailed, check(byID))

	r.a.fail(sdk.ErrUnavailable)
	_, err := r.Client.Check(t.Context(), "a", byID)
	require.ErrorIs(t, err, sdk.ErrUnavailable)
	r.jump(10 * time.Second)
	require.Zero(t, r.count(`payonce.checks`), "nor does it pile up during an outage")
	r.a.fail(nil)
	r.a.set("T1", "ORD-1", sdk.StatusSucceeded, 5000)
	require.Equal(t, sdk.StateReceived, check(sdk.Ref{Reference: "ORD-1"}))

	r.Advance(time.Minute)
	calls := r.a.calls()
	require.Equal(t, sdk.StateCredited, check(byID))
	require.Equal(t, calls, r.a.calls())
	require.Equal(t, sdk.SourceCheck, r.payment("T1").Source)

	_, err = r.Client.Check(t.Context(), "a", sdk.Ref{TransactionID: "\x00"})
	require.ErrorIs(t, err, sdk.ErrInvalid)
	_, err = r.Client.Check(t.Context(), "absent", byID)
	require.ErrorIs(t, err, sdk.ErrUnknownAccount)
}

func TestTheReturnPageKnowsTheOrderAndDoesNotCallAnUnderpaymentPaid(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for francs, want := range map[int64]sdk.State{-1: sdk.StateUnpaid, 0: sdk.StateReceived, 100: sdk.StateHeld, 25_000: sdk.StateReceived} {
		id := fmt.Sprint(francs)
		r.expect(id, "ORD"+id, 25_000)
		if francs >= 0 {
			r.a.set(id, "", sdk.StatusSucceeded, francs)
		}

		payment, err := r.Client.Check(t.Context(), "a", sdk.Ref{TransactionID: id})

		require.NoError(t, err)
		require.Equal(t, want, payment.State, id)
		require.Equal(t, "ORD"+id, payment.Reference)
		require.Equal(t, sdk.XOF(25_000), payment.DeclaredAmount)
	}
}

func TestAnUnreadableRowBlocksNoSuccessBesideIt(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.expect("", "ORD-1", 5000)
	r.a.set("\x00", "ORD-1", sdk.StatusSucceeded, 5000)
	r.a.set("T1", "ORD-1", sdk.StatusSucceeded, 5000)
	r.Advance(10 * time.Second)
	require.Equal(t, []string{"T1"}, r.credited())

	r.jump(25 * time.Hour)
	require.Equal(t, sdk.XOF(5000), r.onlyCase(sdk.CaseUnconfirmed, sdk.ReasonNeverConfirmed).DeclaredAmount)
}

func TestWebhookPollAndReturnPageRaceToOneCredit(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	const payments = 10
	for i := range payments {
		r.expect(fmt.Sprint(i), fmt.Sprint(i), 5000)
		r.a.set(fmt.Sprint(i), fmt.Sprint(i), sdk.StatusSucceeded, 5000)
	}
	r.Clock.Add(10 * time.Second)
	r.run(r.newWorker(r.open(), r.worker))
	r.run(r.newWorker(r.open(), r.worker))

	errs := atOnce(payments*4, func(n int) error {
		id := fmt.Sprint(n / 4)
		if n%4 < 2 {
			_, err := r.Client.Check(t.Context(), "a", sdk.Ref{TransactionID: id})
			return err
		}
		if status := send(r.Client, "a", []hook{paid(id, id), {id: id}}[n%2]); status != 200 {
			return fmt.Errorf("answered %d", status)
		}
		return nil
	})

	require.NoError(t, errors.Join(errs...))
	r.await(0, `payonce.checks`)
	r.await(0, `payonce.jobs`)
	require.Len(t, r.credited(), payments)
	require.Empty(t, r.cases())
}

func TestAToolWithoutCredentialsAsksTheWorkers(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	tool := r.open(func(c *sdk.Config) { c.Accounts = nil })
	r.a.set("T1", "ORD-1", sdk.StatusSucceeded, 5000)
	ref := sdk.Ref{TransactionID: "T1"}

	require.ErrorIs(t, tool.RequestCheck(t.Context(), "a", ref, sdk.Decision{By: "x", Why: "y", Scope: sdk.OnlyMerchants("other")}), sdk.ErrUnknownAccount)
	require.NoError(t, tool.RequestCheck(t.Context(), "a", ref, support))
	r.Drain()

	require.Equal(t, []string{"decision check_requested", "check accepted", "payment credited", "task done"}, r.story("ORD-1"))
}
