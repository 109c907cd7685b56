package schedule

import (
	"time"
)

const (
	// probeAfter is how many failures in a row leave an account one call at a time.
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

// AfterFailure returns an account's failures after one more call without an answer.
// A check that keeps failing while others are answered says nothing of the account.
func AfterFailure(t Failures, check Check, failure Failure, now time.Time) Failures {
	switch probing := !t.ProbeAt.IsZero(); {
	case failure == RateLimited, !probing && check.Errors > 0 && failure != Refused:
		t.Count = max(t.Count, 1)
	case failure == Unavailable:
		t.Count++
	default:
		t.Count = max(t.Count+1, probeAfter)
	}
	if t.Count >= probeAfter {
		slowest := slowestProbe
		if failure == Refused {
			slowest = slowestRefusedProbe
		}
		t.ProbeAt = now.Add(min(time.Second<<min(t.Count-probeAfter, 10), slowest))
	}
	return t
}

// Failures is how badly an account's calls are going.
type Failures struct {
	LastError string
	Count     int

	// ProbeAt is set while the account gets one call at a time, and is when the next may be made.
	ProbeAt time.Time
}
