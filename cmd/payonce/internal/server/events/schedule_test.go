package events

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestTheScheduleLastsThreeDays(t *testing.T) {
	t.Parallel()
	first := []time.Duration{10 * time.Second, 30 * time.Second, 2 * time.Minute, 10 * time.Minute, time.Hour}
	var total time.Duration
	for attempt := 1; ; attempt++ {
		wait, again := nextWait(attempt, "", time.Now())
		if !again {
			break
		}
		if total += wait; attempt <= len(first) {
			assert.InDelta(t, 1.05, float64(wait)/float64(first[attempt-1]), 0.0501)
		}
	}
	assert.InDelta(t, 76, total.Hours(), 4)
}

func TestRetryAfterLengthensAWaitWithinBounds(t *testing.T) {
	t.Parallel()
	now := time.Now().Truncate(time.Second)
	for header, want := range map[string]time.Duration{
		"600": 10 * time.Minute, now.Add(time.Hour).UTC().Format(http.TimeFormat): time.Hour,
		"99999999999999999999": 6 * time.Hour,
		"0":                    10 * time.Second, "-5": 10 * time.Second, "soon": 10 * time.Second,
	} {
		wait, _ := nextWait(1, header, now)
		assert.InDelta(t, 1.05, float64(wait)/float64(want), 0.0501, header)
	}
}
