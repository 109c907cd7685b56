package sdk

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/payonce/payonce/sdk/internal/checks"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/receive"
	"github.com/payonce/payonce/sdk/internal/valid"
)

const (
	// A worker keeps one connection for heartbeats and one for listening.
	workerConnections = 2

	// spareConnections are the shared ones that handlers never take, since a handler may call the client.
	spareConnections = 2

	// besideHandlers is what a process with a worker needs before its first handler.
	besideHandlers = receive.Connections + workerConnections + spareConnections

	defaultConcurrency = 8
	generalConnections = 4

	// defaultWithoutWorker is the limit of a process that has no worker.
	defaultWithoutWorker = 8
	leastWithoutWorker   = receive.Connections + spareConnections
)

// connections is a process's way to Postgres. Each is opened when first needed.
type connections struct {
	waker  *pg.Waker
	shared *pg.Budget

	// The receiver's budget is never lent. Its look-ups always leave one for commits.
	commits, lookups *pg.Pool

	// Nor is the worker's, so that nothing can delay a heartbeat.
	pulse, listener *pg.Pool

	// The others share, and none may take all: orders for declaring, asks for return
	// pages, general for reports and decisions, books for ledgers, accounts for the
	// registry, and calls for what precedes and follows a worker's call to a provider.
	orders, asks, general, books, accounts, vault *pg.Pool
	handlers, calls, checks, control              *pg.Pool

	pools         []*pg.Pool
	stopNotifying context.CancelFunc
	notifying     sync.WaitGroup

	hasWorker atomic.Bool

	mu      sync.Mutex
	clients int
}

func newConnections(database pg.Database) *connections {
	c := &connections{waker: database.Waker, shared: database.Share(spareConnections), clients: 1}
	pool := func(budget *pg.Budget, most int, use pg.Use) *pg.Pool {
		p := budget.Pool(most, use)
		c.pools = append(c.pools, p)
		return p
	}
	receiver, worker := database.Reserve(receive.Connections), database.Reserve(workerConnections)
	c.commits, c.lookups = pool(receiver, receive.Connections, pg.ForRoutine), pool(receiver, receive.Connections-1, pg.ForRoutine)
	c.pulse, c.listener = pool(worker, 1, pg.ForRoutine), pool(worker, 1, pg.ForSDK)
	c.orders, c.asks, c.books = pool(c.shared, 4, pg.ForRoutine), pool(c.shared, 4, pg.ForRoutine), pool(c.shared, 4, pg.ForRoutine)
	c.general, c.vault = pool(c.shared, generalConnections, pg.ForSDK), pool(c.shared, 1, pg.ForSDK)
	c.accounts, c.control = pool(c.shared, 2, pg.ForRoutine), pool(c.shared, 4, pg.ForRoutine)
	c.handlers, c.calls = pool(c.shared, 1, pg.ForApp), pool(c.shared, 2, pg.ForApp)
	c.checks = pool(c.shared, checks.Connections, pg.ForRoutine)

	var ctx context.Context
	ctx, c.stopNotifying = context.WithCancel(context.Background())
	c.notifying.Go(func() { c.waker.KeepNotifying(ctx, c.control) })
	return c
}

// join adds a client, unless the last one has left.
func (c *connections) join() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.clients > 0 {
		c.clients++
	}
	return c.clients > 0
}

// leave closes the connections when their last client leaves.
func (c *connections) leave() {
	c.mu.Lock()
	c.clients--
	last := c.clients == 0
	c.mu.Unlock()
	if !last {
		return
	}
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		c.stopNotifying()
		c.notifying.Wait()
		var closing sync.WaitGroup
		for _, pool := range c.pools {
			// Closing fails for no reason that a caller could act on.
			closing.Go(func() { _ = pool.Close() })
		}
		closing.Wait()
	}()
	// Closing a connection waits for its statement, which a handler that timed
	// out may still be running.
	select {
	case <-closed:
	case <-time.After(time.Second):
	}
}

// connectionLimits are what bounds a process's connections. Zero is no bound.
type connectionLimits struct {
	// configured is [Config.MaxConnections], and allowed what Postgres permits.
	configured, allowed int
}

// total returns how many connections to use, where wanted is the default and least will do.
func (l connectionLimits) total(wanted, least int, logger *slog.Logger) (int, error) {
	total := cmp.Or(l.configured, wanted)
	switch {
	case total < least:
		return 0, valid.Error("Config.MaxConnections", fmt.Sprintf("must be at least %d for this worker: %d more than its Concurrency", least, besideHandlers))
	case l.allowed == 0 || l.allowed >= total:
		return total, nil
	case l.allowed < least:
		return 0, fmt.Errorf("%w: Postgres allows this role %d connections, and this process needs at least %d; raise max_connections or the role's CONNECTION LIMIT",
			ErrInvalid, l.allowed, least)
	default:
		logger.Warn("Postgres allows fewer connections than this process would use, which leaves none for others; raise its limit, or lower MaxConnections",
			"allowed", l.allowed, "wanted", total)
		return l.allowed, nil
	}
}

// budgetForWorker makes room for a worker, and returns how many handlers it may run at once.
// A concurrency of zero asks for the default, or as much of it as there is room for.
func (c *Client) budgetForWorker(concurrency int) (int, error) {
	wanted := cmp.Or(concurrency, defaultConcurrency)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.mostHandlers = max(c.mostHandlers, wanted, defaultConcurrency)
	total, err := c.limits.total(besideHandlers+c.mostHandlers, besideHandlers+max(concurrency, 1), c.config.Logger)
	if err != nil {
		return 0, err
	}
	c.hasWorker.Store(true)
	c.shared.SetLimit(total - receive.Connections - workerConnections)
	c.handlers.SetMost(total - besideHandlers)
	return min(wanted, total-besideHandlers), nil
}

// budgetForClient sizes the connections of a client that has no worker yet.
func (c *Client) budgetForClient(ctx context.Context) error {
	c.limits = connectionLimits{configured: c.config.MaxConnections}
	allowed, known, err := c.general.AllowedConnections(ctx)
	if err != nil {
		return err
	}
	if known {
		c.limits.allowed = allowed
	}
	total, err := c.limits.total(defaultWithoutWorker, leastWithoutWorker, c.config.Logger)
	if err == nil && !c.hasWorker.Load() {
		c.shared.SetLimit(total - receive.Connections)
	}
	return err
}
