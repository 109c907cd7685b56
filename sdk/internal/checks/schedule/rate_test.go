package schedule_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/payonce/payonce/sdk/internal/checks/schedule"
)

// callTimes takes every slot that the rate offers after each pause.
func callTimes(rate schedule.Rate, ahead time.Duration, pausesMS []int) (calls []time.Time) {
	now, next := time.Unix(1e9, 0), time.Time{}
	for _, pause := range pausesMS {
		now = now.Add(time.Duration(pause) * time.Millisecond)
		slot, slots := rate.Slots(next, now, ahead)
		for range slots {
			calls, slot = append(calls, slot), slot.Add(rate.Interval())
		}
		next = slot
	}
	return calls
}

func TestNoSecondHoldsMoreCallsThanTheRateEvenIfSomeAreLate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(1, 50).Draw(t, "limit")
		ahead := time.Duration(rapid.IntRange(0, 500).Draw(t, "ahead")) * time.Millisecond
		calls := callTimes(schedule.Rate{PerSecond: float64(limit)}, ahead, rapid.SliceOfN(rapid.IntRange(0, 400), 1, 200).Draw(t, "pauses"))
		require.NotEmpty(t, calls)
		for i := limit; i < len(calls); i++ {
			require.GreaterOrEqual(t, calls[i].Sub(calls[i-limit].Add(schedule.Margin)), time.Second)
		}
	})
}

func TestABusyAccountUsesItsWholeRate(t *testing.T) {
	for _, limit := range []float64{1, 20, 500} {
		calls := callTimes(schedule.Rate{PerSecond: limit}, 60*time.Millisecond, slices.Repeat([]int{50}, 2000))
		require.InEpsilon(t, 100*limit, len(calls), 0.04)
	}
}
