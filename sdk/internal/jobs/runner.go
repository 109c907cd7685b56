package jobs

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/payonce/payonce/sdk/internal/loop"
	"github.com/payonce/payonce/sdk/internal/pg"
)

const (
	// mostAccounts bounds the accounts that wait in one worker, and mostJobs what
	// one round fetches for them.
	mostAccounts = 128
	mostJobs     = 48

	// fullPause is how long a worker without a free slot leaves a job to those that have one.
	fullPause = 100 * time.Millisecond

	// gatherPause lets a stream of jobs be fetched several at a time.
	gatherPause = 10 * time.Millisecond

	errorPause = time.Second

	// commitLag is how long after its due time a new job usually shows at the latest.
	commitLag = 2 * time.Second
)

// runner fetches the jobs for one set of slots, in rounds among the accounts.
type runner struct {
	*Engine
	slots *slots

	// request carries where the next round begins.
	request Request
	oldest  loop.Pace
}

func (e *Engine) runners() []*runner {
	if !e.Handlers {
		return nil
	}
	return []*runner{
		{Engine: e, slots: e.handlers, oldest: loop.Pace{Least: time.Second}, request: Request{Line: LaneEvents}},
		{Engine: e, slots: e.calls, oldest: loop.Pace{Least: time.Second}, request: Request{Line: lineCalls}},
	}
}

// Run starts jobs as they fall due, until ctx ends.
func (e *Engine) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, r := range e.runners() {
		running.Go(func() { r.run(ctx) })
	}
	running.Wait()
}

func (r *runner) run(ctx context.Context) {
	woken, unsubscribe := r.Waker.Subscribe(pg.TopicJobs)
	defer unsubscribe()
	report := loop.ErrorLogger{Logger: r.Logger, Doing: "start jobs"}
	for ctx.Err() == nil {
		started, more, err := r.startDue(ctx)
		report.Observe(ctx, err)
		_, free := r.slots.demand()
		switch {
		case err != nil:
			loop.Sleep(ctx, errorPause)
		case r.request.From != "" && free:
		case more || !free:
			r.awaitRoom(ctx, woken, free)
		case started == 0 && r.request.Line == lineCalls:
			// Most wake-ups are for handlers.
			loop.Sleep(ctx, fullPause)
			loop.Await(ctx, woken)
		default:
			loop.Sleep(ctx, gatherPause)
			loop.Await(ctx, woken)
		}
	}
}

// awaitRoom also returns after a while, for the accounts that have nothing in line.
func (r *runner) awaitRoom(ctx context.Context, woken <-chan struct{}, free bool) {
	if !free {
		woken = nil
	}
	select {
	case <-r.slots.runningLow:
	case <-woken:
	case <-time.After(fullPause):
	case <-ctx.Done():
	}
}

// startDue puts one round of jobs in line. more means that it may have left some.
func (r *runner) startDue(ctx context.Context) (started int, more bool, err error) {
	if !r.admit() {
		return 0, false, nil
	}
	defer r.running.Done()
	stocked, free := r.slots.demand()
	request := &r.request
	request.By, request.Skipped = r.Now(), stocked
	request.MostAccounts, request.MostJobs = mostAccounts-len(stocked), mostJobs
	if !free {
		request.By = request.By.Add(-fullPause)
	}
	if request.MostAccounts <= 0 {
		return 0, true, nil
	}
	jobs, err := r.lease(ctx)
	if err != nil {
		return 0, false, err
	}
	r.hold(jobs)

	ctx = context.WithoutCancel(ctx)
	counts := make(map[string]int)
	for _, job := range jobs {
		counts[job.AccountKey]++
		if isSuspect(job) {
			r.running.Go(func() {
				r.aloneIfSuspect(job, func() { r.runInSlot(ctx, job, r.slots, r.slots.request(job.AccountKey)) })
			})
			continue
		}
		ticket := r.slots.request(job.AccountKey)
		r.running.Go(func() { r.runInSlot(ctx, job, r.slots, ticket) })
	}

	more = !free || len(stocked) > 0 || request.From != ""
	for _, n := range counts {
		more = more || n >= mostJobs/len(counts)
	}
	request.From = request.Next(jobs)
	return len(jobs), more, nil
}

// lease keeps the request's lease after an error, since the jobs may be under it all the same.
func (r *runner) lease(ctx context.Context) (jobs []Job, err error) {
	// A stop must not cut in between leasing jobs and hearing of it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), statementTimeout)
	defer cancel()
	request := &r.request
	if request.Lease != "" {
		jobs, err = startedJobs(ctx, r.Control, request.Lease)
	}
	if err == nil && r.oldest.Due() {
		err = r.oldest.Run(func() (err error) {
			request.Since, err = oldestWaiting(ctx, r.Control, request.By.Add(-commitLag))
			return err
		})
	}
	if err == nil && len(jobs) == 0 {
		request.Lease = rand.Text()
		jobs, err = Lease(ctx, r.Control, *request)
	}
	if err == nil {
		request.Lease = ""
	}
	return jobs, err
}
