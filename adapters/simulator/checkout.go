package simulator

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/payonce/payonce/internal/weburl"
	"github.com/payonce/payonce/sdk/paytype"
)

var (
	// ErrRepeated means that [Order.AttemptID] was used before. See [Checkout.Unique].
	ErrRepeated = errors.New("the merchant's id was used before")

	// ErrClosed means that a link was paid, was closed or has expired.
	ErrClosed = errors.New("the link can no longer be paid")
)

// Checkout is how a payment that was created through the API meets its buyer.
type Checkout struct {
	// WebhookURL is empty if the call named none. See [Simulator.SetWebhookURL].
	WebhookURL string

	// OmitAuthorization leaves that header out of the webhooks sent to WebhookURL.
	OmitAuthorization bool

	// ReturnURL is where a buyer who paid is sent, and CancelURL any other. A provider
	// with one return URL puts it in both.
	ReturnURL string
	CancelURL string

	// Method is the way to pay that the call asked for, if any.
	Method string

	// Lifetime is how long the link can be paid. Zero is for ever.
	Lifetime time.Duration

	// Unique refuses an [Order.AttemptID] that was used before.
	Unique bool

	// Reusable lets the link be paid again, each time as a new payment.
	Reusable bool
}

// Create opens a payment for a creation call, with a pay page at its Link. The
// error is [ErrRepeated], or else a reason for the API to refuse with.
func (b *Backend) Create(order Order, checkout Checkout) (Payment, error) {
	faults := b.sim.currentFaults()
	if faults.RefuseCreations != "" {
		return Payment{}, errors.New(faults.RefuseCreations)
	}
	payment, err := b.sim.create(order, checkout, b.sim.url+payPath+rand.Text())
	if err == nil && faults.LoseCreationAnswers {
		panic(http.ErrAbortHandler)
	}
	return payment, err
}

// Expire ends a payment's lifetime now. It reports whether the payment was open.
func (b *Backend) Expire(id string) bool {
	now := b.Now()
	b.sim.mu.Lock()
	defer b.sim.mu.Unlock()
	r := b.sim.byID[id]
	if r == nil || !r.open(now) {
		return false
	}
	r.ExpiresAt = now
	return true
}

// AcceptsURL reports whether a provider would take this URL in a creation call:
// https, or, unlike a real one, http on loopback.
func (b *Backend) AcceptsURL(address string) bool { return weburl.Secure(address) }

// AcceptsAppURL reports whether address has a mobile app's own scheme.
func (b *Backend) AcceptsAppURL(address string) bool { return weburl.App(address) }

func (p *Payment) open(now time.Time) bool {
	return (p.Status != paytype.StatusSucceeded || p.Checkout.Reusable) && (p.ExpiresAt.IsZero() || now.Before(p.ExpiresAt))
}

// SetWebhookURL registers the URL of the webhooks about payments that name none,
// as a merchant does in the provider's portal.
func (s *Simulator) SetWebhookURL(address string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.webhookURL = address
}

// Creations counts the payments created through the API, answered or not.
func (s *Simulator) Creations() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.byLink)
}

// PaymentAt returns the true state of the payment behind a link.
func (s *Simulator) PaymentAt(link string) (Payment, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	r := s.byLink[link]
	if r == nil {
		return Payment{}, unknownPayment(link)
	}
	return r.snapshot(), nil
}

// Action is what a buyer does on the pay page.
type Action string

// Abandoning leaves the payment as it is, and sends no webhook.
const (
	ActionPay     Action = "pay"
	ActionFail    Action = "fail"
	ActionAbandon Action = "abandon"
)

// Visit is a buyer's visit to the pay page.
type Visit struct {
	Action Action

	// Webhooks is how many copies of the webhook are sent, all at once. Zero loses it.
	Webhooks int
}

// Visited is what came of a [Visit].
type Visited struct {
	Payment Payment

	// Deliveries has an entry for each copy of the webhook. None is retried, and
	// none is sent beyond loopback.
	Deliveries []Delivery

	// RedirectURL is where the buyer goes next.
	RedirectURL string
}

// Visit does what the pay page at link does, and returns once the webhooks are
// answered. It returns [ErrClosed] where the page would take no payment.
func (s *Simulator) Visit(ctx context.Context, link string, visit Visit) (Visited, error) {
	payment, err := s.act(link, visit.Action)
	if err != nil {
		return Visited{}, err
	}
	visited := Visited{Payment: payment, RedirectURL: payment.Checkout.CancelURL}
	if visit.Action == ActionPay {
		visited.RedirectURL = payment.Checkout.ReturnURL
	}
	if visit.Action != ActionAbandon && visit.Webhooks > 0 {
		if visited.Deliveries, err = s.notify(ctx, payment, visit.Webhooks); err != nil {
			return Visited{}, err
		}
	}
	if s.onVisit != nil {
		s.onVisit(visited)
	}
	return visited, nil
}

// act holds the lock throughout, so that a link is either paid or closed.
func (s *Simulator) act(link string, action Action) (Payment, error) {
	status, settles := map[Action]paytype.Status{ActionPay: paytype.StatusSucceeded, ActionFail: paytype.StatusFailed}[action]
	if !settles && action != ActionAbandon {
		return Payment{}, fmt.Errorf("simulator: %w: the action must be pay, fail or abandon", paytype.ErrInvalid)
	}
	now := s.now()
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.byLink[link]
	switch {
	case r == nil:
		return Payment{}, unknownPayment(link)
	case !settles:
		return r.snapshot(), nil
	case !r.open(now):
		return Payment{}, fmt.Errorf("simulator: %w", ErrClosed)
	case r.Status == paytype.StatusSucceeded:
		order := r.Order
		order.ID = ""
		var err error
		if r, err = s.add(order, r.Checkout, now); err != nil {
			return Payment{}, err
		}
	}
	s.conclude(r, status, now)
	return r.snapshot(), nil
}

func (s *Simulator) notify(ctx context.Context, p Payment, copies int) ([]Delivery, error) {
	webhook, err := s.Webhook(p.ID, WebhookOptions{})
	if errors.Is(err, ErrNoWebhook) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return s.send(ctx, p, webhook, copies), nil
}

func (s *Simulator) send(ctx context.Context, p Payment, webhook Webhook, copies int) []Delivery {
	address := p.Checkout.WebhookURL
	if address == "" {
		s.mu.RLock()
		address = s.webhookURL
		s.mu.RUnlock()
	} else if p.Checkout.OmitAuthorization {
		webhook.Header.Del("Authorization")
	}
	target := ToURL(address)
	if !weburl.Loopback(address) {
		target = func(context.Context, Webhook) (int, error) {
			return 0, errors.New("the webhook has no URL on loopback, so it was not sent")
		}
	}
	return s.Deliver(ctx, target, Plan{Copies: copies, Concurrency: copies}, webhook)
}
