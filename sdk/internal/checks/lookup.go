package checks

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/pg"
)

const (
	// An account is looked up again this often, in case its keys were replaced.
	accountLife = 5 * time.Second

	// mostLookUps bounds the look-ups in flight. Half are kept for pressing checks.
	mostLookUps = 100
)

type lookUp struct {
	account accounts.Account
	err     error
	at      time.Time
	life    time.Duration
}

func (l *lookUp) fresh() bool { return l != nil && time.Since(l.at) < l.life }

// lookUpAll returns the entries whose accounts are known within patience, and sends
// them to the back of the line.
func (s *scheduler) lookUpAll(ctx context.Context, entries []*readyAccount, patience time.Duration) []*readyAccount {
	done, started := make(chan struct{}, len(entries)), 0
	for _, e := range entries {
		most := int64(mostLookUps / 2)
		if e.urgent {
			most = mostLookUps
		}
		if e.found.Load().fresh() || s.ready.lookUps.Load() >= most {
			continue
		}
		started++
		s.ready.lookUps.Add(1)
		e.lookingUp.Store(true)
		s.running.Go(func() {
			e.found.Store(s.lookUpForWork(ctx, e.key, e.found.Load()))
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

	var known []*readyAccount
	for _, e := range entries {
		if found := e.found.Load(); found.fresh() && found.err == nil {
			known = append(known, e)
			s.ready.turns.MoveToBack(e.place)
		}
	}
	return known
}

func (c *Checker) lookUpForWork(ctx context.Context, key string, last *lookUp) *lookUp {
	looking, cancel := context.WithTimeout(ctx, pg.Timeout)
	defer cancel()
	// The registry logs a failure, and shows it to operators.
	account, err := c.Accounts.ForWork(looking, key)
	life := accountLife
	if err != nil && ctx.Err() == nil {
		// If this fails too, the next look-up tries again.
		_ = c.write(ctx, false, func(ctx context.Context) error { return noteUnaskable(ctx, c.Pool, key) })
		if last != nil && last.err != nil {
			life = min(2*last.life, longestRest)
		}
	}
	return &lookUp{account: account, err: err, at: time.Now(), life: life}
}
