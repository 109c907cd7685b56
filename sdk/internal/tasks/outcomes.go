package tasks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hibiken/asynq"

	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/loop"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/paytype"
)

const (
	readPause = 500 * time.Millisecond
	readBatch = 500

	// mostLosses is how often a task may vanish before a person is asked why.
	mostLosses = 5

	// recoveryTime is more than asynq takes to find the task of a dead worker.
	recoveryTime = 3 * time.Minute
)

// reader asks asynq what became of the tasks that no worker has reported on.
type reader struct {
	*Worker
	broker *broker

	// patience is how long a hand-over may take.
	patience time.Duration

	// sightings are those of the last pass, by asynq's id.
	sightings map[string]sighting
}

// sighting is how a task has stood since a time. The zero state is "gone".
type sighting struct {
	state   asynq.TaskState
	retried int
	since   time.Time
}

// run reads outcomes while there are tasks in flight, until ctx ends.
func (r *reader) run(ctx context.Context) {
	woken, unsubscribe := r.Waker.Subscribe(pg.TopicJobs)
	defer unsubscribe()
	report := loop.ErrorLogger{Logger: r.Logger, Doing: "read the outcomes of tasks"}
	for {
		started := time.Now()
		report.Observe(ctx, r.pass(ctx))
		if !loop.Sleep(ctx, max(readPause, min(time.Since(started), r.patience))) || !loop.Await(ctx, woken) {
			return
		}
	}
}

func (r *reader) pass(ctx context.Context) error {
	seen, lists := map[string]sighting{}, pendingLists{}
	defer func() { r.sightings = seen }()
	for afterID := int64(0); ctx.Err() == nil; {
		var page []handedOver
		err := bounded(func(ctx context.Context) (err error) {
			page, err = unreported(ctx, r.Pool, r.lanes(), r.Now(), r.patience, afterID, readBatch)
			return err
		})
		if err == nil {
			err = r.readPage(ctx, page, seen, lists)
		}
		if err != nil || len(page) < readBatch {
			return err
		}
		afterID = page[len(page)-1].ID
	}
	return nil
}

func (r *reader) readPage(ctx context.Context, page []handedOver, seen map[string]sighting, lists pendingLists) error {
	var done []completion
	var spent []*asynq.TaskInfo
	for _, task := range page {
		id := task.Lease
		info, err := r.broker.find(ctx, r.queueOf(task.Line), id, task.Settled, lists)
		if err != nil {
			return err
		}
		now := sighting{state: info.State, retried: info.Retried, since: time.Now()}
		if last, found := r.sightings[id]; found && last.state == now.state && last.retried == now.retried {
			now = last
		}
		seen[id] = now

		if info.State == asynq.TaskStateCompleted {
			r.places.noteEnd(sender{task.Line, task.AccountKey}, false)
			done, spent = append(done, completion{id: task.ID, key: task.TaskKey, detail: task.Name(), at: r.Now()}), append(spent, info)
			continue
		}
		setback, changed := r.setbackOf(task, info, time.Since(now.since))
		if !changed {
			continue
		}
		if err := r.setBack(task.Job, setback, nil); err != nil {
			return err
		}
		if !setback.Queued {
			spent = append(spent, info)
		}
	}
	if len(done) > 0 {
		if err := bounded(func(ctx context.Context) error { return complete(ctx, r.Pool, done) }); err != nil {
			return err
		}
	}
	for _, info := range spent {
		r.broker.forget(info.Queue, info.ID)
	}
	return nil
}

// setbackOf compares a task's row with what asynq has shown of it for a while.
func (r *reader) setbackOf(task handedOver, info *asynq.TaskInfo, unchanged time.Duration) (setback jobs.Setback, changed bool) {
	job := task.Job
	id, _ := parseID(job.Lease)
	failed := id.attempts + info.Retried
	switch archived := info.State == asynq.TaskStateArchived; {
	case info.State == 0:
		// A worker may be about to record that it is done.
		return r.loss(job, "it vanished from Redis"), task.Settled && unchanged >= r.patience/2
	case info.State == asynq.TaskStateActive && unchanged > info.Timeout+recoveryTime:
		return r.loss(job, "Redis lost track of it"), true
	case archived && info.LastErr == asynq.ErrLeaseExpired.Error():
		job.Attempts = failed
		return r.loss(job, "its worker vanished"), true
	case archived:
		job.Attempts = failed
		setback = r.failure(job, errors.New(cmp.Or(info.LastErr, "someone archived it in asynq")), 0, false)
	case failed > job.Attempts:
		job.Attempts = failed - 1
		setback = r.failure(job, errors.New(info.LastErr), max(time.Until(info.NextProcessAt), 0), true)
	default:
		return jobs.Setback{}, false
	}
	r.places.noteEnd(sender{task.Line, task.AccountKey}, saysTimedOut(info.LastErr))
	return setback, true
}

// loss uses no attempt.
func (r *reader) loss(job jobs.Job, cause string) jobs.Setback {
	setback := jobs.Setback{At: r.Now(), DueAt: job.DueAt, Attempts: job.Attempts, Lost: true, Verdict: paytype.VerdictInterrupted}
	err := errors.New(cause)
	if job.Losses+1 >= mostLosses {
		setback.Dead, setback.Verdict = true, paytype.VerdictDead
		err = fmt.Errorf("%s, and it has been lost %d times: is it being revoked or deleted, or does it kill its worker?", cause, mostLosses)
	}
	setback.Detail = jobs.Describe(job, err)
	return setback
}
