package traffic

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/tools/faults/checker"
)

const (
	// maxPause stands for the minutes and hours between a provider's attempts.
	maxPause = 3 * time.Second

	repeatRate = 0.1
)

// nextReceiver takes them in turn, as a load balancer without health checks would.
func (t *Traffic) nextReceiver() (url string, done func()) {
	t.requests <- struct{}{}
	t.gate.RLock()
	return t.config.Receivers[int(t.turn.Add(1))%len(t.config.Receivers)], func() {
		t.gate.RUnlock()
		<-t.requests
	}
}

func (t *Traffic) send(ctx context.Context, path string, request simulator.Webhook) (int, error) {
	receiver, done := t.nextReceiver()
	defer done()
	statusCode, err := simulator.ToURL(receiver+path)(ctx, request)
	if statusCode == http.StatusServiceUnavailable {
		t.unavailable.Add(1)
	}
	return statusCode, err
}

// declare insists, as a customer cannot pay before the shop's checkout succeeds.
func (c *customer) declare(ctx context.Context, p simulator.Payment, amount sdk.Money) error {
	body, err := json.Marshal(sdk.Declaration{
		Account: c.sim.Protocol().Name, Reference: p.Reference, Amount: amount,
		TransactionID: p.Creation.TransactionID, Token: p.Creation.Token, Data: p.Creation.Data,
	})
	if err != nil {
		return err
	}
	for {
		statusCode, err := c.send(ctx, "/checkout", simulator.Webhook{Method: http.MethodPost, Body: body})
		if statusCode == http.StatusOK {
			return nil
		}
		if err == nil && statusCode != http.StatusServiceUnavailable {
			return fmt.Errorf("the declaration of %s was answered %d", p.Reference, statusCode)
		}
		if err := wait(ctx, time.Second); err != nil {
			return err
		}
	}
}

// notify delivers a webhook, sometimes in several copies at once, and repeats each
// for as long as its provider would.
func (c *customer) notify(ctx context.Context, p simulator.Payment, options simulator.WebhookOptions) (acknowledged bool, err error) {
	webhook, err := c.sim.Webhook(p.ID, options)
	if errors.Is(err, simulator.ErrNoWebhook) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	account, sum := c.sim.Protocol().Name, sha256.Sum256(webhook.Body)
	target := func(ctx context.Context, w simulator.Webhook) (int, error) {
		statusCode, err := c.send(ctx, "/webhooks/"+account, w)
		if err == nil {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.answers = append(c.answers, checker.Answer{
				Account: account, TransactionID: p.ID, BodySHA256: sum[:], Forged: options.Forged, StatusCode: statusCode,
			})
		}
		return statusCode, err
	}
	deliveries := c.sim.Deliver(ctx, target, simulator.Plan{
		Seed: c.random.Uint64(), RepeatRate: repeatRate, Concurrency: 5,
		Redeliver: !options.Forged, MaxPause: maxPause, Resign: true,
	}, webhook)
	return slices.ContainsFunc(deliveries, simulator.Delivery.Acknowledged), ctx.Err()
}
