package checks

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/checks/schedule"
)

var noon = time.Date(2026, time.March, 10, 12, 0, 0, 0, time.UTC)

func probingAt(at time.Time) schedule.Failures { return schedule.Failures{Count: 3, ProbeAt: at} }

func TestRoomForCalls(t *testing.T) {
	room := func(urgent, retries, polls int) schedule.Room {
		return schedule.Room{
			schedule.ClassWaiting: urgent, schedule.ClassFirstHints: urgent, schedule.ClassHintRetries: retries,
			schedule.ClassYoungPolls: polls, schedule.ClassOtherPolls: polls,
		}
	}
	later := noon.Add(time.Second)
	for _, c := range []struct {
		name               string
		concurrency, slots int
		limit              rateLimit
		load               load
		answered           bool
		want               schedule.Room
	}{
		{name: "polls leave one call for a hint", concurrency: 8, slots: 20, want: room(8, 8, 7)},
		{name: "also the last one", concurrency: 8, slots: 20, limit: rateLimit{InFlight: 7}, want: room(1, 1, 0)},
		{name: "but not the only one", concurrency: 1, slots: 20, want: room(1, 1, 1)},
		{name: "the rate bounds all", concurrency: 8, slots: 3, want: room(3, 3, 3)},
		{name: "one lease is bounded", concurrency: 1000, slots: 1000, want: room(maxCallsPerLease, maxCallsPerLease, maxCallsPerLease)},
		{name: "none during a Retry-After", concurrency: 8, slots: 20, limit: rateLimit{PausedUntil: later}},
		{name: "all at its end", concurrency: 8, slots: 20, limit: rateLimit{PausedUntil: noon}, want: room(8, 8, 7)},
		{name: "a failing account gets one probe", concurrency: 8, slots: 20, limit: rateLimit{Failures: probingAt(noon)}, want: room(1, 1, 1)},
		{name: "and no second", concurrency: 8, slots: 20, limit: rateLimit{Failures: probingAt(noon), InFlight: 1}},
		{
			name: "only who waits may probe early", concurrency: 8, slots: 20, limit: rateLimit{Failures: probingAt(later)},
			want: schedule.Room{schedule.ClassWaiting: 1},
		},
		{name: "a worker's probes are bounded", concurrency: 8, slots: 20, limit: rateLimit{Failures: probingAt(noon)}, load: load{probes: maxProbes}},
		{name: "a crowded worker gives one call", concurrency: 8, slots: 20, load: load{calls: crowdedCalls}, want: room(1, 1, 1)},
		{name: "until it is answered", concurrency: 8, slots: 20, load: load{calls: crowdedCalls}, answered: true, want: room(8, 8, 7)},
		{name: "polls stop before urgent calls do", concurrency: 8, slots: 20, load: load{calls: maxPolls}, answered: true, want: room(8, 0, 0)},
		{name: "which stop too", concurrency: 8, slots: 20, load: load{calls: maxCalls}, answered: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			request := accountRequest{account: accounts.Account{CheckConcurrency: c.concurrency}, answered: c.answered}
			got := c.load.room(request, c.limit, c.slots, noon)
			for class := range got {
				got[class] = max(got[class], 0)
			}
			require.Equal(t, c.want, got)
		})
	}
}
