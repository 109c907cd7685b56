package checks

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/orders"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// Snapshot reads an order as of one moment.
func (c *Checker) Snapshot(ctx context.Context, merchant, reference string) (d orders.Snapshot, err error) {
	err = c.Pool.InSnapshot(ctx, func(snapshot pg.DB) (err error) {
		d, err = orders.Read(ctx, snapshot, orders.Query{Merchant: merchant, Reference: reference, Now: c.Now(), WorkerLease: jobs.DefaultLease})
		return err
	})
	return d, err
}

// Inquiry is an order after its providers were asked.
type Inquiry struct {
	orders.Snapshot

	// Unanswered is why some provider gave no answer, if the order is not paid.
	Unanswered error
}

// AskOrder asks about an order's unsettled attempts at once, until one is found
// to have paid it. byReference, if set, also finds attempts that were not declared.
func (c *Checker) AskOrder(ctx context.Context, merchant, reference string, byReference *rules.Subject) (Inquiry, error) {
	d, err := c.Snapshot(ctx, merchant, reference)
	status := d.Status()
	if err != nil || status.State == paytype.OrderPaid {
		return Inquiry{Snapshot: d}, err
	}
	subjects := status.Unsettled()
	known := len(subjects)
	if byReference != nil && !slices.Contains(subjects, *byReference) && !slices.ContainsFunc(d.Attempts, rules.Attempt.Started) {
		subjects = append(subjects, *byReference)
	}

	var asking sync.WaitGroup
	defer asking.Wait()
	askCtx, stop := leavingTimeToRead(ctx)
	defer stop()
	errs, done := make([]error, len(subjects)), make(chan struct{}, len(subjects))
	for i := range subjects {
		asking.Go(func() {
			errs[i] = c.AskAll(askCtx, subjects[i:i+1], Patience)[0]
			done <- struct{}{}
		})
	}
	for range subjects {
		<-done
		if d, err = c.Snapshot(ctx, merchant, reference); err != nil || d.Status().State == paytype.OrderPaid {
			return Inquiry{Snapshot: d}, err
		}
	}

	// A provider that answers only by id has answered if it was asked by id too.
	if known > 0 && known < len(errs) && errors.Is(errs[known], paytype.ErrUnsupported) {
		errs = errs[:known]
	}
	for i, err := range errs {
		// A call that could not begin leaves no answer on record.
		if _, limited := errors.AsType[*paytype.RateLimitError](err); limited || errors.Is(err, paytype.ErrUnavailable) || errors.Is(err, context.DeadlineExceeded) {
			d.Answers = append(d.Answers, rules.Answer{Subject: subjects[i], Verdict: paytype.VerdictUnavailable, Detail: err.Error(), At: c.Now()})
		}
	}
	// A provider that is down gives the same error about each attempt.
	errs = slices.CompactFunc(errs, func(a, b error) bool { return a != nil && b != nil && a.Error() == b.Error() })
	return Inquiry{Snapshot: d, Unanswered: errors.Join(errs...)}, nil
}

// leavingTimeToRead ends a little before ctx's deadline, so that a silent provider
// does not keep the caller from hearing what is on record.
func leavingTimeToRead(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline, bounded := ctx.Deadline()
	if !bounded {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, deadline.Add(-min(time.Until(deadline)/4, time.Second)))
}
