// Package reconcile reads the provider's side of the books, from a ledger or a
// statement, and compares it with ours.
package reconcile

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/guard"
	"github.com/payonce/payonce/sdk/internal/loop"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/stage"
)

const (
	tick = 400 * time.Millisecond

	// maxServed bounds the accounts that one worker serves at once, and turnLength
	// how long one keeps its place.
	maxServed  = 64
	turnLength = 5 * time.Second

	// An account whose call takes longer than slowCall leaves its place to the next.
	slowCall    = 250 * time.Millisecond
	callTimeout = 15 * time.Second

	// batchSize rows are stored and matched in one transaction, within batchTimeout.
	batchSize    = 1000
	batchTimeout = time.Minute
)

// Reconciler reads ledgers and matches their rows.
type Reconciler struct {
	stage.Env
	Pool *pg.Pool

	// Window is how long after its declaration a buyer may be paying an attempt.
	Window time.Duration

	// WithinAllowance makes a call to an account's provider, within its limits.
	WithinAllowance func(ctx context.Context, account accounts.Account, call func(context.Context) error) error

	// leavePlace is set in the copy that serves an account under Run.
	leavePlace func()
}

// Run gives each account that has work a goroutine, until ctx ends.
func (k Reconciler) Run(ctx context.Context, waker *pg.Waker) {
	woken, unsubscribe := waker.Subscribe(pg.TopicBooks)
	defer unsubscribe()
	var serving sync.Map
	var servers sync.WaitGroup
	defer servers.Wait()
	places := make(chan struct{}, maxServed)

	report := loop.ErrorLogger{Logger: k.Logger, Doing: "look for ledgers to read"}
	for {
		started := time.Now()
		keys, err := k.due(ctx)
		report.Observe(ctx, err)
		// That look costs in proportion to the ledgers that are on, so it gets a tenth of the time.
		pause := min(max(tick, 9*time.Since(started)), hurriedRest)
		for _, key := range keys {
			if _, served := serving.LoadOrStore(key, true); served {
				continue
			}
			places <- struct{}{}
			servers.Go(func() {
				defer serving.Delete(key)
				k := k
				k.leavePlace = sync.OnceFunc(func() { <-places })
				lookupCtx, cancel := context.WithTimeout(ctx, pg.Timeout)
				defer cancel()
				account, err := k.Accounts.ForWork(lookupCtx, key)
				if err == nil {
					_, err = k.serve(ctx, account)
				}
				k.leavePlace()
				if err != nil && ctx.Err() == nil {
					k.Logger.Warn("cannot keep an account's books; trying again", "account_key", key, "error", err)
					loop.Sleep(ctx, 30*time.Second)
				}
			})
		}
		if !loop.Sleep(ctx, pause) || (len(keys) == 0 && !loop.Await(ctx, woken)) {
			return
		}
	}
}

// RunDue does what is due now, and reports whether there was anything.
func (k Reconciler) RunDue(ctx context.Context) (busy bool, err error) {
	keys, err := k.due(ctx)
	for _, key := range keys {
		// The work of an account that is gone waits, as it does under Run.
		if account, unknown := k.Accounts.ForWork(ctx, key); unknown == nil {
			worked, serveErr := k.serve(ctx, account)
			busy, err = busy || worked, errors.Join(err, serveErr)
		}
	}
	return busy, err
}

func (k Reconciler) due(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, pg.Timeout)
	defer cancel()
	return dueBooks(ctx, k.Pool, k.Now())
}

// serve takes turns between an account's kinds of work, so that a long history or a
// large statement does not hold up its tail.
func (k Reconciler) serve(ctx context.Context, account accounts.Account) (busy bool, err error) {
	for until := time.Now().Add(turnLength); time.Now().Before(until); {
		var worked bool
		for _, work := range []func(context.Context, accounts.Account) (bool, error){k.readPage, k.askAboutRow, k.matchDue} {
			stepCtx, cancel := context.WithTimeout(ctx, batchTimeout)
			did, err := work(stepCtx, account)
			cancel()
			if worked = worked || did; err != nil {
				return busy, err
			}
		}
		if !worked {
			break
		}
		busy = true
	}
	return busy, nil
}

// call trusts neither an adapter's manners nor its speed.
func call[T any](ctx context.Context, k Reconciler, account accounts.Account, fn func(context.Context) (T, error)) (result T, err error) {
	if k.leavePlace != nil {
		defer time.AfterFunc(slowCall, k.leavePlace).Stop()
	}
	err = k.WithinAllowance(ctx, account, func(ctx context.Context) (err error) {
		ctx, cancel := context.WithTimeout(k.ForProvider(ctx), callTimeout)
		defer cancel()
		result, err = guard.Value(ctx, func() (T, error) { return fn(ctx) })
		return err
	})
	return result, err
}

func (k Reconciler) matchDue(ctx context.Context, account accounts.Account) (bool, error) {
	ids, err := dueRows(ctx, k.Pool, account.Key, k.Now(), batchSize)
	if err != nil || len(ids) == 0 {
		return false, err
	}
	if err := k.bookOf(account).match(ctx, ids); err != nil {
		return false, fmt.Errorf("match rows: %w", err)
	}
	return true, nil
}

func (k Reconciler) bookOf(account accounts.Account) book {
	return book{Reconciler: k, account: accounts.Record{Key: account.Key, Name: account.Name, Identity: rules.Identity{Merchant: account.Merchant}, Test: account.Stamp().Test}}
}
