package checks

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/pg"
)

const (
	// An account is looked up again this often, in case its keys were replaced.
	lookUpLifetime = 5 * time.Second

	// maxLookUps bounds the look-ups in flight. Half are kept for urgent checks.
	maxLookUps = 100
)

// lookUp is how looking an account up ended. It stands for its lifetime.
type lookUp struct {
	account  accounts.Account
	err      error
	at       time.Time
	lifetime time.Duration
}

func (l *lookUp) fresh() bool { return l != nil && time.Since(l.at) < l.lifetime }

// lookUpAll returns the entries whose accounts are loaded within patience, and sends
// them to the back of the line.
func (s *scheduler) lookUpAll(ctx context.Context, entries []*readyAccount, patience time.Duration) []*readyAccount {
	done, started := make(chan struct{}, len(entries)), 0
	for _, e := range entries {
		limit := int64(maxLookUps / 2)
		if e.urgent {
			limit = maxLookUps
		}
		if e.lookUp.Load().fresh() || s.ready.lookUps.Load() >= limit {
			continue
		}
		started++
		s.ready.lookUps.Add(1)
		e.lookingUp.Store(true)
		s.running.Go(func() {
			e.lookUp.Store(s.lookUpForWork(ctx, e.key, e.lookUp.Load()))
			e.lookingUp.Store(false)
			s.ready.lookUps.Add(-1)
			done <- struct{}{}
		})
	}
	for timeout := time.After(patience); started > 0; started-- {
		select {
		case <-done:
		case <-timeout:
			started = 0
		}
	}

	var loaded []*readyAccount
	for _, e := range entries {
		if last := e.lookUp.Load(); last.fresh() && last.err == nil {
			loaded = append(loaded, e)
			s.ready.line.MoveToBack(e.element)
		}
	}
	return loaded
}

// lookUpForWork lets each failure in a row stand twice as long as the last.
func (c *Checker) lookUpForWork(ctx context.Context, key string, last *lookUp) *lookUp {
	looking, cancel := context.WithTimeout(ctx, pg.Timeout)
	defer cancel()
	// The registry logs a failure, and shows it to operators.
	account, err := c.Accounts.ForWork(looking, key)
	lifetime := lookUpLifetime
	if err != nil && ctx.Err() == nil {
		// If this fails too, the next look-up tries again.
		_ = c.write(ctx, false, func(ctx context.Context) error { return noteUnaskable(ctx, c.Pool, key) })
		if last != nil && last.err != nil {
			lifetime = min(2*last.lifetime, maxBackoff)
		}
	}
	return &lookUp{account: account, err: err, at: time.Now(), lifetime: lifetime}
}
