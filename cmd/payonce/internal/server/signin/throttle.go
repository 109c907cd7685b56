package signin

import (
	"context"
	"crypto/sha256"
	"maps"
	"net/netip"
	"time"
)

const (
	failureWindow = 15 * time.Minute

	// An address runs out first, so that one stranger cannot lock a user out.
	failuresPerAddress = 10
	failuresPerName    = 30
)

// Throttle limits failed sign-ins. It checks one password at a time, which leaves
// the other processors to payments and bounds its own growth.
type Throttle struct {
	turn     chan struct{}
	failures map[culprit]tally
}

// culprit is a network or a name's digest.
type culprit struct {
	network netip.Prefix
	name    [sha256.Size]byte
}

type tally struct {
	count int
	until time.Time
}

// NewThrottle returns a throttle that has seen no failure.
func NewThrottle() *Throttle {
	return &Throttle{turn: make(chan struct{}, 1), failures: map[culprit]tally{}}
}

// try calls check, unless the address or the name must wait.
func (t *Throttle) try(ctx context.Context, now time.Time, from netip.Addr, name string, check func() bool) (passed bool, wait time.Duration) {
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-ctx.Done():
		return false, time.Second
	}
	maps.DeleteFunc(t.failures, func(_ culprit, f tally) bool { return !now.Before(f.until) })

	// A subscriber has a whole /64 of IPv6.
	network, _ := from.Prefix(min(from.BitLen(), 64))
	limits := map[culprit]int{{network: network}: failuresPerAddress, {name: sha256.Sum256([]byte(name))}: failuresPerName}
	for who, limit := range limits {
		if f := t.failures[who]; f.count >= limit {
			wait = max(wait, f.until.Sub(now))
		}
	}
	if wait > 0 {
		return false, wait
	}
	if check() {
		return true, 0
	}
	for who := range limits {
		f, seen := t.failures[who]
		if !seen {
			f.until = now.Add(failureWindow)
		}
		f.count++
		t.failures[who] = f
	}
	return false, 0
}
