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
	// While there are checks to make, the pauses between two looks and two ticks.
	idlePace = 150 * time.Millisecond
	busyPace = 20 * time.Millisecond

	// Calls are leased a little before their time, so that a tick's own duration
	// wastes none of an account's rate. A hint waits behind those that are leased.
	leastAhead = 2 * busyPace
	mostAhead  = 500 * time.Millisecond

	// cursorLag is how long a row may take to commit and still be seen by a tick.
	// A rescan finds the others.
	cursorLag = time.Second
)

// scheduler is one worker's loop. A tick reads only what is new, and the head of the
// queues of the accounts whose turn it is, so its cost does not depend on the backlog.
type scheduler struct {
	*Checker
	ready readyAccounts

	// cursor takes nextCursor's place once that is cursorLag old.
	cursor, nextCursor Cursor
	markedAt, lookAt   time.Time

	// unfolded means that the last look may have left requests.
	unmerged bool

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

	report := loop.ErrorLogger{Logger: c.Logger, Doing: "schedule status checks"}
	for ahead := leastAhead; ; {
		started := time.Now()
		select {
		case due := <-rescanned:
			s.ready.add(due)
		case <-woken:
			s.lookAt = started
		default:
		}
		err := s.look(ctx)
		var worked bool
		if err == nil {
			worked, err = s.tick(ctx, ahead, busyPace/2)
		}
		if worked {
			// A hint should be seen before the next turn is given away.
			s.lookAt = started
		}
		report.Observe(ctx, err)

		took := time.Since(started)
		ahead = min(max(leastAhead, (took+busyPace)*3/2, ahead*9/10), mostAhead)
		pause := busyPace
		if err != nil {
			pause = idlePace
		}
		if !loop.Sleep(ctx, pause) {
			return
		}
		if err != nil || !s.ready.empty() || s.unmerged || s.lookAt.Equal(started) {
			continue
		}
		select {
		case due := <-rescanned:
			s.ready.add(due)
		case <-woken:
			s.lookAt = time.Time{}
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
	for s.ready.add(due); err == nil && s.ready.awake(c.Now()); {
		var worked bool
		worked, err = s.tick(ctx, leastAhead, pg.Timeout)
		s.running.Wait()
		if busy = busy || worked; !worked && s.ready.awake(c.Now()) {
			loop.Sleep(ctx, busyPace)
		}
		err = errors.Join(err, ctx.Err())
	}
	if err == nil && !busy {
		busy, err = c.endUnanswered(ctx)
	}
	return busy, errors.Join(err, s.ready.lookUpErrors())
}

// look learns of the requests and the due checks that are new.
func (s *scheduler) look(ctx context.Context) error {
	if time.Now().Before(s.lookAt) {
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
	s.lookAt = time.Now().Add(idlePace)

	var merged Merged
	if news.Unmerged {
		if merged, err = mergeRequests(ctx, s.Pool, now, s.cursor.RequestID); err != nil {
			return err
		}
		s.ready.add(merged.Due)
		s.lookAt = time.Now().Add(2 * busyPace)
	}
	s.unmerged = merged.Full()
	if time.Since(s.markedAt) >= cursorLag {
		if s.cursor.DueAt = s.nextCursor.DueAt; !merged.Full() {
			s.cursor.RequestID = s.nextCursor.RequestID
		}
		s.nextCursor, s.markedAt = Cursor{DueAt: now, RequestID: news.LastRequestID}, time.Now()
	}
	return nil
}

// tick leases and starts the calls of the accounts whose turn it is. An account
// that takes longer than patience to look up is served by a later tick.
func (s *scheduler) tick(ctx context.Context, ahead, patience time.Duration) (worked bool, err error) {
	t := leaseRequest{load: load{calls: int(s.calls.Load()), probes: int(s.probes.Load())}, ahead: ahead}
	entries := s.lookUpAll(ctx, s.ready.next(t.load, s.Now(), ahead), patience)

	if len(entries) == 0 {
		return false, nil
	}
	for _, e := range entries {
		t.accounts = append(t.accounts, e.request())
	}
	leasing, cancel := context.WithTimeout(ctx, pg.Timeout)
	defer cancel()
	results, err := s.lease(leasing, t)
	for i, e := range entries {
		g, served := results[e.key]
		if !served {
			continue
		}
		e.delay.Add(-int64(t.accounts[i].delay))
		worked = worked || len(g.calls)+g.needless > 0
		for _, p := range g.calls {
			s.start(ctx, e, p, *g)
		}
		s.ready.update(e, *g)
	}
	return worked, err
}

func (s *scheduler) start(ctx context.Context, e *readyAccount, p leasedCall, g leaseResult) {
	count := func(n int64) {
		s.calls.Add(n)
		if e.inFlight.Add(n); g.probing {
			s.probes.Add(n)
		}
	}
	count(1)
	s.running.Go(func() {
		defer count(-1)
		loop.Sleep(ctx, time.Until(p.startAt))
		// At the full rate, a call that starts late would crowd those of the next second.
		if late := time.Since(p.startAt) - schedule.Margin/4; late > 0 && g.more && !g.full {
			e.delay.Store(max(e.delay.Load(), int64(min(late, time.Second))))
		}
		e.proven.Store(s.check(ctx, p) == nil)
		e.freed.Store(true)
	})
}
