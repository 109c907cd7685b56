package schedule

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestThePauseBeforeAFailingAccountsNextProbe(t *testing.T) {
	const notProbing = 0
	now := time.Date(2026, time.March, 10, 12, 0, 0, 0, time.UTC)
	times := func(n int, failure Failure) []Failure { return slices.Repeat([]Failure{failure}, n) }
	for _, c := range []struct {
		name        string
		failures    []Failure
		checkErrors int
		want        time.Duration
	}{
		{"two errors are chance", times(2, Unavailable), 0, notProbing},
		{"three are not", times(3, Unavailable), 0, time.Second},
		{"the pause doubles", times(5, Unavailable), 0, 4 * time.Second},
		{"up to 30 s", times(100, Unavailable), 0, 30 * time.Second},
		{"one hang is enough", times(1, Hung), 0, time.Second},
		{"refused keys are tried every 5 minutes", times(100, Refused), 0, 5 * time.Minute},
		{"a rate limit has its own pause", times(10, RateLimited), 0, notProbing},
		{"a check that always fails says nothing of the account", times(10, Hung), 1, notProbing},
		{"unless the keys are refused", times(1, Refused), 1, time.Second},
		{"or it is a probe", []Failure{Refused, Unavailable}, 1, 2 * time.Second},
	} {
		t.Run(c.name, func(t *testing.T) {
			var failures Failures
			for _, failure := range c.failures {
				failures = AfterFailure(failures, Check{Progress: Progress{Errors: c.checkErrors}}, failure, now)
			}
			require.Positive(t, failures.Count, "the account is shown as failing")
			if c.want == notProbing {
				require.Zero(t, failures.ProbeAt)
			} else {
				require.Equal(t, now.Add(c.want), failures.ProbeAt)
			}
		})
	}
}
