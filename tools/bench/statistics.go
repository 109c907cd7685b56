package main

import (
	"slices"
	"time"

	"github.com/payonce/payonce/cmd/payonce/bench"
)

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

func difference(name, meaning string, a, b float64) bench.Figure {
	return bench.Figure{Name: name, Meaning: meaning, Sides: []bench.Number{bench.Number(a), bench.Number(b)}, Value: bench.Number(a - b)}
}
