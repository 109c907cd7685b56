package schedule_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/payonce/payonce/sdk/internal/schedule"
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
				late := time.Duration(rapid.IntRange(0, 100).Draw(t, "late")) * time.Millisecond
				calls = append(calls, now.Add(late))
			}
		}
		require.NotEmpty(t, calls)
		slices.SortFunc(calls, time.Time.Compare)
		for i := limit; i < len(calls); i++ {
			require.GreaterOrEqual(t, calls[i].Sub(calls[i-limit]), time.Second)
		}
	})
}
