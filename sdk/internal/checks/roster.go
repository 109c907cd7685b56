package checks

import (
	"container/list"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/payonce/payonce/sdk/internal/store"
	"github.com/payonce/payonce/sdk/paytype"
)

const (
	// tickAccounts is how many accounts a tick serves of each rank.
	tickAccounts = 100

	// Another process may end an account's trouble, or free one of its calls, unseen.
	longestRest  = 30 * time.Second
	ownCallWait  = 2 * time.Second
	elsewhereGap = 200 * time.Millisecond

	mostSpare = 250
)

// roster holds the accounts that have due checks, in the order of their turns. Only
// the scheduler's loop uses it.
type roster struct {
	byKey   map[string]*entry
	turns   list.List
	lookUps atomic.Int64
}

type entry struct {
	key   string
	place *list.Element

	// grant is the latest, and what has been learned since.
	grant
	grantedAt time.Time

	// Calls and look-ups write these.
	found         atomic.Pointer[lookUp]
	lookingUp     atomic.Bool
	proven, freed atomic.Bool
	calls, delay  atomic.Int64
}

func (r *roster) empty() bool { return len(r.byKey) == 0 }

func (r *roster) add(due []store.DueAccount) {
	if r.byKey == nil {
		r.byKey = map[string]*entry{}
	}
	for _, account := range due {
		e, known := r.byKey[account.Key]
		if !known {
			e = &entry{key: account.Key}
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

func (r *roster) update(e *entry, g grant) {
	e.grant, e.grantedAt = g, time.Now()
	e.permits = nil
	if !g.more {
		r.turns.Remove(e.place)
		delete(r.byKey, e.key)
	}
}

// awake reports whether an account has a call to make before the app's clock moves.
func (r *roster) awake(now time.Time) bool {
	for _, e := range r.byKey {
		if !e.resting(now) {
			return true
		}
	}
	return false
}

// lookUpErrors leaves out the accounts that are gone, whose waits end in cases.
func (r *roster) lookUpErrors() (err error) {
	for _, e := range r.byKey {
		if found := e.found.Load(); found != nil && !errors.Is(found.err, paytype.ErrUnknownAccount) {
			err = errors.Join(err, found.err)
		}
	}
	return err
}

func (e *entry) resting(now time.Time) bool {
	found := e.found.Load()
	return (found.fresh() && found.err != nil) || (e.restUntil.After(now) && time.Since(e.grantedAt) < longestRest)
}

// held reports whether the account's limits would still refuse a call.
func (e *entry) held(at time.Time, ahead time.Duration) bool {
	wait := elsewhereGap
	if e.calls.Load() > 0 {
		wait = ownCallWait
	}
	return e.nextCallAt.After(at.Add(ahead)) || (e.full && !e.freed.Load() && at.Sub(e.grantedAt) < wait)
}

// next returns the accounts to serve, first those with pressing checks that are
// being answered.
func (r *roster) next(l load, now time.Time, ahead time.Duration) []*entry {
	var answering, urgent, others []*entry
	at := time.Now()
	for place := r.turns.Front(); place != nil && l.calls < mostCalls; place = place.Next() {
		e := place.Value.(*entry)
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

func (e *entry) bid() bid {
	e.freed.Store(false)
	return bid{
		account: e.found.Load().account, from: e.from, spare: min(2*e.needless, mostSpare),
		proven: e.proven.Load(), delay: time.Duration(e.delay.Load()),
	}
}
