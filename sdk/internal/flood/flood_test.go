package flood

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var noon = time.Date(2026, time.March, 10, 12, 0, 0, 0, time.UTC)

// requireCap holds allow to 100 rows at once, and then one every 10 seconds.
func requireCap(t *testing.T, allow func(time.Time) bool) {
	t.Helper()
	for range 100 {
		require.True(t, allow(noon))
	}
	require.False(t, allow(noon))
	require.False(t, allow(noon.Add(9*time.Second)))
	require.True(t, allow(noon.Add(10*time.Second)))
	require.False(t, allow(noon.Add(10*time.Second)))
}

func TestEachAccountAndVerdictHasItsOwnCap(t *testing.T) {
	var c Counter
	for _, key := range []Key{{Account: "a", Verdict: "forged"}, {Account: "a", Verdict: "stale"}, {Account: "b", Verdict: "forged"}} {
		requireCap(t, func(now time.Time) bool { return c.Allow(key, now) })
	}
}

func TestCountsAreTakenOnce(t *testing.T) {
	var c Counter
	key := Key{Account: "a"}
	c.Add(key, 1)
	c.Add(key, 2)
	require.Equal(t, map[Key]int32{key: 3}, c.Take())
	require.Empty(t, c.Take())
}
