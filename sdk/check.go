package sdk

import (
	"context"
	"errors"
	"fmt"

	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/store"
	"github.com/payonce/payonce/sdk/internal/telemetry"
	"github.com/payonce/payonce/sdk/internal/valid"
)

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
	if err := rules.CheckRef(ref); err != nil {
		return Payment{}, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	found, err := c.env.Accounts.Named(ctx, account)
	if err != nil {
		return Payment{}, err
	}
	subject := found.Subject(ref)

	row, known, err := c.asks.FindPayment(ctx, subject)
	if err == nil && !settles(row, ref) {
		callErr := c.checker.Ask(ctx, found, subject)
		// A webhook may have settled it while the provider was not answering.
		if row, known, err = c.asks.FindPayment(ctx, subject); err == nil && row.Status != StatusSucceeded {
			err = callErr
		}
	}
	if err != nil {
		return Payment{}, fmt.Errorf("check payment: %w", err)
	}
	if !known {
		row = store.Payment{Subject: subject, Merchant: found.Merchant, State: StateUnpaid}
	}
	return c.asAWorkerWillSee(ctx, row)
}

// asAWorkerWillSee completes a payment that no worker has looked at yet, so that
// the return page knows its order and does not call an underpayment paid.
func (c *Client) asAWorkerWillSee(ctx context.Context, row store.Payment) (Payment, error) {
	reference, err := c.asks.OrderOf(ctx, row.Merchant, row.Subject)
	if err != nil {
		return Payment{}, fmt.Errorf("check payment: %w", err)
	}
	order, err := c.asks.Order(ctx, row.Merchant, reference)
	if err != nil {
		return Payment{}, fmt.Errorf("check payment: %w", err)
	}
	policy, err := c.asks.PublishedPolicy(ctx)
	if err == nil {
		policy, err = c.asks.PolicyFor(ctx, policy, append(order.Payments, row)...)
	}
	if err != nil {
		return Payment{}, fmt.Errorf("check payment: %w", err)
	}
	return newPayment(policy.Outlook(order, row)), nil
}

// settles reports whether a call could tell no more. After a held payment, an
// order may still get a good one.
func settles(row store.Payment, ref Ref) bool {
	return row.State == StateCredited || (row.Status == StatusSucceeded && ref.TransactionID != "")
}

// RequestCheck has the workers ask the provider about a payment, ahead of polls.
// It is for tools that have no credentials; the answer appears in the timeline.
// account is a name or a key.
func (c *Client) RequestCheck(ctx context.Context, account string, ref Ref, d Decision) error {
	if err := valid.Struct(d); err != nil {
		return err
	}
	if err := rules.CheckRef(ref); err != nil {
		return fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	found, err := c.FindAccount(ctx, d.Scope, account)
	if err != nil {
		return err
	}
	subject := store.Subject{AccountKey: found.Key, Account: found.Name, TransactionID: ref.TransactionID, Reference: ref.Reference}
	err = c.general.InTx(ctx, func(tx *store.Tx) error {
		return errors.Join(
			tx.Log(ctx, c.env.DecisionEntry(subject, VerdictCheckRequested, d.signed())),
			tx.AskForCheck(ctx, subject, c.config.Now(), telemetry.Parent(ctx)))
	})
	if err != nil {
		return fmt.Errorf("request a check: %w", err)
	}
	return nil
}
