package tasks

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/hibiken/asynq"

	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/loop"
	"github.com/payonce/payonce/sdk/internal/pg"
)

const (
	// The relay's pause after it has sent something, and while tasks wait for room.
	busyPause = 20 * time.Millisecond
	fullPause = 50 * time.Millisecond

	errorPause = time.Second

	// A queue has at most mostPending tasks waiting in Redis. The rest of a backlog
	// stays in Postgres, where accounts take turns.
	leastPending = 32
	mostPending  = 1024

	// outcomeLife is how long Redis keeps the outcome of another server's task, if no relay reads it.
	outcomeLife = 24 * time.Hour

	// timeoutGrace lets a worker's own timeout come before asynq's.
	timeoutGrace = 10 * time.Second
)

// line is what the relay remembers of one queue.
type line struct {
	// from is the account at which the next round begins.
	from string

	// pending is how many tasks were left waiting in Redis by the last round.
	pending int

	// taken counts those that asynq has taken since a time, and takenBefore in the second before it.
	since              time.Time
	taken, takenBefore int
}

// room is how many more tasks may wait in Redis. About a second's worth do, so that
// asynq does not run dry and another account's task does not wait long.
func (l *line) room(now time.Time, pending, least int) int {
	switch age := now.Sub(l.since); {
	case age >= 2*time.Second:
		l.since, l.taken, l.takenBefore = now, 0, 0
	case age >= time.Second:
		l.since, l.taken, l.takenBefore = now, 0, l.taken
	}
	l.taken, l.pending = l.taken+max(l.pending-pending, 0), pending
	return min(least+max(l.takenBefore, l.taken), mostPending) - pending
}

type relay struct {
	*Worker
	broker *broker
	lines  map[string]*line
}

// run hands due tasks to asynq, until ctx ends.
func (r *relay) run(ctx context.Context) {
	woken, unsubscribe := r.Waker.Subscribe(pg.TopicJobs)
	defer unsubscribe()
	report := loop.ErrorLogger{Logger: r.Logger, Doing: "hand tasks to asynq"}
	for ctx.Err() == nil {
		var sent, full bool
		// A stop must not cut in between leasing tasks and sending them.
		err := bounded(func(ctx context.Context) (err error) {
			sent, full, err = r.round(ctx)
			return err
		})
		switch report.Observe(ctx, err); {
		case err != nil:
			loop.Sleep(ctx, errorPause)
		case sent:
			loop.Sleep(ctx, busyPause)
		case full:
			loop.Sleep(ctx, fullPause)
		default:
			loop.Await(ctx, woken)
		}
	}
}

// round serves the named queues, and payonce's own for the types that this worker has.
func (r *relay) round(ctx context.Context) (sent, full bool, err error) {
	names, err := waitingLines(ctx, r.Pool)
	for _, name := range names {
		if taskType, own := jobs.TaskType(name); own && r.Handlers[taskType] == nil {
			continue
		}
		if r.lines[name] == nil {
			r.lines[name] = new(line)
		}
		room, roomErr := r.room(ctx, name)
		if roomErr != nil {
			return sent, full, roomErr
		}
		if room <= 0 {
			full = true
			continue
		}
		n, sendErr := r.handOver(ctx, name, room)
		sent, err = sent || n > 0, errors.Join(err, sendErr)
	}
	return sent, full, err
}

func (r *relay) room(ctx context.Context, name string) (int, error) {
	least := max(leastPending, r.Concurrency)
	pending, err := r.broker.countPending(ctx, r.queueOf(name))
	if _, named := jobs.QueueName(name); err == nil && named && pending >= least {
		// Some may be the app's own.
		var ours int
		ours, err = countInFlight(ctx, r.Pool, name, r.Now())
		pending = min(pending, ours)
	}
	if err != nil {
		return 0, err
	}
	return r.lines[name].room(time.Now(), pending, least), nil
}

func (r *relay) handOver(ctx context.Context, name string, room int) (sent int, err error) {
	l := r.lines[name]
	hanging, hangingRoom := r.places.hangingIn(name)
	request := jobs.Request{Line: name, Lease: rand.Text(), By: r.Now(), From: l.from, Skipped: hanging, MostAccounts: room, MostJobs: room}
	due, err := jobs.Lease(ctx, r.Pool, request)
	if err == nil && len(due) == 0 && l.from != "" {
		request.From = ""
		due, err = jobs.Lease(ctx, r.Pool, request)
	}
	if err != nil {
		return 0, err
	}
	l.from = request.Next(due)
	if len(hanging) > 0 && hangingRoom > 0 {
		// What was leased must be sent all the same.
		var few []jobs.Job
		few, err = leaseWithin(ctx, r.Pool, request, hanging, hangingRoom)
		due = append(due, few...)
	}
	for i, job := range due {
		if err := r.broker.enqueue(ctx, r.newTask(job), r.options(name, job)); err != nil {
			return i, errors.Join(err, bounded(func(ctx context.Context) error { return release(ctx, r.Pool, due[i:]) }))
		}
		l.pending++
	}
	if len(due) > 0 {
		r.broker.filled(r.queueOf(name))
	}
	return len(due), err
}

func (r *relay) options(name string, job jobs.Job) []asynq.Option {
	options := []asynq.Option{asynq.Queue(r.queueOf(name)), asynq.TaskID(job.Lease), asynq.MaxRetry(len(r.waitsLeft(job)))}
	if _, named := jobs.QueueName(name); named {
		// asynq takes whole seconds.
		return append(options, asynq.Timeout(max(r.Timeout, time.Second)), asynq.Retention(outcomeLife))
	}
	return append(options, asynq.Timeout(r.Timeout+timeoutGrace))
}
