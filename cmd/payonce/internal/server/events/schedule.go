package events

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// longestRetryAfter bounds what a shop can ask for, so that every event ends.
const longestRetryAfter = 6 * time.Hour

// schedule is the wait after each failed attempt. It adds up to three days.
var schedule = slices.Concat(
	[]time.Duration{10 * time.Second, 30 * time.Second, 2 * time.Minute, 10 * time.Minute},
	slices.Repeat([]time.Duration{time.Hour}, 24),
	slices.Repeat([]time.Duration{3 * time.Hour}, 16),
)

// nextWait adds up to a tenth to each wait, so that a shop that comes back does
// not get everything at once.
func nextWait(attempt int, retryAfter string, now time.Time) (wait time.Duration, again bool) {
	if attempt > len(schedule) {
		return 0, false
	}
	wait = max(schedule[attempt-1], min(askedWait(retryAfter, now), longestRetryAfter))
	return wait + rand.N(wait/10), true
}

func askedWait(retryAfter string, now time.Time) time.Duration {
	if at, err := http.ParseTime(retryAfter); err == nil {
		return at.Sub(now)
	}
	seconds, _ := strconv.ParseUint(retryAfter, 10, 32) // zero if unreadable, the largest if too large
	return time.Duration(seconds) * time.Second
}
