package tasks

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/payonce/payonce/sdk/internal/jobs"
)

// drainBatch is how many tasks of a line RunDue leases at once.
const drainBatch = 100

// RunDue runs the tasks that are due and have a handler here, one at a time and
// without Redis. It reports whether there were any.
func (w *Worker) RunDue(ctx context.Context) (busy bool, err error) {
	due, err := leaseOfTypes(ctx, w.Pool, w.lanes(), rand.Text(), w.Now(), drainBatch)
	for i, job := range due {
		if err := errors.Join(ctx.Err(), w.runHere(ctx, job)); err != nil {
			return true, errors.Join(err, bounded(func(ctx context.Context) error { return release(ctx, w.Pool, due[i:]) }))
		}
	}
	return len(due) > 0, err
}

func (w *Worker) runHere(ctx context.Context, job jobs.Job) error {
	task := w.newTask(job)
	err := w.call(ctx, job, task)
	if done, ended := w.completionOf(job, err); ended {
		return complete(ctx, w.Pool, []completion{done})
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	wait, again := waitAfter(task, 0)
	setback := w.failure(job, err, wait, again)
	setback.Queued = false
	return w.setBack(job, setback, err)
}

func (w *Worker) lanes() (lanes []string) {
	for taskType := range w.Handlers {
		lanes = append(lanes, jobs.TaskLane(taskType))
	}
	return lanes
}
