package traffic

import (
	"context"
	"errors"
	"math/rand/v2"
	"path"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/tools/faults/checker"
)

// leastPart is a sum that every provider takes.
const leastPart = 200

// A linkBuyer is a customer who was sent a payment link.
type linkBuyer struct {
	*customer
	ref sdk.OrderRef

	// page is the link's path on any receiver.
	page string

	// posts counts the forms that anyone has sent to it.
	posts *atomic.Int32
}

// getLink has the shop make a link, which is paid in parts if it has a minimum.
func (c *customer) getLink(ctx context.Context, total, minimumPart int64) (linkBuyer, error) {
	c.chooseCreator()
	request := sdk.LinkRequest{Merchant: sdk.DefaultMerchant, Reference: c.order.Reference, Amount: sdk.XOF(total), MinimumPart: sdk.XOF(minimumPart)}
	if c.among = c.config.Simulators; !slices.Contains(c.among, c.sim) {
		name := c.sim.Protocol().Name
		c.among, request.Merchant, request.Accounts = []*simulator.Simulator{c.sim}, name, []string{name}
	}
	if minimumPart > 0 {
		c.mu.Lock()
		c.totals[c.order.Reference] = total
		c.mu.Unlock()
	}
	address, err := c.insist(ctx, "/link", request)
	return linkBuyer{c, sdk.OrderRef{Merchant: request.Merchant, Reference: request.Reference}, "/pay/" + path.Base(address), new(atomic.Int32)}, err
}

// paysLink pays it whole: one in four by a double click, and one in four with no webhook.
func (c *customer) paysLink(ctx context.Context) error {
	b, err := c.getLink(ctx, c.order.Amount.Minor, 0)
	if err != nil {
		return err
	}
	clicks := 1
	if c.random.IntN(4) == 0 {
		clicks = 2
	}
	p, err := b.payOnPage(ctx, c.order.Amount.Minor, clicks)
	if err == nil && c.random.IntN(4) != 0 {
		_, err = c.notify(ctx, p, simulator.WebhookOptions{})
	}
	return err
}

// parts returns amounts that all differ. For the same amount, the app would rightly give
// out again an attempt that it does not yet know to be paid.
func (c *customer) parts(count int) (parts []int64, total int64) {
	for i := range int64(count) {
		parts = append(parts, c.order.Amount.Minor+100*i)
		total += parts[i]
	}
	return parts, total
}

// paysInParts pays two or three, one in five of them with no webhook.
func (c *customer) paysInParts(ctx context.Context) error {
	parts, total := c.parts(2 + c.random.IntN(2))
	b, err := c.getLink(ctx, total, leastPart)
	if err != nil {
		return err
	}
	for _, part := range parts {
		if _, err := b.payPart(ctx, part, c.random.IntN(5) != 0); err != nil {
			return err
		}
	}
	return nil
}

// hasAPartRefunded goes on to pay the rest, which the refund must not raise.
func (c *customer) hasAPartRefunded(ctx context.Context) error {
	parts, total := c.parts(2)
	b, err := c.getLink(ctx, total, leastPart)
	if err != nil {
		return err
	}
	first, err := b.payPart(ctx, parts[0], true)
	if err != nil {
		return err
	}
	refund := c.refundInPortal
	if canRefund(c.sim.Protocol()) {
		refund = c.askBack
	}
	if err := refund(ctx, first); err != nil {
		return err
	}
	_, err = b.payPart(ctx, parts[1], true)
	return err
}

// isCancelledPartlyPaid pays one part of two.
func (c *customer) isCancelledPartlyPaid(ctx context.Context) error {
	parts, total := c.parts(2)
	b, err := c.getLink(ctx, total, leastPart)
	if err != nil {
		return err
	}
	if _, err := b.payPart(ctx, parts[0], true); err != nil {
		return err
	}
	c.mu.Lock()
	c.cancelled[c.order.Reference] = true
	c.mu.Unlock()
	_, err = c.insist(ctx, "/cancel", b.ref)
	return err
}

// racesParts pays two parts that each fit, and together do not. Both are started before
// either is paid, since the page starts none while one is held.
func (c *customer) racesParts(ctx context.Context) error {
	c.expectWait(c.order.Reference, checker.WaitExceeds)
	smaller := c.order.Amount.Minor + leastPart
	b, err := c.getLink(ctx, smaller+100+leastPart, leastPart)
	if err != nil {
		return err
	}
	rival := *c
	rival.random = rand.New(rand.NewPCG(c.random.Uint64(), 0))
	rival.chooseProvider(anyProtocol)
	rival.chooseCreator()
	rivalsLink, err := linkBuyer{&rival, b.ref, b.page, b.posts}.choose(ctx, smaller+100, 1)
	if err != nil {
		return err
	}
	first, err := b.payOnPage(ctx, smaller, 1)
	if err != nil {
		return err
	}
	second, err := rival.payAt(ctx, rivalsLink)
	webhooks, ctx := errgroup.WithContext(ctx)
	webhooks.Go(func() error {
		_, err := c.notify(ctx, first, simulator.WebhookOptions{})
		return err
	})
	webhooks.Go(func() error {
		if errors.Is(err, simulator.ErrClosed) {
			// A fault outlasted the rival's link, so there is no race.
			return nil
		} else if err != nil {
			return err
		}
		_, err := rival.notify(ctx, second, simulator.WebhookOptions{})
		return err
	})
	return webhooks.Wait()
}

// payPart goes through any of the merchant's accounts.
func (b linkBuyer) payPart(ctx context.Context, amount int64, withWebhook bool) (simulator.Payment, error) {
	b.chooseProvider(anyProtocol)
	b.chooseCreator()
	p, err := b.payOnPage(ctx, amount, 1)
	if err == nil && withWebhook {
		_, err = b.notify(ctx, p, simulator.WebhookOptions{})
	}
	return p, err
}
