package jobs

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/payonce/payonce/sdk/internal/loop"
	"github.com/payonce/payonce/sdk/internal/pg"
)

const (
	// The relay's pause after it has sent something, and while tasks wait for room.
	relayBusyPause = 50 * time.Millisecond
	relayFullPause = 150 * time.Millisecond
)

// Queue carries dispatches to the engines that serve their lane.
type Queue interface {
	Send(ctx context.Context, d Dispatch) error

	// Lost returns those of the dispatches that it will not deliver.
	Lost(ctx context.Context, dispatches []Dispatch) ([]Dispatch, error)
}

// relay is what an engine remembers from one look for due jobs to the next.
type relay struct {
	*Engine

	// since is, by lane, a due time before which no job was left to start. A long
	// transaction keeps finished jobs in the indexes, and starting there skips them.
	// A sweep starts from the beginning, for any job that was committed late.
	since          map[string]time.Time
	sweeps, audits loop.Pace

	// unstarted means that the last look saw a due task that had not started.
	unstarted bool
}

// Process runs a dispatch's tasks, and returns when they have ended.
func (e *Engine) Process(ctx context.Context, d Dispatch) {
	if !e.admit() {
		e.recall(d)
		return
	}
	defer e.running.Done()
	var tasks []Job
	lease := rand.Text()
	e.persist(e.stopping, "start tasks", func(ctx context.Context) (err error) {
		tasks, err = startTasks(ctx, e.Control, d, lease)
		return err
	})
	e.hold(tasks)

	// asynq's deadline and lease mean nothing here, but an app's middleware may
	// have added values.
	ctx = context.WithoutCancel(ctx)
	for _, task := range tasks {
		e.aloneIfSuspect(task, func() { e.finish(task, e.execute(ctx, task)) })
	}
}

// Relay moves due tasks to the queue, and recalls those that it loses, until ctx ends.
func (e *Engine) Relay(ctx context.Context, queue Queue) {
	woken, unsubscribe := e.Waker.Subscribe(pg.TopicTasks)
	defer unsubscribe()
	report := loop.ErrorLogger{Logger: e.Logger, Doing: "dispatch tasks"}
	r := relay{Engine: e, audits: loop.Pace{Least: e.Lease / beatsPerLease}}
	for ctx.Err() == nil {
		sent, err := r.relayDue(ctx, queue)
		if err == nil && r.audits.Due() {
			err = r.audits.Run(func() error { return e.recallLost(ctx, queue) })
		}
		switch report.Observe(ctx, err); {
		case err != nil:
			loop.Sleep(ctx, errorPause)
		case sent:
			loop.Sleep(ctx, relayBusyPause)
		case r.unstarted:
			loop.Sleep(ctx, relayFullPause)
		default:
			loop.Await(ctx, woken)
		}
	}
}

func (r *relay) relayDue(ctx context.Context, queue Queue) (sent bool, err error) {
	// A stop must not cut in between marking jobs queued and sending them.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), statementTimeout)
	defer cancel()
	var dispatches []Dispatch
	dispatch := func(since map[string]time.Time) error {
		now := r.Now()
		marked, oldest, err := dispatchTasks(ctx, r.Control, r.TaskLanes, since, now, rand.Text())
		if err != nil {
			return err
		}
		r.unstarted = false
		for _, lane := range r.TaskLanes {
			at, found := oldest[lane.Name]
			r.unstarted = r.unstarted || (found && !at.After(now))
			if !found || at.After(now.Add(-commitLag)) {
				oldest[lane.Name] = now.Add(-commitLag)
			}
		}
		dispatches, r.since = marked, oldest
		return nil
	}
	if r.sweeps.Due() {
		err = r.sweeps.Run(func() error { return dispatch(nil) })
	} else {
		err = dispatch(r.since)
	}
	if err != nil {
		return false, err
	}
	for i, d := range dispatches {
		if err := queue.Send(ctx, d); err != nil {
			r.recall(dispatches[i:]...)
			return false, err
		}
	}
	return len(dispatches) > 0, nil
}

// recallLost asks the queue about dispatches that are slow to start, so that a
// backlog is not sent over and over.
func (e *Engine) recallLost(ctx context.Context, queue Queue) error {
	var queued []Dispatch
	err := bounded(ctx, func(ctx context.Context) (err error) {
		queued, err = queuedDispatches(ctx, e.Control, e.TaskLanes, e.Lease/3)
		return err
	})
	if err != nil {
		return err
	}
	lost, err := queue.Lost(ctx, queued)
	if err != nil {
		return err
	}
	if len(lost) > 0 {
		e.Logger.Info("sending lost dispatches again", "dispatches", len(lost))
		e.recall(lost...)
	}
	return nil
}

// recall is best effort: recallLost finds what it misses.
func (e *Engine) recall(dispatches ...Dispatch) {
	err := bounded(context.Background(), func(ctx context.Context) error {
		return recallDispatches(ctx, e.Control, dispatches)
	})
	if err != nil {
		e.Logger.Warn("could not recall dispatches", "error", err)
	}
}
