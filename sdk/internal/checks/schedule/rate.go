package schedule

import (
	"math"
	"time"
)

// Margin is how much later than another a call may reach the provider without
// crowding the calls of the next second. It costs 4% of the allowance.
const Margin = 40 * time.Millisecond

// Rate gives each of an account's calls a time of its own, evenly spaced so that
// no second holds more than PerSecond.
type Rate struct{ PerSecond float64 }

// Interval is the time between two calls, in whole microseconds as Postgres keeps it.
func (r Rate) Interval() time.Duration {
	return time.Duration(math.Ceil(float64((time.Second+Margin).Microseconds())/r.PerSecond)) * time.Microsecond
}

// Slots returns the first free time for a call, and how many fit from then until
// now plus ahead. Time that has passed unused is not made up for.
func (r Rate) Slots(nextCallAt, now time.Time, ahead time.Duration) (first time.Time, calls int) {
	first = nextCallAt
	if first.Before(now) {
		first = now
	}
	room := now.Add(ahead).Sub(first)
	if room < 0 {
		return first, 0
	}
	return first, int(room/r.Interval()) + 1
}
