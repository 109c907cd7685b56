package loop

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

var errDown = errors.New("down")

func TestASlowChoreIsRepeatedLessOften(t *testing.T) {
	for took, want := range map[time.Duration]time.Duration{0: time.Second, time.Second: 20 * time.Second, time.Hour: 30 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			ctx, stop := context.WithCancel(t.Context())
			var starts []time.Time
			Repeat(ctx, slog.New(slog.DiscardHandler), "work", time.Second, func(context.Context) error {
				starts = append(starts, time.Now())
				time.Sleep(took)
				if len(starts) == 2 {
					stop()
				}
				return errDown
			})
			require.Len(t, starts, 2)
			require.Equal(t, want, starts[1].Sub(starts[0])-took)
		})
	}
}

func TestAPaceSlowsDownForCostButNotForFailure(t *testing.T) {
	for _, c := range []struct {
		took, want time.Duration
		err        error
	}{{0, time.Second, nil}, {time.Second, 9 * time.Second, nil}, {time.Hour, longestPause, nil}, {time.Hour, time.Second, errDown}} {
		synctest.Test(t, func(t *testing.T) {
			pace := Pace{Least: time.Second}
			require.True(t, pace.Due())
			require.Equal(t, c.err, pace.Run(func() error { time.Sleep(c.took); return c.err }))
			require.False(t, pace.Due())
			require.Equal(t, c.want, time.Until(pace.Next))
		})
	}
}

func TestAnOutageIsLoggedTwiceAMinuteAndItsEndOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		logger := ErrorLogger{Logger: slog.New(slog.NewTextHandler(&log, nil)), Doing: "work"}
		stopping, stop := context.WithCancel(t.Context())
		stop()
		logger.Observe(stopping, errDown)
		logger.Observe(t.Context(), nil)
		require.Empty(t, log.String())

		for range 60 {
			logger.Observe(t.Context(), errDown)
			time.Sleep(time.Second)
		}
		logger.Observe(t.Context(), nil)
		logger.Observe(t.Context(), nil)
		require.Equal(t, 2, strings.Count(log.String(), "cannot work"))
		require.Equal(t, 1, strings.Count(log.String(), "can work again"))
	})
}
