package sdktest

import (
	"sync"
	"time"
)

// Clock stands still until it is moved. It is safe for concurrent use.
type Clock struct {
	mu  sync.Mutex
	now time.Time
}

// NewClock returns a clock at start, to the microsecond as Postgres keeps times.
func NewClock(start time.Time) *Clock { return &Clock{now: start.Truncate(time.Microsecond)} }

// Now is fit for sdk.Config.Now and a simulator's options.
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

// Add moves the clock, and runs nothing.
func (c *Clock) Add(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now = c.now.Add(d)
}
