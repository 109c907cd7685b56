package tasks

import (
	"errors"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/internal/jobs"
)

var schedule = []time.Duration{10 * time.Second, 30 * time.Second, 2 * time.Minute, 10 * time.Minute, time.Hour}

func newWorker() *Worker {
	return NewWorker(Config{RetrySchedule: schedule, Concurrency: 4, Now: func() time.Time { return time.Unix(1e9, 0) }})
}

func TestATaskCarriesWhatIsLeftOfTheSchedule(t *testing.T) {
	for used := range schedule {
		task := newWorker().newTask(jobs.Job{Lane: jobs.TaskLane("receipt"), Attempts: used})
		for retried, want := range schedule[used:] {
			assert.Equal(t, want, RetryDelay(retried, nil, task))
		}
	}
	assert.GreaterOrEqual(t, RetryDelay(0, nil, asynq.NewTask("the app's own", nil)), 15*time.Second)
}

func TestWhatAsynqShowsOfATask(t *testing.T) {
	const patience = 4 * time.Second
	r := reader{Worker: newWorker(), patience: patience}
	retryIn := jobs.RetryIn(time.Hour, errors.New("busy")).Error()
	for name, c := range map[string]struct {
		info      asynq.TaskInfo
		unchanged time.Duration
		losses    int
		want      *jobs.Setback
	}{
		"pending":              {info: asynq.TaskInfo{State: asynq.TaskStatePending}, unchanged: time.Hour},
		"running":              {info: asynq.TaskInfo{State: asynq.TaskStateActive, Timeout: time.Hour}, unchanged: time.Hour},
		"running for ever":     {info: asynq.TaskInfo{State: asynq.TaskStateActive, Timeout: time.Minute}, unchanged: time.Hour, want: &jobs.Setback{Lost: true}},
		"just gone":            {},
		"gone":                 {unchanged: patience, want: &jobs.Setback{Lost: true}},
		"gone again and again": {unchanged: patience, losses: mostLosses - 1, want: &jobs.Setback{Lost: true, Dead: true}},
		"to be retried":        {info: asynq.TaskInfo{State: asynq.TaskStateRetry, Retried: 2}, want: &jobs.Setback{Attempts: 2, Queued: true}},
		"retried, whatever its error says": {
			info: asynq.TaskInfo{State: asynq.TaskStateRetry, Retried: 1, LastErr: retryIn}, want: &jobs.Setback{Attempts: 1, Queued: true},
		},
		"archived":            {info: asynq.TaskInfo{State: asynq.TaskStateArchived, Retried: 5}, want: &jobs.Setback{Attempts: 6, Dead: true}},
		"on its own schedule": {info: asynq.TaskInfo{State: asynq.TaskStateArchived, LastErr: retryIn}, want: &jobs.Setback{Attempts: 1}},
		"killed on its last attempt": {
			info: asynq.TaskInfo{State: asynq.TaskStateArchived, Retried: 5, LastErr: asynq.ErrLeaseExpired.Error()}, want: &jobs.Setback{Attempts: 5, Lost: true},
		},
	} {
		got, changed := r.setbackOf(handedOver{Job: jobs.Job{Losses: c.losses}, Settled: true}, &c.info, c.unchanged)
		require.Equal(t, c.want != nil, changed, name)
		if changed {
			assert.Equal(t, *c.want, jobs.Setback{Attempts: got.Attempts, Dead: got.Dead, Queued: got.Queued, Lost: got.Lost}, name)
		}
	}
}

func TestAccountsThatHangShareHalfOfThePlaces(t *testing.T) {
	p := &newWorker().places
	first, second, healthy := sender{"task:mail", "a"}, sender{"task:sms", "b"}, sender{"task:mail", "c"}
	p.noteEnd(first, true)
	p.noteEnd(second, true)
	require.Equal(t, []bool{true, true, false, false, true}, []bool{p.take(first), p.take(second), p.take(first), p.take(second), p.take(healthy)})
	p.noteEnd(first, false)
	require.True(t, p.take(first), "one has ended in time")
	keys, room := p.hangingIn("task:sms")
	require.Equal(t, []string{"b"}, keys)
	require.Equal(t, 2, room)
	_, room = p.hangingIn("task:mail")
	require.Equal(t, 1, room)
}

func TestAsManyTasksWaitInRedisAsAsynqTakesInASecond(t *testing.T) {
	var l line
	start := time.Now()
	fill := func(after time.Duration, pending int) int {
		room := l.room(start.Add(after), pending, 32)
		l.pending += max(room, 0)
		return room
	}
	require.Equal(t, 32, fill(0, 0))
	require.Zero(t, fill(100*time.Millisecond, 32), "it has taken none")
	require.Equal(t, 64, fill(200*time.Millisecond, 0))
	for range 10 {
		fill(300*time.Millisecond, 0)
	}
	require.Equal(t, mostPending, l.pending)
	require.Equal(t, 32, fill(time.Minute, l.pending)+mostPending)
}
