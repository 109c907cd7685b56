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
	"golang.org/x/sync/errgroup"

	"github.com/payonce/payonce/sdk/internal/checks"
	"github.com/payonce/payonce/sdk/internal/decisions"
	"github.com/payonce/payonce/sdk/internal/due"
	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/reports"
	"github.com/payonce/payonce/sdk/internal/retention"
	"github.com/payonce/payonce/sdk/internal/settle"
	"github.com/payonce/payonce/sdk/internal/tasks"
)

// Worker runs the app's handlers and heavy tasks, asks providers for statuses,
// and archives old history. Any number may run, in any processes.
type Worker struct {
	client *Client
	config WorkerConfig
	tasks  *tasks.Worker
	lease  time.Duration

	router    jobs.Router
	announcer decisions.Announcer

	control *pg.Pool

	tasksMounted atomic.Bool
	running      atomic.Bool

	// engine is that of the latest Run.
	engine atomic.Pointer[jobs.Engine]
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
	w.tasks = tasks.NewWorker(tasks.Config{
		Pool: c.control, Waker: c.waker, Installation: c.installation,
		Handlers: config.Tasks, Concurrency: config.TaskConcurrency, Separate: config.SeparateTasks, Timeout: config.TaskTimeout,
		RetrySchedule: c.config.RetrySchedule, Now: c.config.Now, Logger: c.config.Logger, Telemetry: c.env.Telemetry,
	})
	if config.HoldUndeclared {
		c.env.Accounts.HoldUndeclared()
	}
	w.wire()
	return w, nil
}

// taskLanes returns those of the types that the worker has handlers for.
func (w *Worker) taskLanes() []string {
	return pg.Column(slices.Sorted(maps.Keys(w.config.Tasks)), jobs.TaskLane)
}

// newEngine returns an engine for one call of Run or Drain.
func (w *Worker) newEngine() *jobs.Engine {
	config, lanes := w.client.config, w.taskLanes()
	if w.config.hasRedis() {
		lanes = append(lanes, jobs.LaneQueues)
	}
	return jobs.New(jobs.Config{
		Control: w.control, Heartbeats: w.client.pulse, Waker: w.client.waker, Earliest: due.Earliest,
		Handlers: w.config.OnSuccess != nil, TaskLanes: lanes, Execute: w.router.Execute, Concurrency: w.config.Concurrency,
		RetrySchedule: config.RetrySchedule, Lease: w.lease, Now: config.Now, Logger: config.Logger,
	})
}

// Run works until ctx ends, lets running work finish for up to
// [WorkerConfig.ShutdownTimeout], and returns nil. It waits out any outage of
// Postgres, Redis or a provider.
func (w *Worker) Run(ctx context.Context) (err error) {
	if w.running.Swap(true) {
		return errors.New("the worker is already running")
	}
	defer w.running.Store(false)
	stopGauges, err := w.client.env.Telemetry.Observe(w.gauges)
	if err != nil {
		return fmt.Errorf("create metrics: %w", err)
	}
	defer func() { err = errors.Join(err, stopGauges()) }()

	// Leases are renewed until the last job has ended.
	engine := w.newEngine()
	w.engine.Store(engine)
	var leases sync.WaitGroup
	leaseCtx, endLeases := context.WithCancel(context.WithoutCancel(ctx))
	leases.Go(func() { engine.KeepLeases(leaseCtx) })
	defer leases.Wait()
	defer endLeases()

	serving, ctx := errgroup.WithContext(ctx)
	if w.config.hasRedis() {
		serving.Go(func() error { return w.serveTasks(ctx) })
	}
	serving.Go(func() error {
		w.serveJobs(ctx, engine)
		return nil
	})
	return serving.Wait()
}

func (w *Worker) serveTasks(ctx context.Context) error {
	rdb, err := w.config.openRedis()
	if err != nil {
		return err
	}
	return w.tasks.Serve(ctx, tasks.Serving{Redis: rdb, Mounted: w.tasksMounted.Load(), Grace: w.config.ShutdownTimeout, Patience: w.lease / 3})
}

func (w *Worker) serveJobs(ctx context.Context, engine *jobs.Engine) {
	var parts sync.WaitGroup
	defer parts.Wait()
	defer engine.Stop(w.config.ShutdownTimeout)
	if w.config.OnSuccess != nil {
		parts.Go(func() { engine.Run(ctx) })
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
	parts.Go(func() { engine.Listen(ctx, w.client.listener) })
	parts.Go(func() { engine.Poll(ctx) })
	<-ctx.Done()
}

// MountTasks hands the heavy tasks to the app's own [asynq.Server]. It registers each
// type of [WorkerConfig.Tasks] on mux, and returns the queues to add to that server's
// [asynq.Config], whose RetryDelayFunc should be [TaskRetryDelay]. Call it before
// [Worker.Run], which must still run: it moves due tasks to Redis.
func (w *Worker) MountTasks(mux *asynq.ServeMux) (queues map[string]int) {
	w.tasksMounted.Store(true)
	types := slices.Collect(maps.Keys(w.config.Tasks))
	for _, taskType := range types {
		mux.Handle(taskType, w.tasks)
	}
	return w.tasks.Queues(types)
}

// Drain runs the handlers, tasks and status checks that are due, and whatever
// those make due, and returns. It uses no Redis and archives nothing. It is meant for tests, which move [Config.Now] forward
// between calls instead of waiting for retries and polls.
func (w *Worker) Drain(ctx context.Context) (err error) {
	engine := w.newEngine()
	defer engine.Stop(0)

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
		if busy, err = engine.RunDue(ctx); err != nil {
			return fmt.Errorf("run jobs: %w", err)
		}
		ran, err := w.tasks.RunDue(ctx)
		if err != nil {
			return fmt.Errorf("run tasks: %w", err)
		}
		if busy = busy || checked || ran; !busy {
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
