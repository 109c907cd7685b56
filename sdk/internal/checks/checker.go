// Package checks asks providers about payments, within each account's limits.
package checks

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/checks/schedule"
	"github.com/payonce/payonce/sdk/internal/engine"
	"github.com/payonce/payonce/sdk/internal/stage"
	"github.com/payonce/payonce/sdk/internal/store"
)

const (
	checkTick = 150 * time.Millisecond

	// checkPace is the pause between two leases for an account with a backlog.
	checkPace = 20 * time.Millisecond

	providerTimeout = 10 * time.Second

	// checkLease outlasts a call and its commit, so it needs no renewal.
	checkLease = providerTimeout + 2*store.Timeout

	accountBackoff = 5 * time.Second
)

// Checker hands out due status checks within each account's limits. It takes
// them straight from Postgres: a queue between the permit and the call would let
// calls bunch up past the rate limit.
type Checker struct {
	Config
	calls sync.WaitGroup

	// turns has a place for each of pool's connections.
	turns chan struct{}
}

// Config describes a [Checker].
type Config struct {
	stage.Env
	Pool *store.Pool

	// Deadline is how long a hint or a declaration is pursued.
	Deadline time.Duration
}

// New returns a Checker that queues for so many of its pool's connections.
func New(config Config, connections int) *Checker {
	return &Checker{Config: config, turns: make(chan struct{}, connections)}
}

// awaitTurn queues for the database in order of arrival, so no new call is leased
// before earlier answers are committed, and a burst of answers does not spend its
// timeouts waiting for a connection. It waits no longer than ctx.
func (c *Checker) awaitTurn(ctx context.Context) (done func()) {
	select {
	case c.turns <- struct{}{}:
		return func() { <-c.turns }
	case <-ctx.Done():
		return func() {}
	}
}

// Run gives each account that has due checks a goroutine, so that one provider's
// outage delays no other.
func (c *Checker) Run(ctx context.Context) {
	var serving sync.Map
	var servers sync.WaitGroup
	defer c.calls.Wait()
	defer servers.Wait()

	report := engine.Trouble{Logger: c.Logger, Doing: "schedule status checks"}
	for {
		keys, folded, err := c.due(ctx)
		report.Observe(ctx, err)
		for _, key := range keys {
			if _, served := serving.LoadOrStore(key, true); !served {
				servers.Go(func() {
					defer serving.Delete(key)
					if err := c.serve(ctx, key); err != nil && ctx.Err() == nil {
						c.Logger.Warn("cannot run an account's status checks; trying again", "account", key, "account_key", key, "error", err)
						engine.Sleep(ctx, accountBackoff)
					}
				})
			}
		}
		pause := checkTick
		if folded {
			pause = checkPace
		}
		if !engine.Sleep(ctx, pause) {
			return
		}
	}
}

// RunDue makes the calls that are due now, and reports whether anything happened.
func (c *Checker) RunDue(ctx context.Context) (bool, error) {
	keys, folded, err := c.due(ctx)
	for _, key := range keys {
		err = errors.Join(err, c.serve(ctx, key))
	}
	c.calls.Wait()
	return folded || len(keys) > 0, errors.Join(err, ctx.Err())
}

func (c *Checker) due(ctx context.Context) (keys []string, folded bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, store.Timeout)
	defer cancel()
	now := c.Now()
	due, err := c.Pool.DueChecks(ctx, now)
	if err != nil || !due.Unfolded {
		return due.AccountKeys, false, err
	}
	if folded, err = c.Pool.FoldCheckRequests(ctx, now); err != nil {
		return due.AccountKeys, false, err
	}
	due, err = c.Pool.DueChecks(ctx, now)
	return due.AccountKeys, folded, err
}

// serve starts an account's due checks until none is left.
func (c *Checker) serve(ctx context.Context, key string) error {
	lookupCtx, cancel := context.WithTimeout(ctx, store.Timeout)
	defer cancel()
	account, err := c.Accounts.ForWork(lookupCtx, key)
	if err != nil {
		return err
	}
	// The account is looked up again now and then, in case its keys were replaced.
	for until := time.Now().Add(accountBackoff); time.Now().Before(until); {
		grant, err := c.lease(ctx, account, nil)
		if err != nil {
			return err
		}
		for _, check := range grant.checks {
			c.calls.Go(func() { _ = c.check(ctx, account, check) })
		}
		if !grant.more || !engine.Sleep(ctx, grant.wait) {
			break
		}
	}
	return nil
}

// grant is what an account's gate allows now.
type grant struct {
	checks []store.Check

	// more means that a limit was reached, and wait is how soon to ask again.
	more bool
	wait time.Duration

	pausedFor time.Duration
}

func (c *Checker) lease(ctx context.Context, account accounts.Account, only *store.Subject) (grant, error) {
	defer c.awaitTurn(ctx)()
	ctx, cancel := context.WithTimeout(ctx, store.Timeout)
	defer cancel()
	now, rate := c.Now(), schedule.Rate{PerSecond: account.ChecksPerSecond}
	g := grant{wait: checkPace}
	err := c.Pool.InTx(ctx, func(tx *store.Tx) error {
		gate, err := tx.LockGate(ctx, account.Key)
		if err != nil {
			return err
		}
		if g.pausedFor = gate.PausedUntil.Sub(now); g.pausedFor > 0 {
			return nil
		}
		allowed, free := rate.Allowed(gate.NextCallAt, gate.DatabaseNow), account.CheckConcurrency-gate.InFlight
		if g.more = allowed == 0 || free <= 0; g.more {
			g.wait = min(max(gate.NextCallAt.Sub(gate.DatabaseNow), checkPace), time.Second)
			return nil
		}

		lease := store.CheckLease{
			AccountKey: account.Key, Now: now, Lease: rand.Text(), Duration: checkLease, Only: only,
			Most: min(allowed, free), MostPolls: min(allowed, free),
		}
		if account.CheckConcurrency > 1 {
			lease.MostPolls = min(allowed, free-1)
		}
		if g.checks, err = tx.LeaseChecks(ctx, lease); err != nil {
			return err
		}
		g.more = len(g.checks) >= lease.MostPolls
		return tx.SpendGate(ctx, account.Key, rate.Spend(gate.NextCallAt, gate.DatabaseNow, len(g.checks)))
	})
	if err != nil {
		return grant{}, err
	}
	return g, nil
}
