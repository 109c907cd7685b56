package schedule

import (
	"time"
)

const (
	// After probeAfter failures in a row an account gets one call at a time, a probe,
	// with pauses that double, until one is answered.
	probeAfter = 3

	slowestProbe = 30 * time.Second

	// Refused keys need a person, and providers lock out those who insist.
	slowestRefusedProbe = 5 * time.Minute
)

// Failure is why a call got no answer.
type Failure int

// The failures.
const (
	Unavailable Failure = iota
	RateLimited
	Hung
	Refused
)

// Failures is how badly an account's calls are going.
type Failures struct {
	LastError string
	Count     int

	// ProbeAt is set while the account gets one call at a time, and is when the next may be made.
	ProbeAt time.Time
}

// AfterFailure returns an account's failures after one more call without an answer.
// A check that keeps failing while others are answered says nothing of the account.
func AfterFailure(failures Failures, check Check, failure Failure, now time.Time) Failures {
	probing := !failures.ProbeAt.IsZero()
	switch {
	case failure == RateLimited, !probing && check.Errors > 0 && failure != Refused:
		failures.Count = max(failures.Count, 1)
	case failure == Unavailable:
		failures.Count++
	default:
		failures.Count = max(failures.Count+1, probeAfter)
	}
	if failures.Count >= probeAfter {
		slowest := slowestProbe
		if failure == Refused {
			slowest = slowestRefusedProbe
		}
		failures.ProbeAt = now.Add(min(time.Second<<min(failures.Count-probeAfter, 10), slowest))
	}
	return failures
}
