package checks

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/checks/schedule"
	"github.com/payonce/payonce/sdk/internal/store"
)

// A worker's calls in flight. Each kind stops short of the next, so that providers
// that hang leave room for the others.
const (
	// From crowded on, an account gets a second call only once it has answered.
	crowded    = 250
	mostProbes = 250
	mostPolls  = 1500
	mostCalls  = 2000
)

// mostAtOnce bounds one lease for one account.
const mostAtOnce = 100

// load counts a worker's calls in flight, and the probes among them.
type load struct{ calls, probes int }

// tender asks for the calls that some accounts may make.
type tender struct {
	bids []bid
	load load

	// ahead is how long before its time a call may be leased.
	ahead time.Duration

	// only, if set, is the one check wanted of the one account.
	only *store.Subject
}

type bid struct {
	account accounts.Account

	// from is a time before which the account has no due check, or zero.
	from time.Time

	// spare is how many more candidates to look at, as they may need no call.
	spare int

	// proven means that the provider has just answered this worker.
	proven bool
}

// permit is a leased check, and the time for its call.
type permit struct {
	account accounts.Account
	check   store.Check
	trouble store.Trouble
	startAt time.Time
	urgent  bool
}

// grant is what an account's gate allowed, and what is left to do.
type grant struct {
	permits []permit

	// more means that checks may still be due, none of them before from.
	more, urgent bool
	from         time.Time
	needless     int

	// What holds them back: the rate until nextCallAt, calls in flight, or a pause
	// that lasts until restUntil on the app's clock.
	nextCallAt time.Time
	full       bool
	restUntil  time.Time
	probing    bool
}

// lease serves all of a tender's accounts with the same few statements. An account
// whose gate another process holds has no grant.
func (c *Checker) lease(ctx context.Context, t tender) (map[string]grant, error) {
	now := c.Now()
	grants := make(map[string]grant, len(t.bids))
	err := c.Pool.InTx(ctx, func(tx *store.Tx) error {
		gates, err := c.lockGates(ctx, tx, t)
		if err != nil || len(gates) == 0 {
			return err
		}
		candidates, standingDown, err := c.candidates(ctx, tx, t, gates, now)
		if err != nil {
			return err
		}

		lease := store.CheckLease{Lease: rand.Text(), Duration: checkLease, Now: now}
		planned := map[int64]permit{}
		for _, b := range t.bids {
			gate, locked := gates[b.account.Key]
			if !locked {
				continue
			}
			g := grant{from: now, probing: !gate.ProbeAt.IsZero()}
			var open []store.Candidate
			for _, candidate := range candidates[gate.AccountKey] {
				if candidate.DueAt.Before(g.from) {
					g.from = candidate.DueAt
				}
				if candidate.Needless {
					g.needless, lease.Needless = g.needless+1, append(lease.Needless, candidate.ID)
				} else {
					open = append(open, candidate)
				}
			}

			rate := schedule.Rate{PerSecond: b.account.ChecksPerSecond}
			slot, slots := rate.Slots(gate.NextCallAt, gate.DatabaseNow, t.ahead)
			room := t.load.room(b, gate, slots, now)
			if standingDown && gate.HasLedger {
				room[store.ClassYoungPolls], room[store.ClassOtherPolls] = 0, 0
			}
			chosen, left, turn := schedule.Share(open, gate.Turn, room)
			for _, choice := range chosen {
				planned[choice.ID] = permit{account: b.account, trouble: gate.Trouble, startAt: c.clock.local(slot), urgent: pressing(choice)}
				lease.Wanted, slot = append(lease.Wanted, choice.ID), slot.Add(rate.Interval())
			}
			if t.load.calls += len(chosen); g.probing {
				t.load.probes += len(chosen)
			}
			if len(chosen) > 0 {
				gate.NextCallAt, gate.Turn = slot, turn
				lease.Gates = append(lease.Gates, gate)
			}

			g.more, g.urgent = len(left)+g.needless > 0, slices.ContainsFunc(left, pressing)
			if g.needless == 0 && !(standingDown && gate.HasLedger) {
				g.nextCallAt, g.full = c.clock.local(slot), len(chosen) < min(slots, mostAtOnce)
				if g.restUntil = gate.PausedUntil; gate.ProbeAt.After(g.restUntil) && !slices.ContainsFunc(left, awaited) {
					g.restUntil = gate.ProbeAt
				}
			}
			grants[gate.AccountKey] = g
		}
		if len(lease.Wanted)+len(lease.Needless) == 0 {
			return nil
		}

		checks, err := tx.LeaseChecks(ctx, lease)
		for _, check := range checks {
			p, g := planned[check.ID], grants[check.AccountKey]
			p.check = check
			g.permits = append(g.permits, p)
			grants[check.AccountKey] = g
			delete(planned, check.ID)
		}
		for _, passedOver := range planned {
			g := grants[passedOver.account.Key]
			g.more = true
			grants[passedOver.account.Key] = g
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return grants, nil
}

func awaited(c store.Candidate) bool  { return c.Class == store.ClassWaiting }
func pressing(c store.Candidate) bool { return c.Class <= store.ClassFirstHints }

func (c *Checker) lockGates(ctx context.Context, tx *store.Tx, t tender) (map[string]store.Gate, error) {
	keys := make([]string, len(t.bids))
	for i, b := range t.bids {
		keys[i] = b.account.Key
	}
	var locked []store.Gate
	var err error
	if t.only != nil {
		locked, err = tx.LockGate(ctx, keys[0])
	} else {
		locked, err = tx.LockGates(ctx, keys)
	}
	gates := make(map[string]store.Gate, len(locked))
	for _, gate := range locked {
		gates[gate.AccountKey] = gate
		c.clock.observe(gate.DatabaseNow)
	}
	return gates, err
}

// candidates first stands down the polls that ledgers make needless. While
// standingDown, some of those are still among the candidates.
func (c *Checker) candidates(
	ctx context.Context, tx *store.Tx, t tender, gates map[string]store.Gate, now time.Time,
) (byAccount map[string][]store.Candidate, standingDown bool, err error) {
	if t.only != nil {
		found, err := tx.CandidateOf(ctx, *t.only, now)
		return map[string][]store.Candidate{t.only.AccountKey: found}, false, err
	}

	var queries []store.CandidateQuery
	var withLedger []string
	for _, b := range t.bids {
		gate, locked := gates[b.account.Key]
		if !locked {
			continue
		}
		_, slots := schedule.Rate{PerSecond: b.account.ChecksPerSecond}.Slots(gate.NextCallAt, gate.DatabaseNow, t.ahead)
		// One more than can be chosen tells whether any is left.
		most := min(slots, b.account.CheckConcurrency, mostAtOnce) + 1 + b.spare
		queries = append(queries, store.CandidateQuery{AccountKey: gate.AccountKey, From: b.from, Most: most})
		if gate.HasLedger {
			withLedger = append(withLedger, gate.AccountKey)
		}
	}
	if len(withLedger) > 0 {
		if standingDown, err = tx.StandPollsDown(ctx, withLedger, now, c.Policy.Window, c.Policy.Deadline); err != nil {
			return nil, false, err
		}
	}
	found, err := tx.Candidates(ctx, queries, now, c.Policy.Window)
	byAccount = make(map[string][]store.Candidate, len(queries))
	for _, candidate := range found {
		byAccount[candidate.AccountKey] = append(byAccount[candidate.AccountKey], candidate)
	}
	return byAccount, standingDown, err
}

// room applies the account's limits and the worker's to the slots that its rate allows.
func (l load) room(b bid, gate store.Gate, slots int, now time.Time) schedule.Room {
	probing := !gate.ProbeAt.IsZero()
	concurrency := b.account.CheckConcurrency
	if probing || (l.calls >= crowded && !b.proven) {
		concurrency = 1
	}
	if gate.PausedUntil.After(now) || (probing && l.probes >= mostProbes) {
		return schedule.Room{}
	}

	free := concurrency - gate.InFlight
	calls := min(slots, free, mostAtOnce, mostCalls-l.calls)
	if gate.ProbeAt.After(now) {
		// Whoever waits may probe early.
		return schedule.Room{store.ClassWaiting: calls}
	}
	retries := min(calls, mostPolls-l.calls)
	polls := retries
	if concurrency > 1 {
		// One place is kept for hints.
		polls = min(polls, free-1)
	}
	return schedule.Room{
		store.ClassWaiting: calls, store.ClassFirstHints: calls, store.ClassHintRetries: retries,
		store.ClassYoungPolls: polls, store.ClassOtherPolls: polls,
	}
}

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
