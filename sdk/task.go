package sdk

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/hibiken/asynq"

	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/tasks"
	"github.com/payonce/payonce/sdk/internal/telemetry"
	"github.com/payonce/payonce/sdk/internal/valid"
)

// Task is heavy work, such as a mail, an SMS or a call to a carrier.
type Task struct {
	// Type selects the handler in [WorkerConfig.Tasks], by exact match.
	Type string `validate:"tasktype"`

	// Queue is the asynq queue, by its plain name. Any asynq server on the workers'
	// Redis can then run the task, with its idempotency key in the header "payonce-key".
	// Empty means payonce's own queue for the type.
	Queue string `validate:"omitempty,tasktype,startsnotwith=payonce:"`

	// Payload is at most 1 MiB.
	Payload []byte `validate:"max=1048576"`

	// Delay postpones the first attempt.
	Delay time.Duration `validate:"gte=0"`
}

// Enqueue adds a task that exists only if this transaction commits. The task then
// runs at least once; see [IdempotencyKey].
func (tx *Tx) Enqueue(ctx context.Context, task Task) error {
	if err := valid.Struct(task); err != nil {
		return err
	}
	err := jobs.Insert(tx.tx, jobs.Job{
		Subject: tx.subject, Kind: jobs.KindTask, Lane: jobs.TaskLane(task.Type), Queue: task.Queue, TaskKey: rand.Text(), Payload: task.Payload,
		TargetID: tx.taskTarget, Trace: telemetry.Parent(ctx), DueAt: tx.now().Add(task.Delay),
	}).Defer(ctx)
	if err != nil {
		return fmt.Errorf("enqueue task %s: %w", task.Type, err)
	}
	return nil
}

// IdempotencyKey returns the running task's key: the same on every run of that
// task, and different for any other. Pass it to the service that the task calls.
// It works on any asynq server. Outside a task it returns "".
func IdempotencyKey(ctx context.Context) string {
	return tasks.Running(ctx).Key
}

// TaskAttempt returns the number of the running task's attempt: 1 at first, and
// again after [Client.Retry]. Outside a task it returns 0.
func TaskAttempt(ctx context.Context) int {
	return tasks.Running(ctx).Attempt
}

// RetryIn marks a task's error so that the task runs again after wait, whatever
// [Config.RetrySchedule] says. Such a task must end by itself, with a [Permanent]
// error once [TaskAttempt] is high enough. RetryIn(wait, nil) is nil.
func RetryIn(wait time.Duration, err error) error {
	if err == nil {
		return nil
	}
	return jobs.RetryIn(max(wait, 0), err)
}

// TaskRetryDelay is the RetryDelayFunc of an [asynq.Config] whose server runs payonce's
// tasks. It gives those [Config.RetrySchedule], and any other task asynq's default.
func TaskRetryDelay(retried int, err error, task *asynq.Task) time.Duration {
	return tasks.RetryDelay(retried, err, task)
}
