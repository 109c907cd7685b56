package schedule_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/payonce/payonce/sdk/internal/checks/schedule"
)

func TestNoSecondHoldsMoreCallsThanTheRate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(1, 50).Draw(t, "limit")
		rate := schedule.Rate{PerSecond: float64(limit)}
		now, next := time.Unix(1e9, 0), time.Time{}
		var calls []time.Time
		for _, pause := range rapid.SliceOfN(rapid.IntRange(0, 400), 1, 200).Draw(t, "pauses") {
			now = now.Add(time.Duration(pause) * time.Millisecond)
			allowed := rate.Allowed(next, now)
			next = rate.Spend(next, now, allowed)
			for range allowed {
				calls = append(calls, now)
			}
		}
		require.NotEmpty(t, calls)
		for i := limit; i < len(calls); i++ {
			require.GreaterOrEqual(t, calls[i].Sub(calls[i-limit]), time.Second)
		}
	})
}

func TestCallsThatStartLateDoNotCrowdTheNextSecond(t *testing.T) {
	const limit, late = 20, 100 * time.Millisecond
	rate := schedule.Rate{PerSecond: limit}
	start, next := time.Unix(1e9, 0), time.Time{}
	var calls int
	// The first grant's calls reach the provider late, and the others on time.
	for now := start; now.Before(start.Add(late + time.Second)); now = now.Add(time.Millisecond) {
		allowed := rate.Allowed(next, now)
		next = rate.Spend(next, now, allowed)
		if now.Equal(start) || now.Sub(start) >= late {
			calls += allowed
		}
	}
	require.InDelta(t, limit-1, calls, 1)
}
