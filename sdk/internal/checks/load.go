package checks

import (
	"time"

	"github.com/payonce/payonce/sdk/internal/checks/schedule"
)

// A worker's calls in flight. Each kind stops short of the next, so that providers
// that hang leave room for the others.
const (
	// From crowdedCalls on, an account gets a second call only once it has answered.
	crowdedCalls = 250
	maxProbes    = 250
	maxPolls     = 1500
	maxCalls     = 2000
)

// maxCallsPerLease bounds one lease for one account.
const maxCallsPerLease = 100

// load counts a worker's calls in flight, and the probes among them.
type load struct{ calls, probes int }

// room applies the account's limits and the worker's to the slots that its rate allows.
func (l load) room(request accountRequest, limit rateLimit, slots int, now time.Time) schedule.Room {
	probing := !limit.ProbeAt.IsZero()
	concurrency := request.account.CheckConcurrency
	if probing || (l.calls >= crowdedCalls && !request.answered) {
		concurrency = 1
	}
	if limit.PausedUntil.After(now) || (probing && l.probes >= maxProbes) {
		return schedule.Room{}
	}

	free := concurrency - limit.InFlight
	calls := min(slots, free, maxCallsPerLease, maxCalls-l.calls)
	if limit.ProbeAt.After(now) {
		// Whoever waits may probe early.
		return schedule.Room{schedule.ClassWaiting: calls}
	}
	retries := min(calls, maxPolls-l.calls)
	polls := retries
	if concurrency > 1 {
		// One call is kept for hints.
		polls = min(polls, free-1)
	}
	return schedule.Room{
		schedule.ClassWaiting: calls, schedule.ClassFirstHints: calls, schedule.ClassHintRetries: retries,
		schedule.ClassYoungPolls: polls, schedule.ClassOtherPolls: polls,
	}
}
