package sdk

import (
	"context"
	"fmt"

	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/valid"
)

// Check asks the provider about one payment now, and returns its state. A success
// goes through the same claim as a webhook, and is [StateReceived] until a worker
// has credited it. Without an outcome the state is [StateUnpaid]. A payment that is
// known to be paid costs no call.
//
// Given only a reference, it asks about all of the order's attempts, and returns the
// payment that decides its status. [Client.CheckOrder] says more about an order.
//
// Calls count against the account's limits. If the provider cannot be asked,
// Check returns the error; a declared payment is still polled for.
//
// ref usually comes from the customer's URL. It is safe to pass, but show the
// result only if its Reference is that customer's order. Pass the transaction id or
// the reference, not both: an adapter that cannot see a payment's reference may take the given one.
func (c *Client) Check(ctx context.Context, account string, ref Ref) (Payment, error) {
	if err := rules.CheckRef(ref); err != nil {
		return Payment{}, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	found, err := c.env.Accounts.Named(ctx, account)
	if err != nil {
		return Payment{}, err
	}
	row, err := c.checker.AskPayment(ctx, found, ref)
	if err != nil {
		return Payment{}, fmt.Errorf("check payment: %w", err)
	}
	return newPayment(row), nil
}

// RequestCheck has the workers ask the provider about a payment, ahead of polls.
// It is for tools that have no credentials; the answer appears in the timeline.
// A settled payment is asked about too, and a contradiction is a case.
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
	subject := rules.Subject{AccountKey: found.Key, Account: found.Name, TransactionID: ref.TransactionID, Reference: ref.Reference}
	return c.requestChecks(ctx, []rules.Subject{subject}, d)
}
