// Package jobs runs the jobs in Postgres: it starts due ones, keeps their leases,
// and decides what a failure costs. It does not know what a job does.
package jobs

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/payonce/payonce/sdk/internal/loop"
	"github.com/payonce/payonce/sdk/internal/pg"
)

const (
	// DefaultLease is how long a silent worker keeps its jobs.
	DefaultLease = 15 * time.Second

	beatsPerLease = 6

	callConcurrency = 16

	// statementTimeout bounds each of the engine's own statements.
	statementTimeout = 5 * time.Second
)

var errAborted = errors.New("the worker stopped")

// Config describes an Engine.
type Config struct {
	// Control serves the engine's statements. Heartbeats serves only heartbeats, so
	// that nothing else can delay them.
	Control, Heartbeats *pg.Pool

	Waker *pg.Waker

	// Earliest says when each sort of the worker's work is next due.
	Earliest func(ctx context.Context, db pg.DB, now time.Time, lanes []string) ([]Due, error)

	// Handlers means that it runs the jobs of [LaneEvents]. TaskLanes are its worker's others.
	Handlers  bool
	TaskLanes []string

	// Execute runs a job, which completes itself in its own transaction. It returns when ctx ends.
	Execute func(ctx context.Context, job Job) error

	// Concurrency bounds the running handlers.
	Concurrency int

	RetrySchedule []time.Duration
	Lease         time.Duration
	Now           func() time.Time
	Logger        *slog.Logger
}

// Engine is one run of a worker. It cannot be started again after Stop.
type Engine struct {
	Config
	worker Worker

	// Calls to providers have slots of their own, so that hanging ones delay no credit.
	handlers, calls *slots

	// suspectTurn lets one suspect run at a time.
	suspectTurn chan struct{}

	stopping context.Context
	stop     context.CancelFunc
	aborted  context.Context
	abort    context.CancelCauseFunc

	lastBeat atomic.Pointer[time.Time]

	mu      sync.Mutex
	leased  map[HeldJob]struct{}
	running sync.WaitGroup
}

// New returns an Engine that is ready to run.
func New(config Config) *Engine {
	host, _ := os.Hostname()
	e := &Engine{
		Config:      config,
		worker:      Worker{ID: rand.Text(), Host: host},
		handlers:    newSlots(config.Concurrency),
		calls:       newSlots(callConcurrency),
		suspectTurn: make(chan struct{}, 1),
		leased:      make(map[HeldJob]struct{}),
	}
	e.worker.Lanes = slices.Clone(config.TaskLanes)
	if config.Handlers {
		e.worker.Lanes = append(e.worker.Lanes, LaneEvents)
	}
	e.stopping, e.stop = context.WithCancel(context.Background())
	e.aborted, e.abort = context.WithCancelCause(context.Background())
	return e
}

// Stop starts no more jobs and waits for the running ones. After the grace it
// cancels them, which costs them no attempt.
func (e *Engine) Stop(grace time.Duration) {
	e.mu.Lock()
	e.stop()
	e.mu.Unlock()
	timer := time.AfterFunc(grace, func() { e.abort(errAborted) })
	defer timer.Stop()
	e.running.Wait()
	e.abort(errAborted)
}

// RunDue runs the jobs that are due now, and reports whether there were any.
func (e *Engine) RunDue(ctx context.Context) (busy bool, err error) {
	defer context.AfterFunc(ctx, func() { e.Stop(0) })()
	defer e.running.Wait()
	for _, r := range e.runners() {
		started, _, err := r.startDue(ctx)
		if err != nil {
			return busy, err
		}
		busy = busy || started > 0
	}
	e.running.Wait()
	return busy, ctx.Err()
}

// aloneIfSuspect makes a suspect wait for its turn.
func (e *Engine) aloneIfSuspect(job Job, run func()) {
	if isSuspect(job) {
		if !e.acquire(e.suspectTurn) {
			e.finish(job, Postpone(errAborted))
			return
		}
		defer func() { <-e.suspectTurn }()
	}
	run()
}

func (e *Engine) runInSlot(ctx context.Context, job Job, slots *slots, t *ticket) {
	select {
	case <-t.granted:
	case <-e.stopping.Done():
	}
	growStack()
	err := Postpone(errAborted)
	if e.stopping.Err() == nil {
		err = e.execute(ctx, job)
	}
	defer slots.giveBack(t, errors.Is(err, ErrTimedOut) || errors.Is(err, context.DeadlineExceeded))
	e.finish(job, err)
}

func (e *Engine) execute(ctx context.Context, job Job) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(e.aborted, func() { cancel(errAborted) })()

	if isSuspect(job) {
		if err := bounded(ctx, func(ctx context.Context) error { return markAlone(ctx, e.Control, job) }); err != nil {
			return Postpone(err)
		}
	}
	err := e.Execute(ctx, job)
	if err != nil && ctx.Err() != nil && !is[escaped](err) {
		return Postpone(errAborted)
	}
	return err
}

func (e *Engine) admit() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.stopping.Err() != nil {
		return false
	}
	e.running.Add(1)
	return true
}

func (e *Engine) acquire(gate chan struct{}) bool {
	if e.stopping.Err() != nil {
		return false
	}
	select {
	case gate <- struct{}{}:
		return true
	case <-e.stopping.Done():
		return false
	}
}

// hold lists jobs in the heartbeat.
func (e *Engine) hold(jobs []Job) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, job := range jobs {
		e.leased[HeldJob{ID: job.ID, Lease: job.Lease}] = struct{}{}
	}
}

func (e *Engine) letGo(job Job) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.leased, HeldJob{ID: job.ID, Lease: job.Lease})
}

func (e *Engine) held() []HeldJob {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Collect(maps.Keys(e.leased))
}

// persist repeats a statement through an outage, until giveUp ends. What it gives
// up on is found again when its lease runs out.
func (e *Engine) persist(giveUp context.Context, what string, statement func(context.Context) error) {
	for try := 0; ; try++ {
		err := bounded(context.Background(), statement)
		if err == nil {
			return
		}
		if try == 0 {
			e.Logger.Warn("could not "+what, "error", err)
		}
		if pg.Refused(err) || !loop.Sleep(giveUp, 500*time.Millisecond) {
			return
		}
	}
}

func bounded(ctx context.Context, statement func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	return statement(ctx)
}
