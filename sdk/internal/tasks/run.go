package tasks

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hibiken/asynq"

	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/text"
)

// archiveTime is enough for asynq to archive a task, whose copy can then be deleted.
const archiveTime = time.Second

type runKey struct{}

// Run is what a running task may know about itself.
type Run struct {
	Key     string
	Attempt int
}

// Running works on any asynq server. It returns the zero Run outside one of payonce's tasks.
func Running(ctx context.Context) Run {
	if run, found := ctx.Value(runKey{}).(Run); found {
		return run
	}
	lease, _ := asynq.GetTaskID(ctx)
	id, ours := parseID(lease)
	if !ours {
		return Run{}
	}
	retried, _ := asynq.GetRetryCount(ctx)
	return Run{Key: id.key, Attempt: id.attempts + retried + 1}
}

// ProcessTask runs a task on an asynq server, and records its outcome.
func (w *Worker) ProcessTask(ctx context.Context, task *asynq.Task) error {
	handler, known := w.Handlers[task.Type()]
	switch {
	case !known:
		// A ServeMux matches by prefix.
		return asynq.NotFound(ctx, task)
	case task.Headers()[headerInstallation] != w.Installation:
		// The app has enqueued this one itself.
		return handler.ProcessTask(ctx, task)
	}
	job := jobOf(ctx, task)
	from := sender{job.Lane, job.AccountKey}
	queue, _ := asynq.GetQueueName(ctx)
	if queue != w.queueOf(job.Lane) {
		from.line = jobs.QueueLine(queue)
	}
	if !w.places.take(from) {
		return w.makeWay(job)
	}
	defer w.places.giveBack(from)

	err := w.call(ctx, job, task)
	if errors.Is(ctx.Err(), context.Canceled) && err != nil {
		// asynq has taken it back, as at a shutdown.
		return err
	}
	w.places.noteEnd(from, timedOut(err))
	if done, ended := w.completionOf(job, err); ended {
		w.noteCompletion(done)
		return storable(err)
	}
	retried, _ := asynq.GetRetryCount(ctx)
	wait, again := waitAfter(task, retried)
	setback := w.failure(job, err, wait, again)
	if recordErr := w.setBack(job, setback, err); recordErr != nil {
		// Postgres may be why it failed. It is handed over again, with no attempt used.
		return storable(fmt.Errorf("%w; that could not be recorded: %w", err, asynq.RevokeTask))
	}
	if b := w.broker.Load(); b != nil && !setback.Queued {
		time.AfterFunc(archiveTime, func() { b.forget(queue, job.Lease) })
	}
	return storable(err)
}

func (w *Worker) makeWay(job jobs.Job) error {
	// If this fails, the task is found to be gone and is handed over again.
	_ = w.setBack(job, jobs.Setback{At: w.Now(), Attempts: job.Attempts}, nil)
	return fmt.Errorf("its account's tasks hang, so it makes way for others: %w", asynq.RevokeTask)
}

// call runs the app's handler, which may panic or hang.
func (w *Worker) call(ctx context.Context, job jobs.Job, task *asynq.Task) error {
	ctx = context.WithValue(ctx, runKey{}, Run{Key: job.TaskKey, Attempt: job.Attempts + 1})
	return jobs.Traced(ctx, w.Telemetry, job, func(ctx context.Context) error {
		return jobs.CallApp(ctx, w.Timeout, func(ctx context.Context) error { return w.Handlers[task.Type()].ProcessTask(ctx, task) })
	})
}

func (w *Worker) completionOf(job jobs.Job, err error) (done completion, ended bool) {
	done = completion{id: job.ID, key: job.TaskKey, detail: job.Name(), at: w.Now()}
	if errors.Is(err, asynq.RevokeTask) {
		done.detail = jobs.Describe(job, fmt.Errorf("revoked: %w", err))
	}
	return done, err == nil || errors.Is(err, asynq.RevokeTask)
}

// failure uses an attempt. wait is the pause before the retry, if asynq has one left.
func (w *Worker) failure(job jobs.Job, err error, wait time.Duration, again bool) jobs.Setback {
	again = again && !errors.Is(err, asynq.SkipRetry)
	if asked, found := jobs.AskedWait(err.Error()); found && !again && !jobs.IsPermanent(err) {
		return jobs.Failure(job, w.Now(), err, asked, true)
	}
	setback := jobs.Failure(job, w.Now(), err, wait, again)
	setback.Queued = !setback.Dead
	return setback
}

func (w *Worker) setBack(job jobs.Job, setback jobs.Setback, cause error) error {
	jobs.LogSetback(w.Logger, job, setback, cause)
	return bounded(func(ctx context.Context) error { return jobs.SetBack(ctx, w.Pool, job, setback) })
}

// cleanError has a text that asynq can store. One that is not UTF-8 would leave its task active.
type cleanError struct{ error }

func (e cleanError) Error() string { return text.Clean(e.error.Error(), len(e.error.Error())) }
func (e cleanError) Unwrap() error { return e.error }

func storable(err error) error {
	if err == nil {
		return nil
	}
	return cleanError{err}
}
