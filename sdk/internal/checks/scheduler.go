package checks

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/payonce/payonce/sdk/internal/checks/schedule"
	"github.com/payonce/payonce/sdk/internal/loop"
	"github.com/payonce/payonce/sdk/internal/pg"
)

const (
	// While there are checks to make, the pauses between two scans and two ticks.
	scanInterval = 150 * time.Millisecond
	tickInterval = 20 * time.Millisecond

	// Calls are leased a little before their time, so that a tick's own duration
	// wastes none of an account's rate. A hint waits behind those that are leased.
	minAhead = 2 * tickInterval
	maxAhead = 500 * time.Millisecond

	// cursorLag is how long a row may take to commit and still be seen by a scan.
	// A rescan finds the others.
	cursorLag = time.Second
)

// scheduler is one worker's loop. A scan reads only what is new, and a tick only the first
// checks of the first accounts in line, so their cost does not depend on the backlog.
type scheduler struct {
	*Checker
	ready readyAccounts

	// cursor takes nextCursor's place once that is cursorLag old.
	cursor, nextCursor Cursor
	nextCursorAt       time.Time

	// scanAt is when the next scan is due.
	scanAt time.Time

	// unmerged means that the last scan may have left requests.
	unmerged bool

	// calls and probes are the worker's [load].
	calls, probes atomic.Int64
	running       sync.WaitGroup
}

// Run makes the calls as they fall due, until ctx ends. It is called at most once.
func (c *Checker) Run(ctx context.Context, waker *pg.Waker) {
	woken, unsubscribe := waker.Subscribe(pg.TopicChecks)
	defer unsubscribe()
	c.urgentAnswers, c.routineAnswers = c.newCommitter(true), c.newCommitter(false)
	defer c.urgentAnswers.Close()
	defer c.routineAnswers.Close()
	s := &scheduler{Checker: c}
	defer s.running.Wait()
	rescanned := make(chan []DueAccount, 1)
	s.running.Go(func() { c.keepRescanning(ctx, rescanned) })

	errorLog := loop.ErrorLogger{Logger: c.Logger, Doing: "schedule status checks"}
	for ahead := minAhead; ; {
		started := time.Now()
		select {
		case due := <-rescanned:
			s.ready.add(due)
		case <-woken:
			s.scanAt = started
		default:
		}
		err := s.scan(ctx)
		var worked bool
		if err == nil {
			worked, err = s.tick(ctx, ahead, tickInterval/2)
		}
		if worked {
			// A hint should be seen before the next slot is given away.
			s.scanAt = started
		}
		errorLog.Observe(ctx, err)

		took := time.Since(started)
		// Lease far enough ahead to last until the next tick, and shrink that slowly.
		ahead = min(max(minAhead, (took+tickInterval)*3/2, ahead*9/10), maxAhead)
		pause := tickInterval
		if err != nil {
			pause = scanInterval
		}
		if !loop.Sleep(ctx, pause) {
			return
		}
		if err != nil || !s.ready.empty() || s.unmerged || s.scanAt.Equal(started) {
			continue
		}
		// With nothing to do, it asks nothing of Postgres until it is told of work.
		select {
		case due := <-rescanned:
			s.ready.add(due)
		case <-woken:
			s.scanAt = time.Time{}
		case <-ctx.Done():
			return
		}
	}
}

// RunDue makes the calls that are due now, and reports whether anything happened.
func (c *Checker) RunDue(ctx context.Context) (busy bool, err error) {
	s := &scheduler{Checker: c}
	defer s.running.Wait()
	if err := c.resumePolls(ctx); err != nil {
		return false, err
	}
	due, busy, err := c.rescan(ctx)
	s.ready.add(due)
	for err == nil && s.ready.awake(c.Now()) {
		var worked bool
		worked, err = s.tick(ctx, minAhead, pg.Timeout)
		s.running.Wait()
		busy = busy || worked
		if !worked && s.ready.awake(c.Now()) {
			loop.Sleep(ctx, tickInterval)
		}
		err = errors.Join(err, ctx.Err())
	}
	if err == nil && !busy {
		busy, err = c.endUnanswered(ctx)
	}
	return busy, errors.Join(err, s.ready.lookUpErrors())
}

// scan learns of the requests and the due checks that are new.
func (s *scheduler) scan(ctx context.Context) error {
	if time.Now().Before(s.scanAt) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, pg.Timeout)
	defer cancel()
	now := s.Now()
	news, err := readNews(ctx, s.Pool, now, s.cursor)
	if err != nil {
		return err
	}
	s.ready.add(news.Due)
	s.scanAt = time.Now().Add(scanInterval)

	var merged mergeResult
	if news.Unmerged {
		merged, err = mergeRequests(ctx, s.Pool, now, s.cursor.RequestID)
		if err != nil {
			return err
		}
		s.ready.add(merged.Due)
		s.scanAt = time.Now().Add(2 * tickInterval)
	}
	s.unmerged = merged.Full()
	if time.Since(s.nextCursorAt) >= cursorLag {
		s.cursor.DueAt = s.nextCursor.DueAt
		if !merged.Full() {
			s.cursor.RequestID = s.nextCursor.RequestID
		}
		s.nextCursor, s.nextCursorAt = Cursor{DueAt: now, RequestID: news.LastRequestID}, time.Now()
	}
	return nil
}

// tick leases and starts the calls of the first accounts in line. An account
// that takes longer than patience to look up is served by a later tick.
func (s *scheduler) tick(ctx context.Context, ahead, patience time.Duration) (worked bool, err error) {
	request := leaseRequest{load: load{calls: int(s.calls.Load()), probes: int(s.probes.Load())}, ahead: ahead}
	entries := s.lookUpAll(ctx, s.ready.next(request.load, s.Now(), ahead), patience)
	if len(entries) == 0 {
		return false, nil
	}
	for _, e := range entries {
		request.accounts = append(request.accounts, e.request())
	}
	leasing, cancel := context.WithTimeout(ctx, pg.Timeout)
	defer cancel()
	results, err := s.lease(leasing, request)
	for i, e := range entries {
		result, served := results[e.key]
		if !served {
			continue
		}
		e.delay.Add(-int64(request.accounts[i].delay))
		worked = worked || len(result.calls)+result.needless > 0
		for _, call := range result.calls {
			s.start(ctx, e, call, *result)
		}
		s.ready.update(e, *result)
	}
	return worked, err
}

// start makes a leased call at its slot, in the background.
func (s *scheduler) start(ctx context.Context, e *readyAccount, call leasedCall, result leaseResult) {
	count := func(n int64) {
		s.calls.Add(n)
		e.inFlight.Add(n)
		if result.probing {
			s.probes.Add(n)
		}
	}
	count(1)
	s.running.Go(func() {
		defer count(-1)
		loop.Sleep(ctx, time.Until(call.startAt))
		// At the full rate, a call that starts late would crowd those of the next second.
		if late := time.Since(call.startAt) - schedule.Margin/4; late > 0 && result.more && !result.full {
			e.delay.Store(max(e.delay.Load(), int64(min(late, time.Second))))
		}
		e.answered.Store(s.check(ctx, call) == nil)
		e.callEnded.Store(true)
	})
}
