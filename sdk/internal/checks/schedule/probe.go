package schedule

import (
	"time"

	"github.com/payonce/payonce/sdk/internal/store"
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

// AfterFailure returns an account's trouble after one more call without an answer.
// A check that keeps failing while others are answered says nothing of the account.
func AfterFailure(t store.Trouble, check store.Check, failure Failure, now time.Time) store.Trouble {
	switch probing := !t.ProbeAt.IsZero(); {
	case failure == RateLimited, !probing && check.Errors > 0 && failure != Refused:
		t.Failures = max(t.Failures, 1)
	case failure == Unavailable:
		t.Failures++
	default:
		t.Failures = max(t.Failures+1, probeAfter)
	}
	if t.Failures >= probeAfter {
		slowest := slowestProbe
		if failure == Refused {
			slowest = slowestRefusedProbe
		}
		t.ProbeAt = now.Add(min(time.Second<<min(t.Failures-probeAfter, 10), slowest))
	}
	return t
}
