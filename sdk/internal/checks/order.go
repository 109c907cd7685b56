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
func (c *Checker) Snapshot(ctx context.Context, merchant, reference string) (order orders.Snapshot, err error) {
	err = c.Pool.InSnapshot(ctx, func(snapshot pg.DB) (err error) {
		order, err = orders.Read(ctx, snapshot, orders.Query{Merchant: merchant, Reference: reference, Now: c.Now(), WorkerLease: jobs.DefaultLease})
		return err
	})
	return order, err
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
	order, err := c.Snapshot(ctx, merchant, reference)
	status := order.Status()
	if err != nil || status.State == paytype.OrderPaid {
		return Inquiry{Snapshot: order}, err
	}
	subjects := status.Unsettled()
	declared := len(subjects)
	if byReference != nil && !slices.Contains(subjects, *byReference) && !slices.ContainsFunc(order.Attempts, rules.Attempt.Started) {
		subjects = append(subjects, *byReference)
	}
	return c.askAbout(ctx, order, subjects, declared)
}

// AskAttempts is [Checker.AskOrder] for some attempts of an order that was just read.
func (c *Checker) AskAttempts(ctx context.Context, order orders.Snapshot, subjects []rules.Subject) (Inquiry, error) {
	return c.askAbout(ctx, order, subjects, len(subjects))
}

// askAbout asks about subjects, of which the first so many were declared.
func (c *Checker) askAbout(ctx context.Context, order orders.Snapshot, subjects []rules.Subject, declared int) (_ Inquiry, err error) {
	merchant, reference := order.Merchant, order.Reference
	var asking sync.WaitGroup
	defer asking.Wait()
	askCtx, stop := withTimeToRead(ctx)
	defer stop()
	errs, done := make([]error, len(subjects)), make(chan struct{}, len(subjects))
	for i := range subjects {
		asking.Go(func() {
			errs[i] = c.AskAll(askCtx, subjects[i:i+1], defaultPatience)[0]
			done <- struct{}{}
		})
	}
	for range subjects {
		<-done
		order, err = c.Snapshot(ctx, merchant, reference)
		if err != nil || order.Status().State == paytype.OrderPaid {
			return Inquiry{Snapshot: order}, err
		}
	}

	// A provider that answers only by id has answered if it was asked by id too.
	if declared > 0 && declared < len(errs) && errors.Is(errs[declared], paytype.ErrUnsupported) {
		errs = errs[:declared]
	}
	for i, err := range errs {
		// A call that could not begin leaves no answer on record.
		if _, limited := errors.AsType[*paytype.RateLimitError](err); limited || errors.Is(err, paytype.ErrUnavailable) || errors.Is(err, context.DeadlineExceeded) {
			order.Answers = append(order.Answers, rules.Answer{Subject: subjects[i], Verdict: paytype.VerdictUnavailable, Detail: err.Error(), At: c.Now()})
			order.Checks = append(order.Checks, rules.OpenCheck{Subject: subjects[i], Asked: true})
		}
	}
	// A provider that is down gives the same error about each attempt.
	errs = slices.CompactFunc(errs, func(a, b error) bool { return a != nil && b != nil && a.Error() == b.Error() })
	return Inquiry{Snapshot: order, Unanswered: errors.Join(errs...)}, nil
}

// withTimeToRead ends a little before ctx's deadline, so that a silent provider
// does not keep the caller from hearing what is on record.
func withTimeToRead(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline, bounded := ctx.Deadline()
	if !bounded {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, deadline.Add(-min(time.Until(deadline)/4, time.Second)))
}
