package sdk

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/payonce/payonce/sdk/internal/engine"
	"github.com/payonce/payonce/sdk/internal/store"
	"github.com/payonce/payonce/sdk/internal/telemetry"
)

// checkTurnTimeout is how long Check waits for the account's limits to allow a call.
const checkTurnTimeout = 5 * time.Second

// Check asks the provider about a payment now, for the customer's return page,
// and returns its state. A success goes through the same claim as a webhook, and
// is [StateReceived] until a worker has credited it. Without an outcome the state
// is [StateUnpaid]. A payment that is known to be paid costs no call.
//
// The call counts against the account's limits. If the provider cannot be asked,
// Check returns the error; a declared payment is still polled for.
//
// ref usually comes from the customer's URL. It is safe to pass, but show the
// result only if its Reference is that customer's order.
func (c *Client) Check(ctx context.Context, account string, ref Ref) (Payment, error) {
	if err := checkRef(ref); err != nil {
		return Payment{}, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	found, err := c.accounts.named(ctx, account)
	if err != nil {
		return Payment{}, err
	}
	subject := found.subject(ref)

	row, known, err := c.general.FindPayment(ctx, subject)
	if err == nil && !settles(row, ref) {
		callErr := c.checkNow(ctx, found, subject)
		if callErr != nil {
			c.withdraw(ctx, subject)
		}
		// A webhook may have settled it while the provider was not answering.
		if row, known, err = c.general.FindPayment(ctx, subject); err == nil && row.Status != string(StatusSucceeded) {
			err = callErr
		}
	}
	if err != nil {
		return Payment{}, fmt.Errorf("check payment: %w", err)
	}
	if !known {
		row = store.Payment{Subject: subject, Merchant: found.Merchant, State: string(StateUnpaid)}
	}
	return c.asAWorkerWillSee(ctx, row)
}

// asAWorkerWillSee completes a payment that no worker has looked at yet, so that
// the return page knows its order and does not call an underpayment paid.
func (c *Client) asAWorkerWillSee(ctx context.Context, row store.Payment) (Payment, error) {
	if state := State(row.State); state != StateUnpaid && state != StateReceived && state != StateFailed {
		return newPayment(row), nil
	}
	d, declared, err := c.general.FindDeclaration(ctx, row.Subject)
	if err != nil {
		return Payment{}, fmt.Errorf("check payment: %w", err)
	}
	if declared {
		locked := store.LockedPayment{Payment: row, Match: store.MatchReference, DeclarationRef: d.Reference, DeclarationAmount: d.Amount, DeclarationCurrency: d.Currency}
		if d.TransactionID != "" && State(row.State) == StateReceived {
			locked.Match = store.MatchID
		}
		row = withDeclaration(locked)
		if reason := (WorkerConfig{}).holdReason(locked); reason != "" && State(row.State) == StateReceived {
			row.State, row.Reason = string(StateHeld), string(reason)
		}
	}
	return newPayment(row), nil
}

// settles reports whether a call could tell no more. After a held payment, an
// order may still get a good one.
func settles(row store.Payment, ref Ref) bool {
	return State(row.State) == StateCredited || (row.Status == string(StatusSucceeded) && ref.TransactionID != "")
}

// checkNow makes the call itself, or waits for a worker that got to it first.
func (c *Client) checkNow(ctx context.Context, account Account, subject store.Subject) error {
	if err := c.general.AskForCheck(ctx, subject, c.config.Now(), telemetry.Parent(ctx)); err != nil {
		return err
	}
	checker := &checker{client: c, pool: c.general}
	for deadline := time.Now().Add(checkTurnTimeout); time.Now().Before(deadline); {
		if _, err := c.general.FoldCheckRequests(ctx, c.config.Now()); err != nil {
			return err
		}
		grant, err := checker.lease(ctx, account, &subject)
		switch {
		case err != nil:
			return err
		case len(grant.checks) > 0:
			return checker.check(ctx, account, grant.checks[0])
		case grant.pausedFor > 0:
			return &RateLimitError{RetryAfter: grant.pausedFor}
		}

		status, err := c.general.AskStatus(ctx, subject, c.config.Now())
		switch {
		case err != nil || !status.Waiting:
			return err
		case status.Error != "":
			return fmt.Errorf("%w: %s", ErrUnavailable, status.Error)
		case !engine.Sleep(ctx, 5*checkPace):
			return ctx.Err()
		}
	}
	return fmt.Errorf("%w: the account's status calls are all in use, or slow", ErrUnavailable)
}

// withdraw keeps ids that anyone can type from piling up ahead of polls. If it
// fails, a worker makes one call too many.
func (c *Client) withdraw(ctx context.Context, subject store.Subject) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = c.general.WithdrawAsk(ctx, subject)
}

// RequestCheck has the workers ask the provider about a payment, ahead of polls.
// It is for tools that have no credentials; the answer appears in the timeline.
// account is a name or a key.
func (c *Client) RequestCheck(ctx context.Context, account string, ref Ref, d Decision) error {
	if err := validate(d); err != nil {
		return err
	}
	if account == "" {
		return invalid("the account", "is required")
	}
	if err := checkRef(ref); err != nil {
		return fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	accounts, err := c.inScope(ctx, d.Scope, account)
	if err != nil {
		return err
	}
	subject := Account{Key: accounts[0].Key, Name: accounts[0].Name}.subject(ref)
	err = c.general.InTx(ctx, func(tx *store.Tx) error {
		return errors.Join(
			tx.Log(ctx, c.decisionEntry(subject, VerdictCheckRequested, d)),
			tx.AskForCheck(ctx, subject, c.config.Now(), telemetry.Parent(ctx)))
	})
	if err != nil {
		return fmt.Errorf("request a check: %w", err)
	}
	return nil
}
