package checks

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/checks/schedule"
	"github.com/payonce/payonce/sdk/internal/store"
)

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

	// delay is how late one of its calls has started. The next are put off as much.
	delay time.Duration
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

// round is a tender's decisions, while its gates are locked.
type round struct {
	tender
	clock *databaseClock
	store.CheckLease

	// standingDown means that some polls which a ledger makes needless are still candidates.
	standingDown bool

	planned map[int64]permit
}

// lease serves all of a tender's accounts with the same few statements. An account
// whose gate another process holds has no grant.
func (c *Checker) lease(ctx context.Context, t tender) (map[string]*grant, error) {
	r := round{
		tender: t, clock: &c.clock, planned: map[int64]permit{},
		CheckLease: store.CheckLease{Lease: rand.Text(), Duration: checkLease, Now: c.Now()},
	}
	grants := make(map[string]*grant, len(t.bids))
	var leased []store.Check
	err := c.Pool.InTx(ctx, func(tx *store.Tx) error {
		gates, err := c.lockGates(ctx, tx, t)
		if err != nil || len(gates) == 0 {
			return err
		}
		var candidates map[string][]store.Candidate
		if candidates, r.standingDown, err = c.candidates(ctx, tx, t, gates, r.Now); err != nil {
			return err
		}
		for _, b := range t.bids {
			if gate, locked := gates[b.account.Key]; locked {
				grants[gate.AccountKey] = r.decide(b, gate, candidates[gate.AccountKey])
			}
		}
		if len(r.Gates)+len(r.Needless) > 0 {
			leased, err = tx.LeaseChecks(ctx, r.CheckLease)
		}
		return err
	})
	if err != nil {
		return nil, err
	}

	for _, check := range leased {
		p, g := r.planned[check.ID], grants[check.AccountKey]
		p.check = check
		g.permits = append(g.permits, p)
		delete(r.planned, check.ID)
	}
	for _, passedOver := range r.planned {
		grants[passedOver.account.Key].more = true
	}
	return grants, nil
}

// decide chooses an account's calls, and gives each its time.
func (r *round) decide(b bid, gate store.Gate, candidates []store.Candidate) *grant {
	g := &grant{from: r.Now, probing: !gate.ProbeAt.IsZero()}
	var open []store.Candidate
	for _, candidate := range candidates {
		if candidate.DueAt.Before(g.from) {
			g.from = candidate.DueAt
		}
		if candidate.Needless {
			g.needless, r.Needless = g.needless+1, append(r.Needless, candidate.ID)
		} else {
			open = append(open, candidate)
		}
	}

	rate := schedule.Rate{PerSecond: b.account.ChecksPerSecond}
	slot, slots := rate.Slots(gate.NextCallAt, gate.DatabaseNow, r.ahead)
	room := r.load.room(b, gate, slots, r.Now)
	standingDown := r.standingDown && gate.HasLedger
	if standingDown {
		room[store.ClassYoungPolls], room[store.ClassOtherPolls] = 0, 0
	}
	chosen, left, turn := schedule.Share(open, gate.Turn, room)
	for _, choice := range chosen {
		r.planned[choice.ID] = permit{account: b.account, trouble: gate.Trouble, startAt: r.clock.local(slot), urgent: pressing(choice)}
		r.Wanted, slot = append(r.Wanted, choice.ID), slot.Add(rate.Interval())
	}
	if r.load.calls += len(chosen); g.probing {
		r.load.probes += len(chosen)
	}
	if len(chosen) > 0 || b.delay > 0 {
		gate.NextCallAt, gate.Turn = slot, turn
		r.Gates = append(r.Gates, gate)
	}

	g.more, g.urgent = len(left)+g.needless > 0, slices.ContainsFunc(left, pressing)
	if g.needless > 0 || standingDown {
		// Work that takes no call goes on at once.
		return g
	}
	g.nextCallAt, g.full, g.restUntil = r.clock.local(slot), len(chosen) < min(slots, mostAtOnce), gate.PausedUntil
	if gate.ProbeAt.After(g.restUntil) && !slices.ContainsFunc(left, awaited) {
		g.restUntil = gate.ProbeAt
	}
	return g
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
		locked = make([]store.Gate, 1)
		locked[0], err = tx.LockGate(ctx, keys[0])
	} else {
		locked, err = tx.LockGates(ctx, keys)
	}
	if err != nil {
		return nil, err
	}
	gates := make(map[string]store.Gate, len(locked))
	for _, gate := range locked {
		gates[gate.AccountKey] = gate
		c.clock.observe(gate.DatabaseNow)
	}
	for _, b := range t.bids {
		if gate, locked := gates[b.account.Key]; locked {
			gate.NextCallAt = gate.NextCallAt.Add(b.delay)
			gates[b.account.Key] = gate
		}
	}
	return gates, nil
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
