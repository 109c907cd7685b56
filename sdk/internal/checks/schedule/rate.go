package schedule

import (
	"math"
	"time"
)

const (
	// slack is how much unused allowance is kept, so that calls can be granted in
	// small groups.
	slack = 100 * time.Millisecond

	// lateness is how long after its grant a call may reach the provider without
	// crowding those of the next second.
	lateness = 100 * time.Millisecond
)

// Rate spaces an account's calls so that no second holds more than PerSecond.
type Rate struct{ PerSecond float64 }

// Slack and lateness are paid for by spacing calls a little wider.
func (r Rate) interval() time.Duration {
	return max(time.Duration(math.Ceil(float64(time.Second+slack+lateness)/r.PerSecond)), 1)
}

func earliest(nextCallAt, now time.Time) time.Time {
	if floor := now.Add(-slack); nextCallAt.Before(floor) {
		return floor
	}
	return nextCallAt
}

// Allowed returns how many calls may start now.
func (r Rate) Allowed(nextCallAt, now time.Time) int {
	from := earliest(nextCallAt, now)
	if from.After(now) {
		return 0
	}
	return int(now.Sub(from)/r.interval()) + 1
}

// Spend returns the new nextCallAt after some calls have started.
func (r Rate) Spend(nextCallAt, now time.Time, calls int) time.Time {
	return earliest(nextCallAt, now).Add(time.Duration(calls) * r.interval())
}
