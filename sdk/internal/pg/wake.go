package pg

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
)

// Topic is a sort of work that a loop of the worker waits for.
type Topic string

// The topics. Tasks are jobs. The schema's triggers name them too.
const (
	TopicJobs   Topic = "jobs"
	TopicChecks Topic = "checks"
	TopicBooks  Topic = "books"
)

const (
	// newWork is the code of the message with which a trigger tells a session that
	// it has added work. A NOTIFY there would make all commits take one lock.
	newWork = "PW001"

	// notifyPause is the least time between two notifications of one process.
	notifyPause = 20 * time.Millisecond

	// listenerCheck is how long a listener's connection can be dead unnoticed.
	listenerCheck = 5 * time.Second
)

// ErrPooled means that a pooler stands in the way of listening.
var ErrPooled = errors.New("a pooler passes no notifications on")

// Waker tells workers of new work: those of this process directly, and the others
// with NOTIFY. A wake-up may be needless or lost, so it only ever saves waiting.
type Waker struct {
	listening atomic.Bool

	mu          sync.Mutex
	subscribers map[chan struct{}]Topic
	unsent      []Topic
	toSend      chan struct{}
}

func newWaker() *Waker {
	return &Waker{subscribers: make(map[chan struct{}]Topic), toSend: make(chan struct{}, 1)}
}

// Subscribe returns a channel that holds a value whenever the topic has been woken
// since it was last read.
func (w *Waker) Subscribe(topic Topic) (woken <-chan struct{}, cancel func()) {
	signal := make(chan struct{}, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.subscribers[signal] = topic
	return signal, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.subscribers, signal)
	}
}

// Wake wakes this process's subscribers.
func (w *Waker) Wake(topics ...Topic) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for signal, topic := range w.subscribers {
		if slices.Contains(topics, topic) {
			Signal(signal)
		}
	}
}

// Signal leaves a value in a channel that has room for one.
func Signal(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// wakeAll wakes every process.
func (w *Waker) wakeAll(topics ...Topic) {
	w.Wake(topics...)
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, topic := range topics {
		w.unsent = withTopic(w.unsent, topic)
	}
	Signal(w.toSend)
}

func withTopic(topics []Topic, topic Topic) []Topic {
	if slices.Contains(topics, topic) {
		return topics
	}
	return append(topics, topic)
}

// KeepNotifying sends this process's wake-ups to the others. When ctx ends it sends
// the last, so that a short-lived command wakes them too.
func (w *Waker) KeepNotifying(ctx context.Context, pool *Pool) {
	for {
		select {
		case <-w.toSend:
			w.notify(pool)
			time.Sleep(notifyPause)
		case <-ctx.Done():
			if len(w.toSend) > 0 {
				w.notify(pool)
			}
			return
		}
	}
}

func (w *Waker) notify(pool *Pool) {
	w.mu.Lock()
	payload := strings.Join(Column(w.unsent, func(t Topic) string { return string(t) }), " ")
	w.unsent = nil
	w.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	// Polling finds the work if this fails.
	_, _ = pool.Query(`SELECT pg_catalog.pg_notify(@schema, @payload)`, Args{"schema": pool.schema, "payload": payload}).Exec(ctx)
}

// Listening reports whether other processes' wake-ups are known to arrive.
func (w *Waker) Listening() bool { return w.listening.Load() }

// Listen passes on other processes' wake-ups, until ctx ends or its connection does.
func (w *Waker) Listen(ctx context.Context, pool *Pool) error {
	c, err := pool.budget.borrow(ctx, pool)
	if err != nil {
		return err
	}
	defer func() {
		w.listening.Store(false)
		c.disconnect()
		pool.budget.giveBack(pool, nil)
	}()
	if c.pooled {
		return ErrPooled
	}
	starting, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	if err := c.run(starting, "LISTEN "+pgx.Identifier{pool.schema}.Sanitize()); err != nil {
		return err
	}
	// This comes back from another connection, which proves that listening works.
	w.wakeAll(TopicJobs, TopicChecks)
	for err == nil {
		err = w.receive(ctx, c)
	}
	return err
}

func (w *Waker) receive(ctx context.Context, c *connection) error {
	waiting, cancel := context.WithTimeout(ctx, listenerCheck)
	defer cancel()
	notification, err := c.Conn.Conn().WaitForNotification(waiting)
	if err != nil && waiting.Err() != nil && ctx.Err() == nil {
		checking, cancel := context.WithTimeout(ctx, Timeout)
		defer cancel()
		return c.ping(checking)
	}
	if err != nil {
		return err
	}
	w.listening.Store(true)
	w.Wake(Column(strings.Fields(notification.Payload), func(name string) Topic { return Topic(name) })...)
	return nil
}
