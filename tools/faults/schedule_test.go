//go:build unix

package main

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheFullRunIsWhatTheDocsPromise(t *testing.T) {
	o, err := parseOptions(nil)
	require.NoError(t, err)
	assert.Equal(t, 100_000, o.payments)
	assert.GreaterOrEqual(t, len(newSchedule(o.seed, o.payments, o.thinning).faults), 200)
}

func TestTheLongRunIsWhatTheDocsPromise(t *testing.T) {
	o, err := parseOptions([]string{"-long"})
	require.NoError(t, err)
	assert.Equal(t, []int{200_000, 1000}, []int{o.runs * o.payments, o.merchants})
	times := make([]int, len(kinds))
	for _, f := range newSchedule(o.seed, o.payments, o.thinning).faults {
		times[f.kind] += o.runs
	}
	assert.GreaterOrEqual(t, slices.Min(times), 4)
}

func TestTheShortRunHasEveryKindOfFaultDuringTraffic(t *testing.T) {
	o, err := parseOptions([]string{"-short"})
	require.NoError(t, err)
	seen := map[int]bool{}
	for _, f := range newSchedule(o.seed, o.payments, o.thinning).faults {
		seen[f.kind] = true
		assert.Less(t, f.afterPayments, o.payments)
	}
	assert.Len(t, seen, len(kinds))
}

func TestTheSeedFixesTheSchedule(t *testing.T) {
	assert.Equal(t, newSchedule(7, 5000, 1).faults, newSchedule(7, 5000, 1).faults)
	assert.NotEqual(t, newSchedule(7, 5000, 1).faults, newSchedule(8, 5000, 1).faults)
}

func TestAFaultThatMissesIsInjectedAgain(t *testing.T) {
	var tries int
	k := kind{inject: func(context.Context, *world, *rand.Rand) error {
		if tries++; tries < 3 {
			return errMissed
		}
		return nil
	}}
	require.NoError(t, k.strike(t.Context(), nil, 1, time.Minute))
	assert.Equal(t, 3, tries)

	k.inject = func(context.Context, *world, *rand.Rand) error { return errMissed }
	assert.ErrorContains(t, k.strike(t.Context(), nil, 1, time.Millisecond), "no effect")
}
