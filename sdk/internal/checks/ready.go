package checks

import (
	"container/list"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/payonce/payonce/sdk/paytype"
)

const (
	// tickAccounts is how many accounts a tick serves of each rank.
	tickAccounts = 100

	// Another process may end an account's failures, or free one of its calls, unseen.
	longestRest  = 30 * time.Second
	ownCallWait  = 2 * time.Second
	elsewhereGap = 200 * time.Millisecond

	mostSpare = 250
)

// readyAccounts holds the accounts that have due checks, in the order of their turns. Only
// the scheduler's loop uses it.
type readyAccounts struct {
	byKey   map[string]*readyAccount
	turns   list.List
	lookUps atomic.Int64
}

type readyAccount struct {
	key   string
	place *list.Element

	// grant is the latest, and what has been learned since.
	leaseResult
	leasedAt time.Time

	// Calls and look-ups write these.
	found           atomic.Pointer[lookUp]
	lookingUp       atomic.Bool
	proven, freed   atomic.Bool
	inFlight, delay atomic.Int64
}

func (r *readyAccounts) empty() bool { return len(r.byKey) == 0 }

func (r *readyAccounts) add(due []DueAccount) {
	if r.byKey == nil {
		r.byKey = map[string]*readyAccount{}
	}
	for _, account := range due {
		e, known := r.byKey[account.Key]
		if !known {
			e = &readyAccount{key: account.Key}
			e.place, r.byKey[account.Key] = r.turns.PushBack(e), e
		}
		if !known || account.From.Before(e.from) {
			e.from = account.From
		}
		if account.Urgent && !e.urgent {
			// It may have the place that polls leave free. Going first keeps it from
			// waiting behind a crowd of accounts that are about to hang.
			e.urgent, e.full = true, false
			r.turns.MoveToFront(e.place)
		}
		if account.Asked {
			e.restUntil = time.Time{}
		}
	}
}

func (r *readyAccounts) update(e *readyAccount, g leaseResult) {
	e.leaseResult, e.leasedAt = g, time.Now()
	e.calls = nil
	if !g.more {
		r.turns.Remove(e.place)
		delete(r.byKey, e.key)
	}
}

// awake reports whether an account has a call to make before the app's clock moves.
func (r *readyAccounts) awake(now time.Time) bool {
	for _, e := range r.byKey {
		if !e.resting(now) {
			return true
		}
	}
	return false
}

// lookUpErrors leaves out the accounts that are gone, whose waits end in cases.
func (r *readyAccounts) lookUpErrors() (err error) {
	for _, e := range r.byKey {
		if found := e.found.Load(); found != nil && !errors.Is(found.err, paytype.ErrUnknownAccount) {
			err = errors.Join(err, found.err)
		}
	}
	return err
}

func (e *readyAccount) resting(now time.Time) bool {
	found := e.found.Load()
	return (found.fresh() && found.err != nil) || (e.restUntil.After(now) && time.Since(e.leasedAt) < longestRest)
}

// held reports whether the account's limits would still refuse a call.
func (e *readyAccount) held(at time.Time, ahead time.Duration) bool {
	wait := elsewhereGap
	if e.inFlight.Load() > 0 {
		wait = ownCallWait
	}
	return e.nextCallAt.After(at.Add(ahead)) || (e.full && !e.freed.Load() && at.Sub(e.leasedAt) < wait)
}

// next returns the accounts to serve, first those with pressing checks that are
// being answered.
func (r *readyAccounts) next(l load, now time.Time, ahead time.Duration) []*readyAccount {
	var answering, urgent, others []*readyAccount
	at := time.Now()
	for place := r.turns.Front(); place != nil && l.calls < mostCalls; place = place.Next() {
		e := place.Value.(*readyAccount)
		group := &others
		if e.urgent && e.proven.Load() {
			group = &answering
		} else if e.urgent && !e.probing {
			group = &urgent
		}
		noRoom := (!e.urgent && l.calls >= mostPolls) || (e.probing && l.probes >= mostProbes)
		if len(*group) < tickAccounts && !noRoom && !e.lookingUp.Load() && !e.held(at, ahead) && !e.resting(now) {
			*group = append(*group, e)
		}
	}
	return slices.Concat(answering, urgent, others)
}

func (e *readyAccount) request() accountRequest {
	e.freed.Store(false)
	return accountRequest{
		account: e.found.Load().account, from: e.from, spare: min(2*e.needless, mostSpare),
		proven: e.proven.Load(), delay: time.Duration(e.delay.Load()),
	}
}
