// Package queue carries heavy tasks over asynq. A dispatch only says which tasks
// to start; attempts, due times and leases stay in Postgres. So asynq never
// retries, and losing or repeating one of its tasks does no harm.
package queue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"

	"github.com/payonce/payonce/sdk/internal/jobs"
)

const closeTimeout = 2 * time.Second

// Names are an installation's queue names and task type.
type Names struct{ Installation string }

// Queue returns the asynq queue of a lane. The version keeps its tasks from a worker of an older schema.
func (n Names) Queue(lane string) string { return "payonce:" + n.Installation + ":v3:" + lane }

// Queues returns the lanes' queues with equal priorities, as asynq takes them.
func (n Names) Queues(lanes []jobs.Lane) map[string]int {
	queues := make(map[string]int, len(lanes))
	for _, lane := range lanes {
		queues[n.Queue(lane.Name)] = 1
	}
	return queues
}

// TaskType returns the asynq type of every dispatch.
func (n Names) TaskType() string { return "payonce:" + n.Installation + ":dispatch" }

// envelope is a stored format: dispatches outlive a deploy. Only add fields.
type envelope struct {
	Lane  string  `json:"lane"`
	Lease string  `json:"lease"`
	Jobs  []int64 `json:"jobs"`
}

// Handler turns process into an asynq handler.
func Handler(process func(context.Context, jobs.Dispatch)) asynq.Handler {
	return asynq.HandlerFunc(func(ctx context.Context, task *asynq.Task) error {
		var e envelope
		if err := json.Unmarshal(task.Payload(), &e); err != nil {
			return fmt.Errorf("read dispatch: %w", err)
		}
		if e.Lease == "" {
			return errors.New("read dispatch: it has no lease")
		}
		process(ctx, jobs.Dispatch{Lane: e.Lane, Lease: e.Lease, JobIDs: e.Jobs})
		return nil
	})
}

// Queue sends and serves an installation's dispatches.
type Queue struct {
	names     Names
	redis     redis.UniversalClient
	client    atomic.Pointer[asynq.Client]
	inspector *asynq.Inspector
	logger    *slog.Logger
	servers   sync.WaitGroup
}

// New returns a Queue, which takes rdb over.
func New(rdb redis.UniversalClient, names Names, logger *slog.Logger) *Queue {
	rdb.AddHook(pauseAfterError{})
	q := &Queue{names: names, redis: rdb, inspector: asynq.NewInspectorFromRedisClient(rdb), logger: logger}
	q.client.Store(asynq.NewClientFromRedisClient(rdb))
	return q
}

// Send enqueues a dispatch. After an error it may still arrive.
func (q *Queue) Send(ctx context.Context, d jobs.Dispatch) error {
	payload, err := json.Marshal(envelope{Lane: d.Lane, Lease: d.Lease, Jobs: d.JobIDs})
	if err != nil {
		return err
	}
	_, err = q.client.Load().EnqueueContext(ctx, asynq.NewTask(q.names.TaskType(), payload),
		asynq.Queue(q.names.Queue(d.Lane)), asynq.TaskID(d.Lease), asynq.MaxRetry(0))
	return err
}

// Lost returns those of the dispatches that no longer wait in Redis. asynq keeps a
// task in two keys, its record and its queue's list, and either can go alone.
func (q *Queue) Lost(ctx context.Context, dispatches []jobs.Dispatch) ([]jobs.Dispatch, error) {
	var lost []jobs.Dispatch
	listed := make(map[string][]string)
	for _, d := range dispatches {
		pending, err := q.recordedAsPending(d)
		if err != nil {
			return nil, err
		}
		if _, read := listed[d.Lane]; pending && !read {
			// The inspector cannot read a list in which one task has lost its record.
			if listed[d.Lane], err = q.redis.LRange(ctx, "asynq:{"+q.names.Queue(d.Lane)+"}:pending", 0, -1).Result(); err != nil {
				return nil, err
			}
		}
		if !pending || !slices.Contains(listed[d.Lane], d.Lease) {
			lost = append(lost, d)
		}
	}
	return lost, nil
}

func (q *Queue) recordedAsPending(d jobs.Dispatch) (bool, error) {
	info, err := q.inspector.GetTaskInfo(q.names.Queue(d.Lane), d.Lease)
	switch {
	case errors.Is(err, asynq.ErrQueueNotFound):
		// A client announces a queue only once, so after a wipe the inspector
		// would not see the queue again.
		q.client.Store(asynq.NewClientFromRedisClient(q.redis))
		return false, nil
	case errors.Is(err, asynq.ErrTaskNotFound):
		return false, nil
	case err != nil:
		return false, err
	default:
		return info.State == asynq.TaskStatePending, nil
	}
}

// Server describes an asynq server.
type Server struct {
	Lanes       []jobs.Lane
	Concurrency int

	// IdlePause is how often it looks at empty queues.
	IdlePause time.Duration

	// Grace is how long a shutdown waits for the Handler.
	Grace time.Duration

	Handler asynq.Handler
}

// Serve runs an asynq server in the background, until ctx ends.
func (q *Queue) Serve(ctx context.Context, s Server) error {
	server := asynq.NewServerFromRedisClient(q.redis, asynq.Config{
		Queues:            q.names.Queues(s.Lanes),
		Concurrency:       s.Concurrency,
		TaskCheckInterval: s.IdlePause,
		ShutdownTimeout:   s.Grace,
		Logger:            asynqLogger{q.logger},
		LogLevel:          asynq.WarnLevel,
	})
	if err := server.Start(s.Handler); err != nil {
		return fmt.Errorf("start asynq: %w", err)
	}
	q.servers.Go(func() {
		<-ctx.Done()
		server.Shutdown()
	})
	return nil
}

// Close closes the Redis client once the servers have shut down; any sooner, and
// asynq crashes. A hung Redis can block a shutdown for ever, so Close waits only
// briefly, and leaves the rest to the background.
func (q *Queue) Close() {
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		q.servers.Wait()
		_ = q.redis.Close()
	}()
	select {
	case <-closed:
	case <-time.After(closeTimeout):
	}
}
