// Package flood caps how many refused or repeated requests get an audit row of
// their own, and counts the rest.
package flood

import (
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Burst is how many requests of one Key are logged in full before the cap applies.
const Burst = 100

const refill = 10 * time.Second

// Key is a sort of refused request. Each has its own allowance, so a flood of
// forgeries hides no stale webhook and no other account.
type Key struct {
	AccountKey string
	Account    string
	Verdict    string
}

// Counter is safe for concurrent use. Its zero value is ready.
type Counter struct {
	mu       sync.Mutex
	limiters map[Key]*rate.Limiter
	counts   map[Key]int32
}

// Allow reports whether a request may have its own row.
func (c *Counter) Allow(key Key, now time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.limiters == nil {
		c.limiters = make(map[Key]*rate.Limiter)
	}
	if c.limiters[key] == nil {
		c.limiters[key] = rate.NewLimiter(rate.Every(refill), Burst)
	}
	return c.limiters[key].AllowN(now, 1)
}

// Add counts requests that have no row.
func (c *Counter) Add(key Key, requests int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.counts == nil {
		c.counts = make(map[Key]int32)
	}
	c.counts[key] += requests
}

// Take returns the counts and starts again from zero.
func (c *Counter) Take() map[Key]int32 {
	c.mu.Lock()
	defer c.mu.Unlock()
	counts := c.counts
	c.counts = nil
	return counts
}
