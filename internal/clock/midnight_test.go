package clock_test

import (
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/internal/clock"
)

func TestMidnightIsTheFirstInstantOfItsDay(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"UTC", "Africa/Porto-Novo", "Africa/Cairo", "America/Havana", "America/Santiago", "Asia/Amman", "Asia/Kathmandu"} {
		zone, err := time.LoadLocation(name)
		require.NoError(t, err)
		first := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
		for n := range 5 * 365 {
			start, date := clock.Midnight(first, n, zone), first.AddDate(0, 0, n).Format(time.DateOnly)
			require.Equal(t, date, start.Format(time.DateOnly), name)
			require.Less(t, start.Add(-time.Second).Format(time.DateOnly), date, name)
		}
	}
}
