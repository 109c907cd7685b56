package checks

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/orders"
	"github.com/payonce/payonce/sdk/internal/payments"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// AskPayment asks about a transaction or else an order, and returns the payment as
// the workers will leave it.
func (c *Checker) AskPayment(ctx context.Context, account accounts.Account, ref paytype.Ref) (rules.Payment, error) {
	unpaid := rules.Payment{Subject: account.Subject(ref), Merchant: account.Merchant, State: paytype.StateUnpaid}
	if ref.TransactionID == "" {
		return c.askByReference(ctx, unpaid)
	}
	p, found, err := payments.Find(ctx, c.Pool, unpaid.Subject)
	if err == nil && p.Status != paytype.StatusSucceeded {
		callErr := c.Ask(ctx, account, unpaid.Subject)
		// A webhook may have settled it while the provider was not answering.
		p, found, err = payments.Find(ctx, c.Pool, unpaid.Subject)
		if err == nil && p.Status != paytype.StatusSucceeded {
			err = callErr
		}
	}
	if err != nil {
		return p, err
	}
	if !found {
		p = unpaid
	}
	reference, err := orders.ReferenceOf(ctx, c.Pool, p.Merchant, p.Subject)
	if err != nil {
		return p, err
	}
	order, err := c.Snapshot(ctx, p.Merchant, reference)
	if err == nil && reference == "" && p.State == paytype.StateReceived {
		p, err = payments.WithTwin(ctx, c.Pool, p)
	}
	return order.Policy.Outlook(order.Order, p), err
}

func (c *Checker) askByReference(ctx context.Context, unpaid rules.Payment) (rules.Payment, error) {
	reference, err := orders.ReferenceOf(ctx, c.Pool, unpaid.Merchant, unpaid.Subject)
	if err != nil {
		return unpaid, err
	}
	inquiry, err := c.AskOrder(ctx, unpaid.Merchant, reference, &unpaid.Subject)
	if err != nil {
		return unpaid, err
	}
	status := inquiry.Status()
	p, found := status.Deciding()
	switch {
	case p.Status == paytype.StatusSucceeded && found:
		return p, nil
	case status.State == paytype.OrderPaid:
		// It was paid before payonce was adopted.
		p = unpaid
		p.State = paytype.StateCredited
	case !found:
		p = unpaid
		p.Reference, p.DeclaredAmount, p.DeclaredCurrency = reference, status.Due.Minor, status.Due.Currency
	}
	return p, inquiry.Unanswered
}
