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
	// accountsPerTick is how many accounts a tick serves of each of the groups in [readyAccounts.next].
	accountsPerTick = 100

	// Another process may end an account's failures unseen, so it is tried again after maxBackoff.
	maxBackoff = 30 * time.Second

	// It may also end one of its calls unseen. So a full account is tried again after
	// ownCallWait if this worker has a call of it in flight, and else after otherCallWait.
	ownCallWait   = 2 * time.Second
	otherCallWait = 200 * time.Millisecond

	// maxExtraCandidates bounds [accountRequest.extra].
	maxExtraCandidates = 250
)

// readyAccounts is the line of accounts that have due checks. Only the scheduler's
// loop changes it.
type readyAccounts struct {
	byKey map[string]*readyAccount
	line  list.List

	// lookUps counts those in flight.
	lookUps atomic.Int64
}

// readyAccount is an account in the line.
type readyAccount struct {
	key     string
	element *list.Element

	// leaseResult is the latest, amended by what has fallen due since.
	leaseResult
	leasedAt time.Time

	// Calls and look-ups write these.
	lookUp    atomic.Pointer[lookUp]
	lookingUp atomic.Bool
	answered  atomic.Bool  // its latest call got an answer
	callEnded atomic.Bool  // since its latest lease
	inFlight  atomic.Int64 // this worker's calls
	delay     atomic.Int64 // see [accountRequest.delay]
}

func (r *readyAccounts) empty() bool { return len(r.byKey) == 0 }

// add puts accounts in line, or tells those in it of more checks.
func (r *readyAccounts) add(due []DueAccount) {
	if r.byKey == nil {
		r.byKey = map[string]*readyAccount{}
	}
	for _, account := range due {
		e, inLine := r.byKey[account.Key]
		if !inLine {
			e = &readyAccount{key: account.Key}
			e.element = r.line.PushBack(e)
			r.byKey[account.Key] = e
		}
		if !inLine || account.From.Before(e.from) {
			e.from = account.From
		}
		if account.Urgent && !e.urgent {
			// It may have the call that polls leave free. Going first keeps it from
			// waiting behind a crowd of accounts that are about to hang.
			e.urgent, e.full = true, false
			r.line.MoveToFront(e.element)
		}
		if account.Asked {
			e.backoffUntil = time.Time{}
		}
	}
}

// update records a lease, and drops an account that has nothing left.
func (r *readyAccounts) update(e *readyAccount, result leaseResult) {
	e.leaseResult, e.leasedAt = result, time.Now()
	e.calls = nil
	if !result.more {
		r.line.Remove(e.element)
		delete(r.byKey, e.key)
	}
}

// awake reports whether an account has a call to make before the app's clock moves.
func (r *readyAccounts) awake(now time.Time) bool {
	for _, e := range r.byKey {
		if !e.backingOff(now) {
			return true
		}
	}
	return false
}

// lookUpErrors leaves out the accounts that are gone, whose waits end in cases.
func (r *readyAccounts) lookUpErrors() (err error) {
	for _, e := range r.byKey {
		if last := e.lookUp.Load(); last != nil && !errors.Is(last.err, paytype.ErrUnknownAccount) {
			err = errors.Join(err, last.err)
		}
	}
	return err
}

// backingOff reports whether the account is left alone after a failure or a Retry-After.
func (e *readyAccount) backingOff(now time.Time) bool {
	last := e.lookUp.Load()
	return (last.fresh() && last.err != nil) || (e.backoffUntil.After(now) && time.Since(e.leasedAt) < maxBackoff)
}

// throttled reports whether the account's limits would still refuse a call.
func (e *readyAccount) throttled(at time.Time, ahead time.Duration) bool {
	wait := otherCallWait
	if e.inFlight.Load() > 0 {
		wait = ownCallWait
	}
	return e.nextCallAt.After(at.Add(ahead)) || (e.full && !e.callEnded.Load() && at.Sub(e.leasedAt) < wait)
}

// next returns the accounts to serve, in three groups: urgent ones whose provider
// answers, other urgent ones that are not failing, and the rest.
func (r *readyAccounts) next(l load, now time.Time, ahead time.Duration) []*readyAccount {
	var answering, urgent, others []*readyAccount
	at := time.Now()
	for element := r.line.Front(); element != nil && l.calls < maxCalls; element = element.Next() {
		e := element.Value.(*readyAccount)
		group := &others
		if e.urgent && e.answered.Load() {
			group = &answering
		} else if e.urgent && !e.probing {
			group = &urgent
		}
		noRoom := (!e.urgent && l.calls >= maxPolls) || (e.probing && l.probes >= maxProbes)
		if len(*group) < accountsPerTick && !noRoom && !e.lookingUp.Load() && !e.throttled(at, ahead) && !e.backingOff(now) {
			*group = append(*group, e)
		}
	}
	return slices.Concat(answering, urgent, others)
}

// request needs the account to have been looked up.
func (e *readyAccount) request() accountRequest {
	e.callEnded.Store(false)
	return accountRequest{
		account: e.lookUp.Load().account, from: e.from, extra: min(2*e.needless, maxExtraCandidates),
		answered: e.answered.Load(), delay: time.Duration(e.delay.Load()),
	}
}
