package checks

import (
	"context"
	"errors"
	"time"

	"github.com/payonce/payonce/sdk/internal/engine"
	"github.com/payonce/payonce/sdk/internal/store"
)

const (
	// A sweep reads the whole backlog, so one that takes long is made less often.
	sweepPace        = 4 * time.Second
	sweepRest        = 50
	slowestSweepPace = 30 * time.Second

	tidyPace  = time.Minute
	tidyBatch = 100

	// afterlife is how long past its deadline a check that gets no answer is still
	// tried, so that mending an account settles its cases.
	afterlife = 30 * 24 * time.Hour
)

func (c *Checker) keepSweeping(ctx context.Context, found chan<- []store.DueAccount) {
	report := engine.Trouble{Logger: c.Logger, Doing: "look for forgotten status checks"}
	var sweepAt time.Time
	for tidyAt := time.Now().Add(tidyPace); engine.Sleep(ctx, sweepPace); {
		err := c.resumePolls(ctx)
		if started := time.Now(); started.After(sweepAt) {
			due, _, sweepErr := c.sweep(ctx)
			if err = errors.Join(err, sweepErr); sweepErr == nil {
				sweepAt = started.Add(min(sweepRest*time.Since(started), slowestSweepPace))
			}
			if len(due) > 0 {
				select {
				case found <- due:
				case <-ctx.Done():
				}
			}
		}
		if err == nil && time.Now().After(tidyAt) {
			tidyAt = time.Now().Add(tidyPace)
			_, err = c.tidy(ctx)
		}
		report.Observe(ctx, err)
	}
}

func (c *Checker) resumePolls(ctx context.Context) error {
	return repeat(ctx, func(ctx context.Context) (bool, error) { return c.Pool.ResumePolls(ctx, c.Now(), c.Policy.Window) })
}

// sweep finds what no tick would: the leases of dead workers, requests that were
// long in committing, and all of a restored backup.
func (c *Checker) sweep(ctx context.Context) (due []store.DueAccount, busy bool, err error) {
	looking, cancel := context.WithTimeout(ctx, store.Timeout)
	defer cancel()
	news, err := c.Pool.CheckNews(looking, c.Now(), store.CheckCursor{})
	if err != nil || !news.Unfolded {
		return news.Due, false, err
	}
	err = repeat(ctx, func(ctx context.Context) (bool, error) {
		folded, err := c.Pool.FoldCheckRequests(ctx, c.Now(), 0)
		news.Due, busy = append(news.Due, folded.Due...), busy || folded.Requests > 0
		return folded.Full(), err
	})
	return news.Due, busy, err
}

// tidy ends the waits that get no answer: each becomes a case at its deadline. It
// needs no call, nor even the account. It reports whether it opened a case.
func (c *Checker) tidy(ctx context.Context) (opened bool, err error) {
	now := c.Now()
	since := now.Add(-c.Policy.Deadline)
	looking, cancel := context.WithTimeout(ctx, store.Timeout)
	defer cancel()
	if untidy, err := c.Pool.ChecksUntidy(looking, since); err != nil || !untidy {
		return false, err
	}

	err = repeat(ctx, func(ctx context.Context) (more bool, err error) {
		err = c.Pool.InTx(ctx, func(tx *store.Tx) error {
			unanswered, err := tx.TakeUnanswered(ctx, since, now, tidyBatch)
			for _, check := range unanswered {
				if err == nil && !check.NeverOffered {
					opened, err = true, tx.AddUnconfirmed(ctx, unconfirmed(check.Check, check.Merchant, now))
				}
			}
			more = len(unanswered) == tidyBatch
			return err
		})
		return more, err
	})
	if err != nil {
		return opened, err
	}
	return opened, repeat(ctx, func(ctx context.Context) (bool, error) {
		dropped, err := c.Pool.DropUnanswered(ctx, since.Add(-afterlife), tidyBatch)
		if err != nil || dropped == tidyBatch {
			return true, err
		}
		return false, c.Pool.RemoveStaleWaiters(ctx)
	})
}

// repeat runs batches, each with a timeout of its own, while there may be more.
func repeat(ctx context.Context, batch func(context.Context) (more bool, err error)) error {
	for {
		ctx, cancel := context.WithTimeout(ctx, store.Timeout)
		more, err := batch(ctx)
		cancel()
		if err != nil || !more {
			return err
		}
	}
}
