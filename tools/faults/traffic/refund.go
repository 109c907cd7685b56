package traffic

import (
	"context"
	"maps"
	"math/rand/v2"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/tools/faults/checker"
)

var support = sdk.Decision{By: "support", Why: "the customer asked"}

func canRefund(p simulator.Protocol) bool { return p.Books.Refunds }

// OrderRefunded has one more customer pay and be refunded. The payment's id holds
// the reference, since a refund call carries nothing else.
func (t *Traffic) OrderRefunded(ctx context.Context, random *rand.Rand, reference string) error {
	c := t.newCustomer(reference, random)
	c.order.ID = "cos-" + reference
	return c.isRefunded(ctx)
}

// isRefunded asks for the money back at once, so that the refund races the credit.
func (c *customer) isRefunded(ctx context.Context) error {
	c.chooseProvider(canRefund)
	return c.paysAndAsksBack(ctx, c.order.Amount)
}

func (c *customer) paysTooLittleAndIsRefunded(ctx context.Context) error {
	c.expectWait(c.order.Reference, checker.WaitRefunded)
	c.chooseProvider(canRefund)
	return c.paysAndAsksBack(ctx, sdk.XOF(c.order.Amount.Minor+100))
}

func (c *customer) paysAndAsksBack(ctx context.Context, price sdk.Money) error {
	p, err := c.paysFor(ctx, price)
	if err != nil {
		return err
	}
	return c.askBack(ctx, p)
}

func (c *customer) askBack(ctx context.Context, p simulator.Payment) error {
	c.mu.Lock()
	c.askedBack[transaction{c.sim, p.ID}] = true
	c.mu.Unlock()
	return c.askTwice(ctx, "/refund", sdk.RefundRequest{Decision: support, Account: c.sim.Protocol().Name, TransactionID: p.ID})
}

func (c *customer) getsSomeBack(ctx context.Context) error {
	p, err := c.paysFor(ctx, c.order.Amount)
	if err != nil {
		return err
	}
	return c.refundInPortal(ctx, p)
}

// refundInPortal gives some of a payment back, once or twice, and records that. Where the
// ledger lists refunds, half of the customers get it all back, and that is left to the ledger.
func (c *customer) refundInPortal(ctx context.Context, p simulator.Payment) error {
	listed := c.sim.Protocol().Books.Refunds
	if listed && c.random.IntN(2) == 0 {
		_, err := c.sim.RefundInPortal(p.ID, p.Amount.Minor)
		return err
	}
	for n := range 1 + c.random.IntN(2) {
		amount := sdk.XOF(p.Amount.Minor / int64(2+c.random.IntN(2)))
		if _, err := c.sim.RefundInPortal(p.ID, amount.Minor); err != nil {
			return err
		}
		err := c.askTwice(ctx, "/refund/record", sdk.RefundRecord{
			Decision: support, Account: c.sim.Protocol().Name, TransactionID: p.ID, Amount: &amount, Key: strconv.Itoa(n), OutsideProvider: !listed,
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *customer) paysFor(ctx context.Context, price sdk.Money) (simulator.Payment, error) {
	p, err := c.sim.Create(c.order)
	if err == nil {
		err = c.declare(ctx, p, price)
	}
	if err == nil {
		_, err = c.payAndNotify(ctx, p)
	}
	return p, err
}

// askTwice clicks twice at once, and insists on each.
func (c *customer) askTwice(ctx context.Context, path string, request any) error {
	clicks, ctx := errgroup.WithContext(ctx)
	for range 2 {
		clicks.Go(func() error {
			_, err := c.insist(ctx, path, request)
			return err
		})
	}
	return clicks.Wait()
}

// OrderUndone has customers pay, even during a [Traffic.Pause], of whom a restore is
// about to erase every trace. Their 200s are no evidence, and only their money counts.
func (t *Traffic) OrderUndone(ctx context.Context, random *rand.Rand, references []string) error {
	apart := New(t.config)
	plays := []func(*customer, context.Context) error{(*customer).pays, (*customer).startsAndPays, (*customer).isRefunded}
	customers, ctx := errgroup.WithContext(ctx)
	for i, reference := range references {
		t.expectWait(reference, checker.WaitUndone)
		c := apart.newCustomer(reference, rand.New(rand.NewPCG(random.Uint64(), 0)))
		customers.Go(func() error { return plays[i%len(plays)](c, ctx) })
	}
	err := customers.Wait()
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.Copy(t.orderAt, apart.orderAt)
	return err
}
