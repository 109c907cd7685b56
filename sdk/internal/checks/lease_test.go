package checks

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/checks/schedule"
)

var (
	// The database's clock is an hour ahead of the process's.
	databaseNoon = noon.Add(time.Hour)

	tenASecond = accountRequest{account: accounts.Account{Key: "k", ChecksPerSecond: 10, CheckConcurrency: 8}}
	slotLength = schedule.Rate{PerSecond: 10}.Interval()
)

// planFor returns a plan that looks far enough ahead for so many slots.
func planFor(slots int) *leasePlan {
	return &leasePlan{
		leaseRequest: leaseRequest{ahead: time.Duration(slots-1) * slotLength},
		leaseChanges: leaseChanges{Now: noon},
		clock:        &databaseClock{reading: databaseNoon, seenAt: noon},
		planned:      map[int64]leasedCall{},
	}
}

// dueChecks returns a candidate of each class, with ids from 1.
func dueChecks(classes ...schedule.Class) []schedule.Candidate {
	candidates := make([]schedule.Candidate, len(classes))
	for i, class := range classes {
		candidates[i] = schedule.Candidate{ID: int64(i + 1), Class: class, DueAt: noon.Add(-time.Duration(i) * time.Second)}
	}
	return candidates
}

func TestEachCallGetsASlotOfItsOwnOnTheProcessesClock(t *testing.T) {
	plan := planFor(2)
	result := plan.decide(tenASecond, rateLimit{DatabaseNow: databaseNoon},
		dueChecks(schedule.ClassOtherPolls, schedule.ClassOtherPolls, schedule.ClassWaiting))

	require.Equal(t, []int64{3, 1}, plan.Wanted)
	require.Equal(t, leasedCall{account: tenASecond.account, startAt: noon, urgent: true}, plan.planned[3])
	require.Equal(t, leasedCall{account: tenASecond.account, startAt: noon.Add(slotLength)}, plan.planned[1])
	require.Equal(t, []rateLimit{{DatabaseNow: databaseNoon, NextCallAt: databaseNoon.Add(2 * slotLength), Turn: 2}}, plan.Limits)
	require.Equal(t, &leaseResult{more: true, from: noon.Add(-2 * time.Second), nextCallAt: noon.Add(2 * slotLength)}, result)
}

func TestWhatHoldsAnAccountBackIsInItsResult(t *testing.T) {
	later, latest := noon.Add(time.Minute), noon.Add(time.Hour)
	for _, c := range []struct {
		name  string
		limit rateLimit
		class schedule.Class
		want  leaseResult
	}{
		{"the rate", rateLimit{NextCallAt: databaseNoon.Add(time.Minute)}, schedule.ClassFirstHints, leaseResult{urgent: true, nextCallAt: later}},
		{"calls in flight", rateLimit{InFlight: 8}, schedule.ClassOtherPolls, leaseResult{full: true, nextCallAt: noon}},
		{
			"a Retry-After that outlasts the probe's pause", rateLimit{PausedUntil: latest, Failures: probingAt(later)}, schedule.ClassOtherPolls,
			leaseResult{full: true, nextCallAt: noon, probing: true, backoffUntil: latest},
		},
		{
			"the pause before a probe", rateLimit{Failures: probingAt(later)}, schedule.ClassFirstHints,
			leaseResult{urgent: true, full: true, nextCallAt: noon, probing: true, backoffUntil: later},
		},
		{
			"only the probe in flight, if someone waits", rateLimit{Failures: probingAt(later), InFlight: 1}, schedule.ClassWaiting,
			leaseResult{urgent: true, full: true, nextCallAt: noon, probing: true},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			plan := planFor(1)
			c.limit.DatabaseNow = databaseNoon
			c.want.more, c.want.from = true, noon
			require.Equal(t, &c.want, plan.decide(tenASecond, c.limit, dueChecks(c.class)))
			require.Empty(t, plan.Wanted)
			require.Empty(t, plan.Limits, "a limit that is not spent is not written")
		})
	}
}

func TestANeedlessCheckEndsWithoutACallEvenDuringAPause(t *testing.T) {
	plan, candidates := planFor(1), dueChecks(schedule.ClassWaiting)
	candidates[0].Needless = true
	result := plan.decide(tenASecond, rateLimit{DatabaseNow: databaseNoon, PausedUntil: noon.Add(time.Hour)}, candidates)
	require.Equal(t, []int64{1}, plan.Needless)
	require.Equal(t, &leaseResult{needless: 1, more: true, from: noon}, result)
}

func TestPollsWaitWhileTheirLedgerIsCoveringThem(t *testing.T) {
	for hasLedger, want := range map[bool][]int64{true: {3}, false: {1, 2, 3}} {
		plan := planFor(5)
		plan.covering = true
		plan.decide(tenASecond, rateLimit{DatabaseNow: databaseNoon, HasLedger: hasLedger},
			dueChecks(schedule.ClassYoungPolls, schedule.ClassOtherPolls, schedule.ClassHintRetries))
		require.ElementsMatch(t, want, plan.Wanted)
	}
}

func TestTheAccountsOfOneLeaseShareTheWorkersRoom(t *testing.T) {
	plan := planFor(1)
	plan.load.probes = maxProbes - 1
	for range 2 {
		plan.decide(tenASecond, rateLimit{DatabaseNow: databaseNoon, Failures: probingAt(noon)}, dueChecks(schedule.ClassFirstHints))
	}
	require.Equal(t, load{calls: 1, probes: maxProbes}, plan.load)
}

func TestADelayIsSavedEvenIfNoCallIsLeased(t *testing.T) {
	plan, late := planFor(1), tenASecond
	late.delay = time.Second
	limit := rateLimit{DatabaseNow: databaseNoon, NextCallAt: databaseNoon.Add(time.Second)}
	require.False(t, plan.decide(late, limit, nil).more)
	require.Equal(t, []rateLimit{limit}, plan.Limits)
}
