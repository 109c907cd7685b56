package checks

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/paytype"
)

func lineOf(keys ...string) *readyAccounts {
	ready := new(readyAccounts)
	for _, key := range keys {
		ready.add([]DueAccount{{Key: key, From: noon}})
	}
	return ready
}

func nextKeys(ready *readyAccounts, l load) (keys []string) {
	for _, e := range ready.next(l, noon, 0) {
		keys = append(keys, e.key)
	}
	return keys
}

func TestUrgentAccountsGoFirstUnlessTheyAreFailing(t *testing.T) {
	ready := lineOf("polls", "answering", "new", "failing")
	ready.add([]DueAccount{{Key: "answering", Urgent: true}, {Key: "new", Urgent: true}, {Key: "failing", Urgent: true}})
	ready.byKey["answering"].answered.Store(true)
	ready.byKey["failing"].probing = true

	require.Equal(t, []string{"answering", "new", "failing", "polls"}, nextKeys(ready, load{}))
	require.Equal(t, []string{"answering", "new", "polls"}, nextKeys(ready, load{probes: maxProbes}))
	require.Equal(t, []string{"answering", "new", "failing"}, nextKeys(ready, load{calls: maxPolls}))
	require.Empty(t, nextKeys(ready, load{calls: maxCalls}))
}

func TestACrowdOfUrgentAccountsLeavesATickRoomForPolls(t *testing.T) {
	ready := lineOf("polls")
	for i := range 2 * accountsPerTick {
		ready.add([]DueAccount{{Key: fmt.Sprint(i), Urgent: true}})
	}
	keys := nextKeys(ready, load{})
	require.Len(t, keys, accountsPerTick+1)
	require.Contains(t, keys, "polls")
}

func TestAnAccountIsInLineOnceFromItsOldestCheckUntilNoneIsLeft(t *testing.T) {
	ready := lineOf("a")
	ready.add([]DueAccount{{Key: "a", From: noon.Add(-time.Hour)}, {Key: "a", From: noon.Add(time.Hour)}})
	require.Equal(t, []string{"a"}, nextKeys(ready, load{}))
	require.Equal(t, noon.Add(-time.Hour), ready.byKey["a"].from)

	ready.update(ready.byKey["a"], leaseResult{})
	require.True(t, ready.empty())
	require.Empty(t, nextKeys(ready, load{}))
}

func TestHowLongAnAccountIsPassedOver(t *testing.T) {
	full, paused := leaseResult{full: true}, leaseResult{backoffUntil: noon.Add(time.Hour)}
	for _, c := range []struct {
		name   string
		result leaseResult
		then   func(*readyAccounts, *readyAccount)
		want   time.Duration
	}{
		{"full of other workers' calls", full, nil, otherCallWait},
		{"full of its own", full, func(_ *readyAccounts, e *readyAccount) { e.inFlight.Add(1) }, ownCallWait},
		{"not once a call has ended", full, func(_ *readyAccounts, e *readyAccount) { e.callEnded.Store(true) }, 0},
		{"nor once a hint has come", full, func(r *readyAccounts, _ *readyAccount) { r.add([]DueAccount{{Key: "a", Urgent: true}}) }, 0},
		{"paused, which another process may end", paused, nil, maxBackoff},
		{"not once someone waits", paused, func(r *readyAccounts, _ *readyAccount) { r.add([]DueAccount{{Key: "a", Asked: true}}) }, 0},
		{"until its next slot", leaseResult{}, func(_ *readyAccounts, e *readyAccount) { e.nextCallAt = time.Now().Add(time.Second) }, time.Second},
		{"after a failed look-up", leaseResult{}, func(_ *readyAccounts, e *readyAccount) {
			e.lookUp.Store(&lookUp{err: errors.New("down"), at: time.Now(), lifetime: time.Minute})
		}, time.Minute},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ready := lineOf("a")
				c.result.more = true
				ready.update(ready.byKey["a"], c.result)
				if c.then != nil {
					c.then(ready, ready.byKey["a"])
				}
				if c.want > 0 {
					time.Sleep(c.want - time.Millisecond)
					require.Empty(t, nextKeys(ready, load{}))
					time.Sleep(time.Millisecond)
				}
				require.Equal(t, []string{"a"}, nextKeys(ready, load{}))
			})
		})
	}
}

func TestAnAccountThatIsGoneIsNoErrorOfTheScheduler(t *testing.T) {
	ready, down := lineOf("gone", "down", "new"), errors.New("the table is down")
	ready.byKey["gone"].lookUp.Store(&lookUp{err: paytype.ErrUnknownAccount})
	require.NoError(t, ready.lookUpErrors())
	ready.byKey["down"].lookUp.Store(&lookUp{err: down})
	require.ErrorIs(t, ready.lookUpErrors(), down)
}
