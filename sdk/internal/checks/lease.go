package checks

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/checks/schedule"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
)

// leaseRequest asks for the calls that some accounts may make.
type leaseRequest struct {
	accounts []accountRequest
	load     load

	// ahead is how long before its time a call may be leased.
	ahead time.Duration

	// only, if set, is the one check wanted of the one account.
	only *rules.Subject
}

type accountRequest struct {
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

// leasedCall is a leased check, and the time for its call.
type leasedCall struct {
	account  accounts.Account
	check    schedule.Check
	failures schedule.Failures
	startAt  time.Time
	urgent   bool
}

// leaseResult is what an account's limit allowed, and what is left to do.
type leaseResult struct {
	calls []leasedCall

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

// leasePlan is what has been decided for a request, while its accounts' limits are locked.
type leasePlan struct {
	leaseRequest
	clock *databaseClock
	CheckLease

	// standingDown means that some polls which a ledger makes needless are still candidates.
	standingDown bool

	planned map[int64]leasedCall
}

// lease serves all of the request's accounts with the same few statements. An account
// whose limit another process holds has no result.
func (c *Checker) lease(ctx context.Context, t leaseRequest) (map[string]*leaseResult, error) {
	r := leasePlan{
		leaseRequest: t, clock: &c.clock, planned: map[int64]leasedCall{},
		CheckLease: CheckLease{Lease: rand.Text(), Duration: checkLease, Now: c.Now()},
	}
	results := make(map[string]*leaseResult, len(t.accounts))
	var leased []schedule.Check
	err := c.Pool.InTx(ctx, func(tx *pg.Tx) error {
		limits, err := c.lockLimits(ctx, tx, t)
		if err != nil || len(limits) == 0 {
			return err
		}
		var candidates map[string][]schedule.Candidate
		if candidates, r.standingDown, err = c.candidates(ctx, tx, t, limits, r.Now); err != nil {
			return err
		}
		for _, b := range t.accounts {
			if limit, locked := limits[b.account.Key]; locked {
				results[limit.AccountKey] = r.decide(b, limit, candidates[limit.AccountKey])
			}
		}
		if len(r.Limits)+len(r.Needless) > 0 {
			leased, err = leaseChecks(ctx, tx, r.CheckLease)
		}
		return err
	})
	if err != nil {
		return nil, err
	}

	for _, check := range leased {
		p, g := r.planned[check.ID], results[check.AccountKey]
		p.check = check
		g.calls = append(g.calls, p)
		delete(r.planned, check.ID)
	}
	for _, passedOver := range r.planned {
		results[passedOver.account.Key].more = true
	}
	return results, nil
}

// decide chooses an account's calls, and gives each its time.
func (r *leasePlan) decide(b accountRequest, limit RateLimit, candidates []schedule.Candidate) *leaseResult {
	g := &leaseResult{from: r.Now, probing: !limit.ProbeAt.IsZero()}
	var open []schedule.Candidate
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
	slot, slots := rate.Slots(limit.NextCallAt, limit.DatabaseNow, r.ahead)
	room := r.load.room(b, limit, slots, r.Now)
	standingDown := r.standingDown && limit.HasLedger
	if standingDown {
		room[schedule.ClassYoungPolls], room[schedule.ClassOtherPolls] = 0, 0
	}
	chosen, left, turn := schedule.Share(open, limit.Turn, room)
	for _, choice := range chosen {
		r.planned[choice.ID] = leasedCall{account: b.account, failures: limit.Failures, startAt: r.clock.local(slot), urgent: pressing(choice)}
		r.Wanted, slot = append(r.Wanted, choice.ID), slot.Add(rate.Interval())
	}
	if r.load.calls += len(chosen); g.probing {
		r.load.probes += len(chosen)
	}
	if len(chosen) > 0 || b.delay > 0 {
		limit.NextCallAt, limit.Turn = slot, turn
		r.Limits = append(r.Limits, limit)
	}

	g.more, g.urgent = len(left)+g.needless > 0, slices.ContainsFunc(left, pressing)
	if g.needless > 0 || standingDown {
		// Work that takes no call goes on at once.
		return g
	}
	g.nextCallAt, g.full, g.restUntil = r.clock.local(slot), len(chosen) < min(slots, mostAtOnce), limit.PausedUntil
	if limit.ProbeAt.After(g.restUntil) && !slices.ContainsFunc(left, awaited) {
		g.restUntil = limit.ProbeAt
	}
	return g
}

func awaited(c schedule.Candidate) bool  { return c.Class == schedule.ClassWaiting }
func pressing(c schedule.Candidate) bool { return c.Class <= schedule.ClassFirstHints }

func (c *Checker) lockLimits(ctx context.Context, tx *pg.Tx, t leaseRequest) (map[string]RateLimit, error) {
	keys := make([]string, len(t.accounts))
	for i, b := range t.accounts {
		keys[i] = b.account.Key
	}
	var locked []RateLimit
	var err error
	if t.only != nil {
		locked = make([]RateLimit, 1)
		locked[0], err = lockLimit(ctx, tx, keys[0])
	} else {
		locked, err = lockLimits(ctx, tx, keys)
	}
	if err != nil {
		return nil, err
	}
	limits := make(map[string]RateLimit, len(locked))
	for _, limit := range locked {
		limits[limit.AccountKey] = limit
		c.clock.observe(limit.DatabaseNow)
	}
	for _, b := range t.accounts {
		if limit, locked := limits[b.account.Key]; locked {
			limit.NextCallAt = limit.NextCallAt.Add(b.delay)
			limits[b.account.Key] = limit
		}
	}
	return limits, nil
}

// candidates first stands down the polls that ledgers make needless. While
// standingDown, some of those are still among the candidates.
func (c *Checker) candidates(
	ctx context.Context, tx *pg.Tx, t leaseRequest, limits map[string]RateLimit, now time.Time,
) (byAccount map[string][]schedule.Candidate, standingDown bool, err error) {
	if t.only != nil {
		found, err := candidateOf(ctx, tx, *t.only, now)
		return map[string][]schedule.Candidate{t.only.AccountKey: found}, false, err
	}

	var queries []CandidateQuery
	var withLedger []string
	for _, b := range t.accounts {
		limit, locked := limits[b.account.Key]
		if !locked {
			continue
		}
		_, slots := schedule.Rate{PerSecond: b.account.ChecksPerSecond}.Slots(limit.NextCallAt, limit.DatabaseNow, t.ahead)
		// One more than can be chosen tells whether any is left.
		most := min(slots, b.account.CheckConcurrency, mostAtOnce) + 1 + b.spare
		queries = append(queries, CandidateQuery{AccountKey: limit.AccountKey, From: b.from, Most: most})
		if limit.HasLedger {
			withLedger = append(withLedger, limit.AccountKey)
		}
	}
	if len(withLedger) > 0 {
		if standingDown, err = standPollsDown(ctx, tx, withLedger, now, c.Policy.Window, c.Policy.Deadline); err != nil {
			return nil, false, err
		}
	}
	found, err := readCandidates(ctx, tx, queries, now, c.Policy.Window)
	byAccount = make(map[string][]schedule.Candidate, len(queries))
	for _, candidate := range found {
		byAccount[candidate.AccountKey] = append(byAccount[candidate.AccountKey], candidate)
	}
	return byAccount, standingDown, err
}
