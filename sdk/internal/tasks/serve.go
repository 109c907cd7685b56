package tasks

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"

	"github.com/payonce/payonce/sdk/internal/loop"
)

const (
	// pollPause is how often asynq asks for a task. Few of those asks reach Redis: see [emptyQueues].
	pollPause = 20 * time.Millisecond

	// closeTimeout bounds what a stop waits for after its grace.
	closeTimeout = 2 * time.Second
)

// Serving says how a [Worker] runs.
type Serving struct {
	// Redis is closed when Serve returns, or soon after.
	Redis redis.UniversalClient

	// Mounted means that the app's own server runs the handlers.
	Mounted bool

	// Grace is how long running tasks may go on after a stop.
	Grace time.Duration

	// Patience is how long a task may be missing from Redis before it is handed over again.
	Patience time.Duration
}

// Serve works until ctx ends.
func (w *Worker) Serve(ctx context.Context, s Serving) error {
	ctx, stop := context.WithCancel(ctx)
	b := newBroker(s.Redis)
	w.broker.Store(b)
	w.serving.Store(true)
	var parts sync.WaitGroup
	defer w.close(s, &parts)
	defer stop()

	for _, types := range w.pools(s.Mounted) {
		server := asynq.NewServerFromRedisClient(s.Redis, asynq.Config{
			Queues: w.Queues(types), Concurrency: w.Concurrency, RetryDelayFunc: RetryDelay, ShutdownTimeout: s.Grace,
			TaskCheckInterval: pollPause, DelayedTaskCheckInterval: time.Second,
			Logger: asynqLogger{w.Logger}, LogLevel: asynq.ErrorLevel,
		})
		if err := server.Start(w); err != nil {
			return fmt.Errorf("start asynq: %w", err)
		}
		parts.Go(func() {
			<-ctx.Done()
			server.Shutdown()
		})
	}
	parts.Go(func() { (&relay{Worker: w, broker: b, lines: map[string]*line{}}).run(ctx) })
	parts.Go(func() { (&reader{Worker: w, broker: b, patience: s.Patience}).run(ctx) })
	<-ctx.Done()
	return nil
}

// pools returns the groups of types that share a concurrency.
func (w *Worker) pools(mounted bool) [][]string {
	types := slices.Sorted(maps.Keys(w.Handlers))
	switch {
	case len(types) == 0 || mounted:
		return nil
	case w.Separate:
		return slices.Collect(slices.Chunk(types, 1))
	default:
		return [][]string{types}
	}
}

// close closes Redis once the servers have shut down; any sooner, and asynq crashes.
// A hung Redis can block a shutdown for ever, so the rest is then left to the background.
func (w *Worker) close(s Serving, parts *sync.WaitGroup) {
	w.serving.Store(false)
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		parts.Wait()
		_ = s.Redis.Close()
	}()
	if !s.Mounted {
		grace, cancel := context.WithTimeout(context.Background(), s.Grace)
		defer cancel()
		for w.places.busy() && loop.Sleep(grace, pollPause) {
			continue
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	loop.Await(ctx, closed)
	w.awaitRecorded(ctx)
}
