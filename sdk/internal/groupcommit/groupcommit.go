// Package groupcommit lets concurrent callers share commits. A batch is
// whatever queued up during the previous commit, so a lone caller waits for no
// timer.
package groupcommit

import (
	"context"
	"errors"
	"sync"
	"time"
)

var (
	// ErrOverloaded means that the queue is full.
	ErrOverloaded = errors.New("too many requests are waiting for a commit")

	// ErrClosed means that the Committer was closed.
	ErrClosed = errors.New("closed")
)

// Config describes a Committer of items I with results R.
type Config[I, R any] struct {
	// Commit writes the items atomically and returns one result for each.
	Commit func(ctx context.Context, items []I) ([]R, error)

	// BlamesItem reports whether an error of Commit may come from one item. The
	// batch is then halved until that item fails alone.
	BlamesItem func(error) bool

	// Timeout bounds one call of Commit.
	Timeout time.Duration

	// One commit runs at a time, since larger batches cost less per item. Only
	// when it takes longer than Patience does another of the Writers start.
	Patience time.Duration
	Writers  int

	BatchSize int
	QueueSize int
}

// Committer batches items for Config.Commit.
type Committer[I, R any] struct {
	config  Config[I, R]
	queue   chan *entry[I, R]
	turn    chan struct{}
	closed  context.Context
	close   context.CancelFunc
	writers sync.WaitGroup
}

type entry[I, R any] struct {
	item      I
	abandoned <-chan struct{}
	done      chan struct{}
	result    R
	err       error
}

// New starts a Committer.
func New[I, R any](config Config[I, R]) *Committer[I, R] {
	c := &Committer[I, R]{config: config, queue: make(chan *entry[I, R], config.QueueSize), turn: make(chan struct{}, 1)}
	c.closed, c.close = context.WithCancel(context.Background())
	for range config.Writers {
		c.writers.Go(c.write)
	}
	return c
}

// Submit returns once the item is committed. After an error it may or may not be.
func (c *Committer[I, R]) Submit(ctx context.Context, item I) (R, error) {
	var none R
	e := &entry[I, R]{item: item, abandoned: ctx.Done(), done: make(chan struct{})}
	select {
	case c.queue <- e:
	default:
		return none, ErrOverloaded
	}
	select {
	case <-e.done:
		return e.result, e.err
	case <-ctx.Done():
		return none, ctx.Err()
	case <-c.closed.Done():
		return none, ErrClosed
	}
}

// Close fails the waiting callers and stops the writers.
func (c *Committer[I, R]) Close() {
	c.close()
	c.writers.Wait()
}

func (c *Committer[I, R]) write() {
	for {
		select {
		case <-c.closed.Done():
			return
		case c.turn <- struct{}{}:
		}
		select {
		case <-c.closed.Done():
			return
		case first := <-c.queue:
			batch := c.gather(first)
			overdue := time.AfterFunc(c.config.Patience, func() { <-c.turn })
			c.commit(batch)
			if overdue.Stop() {
				<-c.turn
			}
		}
	}
}

func (c *Committer[I, R]) gather(first *entry[I, R]) []*entry[I, R] {
	batch := append(make([]*entry[I, R], 0, len(c.queue)+1), first)
	for len(batch) < c.config.BatchSize {
		select {
		case next := <-c.queue:
			batch = append(batch, next)
		default:
			return batch
		}
	}
	return batch
}

func (c *Committer[I, R]) commit(batch []*entry[I, R]) {
	awaited, items := batch[:0], make([]I, 0, len(batch))
	for _, e := range batch {
		select {
		case <-e.abandoned:
		default:
			awaited, items = append(awaited, e), append(items, e.item)
		}
	}
	if len(awaited) == 0 {
		return
	}

	ctx, cancel := context.WithTimeout(c.closed, c.config.Timeout)
	results, err := c.config.Commit(ctx, items)
	cancel()
	if err != nil && len(awaited) > 1 && c.config.BlamesItem(err) {
		half := len(awaited) / 2
		c.commit(awaited[:half])
		c.commit(awaited[half:])
		return
	}
	for i, e := range awaited {
		if e.err = err; err == nil {
			e.result = results[i]
		}
		close(e.done)
	}
}
