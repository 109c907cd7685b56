package checks

import (
	"time"

	"github.com/payonce/payonce/sdk/internal/checks/schedule"
)

// A worker's calls in flight. Each kind stops short of the next, so that providers
// that hang leave room for the others.
const (
	// From crowded on, an account gets a second call only once it has answered.
	crowded    = 250
	mostProbes = 250
	mostPolls  = 1500
	mostCalls  = 2000
)

// mostAtOnce bounds one lease for one account.
const mostAtOnce = 100

// load counts a worker's calls in flight, and the probes among them.
type load struct{ calls, probes int }

// room applies the account's limits and the worker's to the slots that its rate allows.
func (l load) room(b accountRequest, limit RateLimit, slots int, now time.Time) schedule.Room {
	probing := !limit.ProbeAt.IsZero()
	concurrency := b.account.CheckConcurrency
	if probing || (l.calls >= crowded && !b.proven) {
		concurrency = 1
	}
	if limit.PausedUntil.After(now) || (probing && l.probes >= mostProbes) {
		return schedule.Room{}
	}

	free := concurrency - limit.InFlight
	calls := min(slots, free, mostAtOnce, mostCalls-l.calls)
	if limit.ProbeAt.After(now) {
		// Whoever waits may probe early.
		return schedule.Room{schedule.ClassWaiting: calls}
	}
	retries := min(calls, mostPolls-l.calls)
	polls := retries
	if concurrency > 1 {
		// One place is kept for hints.
		polls = min(polls, free-1)
	}
	return schedule.Room{
		schedule.ClassWaiting: calls, schedule.ClassFirstHints: calls, schedule.ClassHintRetries: retries,
		schedule.ClassYoungPolls: polls, schedule.ClassOtherPolls: polls,
	}
}
