package jobs

import (
	"context"
	"errors"
	"time"

	"github.com/hibiken/asynq"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/telemetry"
	"github.com/payonce/payonce/sdk/internal/text"
)

// Router gives each job to what runs its kind.
type Router struct {
	// Preparations run in a transaction of Pool, which completes the job.
	Preparations map[string]Preparation
	Pool         *pg.Pool

	// Calls talk to a provider, so they keep no transaction open and complete their job themselves.
	Calls map[string]func(context.Context, Job) error

	Tasks map[string]asynq.Handler

	HandlerTimeout, TaskTimeout time.Duration
	Telemetry                   *telemetry.Telemetry
}

// Execute is an [Engine]'s [Config.Execute].
func (r Router) Execute(ctx context.Context, job Job) error {
	ctx, span := r.Telemetry.Start(ctx, "payonce."+job.Kind, job.Trace)
	err := r.route(ctx, job)
	var failure string
	if err != nil {
		failure = text.Clean(err.Error(), text.MaxDetailLength)
	}
	r.Telemetry.Ran(ctx, job.Name(), err)
	span.End(job.Account, job.TransactionID, "", failure)
	return err
}

func (r Router) route(ctx context.Context, job Job) error {
	if prepare, known := r.Preparations[job.Kind]; known {
		return Transact(ctx, r.Pool, job, r.HandlerTimeout, prepare)
	}
	if call, known := r.Calls[job.Kind]; known {
		return call(ctx, job)
	}
	if job.Kind != KindTask {
		return Postpone(errors.New("only a newer release can run this work"))
	}
	handler, known := r.Tasks[job.Name()]
	if !known {
		return Postpone(errors.New("this worker has no handler for it"))
	}
	ctx = context.WithValue(ctx, taskRunKey{}, TaskRun{Key: job.TaskKey, Attempt: job.Attempts + 1})
	return CallApp(ctx, r.TaskTimeout, func(ctx context.Context) error {
		return handler.ProcessTask(ctx, asynq.NewTask(job.Name(), job.Payload))
	})
}

type taskRunKey struct{}

// TaskRun is what a running task may know about itself.
type TaskRun struct {
	Key     string
	Attempt int
}

// RunningTask returns the zero TaskRun outside a task.
func RunningTask(ctx context.Context) TaskRun {
	run, _ := ctx.Value(taskRunKey{}).(TaskRun)
	return run
}
