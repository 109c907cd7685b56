package sdk

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/payonce/payonce/sdk/internal/audit"
	"github.com/payonce/payonce/sdk/internal/checks"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/telemetry"
	"github.com/payonce/payonce/sdk/internal/valid"
)

// OrderStatus returns what is on record about an order, and asks no provider.
// An order that nothing is known of has the state [OrderUnknown].
func (c *Client) OrderStatus(ctx context.Context, order OrderRef) (OrderStatus, error) {
	order, err := c.checkedOrder(order)
	if err != nil {
		return OrderStatus{}, err
	}
	d, err := c.checker.Snapshot(ctx, order.Merchant, order.Reference)
	if err != nil {
		return OrderStatus{}, fmt.Errorf("read order %q: %w", order.Reference, err)
	}
	return newOrderStatus(order, d), nil
}

// CheckOrder is [Client.OrderStatus] for the buyer's return page: unless the order
// is known to be paid, it first asks the providers about every attempt that may
// hide a payment. A success goes through the same claim as a webhook.
//
// A provider that cannot be asked is no error: the order stays [OrderPending], and
// Waiting says why. It stops asking shortly before ctx's deadline, to answer in time.
// The calls count against each account's limits.
func (c *Client) CheckOrder(ctx context.Context, order OrderRef) (OrderStatus, error) {
	order, err := c.checkedOrder(order)
	if err != nil {
		return OrderStatus{}, err
	}
	inquiry, err := c.checker.AskOrder(ctx, order.Merchant, order.Reference, nil)
	if err != nil {
		return OrderStatus{}, fmt.Errorf("check order %q: %w", order.Reference, err)
	}
	return newOrderStatus(order, inquiry.Snapshot), nil
}

// RequestOrderCheck has the workers ask about every attempt that may hide a
// payment, also on a paid order, and returns how many that is. The answers appear
// in [OrderStatus.Attempts]. It returns [ErrUnknownOrder] if nothing is on record.
func (c *Client) RequestOrderCheck(ctx context.Context, order OrderRef, d Decision) (int, error) {
	order, err := c.checkedOrder(order)
	if err = errors.Join(err, valid.Struct(d)); err != nil {
		return 0, err
	}
	snapshot, err := c.checker.Snapshot(ctx, order.Merchant, order.Reference)
	if err != nil {
		return 0, fmt.Errorf("request a check: %w", err)
	}
	status := snapshot.Status()
	if status.State == OrderUnknown || !d.Scope.reaches(order.Merchant) {
		return 0, fmt.Errorf("%w %q", ErrUnknownOrder, order.Reference)
	}
	subjects := status.Unsettled()
	return len(subjects), c.requestChecks(ctx, subjects, d)
}

func (c *Client) requestChecks(ctx context.Context, subjects []rules.Subject, d Decision) error {
	err := c.general.InTx(ctx, func(tx *pg.Tx) error {
		for _, subject := range subjects {
			if err := errors.Join(
				audit.Log(ctx, tx, c.env.DecisionEntry(subject, VerdictCheckRequested, d.signed())),
				checks.Request(ctx, tx, subject, c.config.Now(), telemetry.Parent(ctx)),
			); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("request a check: %w", err)
	}
	return nil
}

// checkedOrder fills in the merchant only where it cannot be the wrong one.
func (c *Client) checkedOrder(order OrderRef) (OrderRef, error) {
	if err := valid.Struct(order); err != nil || order.Merchant != "" {
		return order, err
	}
	order.Merchant = DefaultMerchant
	if len(c.config.Accounts) > 0 {
		order.Merchant = c.config.Accounts[0].Merchant
	}
	if c.config.AccountSource != nil || slices.ContainsFunc(c.config.Accounts, func(a Account) bool { return a.Merchant != order.Merchant }) {
		return order, valid.Error("OrderRef.Merchant", "is required, because this client serves several merchants")
	}
	return order, nil
}
