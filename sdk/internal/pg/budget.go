package pg

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// idleLifetime is how long an unused connection takes up a place in Postgres.
	idleLifetime = 30 * time.Second

	tooManyConnections = "53300"
	crowdedPause       = 50 * time.Millisecond
)

var errClosed = errors.New("the client is closed")

// Budget is a number of connections, which its pools borrow for one statement or
// transaction at a time. Those that find none free wait in line.
type Budget struct {
	database Database

	// reserved connections stay open while they are idle.
	reserved bool

	open atomic.Int64

	mu          sync.Mutex
	limit, lent int
	idle        []*connection
	line        []*loan
	expiry      *time.Timer
	closed      bool

	// brokeAt is when a connection last came back unfit. Those that were idle then may be too.
	brokeAt time.Time
}

// loan is a pool's place in line, and then its right to one connection.
type loan struct {
	pool    *Pool
	granted chan struct{}

	// conn is nil if there was no idle one to take.
	conn *connection
}

// Share returns a budget whose idle connections are closed after a while.
func (d Database) Share(limit int) *Budget { return &Budget{database: d, limit: limit} }

// Reserve returns a budget that keeps its connections once it has opened them.
func (d Database) Reserve(limit int) *Budget {
	return &Budget{database: d, limit: limit, reserved: true}
}

// SetLimit changes the number of connections. Those beyond it close as they come back.
func (b *Budget) SetLimit(limit int) {
	b.mu.Lock()
	b.limit = limit
	b.grant()
	b.mu.Unlock()
	b.closeIdle(func(*connection) bool { return b.lent+len(b.idle) > b.limit })
}

// Close closes the idle connections, and the others as they come back.
func (b *Budget) Close() {
	b.mu.Lock()
	b.closed = true
	b.grant()
	b.mu.Unlock()
	b.closeIdle(func(*connection) bool { return true })
}

// borrow returns a connection that is set up for a pool. Closing it gives it back.
func (b *Budget) borrow(ctx context.Context, pool *Pool) (*connection, error) {
	for {
		c, err := b.await(ctx, pool)
		if err != nil {
			return nil, err
		}
		reused := c != nil
		if reused {
			err = c.reuse(ctx, pool.use)
		} else {
			c, err = b.connect(ctx, pool.use)
		}
		if err == nil {
			c.pool = pool
			pool.pooled.Store(c.pooled)
			return c, nil
		}
		if reused {
			c.disconnect()
		}
		b.giveBack(pool, nil)
		if reused {
			continue
		}
		// If Postgres is full, one of this budget's own will come free.
		if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != tooManyConnections || b.open.Load() == 0 {
			return nil, err
		}
		select {
		case <-time.After(crowdedPause):
		case <-ctx.Done():
			return nil, err
		}
	}
}

// await takes a place, with an idle connection if it can.
func (b *Budget) await(ctx context.Context, pool *Pool) (*connection, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	l := &loan{pool: pool, granted: make(chan struct{})}
	b.mu.Lock()
	b.line = append(b.line, l)
	b.grant()
	b.mu.Unlock()
	select {
	case <-l.granted:
	case <-ctx.Done():
	}

	b.mu.Lock()
	if i := slices.Index(b.line, l); i >= 0 {
		b.line = slices.Delete(b.line, i, i+1)
		b.mu.Unlock()
		return nil, ctx.Err()
	}
	closed := b.closed
	if l.conn != nil && l.conn.idleSince.Before(b.brokeAt) {
		l.conn.idleSince = time.Time{}
	}
	b.mu.Unlock()
	if closed {
		b.giveBack(pool, l.conn)
		return nil, errClosed
	}
	return l.conn, nil
}

func (b *Budget) grant() {
	b.line = slices.DeleteFunc(b.line, func(l *loan) bool {
		if !b.closed && (b.lent >= b.limit || l.pool.held >= l.pool.most) {
			return false
		}
		b.lent++
		l.pool.held++
		l.conn = b.takeIdle(l.pool.use)
		close(l.granted)
		return true
	})
}

// takeIdle prefers the latest connection of the same use, so that the others can
// expire. It takes one of another use only if no more may be opened.
func (b *Budget) takeIdle(use Use) *connection {
	i := len(b.idle) - 1
	for i >= 0 && b.idle[i].use != use {
		i--
	}
	if i < 0 {
		crowded := b.lent+len(b.idle) > b.limit || time.Since(b.brokeAt) < time.Second
		if len(b.idle) == 0 || !crowded {
			return nil
		}
		i = 0
	}
	c := b.idle[i]
	b.idle = slices.Delete(b.idle, i, i+1)
	return c
}

// giveBack ends a loan, with nil if its connection is gone.
func (b *Budget) giveBack(pool *Pool, c *connection) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case c == nil:
		b.brokeAt = time.Now()
	case b.closed || b.lent+len(b.idle) > b.limit:
		go c.disconnect()
	default:
		c.idleSince = time.Now()
		b.idle = append(b.idle, c)
		if b.expiry == nil && !b.reserved {
			b.expiry = time.AfterFunc(idleLifetime, b.expire)
		}
	}
	b.lent--
	pool.held--
	b.grant()
}

func (b *Budget) expire() {
	b.closeIdle(func(c *connection) bool { return time.Since(c.idleSince) >= idleLifetime })
	b.mu.Lock()
	defer b.mu.Unlock()
	b.expiry = nil
	if len(b.idle) > 0 {
		b.expiry = time.AfterFunc(idleLifetime-time.Since(b.idle[0].idleSince), b.expire)
	}
}

// closeIdle closes idle connections, oldest first, while unwanted says so.
func (b *Budget) closeIdle(unwanted func(*connection) bool) {
	var closing []*connection
	b.mu.Lock()
	for len(b.idle) > 0 && unwanted(b.idle[0]) {
		closing, b.idle = append(closing, b.idle[0]), b.idle[1:]
	}
	b.mu.Unlock()
	for _, c := range closing {
		c.disconnect()
	}
}

// AllowedConnections returns how many connections Postgres lets this role have in
// this database. It reports false behind a pooler, which has limits of its own.
func (p *Pool) AllowedConnections(ctx context.Context) (int, bool, error) {
	allowed, _, err := First[int](ctx, p.Query(`
		SELECT CASE WHEN rolsuper THEN most ELSE least(most - reserved, nullif(rolconnlimit, -1), nullif(datconnlimit, -1)) END
		FROM pg_catalog.pg_roles, pg_catalog.pg_database, (
			SELECT current_setting('max_connections')::integer AS most, current_setting('superuser_reserved_connections')::integer
				+ coalesce(current_setting('reserved_connections', true)::integer, 0) AS reserved) server
		WHERE rolname = session_user AND datname = current_database()`))
	return allowed, err == nil && !p.pooled.Load(), err
}
