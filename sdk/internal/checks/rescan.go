package checks

import (
	"context"
	"errors"
	"time"

	"github.com/payonce/payonce/sdk/internal/loop"
	"github.com/payonce/payonce/sdk/internal/payments"
	"github.com/payonce/payonce/sdk/internal/pg"
)

const (
	// A rescan reads the whole backlog, so one that takes long is made less often.
	rescanPace        = 4 * time.Second
	rescanRest        = 50
	slowestRescanPace = 30 * time.Second

	unansweredPace  = time.Minute
	unansweredBatch = 100

	// retryAfterDeadline is how long past its deadline a check that gets no answer is still
	// tried, so that mending an account settles its cases.
	retryAfterDeadline = 30 * 24 * time.Hour
)

func (c *Checker) keepRescanning(ctx context.Context, found chan<- []DueAccount) {
	report := loop.ErrorLogger{Logger: c.Logger, Doing: "look for forgotten status checks"}
	var rescanAt time.Time
	for unansweredAt := time.Now().Add(unansweredPace); loop.Sleep(ctx, rescanPace); {
		err := c.resumePolls(ctx)
		if started := time.Now(); started.After(rescanAt) {
			due, _, rescanErr := c.rescan(ctx)
			if err = errors.Join(err, rescanErr); rescanErr == nil {
				rescanAt = started.Add(min(rescanRest*time.Since(started), slowestRescanPace))
			}
			if len(due) > 0 {
				select {
				case found <- due:
				case <-ctx.Done():
				}
			}
		}
		if err == nil && time.Now().After(unansweredAt) {
			unansweredAt = time.Now().Add(unansweredPace)
			_, err = c.endUnanswered(ctx)
		}
		report.Observe(ctx, err)
	}
}

func (c *Checker) resumePolls(ctx context.Context) error {
	return repeat(ctx, func(ctx context.Context) (bool, error) { return resumePolls(ctx, c.Pool, c.Now(), c.Policy.Window) })
}

// rescan finds what no tick would: the leases of dead workers, requests that were
// long in committing, and all of a restored backup.
func (c *Checker) rescan(ctx context.Context) (due []DueAccount, busy bool, err error) {
	looking, cancel := context.WithTimeout(ctx, pg.Timeout)
	defer cancel()
	news, err := readNews(looking, c.Pool, c.Now(), Cursor{})
	if err != nil || !news.Unmerged {
		return news.Due, false, err
	}
	err = repeat(ctx, func(ctx context.Context) (bool, error) {
		merged, err := mergeRequests(ctx, c.Pool, c.Now(), 0)
		news.Due, busy = append(news.Due, merged.Due...), busy || merged.Requests > 0
		return merged.Full(), err
	})
	return news.Due, busy, err
}

// endUnanswered ends the waits that get no answer: each becomes a case at its deadline. It
// needs no call, nor even the account. It reports whether it opened a case.
func (c *Checker) endUnanswered(ctx context.Context) (opened bool, err error) {
	now := c.Now()
	since := now.Add(-c.Policy.Deadline)
	looking, cancel := context.WithTimeout(ctx, pg.Timeout)
	defer cancel()
	if overdue, err := anyOverdue(looking, c.Pool, since); err != nil || !overdue {
		return false, err
	}

	err = repeat(ctx, func(ctx context.Context) (more bool, err error) {
		err = c.Pool.InTx(ctx, func(tx *pg.Tx) error {
			unanswered, err := takeUnanswered(ctx, tx, since, now, unansweredBatch)
			for _, check := range unanswered {
				if err == nil && !check.NeverOffered {
					opened, err = true, payments.AddUnconfirmed(ctx, tx, unconfirmed(check.Check, check.Merchant, now))
				}
			}
			more = len(unanswered) == unansweredBatch
			return err
		})
		return more, err
	})
	if err != nil {
		return opened, err
	}
	return opened, repeat(ctx, func(ctx context.Context) (bool, error) {
		dropped, err := dropUnanswered(ctx, c.Pool, since, unansweredBatch)
		if err != nil || dropped == unansweredBatch {
			return true, err
		}
		return false, removeStaleWaiters(ctx, c.Pool)
	})
}

// repeat runs batches, each with a timeout of its own, while there may be more.
func repeat(ctx context.Context, batch func(context.Context) (more bool, err error)) error {
	for {
		ctx, cancel := context.WithTimeout(ctx, pg.Timeout)
		more, err := batch(ctx)
		cancel()
		if err != nil || !more {
			return err
		}
	}
}
