//go:build unix

package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAResumedTallyKeepsItsFailures(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tally.jsonl")
	first, err := readTally(path)
	require.NoError(t, err)
	require.NoError(t, first.add(outcome{Seed: 1, Merchants: 5, Paid: 100, Faults: 2}))
	require.NoError(t, first.verdict())
	require.NoError(t, first.add(outcome{Seed: 2, Merchants: 5, Paid: 50, Faults: 1, Broken: map[string]int{"doubled": 4}, Error: "broken rules: doubled"}))

	resumed, err := readTally(path)
	require.NoError(t, err)
	require.True(t, resumed.has(2))
	require.False(t, resumed.has(3))
	require.ErrorContains(t, resumed.verdict(), "seed 2: broken rules")
	var table strings.Builder
	resumed.print(&table)
	require.Regexp(t, `Sum +5 +150 +0 +0 +3 +0 +4 +0 `, table.String())
}
