package traffic

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/tools/faults/checker"
)

// A story is one way for an order to go.
type story struct {
	perThousand int
	pays        bool
	play        func(*customer, context.Context) error
}

var stories = []story{
	{504, true, (*customer).pays},
	{20, true, (*customer).isRefunded},
	{10, true, (*customer).getsSomeBack},
	{2, true, (*customer).paysTooLittleAndIsRefunded},
	{90, true, (*customer).startsAndPays},
	{20, true, (*customer).startsAndPaysUnnoticed},
	{10, true, (*customer).doubleClicks},
	{25, true, (*customer).paysLink},
	{15, true, (*customer).paysInParts},
	{4, true, (*customer).racesParts},
	{3, true, (*customer).hasAPartRefunded},
	{3, true, (*customer).isCancelledPartlyPaid},
	{150, true, (*customer).paysUndeclared},
	{50, true, (*customer).paysUnnoticed},
	{50, true, (*customer).failsThenPays},
	{2, true, (*customer).paysTwice},
	{2, true, (*customer).paysTooLittle},
	{10, false, (*customer).leaves},
	{10, false, (*customer).fails},
	{15, false, (*customer).forges},
	{5, false, (*customer).movesOtherMoney},
}

func drawStory(random *rand.Rand) story {
	draw := random.IntN(1000)
	for _, s := range stories[1:] {
		if draw -= s.perThousand; draw < 0 {
			return s
		}
	}
	return stories[0]
}

// A customer has one order, with one provider.
type customer struct {
	*Traffic
	random *rand.Rand
	sim    *simulator.Simulator
	order  simulator.Order

	// among are the accounts that the customer may go to.
	among []*simulator.Simulator
}

func (t *Traffic) newCustomer(reference string, random *rand.Rand) *customer {
	c := &customer{Traffic: t, random: random, order: simulator.Order{Reference: reference, Amount: sdk.XOF(100 * (2 + random.Int64N(500)))}}
	// One merchant is busy, as on most platforms.
	if c.among = t.everyone; random.IntN(4) == 0 {
		c.among = t.config.Simulators
	}
	c.chooseProvider(anyProtocol)
	return c
}

func anyProtocol(simulator.Protocol) bool { return true }

// chooseProvider needs one of the first merchant's accounts to fit.
func (c *customer) chooseProvider(fits func(simulator.Protocol) bool) {
	for c.sim = nil; c.sim == nil || !fits(c.sim.Protocol()); {
		c.sim = c.among[c.random.IntN(len(c.among))]
	}
}

// checkOut creates the payment and declares it.
func (c *customer) checkOut(ctx context.Context) (simulator.Payment, error) {
	p, err := c.sim.Create(c.order)
	if err != nil {
		return p, err
	}
	return p, c.declare(ctx, p, p.Amount)
}

func (c *customer) pay(p simulator.Payment) error {
	c.paid.Add(1)
	_, err := c.sim.Pay(p.ID)
	return err
}

func (c *customer) payAndNotify(ctx context.Context, p simulator.Payment) (acknowledged bool, err error) {
	if err := c.pay(p); err != nil {
		return false, err
	}
	return c.notify(ctx, p, simulator.WebhookOptions{})
}

func (c *customer) pays(ctx context.Context) error {
	p, err := c.checkOut(ctx)
	if err == nil {
		_, err = c.payAndNotify(ctx, p)
	}
	return err
}

// paysUndeclared leaves polling no chance to make up for a 200 that was not kept.
func (c *customer) paysUndeclared(ctx context.Context) error {
	if !standsAlone(c.sim.Protocol()) {
		c.chooseProvider(standsAlone)
	}
	p, err := c.sim.Create(c.order)
	if err != nil {
		return err
	}
	if acknowledged, err := c.payAndNotify(ctx, p); acknowledged || err != nil {
		return err
	}
	// Nothing is promised about a payment that was neither declared nor answered 200.
	return c.declare(ctx, p, p.Amount)
}

// paysUnannounced is known to the app by its signed webhook alone.
func (c *customer) paysUnannounced(ctx context.Context) error {
	c.chooseProvider(func(p simulator.Protocol) bool { return p.SignsOutcome })
	return c.paysUndeclared(ctx)
}

// standsAlone picks the protocols that give the order and its amount without a declaration.
func standsAlone(p simulator.Protocol) bool { return p.ReportsAmount && p.FindsByReference }

// paysUnnoticed has its webhook dropped, so only polling finds it.
func (c *customer) paysUnnoticed(ctx context.Context) error {
	p, err := c.checkOut(ctx)
	if err != nil {
		return err
	}
	return c.pay(p)
}

// failsThenPays lets the failure's webhook race the success.
func (c *customer) failsThenPays(ctx context.Context) error {
	p, err := c.checkOut(ctx)
	if err != nil {
		return err
	}
	if _, err := c.sim.Fail(p.ID); err != nil {
		return err
	}
	sender := *c
	sender.random = rand.New(rand.NewPCG(c.random.Uint64(), 0))
	notified := make(chan error)
	go func() {
		_, err := sender.notify(ctx, p, simulator.WebhookOptions{Status: sdk.StatusFailed})
		notified <- err
	}()
	time.Sleep(time.Duration(c.random.Int64N(int64(500 * time.Millisecond))))
	_, err = c.payAndNotify(ctx, p)
	return errors.Join(err, <-notified)
}

func (c *customer) paysTwice(ctx context.Context) error {
	c.expectWait(c.order.Reference, checker.WaitOrderPaid)
	c.among = c.config.Simulators
	c.chooseProvider(anyProtocol)
	if err := c.pays(ctx); err != nil {
		return err
	}
	first := c.sim.Protocol().Name
	c.chooseProvider(func(p simulator.Protocol) bool { return p.Name != first })
	return c.pays(ctx)
}

func (c *customer) paysTooLittle(ctx context.Context) error {
	c.expectWait(c.order.Reference, checker.WaitAmountDiffers)
	c.chooseProvider(standsAlone)
	_, err := c.paysFor(ctx, sdk.XOF(c.order.Amount.Minor+100))
	return err
}

func (c *customer) leaves(ctx context.Context) error {
	_, err := c.checkOut(ctx)
	return err
}

func (c *customer) fails(ctx context.Context) error {
	p, err := c.checkOut(ctx)
	if err == nil {
		_, err = c.sim.Fail(p.ID)
	}
	if err == nil {
		_, err = c.notify(ctx, p, simulator.WebhookOptions{})
	}
	return err
}

// forges claims a success that never happened: with the right secret where the
// webhook is only a hint, half of the time, and otherwise with a wrong one.
func (c *customer) forges(ctx context.Context) error {
	p, err := c.checkOut(ctx)
	if err == nil {
		forged := c.sim.Protocol().SignsOutcome || c.random.IntN(2) == 0
		_, err = c.notify(ctx, p, simulator.WebhookOptions{Status: sdk.StatusSucceeded, Forged: forged})
	}
	return err
}

// movesOtherMoney is a cash-in, which is not income, or a payment to a printed QR code, which has no order.
func (c *customer) movesOtherMoney(ctx context.Context) error {
	c.chooseProvider(func(p simulator.Protocol) bool { return p.HasNotIncome && standsAlone(p) })
	c.order.NotIncome = true
	p, err := c.sim.Create(c.order)
	if err == nil {
		_, err = c.sim.Pay(p.ID)
	}
	if err == nil {
		_, err = c.notify(ctx, p, simulator.WebhookOptions{})
	}
	return err
}
