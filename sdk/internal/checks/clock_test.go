package checks

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTheDatabaseClockGoesByItsQuickestRecentReading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var clock databaseClock
		// lagAfter observes a reading that was some time on its way, and returns how late the clock then is.
		lagAfter := func(travel time.Duration) time.Duration {
			const skew = 3 * time.Hour
			reading := time.Now().Add(skew)
			time.Sleep(travel)
			clock.observe(reading)
			return time.Until(clock.local(time.Now().Add(skew)))
		}
		require.Equal(t, 30*time.Millisecond, lagAfter(30*time.Millisecond))
		require.Equal(t, time.Millisecond, lagAfter(time.Millisecond))
		require.Equal(t, time.Millisecond, lagAfter(200*time.Millisecond))

		time.Sleep(5 * time.Second)
		require.Equal(t, 200*time.Millisecond, lagAfter(200*time.Millisecond), "either clock may have been set since")
	})
}
