package accounts

import (
	"context"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/payonce/payonce/sdk/internal/guard"
	"github.com/payonce/payonce/sdk/internal/pg"
)

// changesInterval is how long a process may overlook that an account has changed.
const changesInterval = time.Second

// query is a look-up by name or by key.
type query struct {
	wanted string
	byKey  bool
}

// entry is a look-up, from its start. Forgetting one that is under way keeps its
// answer, which may predate the change, from those who come later.
type entry struct {
	expires time.Time
	done    chan struct{}
	account Account
	err     error
}

// cache keeps a source's accounts, and so their providers and tokens. It keeps no
// error, so a new account works at once.
type cache struct {
	lifetime time.Duration
	now      func() time.Time
	pool     *pg.Pool
	load     func(context.Context, query) (Account, error)
	reading  singleflight.Group

	mu       sync.Mutex
	entries  map[query]*entry
	versions map[string]string
	nextRead time.Time
}

func (c *cache) get(ctx context.Context, q query) (Account, error) {
	c.catchUp(ctx)
	c.mu.Lock()
	e := c.entries[q]
	if now := c.now(); e == nil || !now.Before(e.expires) {
		e = &entry{expires: now.Add(c.lifetime), done: make(chan struct{})}
		c.entries[q] = e
		go c.fill(context.WithoutCancel(ctx), q, e)
	}
	c.mu.Unlock()
	select {
	case <-e.done:
		return e.account, e.err
	case <-ctx.Done():
		return Account{}, lookUpError(q, context.Cause(ctx))
	}
}

// fill outlives the caller that started it, since others may be waiting.
func (c *cache) fill(ctx context.Context, q query, e *entry) {
	defer close(e.done)
	ctx, cancel := context.WithTimeout(ctx, pg.Timeout)
	defer cancel()
	if e.account, e.err = c.load(ctx, q); e.err == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[q] == e {
		delete(c.entries, q)
	}
}

// catchUp reads the changes that other processes have recorded, if it is time to. While
// Postgres does not answer, the cache serves what it has.
func (c *cache) catchUp(ctx context.Context) {
	c.mu.Lock()
	due := !c.now().Before(c.nextRead)
	c.mu.Unlock()
	if due {
		_ = guard.Run(ctx, func() error {
			_, err, _ := c.reading.Do("", func() (any, error) { return nil, c.readChanges(context.WithoutCancel(ctx)) })
			return err
		})
	}
}

func (c *cache) readChanges(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, changesInterval)
	defer cancel()
	// An older change predates every entry that has not expired.
	changes, err := recentChanges(ctx, c.pool, c.lifetime+time.Minute)

	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.now()
	c.nextRead = now.Add(changesInterval)
	if err != nil {
		return err
	}
	versions := make(map[string]string, len(changes))
	for _, latest := range changes {
		versions[latest.Account] = latest.Version
	}
	maps.DeleteFunc(c.entries, func(q query, e *entry) bool {
		version, changed := versions[q.wanted]
		return changed && version != c.versions[q.wanted] || !now.Before(e.expires)
	})
	c.versions = versions
	return nil
}
