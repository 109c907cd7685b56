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

	// extra is how many more candidates to look at, as they may need no call.
	extra int

	// answered means that the provider has just answered this worker.
	answered bool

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

	// needless counts the checks that were deleted without a call.
	needless int

	// more means that checks may still be due, none of them before from. urgent
	// means that one of those is urgent.
	more, urgent bool
	from         time.Time

	// nextCallAt is the rate's next slot.
	nextCallAt time.Time

	// full means that slots were left unused, as when too many calls are in flight.
	full bool

	// backoffUntil is the end of a Retry-After or of the pause before a probe, on the app's clock.
	backoffUntil time.Time

	// probing means that the account is failing, and gets one call at a time.
	probing bool
}

// leasePlan is what has been decided for a request, while its accounts' limits are locked.
type leasePlan struct {
	leaseRequest
	clock *databaseClock
	leaseChanges

	// covering means that some polls which a ledger covers are still candidates.
	covering bool

	// planned holds the wanted checks' calls, by id.
	planned map[int64]leasedCall
}

// lease serves all of the request's accounts with the same few statements. An account
// whose limit another process holds has no result.
func (c *Checker) lease(ctx context.Context, request leaseRequest) (map[string]*leaseResult, error) {
	plan := leasePlan{
		leaseRequest: request, clock: &c.clock, planned: map[int64]leasedCall{},
		leaseChanges: leaseChanges{Lease: rand.Text(), Duration: leaseDuration, Now: c.Now()},
	}
	results := make(map[string]*leaseResult, len(request.accounts))
	var leased []schedule.Check
	err := c.Pool.InTx(ctx, func(tx *pg.Tx) error {
		limits, err := c.lockLimits(ctx, tx, request)
		if err != nil || len(limits) == 0 {
			return err
		}
		var candidates map[string][]schedule.Candidate
		candidates, plan.covering, err = c.candidates(ctx, tx, request, limits, plan.Now)
		if err != nil {
			return err
		}
		for _, a := range request.accounts {
			if limit, locked := limits[a.account.Key]; locked {
				results[limit.AccountKey] = plan.decide(a, limit, candidates[limit.AccountKey])
			}
		}
		if len(plan.Limits)+len(plan.Needless) > 0 {
			leased, err = leaseChecks(ctx, tx, plan.leaseChanges)
		}
		return err
	})
	if err != nil {
		return nil, err
	}

	for _, check := range leased {
		call, result := plan.planned[check.ID], results[check.AccountKey]
		call.check = check
		result.calls = append(result.calls, call)
		delete(plan.planned, check.ID)
	}
	for _, passedOver := range plan.planned {
		results[passedOver.account.Key].more = true
	}
	return results, nil
}

// decide chooses an account's calls, and gives each its time.
func (p *leasePlan) decide(request accountRequest, limit rateLimit, candidates []schedule.Candidate) *leaseResult {
	result := &leaseResult{from: p.Now, probing: !limit.ProbeAt.IsZero()}
	var callable []schedule.Candidate
	for _, candidate := range candidates {
		if candidate.DueAt.Before(result.from) {
			result.from = candidate.DueAt
		}
		if candidate.Needless {
			result.needless++
			p.Needless = append(p.Needless, candidate.ID)
		} else {
			callable = append(callable, candidate)
		}
	}

	rate := schedule.Rate{PerSecond: request.account.ChecksPerSecond}
	slot, slots := rate.Slots(limit.NextCallAt, limit.DatabaseNow, p.ahead)
	room := p.load.room(request, limit, slots, p.Now)
	covering := p.covering && limit.HasLedger
	if covering {
		room[schedule.ClassYoungPolls], room[schedule.ClassOtherPolls] = 0, 0
	}
	chosen, left, turn := schedule.Share(callable, limit.Turn, room)
	for _, choice := range chosen {
		p.planned[choice.ID] = leasedCall{account: request.account, failures: limit.Failures, startAt: p.clock.local(slot), urgent: isUrgent(choice)}
		p.Wanted = append(p.Wanted, choice.ID)
		slot = slot.Add(rate.Interval())
	}
	p.load.calls += len(chosen)
	if result.probing {
		p.load.probes += len(chosen)
	}
	if len(chosen) > 0 || request.delay > 0 {
		limit.NextCallAt, limit.Turn = slot, turn
		p.Limits = append(p.Limits, limit)
	}

	result.more = len(left)+result.needless > 0
	result.urgent = slices.ContainsFunc(left, isUrgent)
	if result.needless > 0 || covering {
		// Work that takes no call goes on at once.
		return result
	}
	result.nextCallAt = p.clock.local(slot)
	result.full = len(chosen) < min(slots, maxCallsPerLease)
	result.backoffUntil = limit.PausedUntil
	if limit.ProbeAt.After(result.backoffUntil) && !slices.ContainsFunc(left, isAwaited) {
		result.backoffUntil = limit.ProbeAt
	}
	return result
}

func isAwaited(c schedule.Candidate) bool { return c.Class == schedule.ClassWaiting }
func isUrgent(c schedule.Candidate) bool  { return c.Class <= schedule.ClassFirstHints }

// lockLimits returns the limits that it could lock, each put off by its account's delay.
// It waits for the lock only on behalf of a caller who wants one check.
func (c *Checker) lockLimits(ctx context.Context, tx *pg.Tx, request leaseRequest) (map[string]rateLimit, error) {
	keys := make([]string, len(request.accounts))
	for i, a := range request.accounts {
		keys[i] = a.account.Key
	}
	var locked []rateLimit
	var err error
	if request.only != nil {
		locked = make([]rateLimit, 1)
		locked[0], err = lockLimit(ctx, tx, keys[0])
	} else {
		locked, err = lockLimits(ctx, tx, keys)
	}
	if err != nil {
		return nil, err
	}
	limits := make(map[string]rateLimit, len(locked))
	for _, limit := range locked {
		limits[limit.AccountKey] = limit
		c.clock.observe(limit.DatabaseNow)
	}
	for _, a := range request.accounts {
		if limit, locked := limits[a.account.Key]; locked {
			limit.NextCallAt = limit.NextCallAt.Add(a.delay)
			limits[a.account.Key] = limit
		}
	}
	return limits, nil
}

// candidates first puts off the polls that ledgers cover. While covering, some of
// those are still among the candidates.
func (c *Checker) candidates(
	ctx context.Context, tx *pg.Tx, request leaseRequest, limits map[string]rateLimit, now time.Time,
) (byAccount map[string][]schedule.Candidate, covering bool, err error) {
	if request.only != nil {
		due, err := candidateOf(ctx, tx, *request.only, now)
		return map[string][]schedule.Candidate{request.only.AccountKey: due}, false, err
	}

	var queries []candidateQuery
	var withLedger []string
	for _, a := range request.accounts {
		limit, locked := limits[a.account.Key]
		if !locked {
			continue
		}
		_, slots := schedule.Rate{PerSecond: a.account.ChecksPerSecond}.Slots(limit.NextCallAt, limit.DatabaseNow, request.ahead)
		// One more than can be chosen tells whether any is left.
		most := min(slots, a.account.CheckConcurrency, maxCallsPerLease) + 1 + a.extra
		queries = append(queries, candidateQuery{AccountKey: limit.AccountKey, From: a.from, Limit: most})
		if limit.HasLedger {
			withLedger = append(withLedger, limit.AccountKey)
		}
	}
	if len(withLedger) > 0 {
		covering, err = coverPolls(ctx, tx, withLedger, now, c.Policy.Window, c.Policy.Deadline)
		if err != nil {
			return nil, false, err
		}
	}
	due, err := readCandidates(ctx, tx, queries, now, c.Policy.Window)
	byAccount = make(map[string][]schedule.Candidate, len(queries))
	for _, candidate := range due {
		byAccount[candidate.AccountKey] = append(byAccount[candidate.AccountKey], candidate)
	}
	return byAccount, covering, err
}
