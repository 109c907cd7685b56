package sdk

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hibiken/asynq"

	"github.com/payonce/payonce/sdk/internal/checks"
	"github.com/payonce/payonce/sdk/internal/decisions"
	"github.com/payonce/payonce/sdk/internal/due"
	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/queue"
	"github.com/payonce/payonce/sdk/internal/reports"
	"github.com/payonce/payonce/sdk/internal/retention"
	"github.com/payonce/payonce/sdk/internal/settle"
)

// taskIdlePause is how often asynq looks at an empty queue.
const taskIdlePause = 250 * time.Millisecond

// Worker runs the app's handlers and heavy tasks, asks providers for statuses,
// and archives old history. Any number may run, in any processes.
type Worker struct {
	client    *Client
	config    WorkerConfig
	taskLanes []jobs.Lane
	lease     time.Duration

	router    jobs.Router
	announcer decisions.Announcer

	control *pg.Pool

	tasksMounted atomic.Bool
	running      atomic.Pointer[jobs.Engine]
}

// NewWorker checks the config and returns a worker that is not yet running.
func (c *Client) NewWorker(config WorkerConfig) (*Worker, error) {
	config, err := config.checked()
	if err != nil {
		return nil, err
	}
	if config.Concurrency, err = c.budgetForWorker(config.Concurrency); err != nil {
		return nil, err
	}
	w := &Worker{client: c, config: config, lease: jobs.DefaultLease, control: c.control}
	for _, taskType := range slices.Sorted(maps.Keys(config.Tasks)) {
		w.taskLanes = append(w.taskLanes, jobs.Lane{Name: jobs.TaskLane(taskType), Window: 256, Batch: 1})
	}
	if config.HoldUndeclared {
		c.env.Accounts.HoldUndeclared()
	}
	w.wire()
	return w, nil
}

// newEngine returns an engine for one call of Run or Drain.
func (w *Worker) newEngine() *jobs.Engine {
	config := w.client.config
	return jobs.New(jobs.Config{
		Control: w.control, Earliest: due.Earliest, Heartbeats: w.client.pulse, Waker: w.client.waker, Handlers: w.config.OnSuccess != nil, TaskLanes: w.taskLanes,
		Execute: w.router.Execute, Concurrency: w.config.Concurrency,
		RetrySchedule: config.RetrySchedule, Lease: w.lease, Now: config.Now, Logger: config.Logger,
	})
}

// Run works until ctx ends, lets running work finish for up to
// [WorkerConfig.ShutdownTimeout], and returns nil. It waits out any outage of
// Postgres, Redis or a provider.
func (w *Worker) Run(ctx context.Context) (err error) {
	jobs := w.newEngine()
	if !w.running.CompareAndSwap(nil, jobs) {
		return errors.New("the worker is already running")
	}
	defer w.running.Store(nil)

	var q *queue.Queue
	if len(w.taskLanes) > 0 {
		rdb, err := w.config.openRedis()
		if err != nil {
			return err
		}
		q = queue.New(rdb, w.client.names, w.client.config.Logger)
		defer q.Close()
	}
	stopGauges, err := w.client.env.Telemetry.Observe(w.gauges)
	if err != nil {
		return fmt.Errorf("create metrics: %w", err)
	}
	defer func() { err = errors.Join(err, stopGauges()) }()

	// Leases are renewed until the last job has ended.
	var leases sync.WaitGroup
	leaseCtx, endLeases := context.WithCancel(context.WithoutCancel(ctx))
	leases.Go(func() { jobs.KeepLeases(leaseCtx) })
	defer leases.Wait()
	defer endLeases()

	return w.serve(ctx, jobs, q)
}

// serve takes a nil queue if the worker has no tasks.
func (w *Worker) serve(ctx context.Context, jobs *jobs.Engine, q *queue.Queue) error {
	var parts sync.WaitGroup
	ctx, stop := context.WithCancel(ctx)
	defer parts.Wait()
	defer jobs.Stop(w.config.ShutdownTimeout)
	defer stop()

	for _, lanes := range w.taskPools() {
		err := q.Serve(ctx, queue.Server{
			Lanes: lanes, Concurrency: w.config.TaskConcurrency, IdlePause: taskIdlePause,
			Grace: w.config.ShutdownTimeout + 10*time.Second, Handler: queue.Handler(jobs.Process),
		})
		if err != nil {
			return err
		}
	}
	if q != nil {
		parts.Go(func() { jobs.Relay(ctx, q) })
	}
	if w.config.OnSuccess != nil {
		parts.Go(func() { jobs.Run(ctx) })
		parts.Go(func() { w.checker().Run(ctx, w.client.waker) })
		parts.Go(func() { w.client.keeper().Run(ctx, w.client.waker) })
		parts.Go(func() { settle.KeepPublished(ctx, w.control, w.config.policy()) })
		parts.Go(func() { (&settle.Sweep{Env: w.client.env, Pool: w.control}).Run(ctx) })
		if w.config.OnCase != nil {
			parts.Go(func() { w.announcer.Run(ctx) })
		}
		parts.Go(func() { reports.Reports{Env: w.client.env, Pool: w.control}.Run(ctx) })
		parts.Go(func() {
			retention.Retention{Env: w.client.env, Pool: w.control, ArchiveAfter: w.config.ArchiveAfter, PurgeAfter: w.config.PurgeAfter}.Run(ctx)
		})
	}
	parts.Go(func() { jobs.Listen(ctx, w.client.listener) })
	parts.Go(func() { jobs.Poll(ctx) })
	<-ctx.Done()
	return nil
}

// taskPools returns the groups of task lanes that share a concurrency.
func (w *Worker) taskPools() [][]jobs.Lane {
	switch {
	case len(w.taskLanes) == 0 || w.tasksMounted.Load():
		return nil
	case w.config.SeparateTasks:
		return slices.Collect(slices.Chunk(w.taskLanes, 1))
	default:
		return [][]jobs.Lane{w.taskLanes}
	}
}

// MountTasks hands the heavy tasks to the app's own [asynq.Server], with the same
// promises and retry schedule. It registers a handler on mux, and returns the
// queues to add to that server's [asynq.Config]. Call it before [Worker.Run],
// which must still run: it moves due tasks to Redis and renews their leases.
func (w *Worker) MountTasks(mux *asynq.ServeMux) (queues map[string]int) {
	w.tasksMounted.Store(true)
	mux.Handle(w.client.names.TaskType(), queue.Handler(func(ctx context.Context, d jobs.Dispatch) {
		// A dispatch that comes while Run is not running is sent again.
		if running := w.running.Load(); running != nil {
			running.Process(ctx, d)
		}
	}))
	return w.client.names.Queues(w.taskLanes)
}

// Drain runs the handlers, tasks and status checks that are due, and whatever
// those make due, and returns. It uses no Redis and archives nothing. It is meant for tests, which move [Config.Now] forward
// between calls instead of waiting for retries and polls.
func (w *Worker) Drain(ctx context.Context) (err error) {
	jobs := w.newEngine()
	defer jobs.Stop(0)

	if w.config.OnSuccess != nil {
		if err := settle.PublishPolicy(ctx, w.control, w.config.policy()); err != nil {
			return fmt.Errorf("publish the rules: %w", err)
		}
	}
	for busy := true; busy; {
		var checked bool
		if w.config.OnSuccess != nil {
			if checked, err = w.checker().RunDue(ctx); err != nil {
				return fmt.Errorf("run status checks: %w", err)
			}
			read, err := w.client.keeper().RunDue(ctx)
			if checked = checked || read; err != nil {
				return fmt.Errorf("read ledgers: %w", err)
			}
		}
		if busy, err = jobs.RunDue(ctx); err != nil {
			return fmt.Errorf("run jobs: %w", err)
		}
		if busy = busy || checked; !busy {
			if busy, err = w.announcer.QueueNew(ctx); err != nil {
				return fmt.Errorf("look for new cases: %w", err)
			}
		}
	}
	return nil
}

func (w *Worker) checker() *checks.Checker {
	return w.client.newChecker(w.client.checks)
}
