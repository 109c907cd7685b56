package traffic

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
)

// OrderStarted has one more customer get a link from the app and pay it. No webhook
// is sent.
func (t *Traffic) OrderStarted(ctx context.Context, random *rand.Rand, reference string) error {
	return t.newCustomer(reference, random).startsAndPaysUnnoticed(ctx)
}

func (c *customer) startsAndPays(ctx context.Context) error {
	p, err := c.startAndPay(ctx, 1)
	if err == nil {
		_, err = c.notify(ctx, p, simulator.WebhookOptions{})
	}
	return err
}

func (c *customer) startsAndPaysUnnoticed(ctx context.Context) error {
	_, err := c.startAndPay(ctx, 1)
	return err
}

// doubleClicks asks both receivers at once, and sends no webhook.
func (c *customer) doubleClicks(ctx context.Context) error {
	_, err := c.startAndPay(ctx, 2)
	return err
}

// startAndPay clicks until it has a link that is still open, and pays it.
func (c *customer) startAndPay(ctx context.Context, clicks int) (simulator.Payment, error) {
	c.chooseCreator()
	checkout := sdk.Checkout{
		Account: c.sim.Protocol().Name, Reference: c.order.Reference, Amount: c.order.Amount, ReturnURL: "https://shop.example/paid",
		Payer: sdk.Buyer{FirstName: "Test", LastName: "Buyer", Email: "buyer@shop.example"},
	}
	for {
		link, err := c.click(clicks, func() (string, error) { return c.insist(ctx, "/start", checkout) })
		if err != nil {
			return simulator.Payment{}, err
		}
		if p, err := c.payAt(ctx, link); !errors.Is(err, simulator.ErrClosed) {
			return p, err
		}
	}
}

// chooseCreator keeps the customer's provider if the app can create payments there.
func (c *customer) chooseCreator() {
	for _, creates := c.sim.Provider().(paytype.Creator); !creates; _, creates = c.sim.Provider().(paytype.Creator) {
		c.chooseProvider(anyProtocol)
	}
}

// click asks several times at once, and follows any one of the answers.
func (c *customer) click(clicks int, ask func() (link string, err error)) (string, error) {
	links, errs := make([]string, clicks), make([]error, clicks)
	var clicking sync.WaitGroup
	for i := range clicks {
		clicking.Go(func() { links[i], errs[i] = ask() })
	}
	clicking.Wait()
	return links[c.random.IntN(clicks)], errors.Join(errs...)
}

// payAt pays a provider's link, and sends no webhook.
func (c *customer) payAt(ctx context.Context, link string) (simulator.Payment, error) {
	c.mu.Lock()
	c.orderAt[link] = c.order.Reference
	c.mu.Unlock()
	visited, err := c.sim.Visit(ctx, link, simulator.Visit{Action: simulator.ActionPay})
	if err == nil {
		c.paid.Add(1)
	}
	return visited.Payment, err
}
