package bench

import (
	"math"
	"slices"
	"time"
)

// median is NaN if there are no values.
func median(values []float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// percentile is the least value that p in a hundred do not exceed, or NaN if
// there are none. p is from 1 to 100.
func percentile(values []float64, p int) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	return slices.Sorted(slices.Values(values))[(len(values)*p+99)/100-1]
}

// busiestSecond is the most moments in any one second, wherever it starts.
func busiestSecond(moments []time.Time) (most int) {
	sorted := slices.SortedFunc(slices.Values(moments), time.Time.Compare)
	first := 0
	for last, moment := range sorted {
		for moment.Sub(sorted[first]) >= time.Second {
			first++
		}
		most = max(most, last-first+1)
	}
	return most
}

func collect[T any](items []T, value func(T) float64) []float64 {
	values := make([]float64, len(items))
	for i, item := range items {
		values[i] = value(item)
	}
	return values
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
