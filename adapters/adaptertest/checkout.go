package adaptertest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/internal/clock"
	"github.com/payonce/payonce/sdk/paytype"
)

// creating runs a rule only on an adapter that is set up to create payments.
func creating(check func(*bench)) func(*bench) {
	return func(b *bench) {
		if _, ok := b.provider.(paytype.Creator); ok && !errors.Is(b.checkCreation(b.creationRequest()), paytype.ErrUnsupported) {
			check(b)
		}
	}
}

// creationRequest returns one that any aggregator should take, with the longest
// reference that the SDK makes.
func (b *bench) creationRequest() paytype.CreationRequest {
	b.orders++
	return paytype.CreationRequest{
		Reference: fmt.Sprintf("ORD-2026-0000%04d-K7Q2M9XW4TBZ", b.orders), Amount: price,
		WebhookURL: "https://shop.example/webhooks/account",
		ReturnURL:  "https://shop.example/paid?order=1&lang=fr", CancelURL: "https://shop.example/basket",
		ShopName: "Chez Awa & fils", Description: `Pagne "wax", 6 yards`, Language: "fr",
		Payer:    paytype.Buyer{FirstName: "Aïcha", LastName: "N'Diaye", Email: "buyer@shop.example", Phone: "+2250700000000"},
		Lifetime: 20 * time.Minute,
	}
}

func (b *bench) checkCreation(r paytype.CreationRequest) error {
	err := b.guard("CheckCreation", func() error { return b.provider.(paytype.Creator).CheckCreation(r) })
	b.keepsSecrets("CheckCreation", fmt.Sprint(err))
	return err
}

// created is what came of a creation call.
type created struct {
	paytype.Creation
	err error
}

func (c created) String() string {
	if c.err != nil {
		return fmt.Sprintf("the error %q", c.err)
	}
	return fmt.Sprintf("the link %q", c.URL)
}

func (b *bench) createPayment(ctx context.Context, r paytype.CreationRequest) (c created) {
	// Calls are far enough apart for any pause after failed logins to be over.
	b.seconds.Add(61)
	ctx, cancel := context.WithTimeout(clock.With(ctx, b.now), callTimeout)
	defer cancel()
	c.err = b.guard("CreatePayment", func() (err error) {
		c.Creation, err = b.provider.(paytype.Creator).CreatePayment(ctx, r)
		return err
	})
	if p, err := b.sim.PaymentAt(c.URL); err == nil {
		b.secrets.add(p.Creation.Token)
	}
	b.keepsSecrets("CreatePayment", fmt.Sprint(c.URL, c.DeepLinks, c.Data, c.err))
	return c
}

// attempt is a payment that the adapter created, as each side knows it.
type attempt struct {
	request  paytype.CreationRequest
	creation paytype.Creation
	payment  simulator.Payment
}

// query has only what the SDK keeps of the attempt.
func (a attempt) query() paytype.StatusQuery {
	return paytype.StatusQuery{
		Ref:    paytype.Ref{TransactionID: a.creation.TransactionID, Reference: a.request.Reference},
		Amount: &a.request.Amount, Data: a.creation.Data,
	}
}

// start reports false, with a fault, if the request gave no link to a payment.
func (b *bench) start(r paytype.CreationRequest) (attempt, bool) {
	got := b.createPayment(b.ctx, r)
	payment, err := b.sim.PaymentAt(got.URL)
	if got.err != nil || err != nil {
		b.faultf("return the aggregator's link, and serve the call in the simulator with Backend.Create", "CreatePayment gave %v for a good request", got)
		return attempt{}, false
	}
	return attempt{r, got.Creation, payment}, true
}

// pay returns [simulator.ErrClosed] if the link takes no payment. It sends no webhook.
func (b *bench) pay(a attempt) error {
	_, err := b.sim.Visit(b.ctx, a.creation.URL, simulator.Visit{Action: simulator.ActionPay})
	return err
}

func (b *bench) closePayment(ctx context.Context, q paytype.StatusQuery) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err := b.guard("ClosePayment", func() error { return b.provider.(paytype.Closer).ClosePayment(ctx, q) })
	b.keepsSecrets("ClosePayment", fmt.Sprint(err))
	return err
}
