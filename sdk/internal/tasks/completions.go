package tasks

import (
	"context"
	"sync"
	"time"

	"github.com/payonce/payonce/sdk/internal/loop"
	"github.com/payonce/payonce/sdk/internal/pg"
)

const (
	// gatherTime is how long a completion waits for others to share its statement.
	gatherTime = 25 * time.Millisecond

	// Completions that cannot be recorded are kept for flushTries seconds. Their tasks
	// have left Redis, so after that they run again.
	flushTries = 120
)

// completions are those that have yet to be recorded.
type completions struct {
	mu      sync.Mutex
	waiting []completion

	// flushing is closed when none is left. It is nil while there are none.
	flushing chan struct{}
}

func (w *Worker) noteCompletion(c completion) {
	// The app's own server may outlive Serve, and its process ends when its tasks do.
	if !w.serving.Load() && bounded(func(ctx context.Context) error { return complete(ctx, w.Pool, []completion{c}) }) == nil {
		return
	}
	w.completed.mu.Lock()
	defer w.completed.mu.Unlock()
	w.completed.waiting = append(w.completed.waiting, c)
	if w.completed.flushing == nil {
		w.completed.flushing = make(chan struct{})
		time.AfterFunc(gatherTime, w.flush)
	}
}

func (w *Worker) flush() {
	w.completed.mu.Lock()
	batch := w.completed.waiting
	w.completed.waiting = nil
	w.completed.mu.Unlock()

	report := loop.ErrorLogger{Logger: w.Logger, Doing: "record finished tasks"}
	for range flushTries {
		err := bounded(func(ctx context.Context) error { return complete(ctx, w.Pool, batch) })
		if report.Observe(context.Background(), err); err == nil || w.Pool.Closed() {
			break
		}
		time.Sleep(time.Second)
	}

	w.completed.mu.Lock()
	defer w.completed.mu.Unlock()
	if len(w.completed.waiting) > 0 {
		time.AfterFunc(gatherTime, w.flush)
		return
	}
	close(w.completed.flushing)
	w.completed.flushing = nil
}

// awaitRecorded returns once no completion waits, or ctx ends.
func (w *Worker) awaitRecorded(ctx context.Context) {
	w.completed.mu.Lock()
	flushing := w.completed.flushing
	w.completed.mu.Unlock()
	if flushing != nil {
		loop.Await(ctx, flushing)
	}
}

// bounded runs a statement that a shutdown must not cut short.
func bounded(statement func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), pg.Timeout)
	defer cancel()
	return statement(ctx)
}
