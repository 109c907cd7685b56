package jobs

import (
	"context"
	"errors"
	"time"

	"github.com/payonce/payonce/sdk/internal/loop"
	"github.com/payonce/payonce/sdk/internal/pg"
)

const (
	// The pauses between two polls, while listening is known to work and otherwise.
	slowPoll  = time.Second
	quickPoll = 100 * time.Millisecond
)

// Listen has other processes wake this one, until ctx ends. It keeps a connection of pool.
func (e *Engine) Listen(ctx context.Context, pool *pg.Pool) {
	report := loop.ErrorLogger{Logger: e.Logger, Doing: "listen for new work"}
	for {
		err := e.Waker.Listen(ctx, pool)
		if errors.Is(err, pg.ErrPooled) {
			return
		}
		report.Observe(ctx, err)
		if !loop.Sleep(ctx, errorPause) {
			return
		}
	}
}

// Poll wakes the worker's loops for the work that no wake-up has told them of,
// and for that which falls due, until ctx ends.
func (e *Engine) Poll(ctx context.Context) {
	report := loop.ErrorLogger{Logger: e.Logger, Doing: "look for due work"}
	var polls loop.Pace
	for {
		var pause time.Duration
		report.Observe(ctx, polls.Run(func() (err error) {
			pause, err = e.wakeDue(ctx)
			return err
		}))
		if !loop.Sleep(ctx, max(pause, quickPoll, time.Until(polls.Next))) {
			return
		}
	}
}

// wakeDue returns how long the next poll can wait.
func (e *Engine) wakeDue(ctx context.Context) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	now := e.Now()
	work, err := e.Earliest(ctx, e.Control, now, e.worker.Lanes)
	if err != nil {
		return errorPause, err
	}
	pause := quickPoll
	if e.Waker.Listening() {
		pause = slowPoll
	}
	for _, due := range work {
		if !e.Handlers && due.Topic != pg.TopicJobs {
			continue
		}
		if due.At.After(now) {
			pause = min(pause, due.At.Sub(now))
			continue
		}
		e.Waker.Wake(due.Topic)
		// Due work hides what falls due after it.
		pause = min(pause, slowPoll/4)
	}
	return pause, nil
}

// Due is when a topic's oldest work is due.
type Due struct {
	Topic pg.Topic
	At    time.Time
}
