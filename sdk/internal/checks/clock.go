package checks

import (
	"sync"
	"time"
)

// databaseClock converts the database's times to this process's. Of the recent
// readings it goes by the one that reached the process soonest.
type databaseClock struct {
	mu              sync.Mutex
	reading, seenAt time.Time
}

func (c *databaseClock) observe(reading time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if elapsed := time.Since(c.seenAt); elapsed > 5*time.Second || reading.Sub(c.reading) > elapsed {
		c.reading, c.seenAt = reading, time.Now()
	}
}

func (c *databaseClock) local(t time.Time) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.seenAt.Add(t.Sub(c.reading))
}
