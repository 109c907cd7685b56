package sdk_test

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

// oneCallAtATime makes the order of the stub's queries the order of the turns.
func oneCallAtATime(r *rig) { r.config.Accounts[0].CheckConcurrency = 1 }

func (s *stub) turnOf(id string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.queries, func(q sdk.StatusQuery) bool { return q.TransactionID == id }); i >= 0 {
		return i
	}
	return len(s.queries)
}

// ledgerReadUntil says that account a's ledger has been read from since to until.
func (r *rig) ledgerReadUntil(since, until time.Time) {
	_, err := r.DB.ExecContext(r.t.Context(), `
		INSERT INTO payonce.check_gates (account_key, ledger_since, ledger_read_until) VALUES ('a', $1, $2)
		ON CONFLICT (account_key) DO UPDATE SET ledger_since = $1, ledger_read_until = $2`, since, until)
	require.NoError(r.t, err)
}

func TestFreshAttemptsAndRealHintsPassABacklogThatStillMoves(t *testing.T) {
	t.Parallel()
	r := newRig(t, oneCallAtATime)
	for i := range 20 {
		r.expect(fmt.Sprint("abandoned-", i), fmt.Sprint(i), 5000)
		r.deliver(hook{id: fmt.Sprint("unknown-", i)})
		r.Clock.Add(time.Second)
	}
	r.expect("hinted", "ORD-1", 5000)
	r.deliver(hook{id: "hinted"})
	r.Clock.Add(time.Second)
	r.expect("fresh", "ORD-2", 5000)
	require.NoError(t, r.Client.RequestCheck(t.Context(), "a", sdk.Ref{TransactionID: "asked"}, support))
	r.jump(6 * time.Second)

	for turn, id := range []string{"asked", "fresh", "hinted", "abandoned-0", "unknown-0"} {
		require.Equal(t, turn, r.a.turnOf(id), id)
	}
	require.Equal(t, 43, r.a.calls())
}

func TestReplaysRestartNeitherAHintsRetriesNorItsDeadline(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	stale := hook{id: "T1", auth: "stale"}
	for range 34 {
		send(r.Client, "a", stale)
		r.jump(time.Second)
	}
	require.Equal(t, 4+3, r.a.calls(), "three repeats may be news, and the others get a call every 10 s")

	r.Advance(30 * time.Minute)
	require.Equal(t, 8, r.a.calls(), "the retries have not started again")
	r.jump(23 * time.Hour)
	send(r.Client, "a", stale)
	r.Advance(time.Hour)
	r.onlyCase(sdk.CaseUnconfirmed, sdk.ReasonNeverConfirmed)
}

func TestReplaysDuringEveryCallCauseNoLoop(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	other := r.open()
	r.a.answerWith(func(context.Context, sdk.StatusQuery) (sdk.Transaction, error) {
		send(other, "a", hook{id: "T1"})
		// A Check folds the requests, as a running worker would during the call.
		_, err := other.Check(t.Context(), "b", sdk.Ref{TransactionID: "elsewhere"})
		return sdk.Transaction{Status: sdk.StatusPending}, err
	})
	r.settle(hook{id: "T1"})
	require.Equal(t, 4, r.a.calls())

	r.a.answerWith(nil)
	r.a.set("T1", "", sdk.StatusSucceeded, 5000)
	r.Advance(10 * time.Second)
	require.Equal(t, []string{"T1"}, r.credited(), "the last of them may have been news")
}

func TestAFailingAccountGetsOneProbeAtATimeUntilItAnswers(t *testing.T) {
	t.Parallel()
	for failure, most := range map[error]int{sdk.ErrUnavailable: 28, context.DeadlineExceeded: 25, sdk.ErrCredentials: 11} {
		t.Run(failure.Error(), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, oneCallAtATime)
			r.a.fail(failure)
			for i := range 10 {
				r.expect(fmt.Sprint(i), fmt.Sprint(i), 5000)
				r.a.set(fmt.Sprint(i), "", sdk.StatusSucceeded, 5000)
			}
			r.Advance(10 * time.Minute)
			require.InDelta(t, most, r.a.calls(), 3)

			r.a.fail(nil)
			_, err := r.Client.Check(t.Context(), "a", sdk.Ref{TransactionID: "0"})
			require.NoError(t, err, "a buyer does not wait for the next probe")
			r.Advance(6 * time.Second)
			require.Len(t, r.credited(), 10)
		})
	}
}

func TestOnePaymentThatAlwaysFailsDoesNotSlowItsAccount(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.a.fail(sdk.ErrUnavailable)
	r.expect("poison", "ORD-1", 5000)
	r.Advance(time.Minute)

	r.a.fail(nil)
	r.a.set("T1", "", sdk.StatusSucceeded, 5000)
	r.settle(hook{id: "T1"})
	require.Equal(t, []string{"T1"}, r.credited())
}

func TestHangingAccountsLeaveRoomForAHealthyOne(t *testing.T) {
	t.Parallel()
	const tenants, hintsEach = 100, 6
	hanging := &stub{}
	r := newRig(t, func(r *rig) {
		for i := range tenants {
			r.config.Accounts = append(r.config.Accounts, sdk.Account{Name: fmt.Sprint("t", i), Provider: hanging, ChecksPerSecond: 1e6})
		}
	})
	var inFlight atomic.Int32
	hanging.answerWith(func(ctx context.Context, _ sdk.StatusQuery) (sdk.Transaction, error) {
		inFlight.Add(1)
		defer inFlight.Add(-1)
		<-ctx.Done()
		return sdk.Transaction{}, ctx.Err()
	})
	atOnce(tenants*hintsEach, func(i int) int { return send(r.Client, fmt.Sprint("t", i%tenants), hook{id: fmt.Sprint(i)}) })
	r.run(r.newWorker(r.open(), r.worker))
	r.await(tenants, `(SELECT DISTINCT account_key FROM payonce.checks WHERE lease <> '' OR errors > 0) called`)

	r.a.set("T1", "", sdk.StatusSucceeded, 5000)
	r.deliver(hook{id: "T1"})
	r.await(1, `credits`)
	require.LessOrEqual(t, int(inFlight.Load()), 250+hintsEach+tenants, "in a crowd, an account that has not answered gets one call")
}

func TestARunningWorkerFindsChecksThatFellDueBehindItsBack(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.a.set("T1", "", sdk.StatusSucceeded, 5000)
	r.run(r.newWorker(r.open(), r.worker))
	// A worker died during this call, long before anything that the running one looks at.
	r.exec(`INSERT INTO payonce.checks (account_key, account, transaction_id, reference, hinted_at, asked, polling, due_at, lease, leased_until)
		VALUES ('a', 'a', 'T1', '', now() - interval '1 hour', false, false, now() - interval '1 hour', 'dead', now() + interval '3 s')`)
	r.await(1, `credits`)
}

func TestALedgerStandsInForPollsOfTheAttemptsThatItCovers(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	since := r.Clock.Now()
	r.ledgerReadUntil(since, since.Add(48*time.Hour))
	r.expect("abandoned", "ORD-1", 5000)
	r.expect("paid", "ORD-2", 5000)
	r.Advance(10 * time.Minute)
	require.Zero(t, r.a.calls())

	r.a.set("paid", "", sdk.StatusSucceeded, 5000)
	r.settle(hook{id: "paid"})
	require.Equal(t, []string{"paid"}, r.credited())
	r.Advance(20 * time.Minute)
	require.Equal(t, []string{"expired ORD-1"}, r.told())
	r.Advance(24 * time.Hour)
	require.Equal(t, 1+2, r.a.calls(), "the abandoned cart costs a call at its window's end and one at its deadline")
	r.jump(30 * 24 * time.Hour)
	require.Zero(t, r.count(`payonce.checks`))
}

func TestPollsTakeOverFromALedgerThatLagsOrBeganLater(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.expect("older", "ORD-1", 5000)
	r.Clock.Add(time.Second)
	r.ledgerReadUntil(r.Clock.Now(), r.Clock.Now().Add(time.Minute))
	r.expect("covered", "ORD-2", 5000)
	r.a.set("older", "", sdk.StatusSucceeded, 5000)
	r.a.set("covered", "", sdk.StatusSucceeded, 5000)

	r.Advance(69 * time.Second)
	require.Equal(t, []string{"older"}, r.credited())
	r.Advance(time.Second)
	require.Equal(t, []string{"older", "covered"}, r.credited())
}
