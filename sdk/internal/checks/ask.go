package checks

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/loop"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/telemetry"
	"github.com/payonce/payonce/sdk/paytype"
)

// defaultPatience is how long a return page waits for its call to begin.
const defaultPatience = 5 * time.Second

const waiterPause = 100 * time.Millisecond

// Ask has the provider asked about a payment now. It makes the call itself, or
// waits for whoever got to it first. It returns nil only if the provider has
// answered since, or the transaction is known to have succeeded.
func (c *Checker) Ask(ctx context.Context, account accounts.Account, subject rules.Subject) error {
	return c.ask(ctx, &account, subject, defaultPatience)
}

// AskAll is [Checker.Ask] for many payments at once, and returns each one's error
// in order. Those of accounts that this process cannot look up are left to the
// workers. A call must begin within patience.
func (c *Checker) AskAll(ctx context.Context, subjects []rules.Subject, patience time.Duration) []error {
	errs := make([]error, len(subjects))
	var asking sync.WaitGroup
	for i, subject := range subjects {
		asking.Go(func() {
			var own *accounts.Account
			if account, err := c.lookUp(ctx, subject.AccountKey); err == nil {
				own = &account
			}
			errs[i] = c.ask(ctx, own, subject, patience)
		})
	}
	asking.Wait()
	return errs
}

func (c *Checker) lookUp(ctx context.Context, key string) (accounts.Account, error) {
	ctx, cancel := context.WithTimeout(ctx, pg.Timeout)
	defer cancel()
	return c.Accounts.Keyed(ctx, key)
}

// ask leaves the call to the workers if account is nil.
func (c *Checker) ask(ctx context.Context, account *accounts.Account, subject rules.Subject, patience time.Duration) error {
	w := waiter{Subject: subject, Ticket: rand.Text(), Until: c.Now().Add(patience)}
	defer c.leave(ctx, w)

	var status waiterStatus
	for giveUp := time.Now().Add(patience); ; {
		// The request is made again if it went without a verdict, as in a restore.
		if !status.Requested {
			if err := addWaiter(ctx, c.Pool, w, c.Now(), telemetry.Parent(ctx)); err != nil {
				return err
			}
		}
		if account != nil && !status.Calling {
			if called, err := c.callItself(ctx, *account, subject); called || err != nil {
				return err
			}
		}

		var err error
		status, err = readWaiter(ctx, c.Pool, w)
		if err != nil || status.Succeeded {
			return err
		}
		late, pausedFor := time.Since(giveUp), status.PausedUntil.Sub(c.Now())
		switch {
		case status.Verdict != "" && status.Verdict != paytype.VerdictRateLimited:
			return verdictError(status.Verdict, status.Detail)
		case status.Verdict != "" || (pausedFor > 0 && !status.Calling):
			return &paytype.RateLimitError{RetryAfter: max(pausedFor, 0)}
		case late > providerTimeout || (late > 0 && !status.Calling):
			return fmt.Errorf("%w: the account's status calls are all in use or slow, or no worker makes them", paytype.ErrUnavailable)
		case !loop.Sleep(ctx, waiterPause):
			return ctx.Err()
		}
	}
}

// callItself takes only a free slot. While an account is busy the workers have
// leased its next slots, and give those who wait their share.
func (c *Checker) callItself(ctx context.Context, account accounts.Account, subject rules.Subject) (called bool, err error) {
	leasing, cancel := context.WithTimeout(ctx, pg.Timeout)
	defer cancel()
	if _, err := mergeRequests(leasing, c.Pool, c.Now(), 0); err != nil {
		return false, err
	}
	results, err := c.lease(leasing, leaseRequest{accounts: []accountRequest{{account: account, answered: true}}, only: &subject})
	if result := results[account.Key]; result != nil && len(result.calls) > 0 {
		return true, c.check(ctx, result.calls[0])
	}
	return false, err
}

func (c *Checker) leave(ctx context.Context, w waiter) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	// Workers remove the tickets that are left behind.
	_ = removeWaiter(ctx, c.Pool, w.Ticket)
}

// verdictError is nil for the verdicts that are an answer.
func verdictError(verdict paytype.Verdict, detail string) error {
	kind := map[paytype.Verdict]error{
		paytype.VerdictUnavailable:        paytype.ErrUnavailable,
		paytype.VerdictCredentialsRefused: paytype.ErrCredentials,
		paytype.VerdictUnsupported:        paytype.ErrUnsupported,
		paytype.VerdictUnreadable:         paytype.ErrMalformed,
	}[verdict]
	if kind == nil {
		return nil
	}
	return relayedError{kind, detail}
}

// relayedError is the error of a call that another process made.
type relayedError struct {
	kind    error
	message string
}

func (e relayedError) Error() string { return e.message }
func (e relayedError) Unwrap() error { return e.kind }
