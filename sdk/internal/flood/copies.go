package flood

import (
	"hash/maphash"
	"sync"
	"time"
)

// Copies notices that one webhook keeps coming. Its size is fixed: a webhook that
// takes another's slot only makes that one start again. Its zero value is ready.
type Copies struct {
	mu    sync.Mutex
	slots [4096]slot
}

type slot struct {
	copy     Copy
	logged   int
	loggedAt int64
}

// Copy is equal for webhooks that say the same.
type Copy uint64

var seed = maphash.MakeSeed()

// CopyOf returns the Copy of a webhook, from all that tells it from another.
func CopyOf[T comparable](identity T) Copy { return Copy(maphash.Comparable(seed, identity)) }

// Allow reports whether a copy may have its own row.
func (c *Copies) Allow(webhook Copy, now time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := &c.slots[webhook%Copy(len(c.slots))]
	if s.copy != webhook || s.logged < Burst {
		return true
	}
	if now.Sub(time.Unix(0, s.loggedAt)).Abs() < refill {
		return false
	}
	s.loggedAt = now.UnixNano()
	return true
}

// Logged counts a copy whose row is committed.
func (c *Copies) Logged(webhook Copy, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := &c.slots[webhook%Copy(len(c.slots))]
	if s.copy != webhook {
		*s = slot{copy: webhook}
	}
	s.logged, s.loggedAt = s.logged+1, now.UnixNano()
}
