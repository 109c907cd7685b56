// Package tasks runs heavy work on asynq, which counts its attempts and schedules its
// retries. Postgres is the outbox: it keeps each task until that is known to be done.
package tasks

import (
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/hibiken/asynq"

	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/telemetry"
)

// Config describes a [Worker].
type Config struct {
	Pool  *pg.Pool
	Waker *pg.Waker

	// Installation keeps the queues of two that share a Redis apart.
	Installation string

	// Handlers are by exact type.
	Handlers map[string]asynq.Handler

	// Concurrency bounds the running tasks: of each type if Separate, or else of all.
	Concurrency int
	Separate    bool

	Timeout       time.Duration
	RetrySchedule []time.Duration

	Now       func() time.Time
	Logger    *slog.Logger
	Telemetry *telemetry.Telemetry
}

// Worker hands due tasks to asynq, runs those that it has handlers for, and
// records how each ended.
type Worker struct {
	Config
	places    places
	completed completions

	// broker is that of the latest [Worker.Serve].
	broker  atomic.Pointer[broker]
	serving atomic.Bool
}

// NewWorker returns a worker that is not yet running.
func NewWorker(config Config) *Worker {
	w := &Worker{Config: config}
	w.places = places{forHanging: max(config.Concurrency/2, 1), separate: config.Separate, running: map[sender]int{}, hanging: map[sender]bool{}}
	return w
}

// queueOf returns the asynq queue of a line of the outbox.
func (w *Worker) queueOf(line string) string {
	if taskType, own := jobs.TaskType(line); own {
		return "payonce:" + w.Installation + ":tasks:" + taskType
	}
	name, _ := jobs.QueueName(line)
	return name
}

// Queues returns payonce's own queues for some types, with equal priorities as asynq takes them.
func (w *Worker) Queues(types []string) map[string]int {
	queues := make(map[string]int, len(types))
	for _, taskType := range types {
		queues[w.queueOf(jobs.TaskLane(taskType))] = 1
	}
	return queues
}
