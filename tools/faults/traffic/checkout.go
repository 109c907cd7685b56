package traffic

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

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
	p, err := c.payLink(ctx, 1)
	if err == nil {
		_, err = c.notify(ctx, p, simulator.WebhookOptions{})
	}
	return err
}

func (c *customer) startsAndPaysUnnoticed(ctx context.Context) error {
	_, err := c.payLink(ctx, 1)
	return err
}

// doubleClicks asks both receivers at once, and sends no webhook.
func (c *customer) doubleClicks(ctx context.Context) error {
	_, err := c.payLink(ctx, 2)
	return err
}

// payLink clicks until it has a link that is still open, and pays it.
func (c *customer) payLink(ctx context.Context, clicks int) (simulator.Payment, error) {
	for _, creates := c.sim.Provider().(paytype.Creator); !creates; _, creates = c.sim.Provider().(paytype.Creator) {
		c.chooseProvider(anyProtocol)
	}
	for {
		links, errs := make([]string, clicks), make([]error, clicks)
		var clicking sync.WaitGroup
		for i := range clicks {
			clicking.Go(func() { links[i], errs[i] = c.start(ctx) })
		}
		clicking.Wait()
		if err := errors.Join(errs...); err != nil {
			return simulator.Payment{}, err
		}
		link := links[c.random.IntN(clicks)]
		c.mu.Lock()
		c.orderAt[link] = c.order.Reference
		c.mu.Unlock()
		visited, err := c.sim.Visit(ctx, link, simulator.Visit{Action: simulator.ActionPay})
		if !errors.Is(err, simulator.ErrClosed) {
			c.paid.Add(1)
			return visited.Payment, err
		}
	}
}

// start insists until the app gives a link.
func (c *customer) start(ctx context.Context) (string, error) {
	body, err := json.Marshal(sdk.Checkout{
		Account: c.sim.Protocol().Name, Reference: c.order.Reference, Amount: c.order.Amount, ReturnURL: "https://shop.example/paid",
		Payer: sdk.Buyer{FirstName: "Test", LastName: "Buyer", Email: "buyer@shop.example"},
	})
	if err != nil {
		return "", err
	}
	for {
		switch statusCode, answer, err := c.postCheckout(ctx, body); {
		case err != nil, statusCode == http.StatusBadGateway:
		case statusCode == http.StatusOK:
			return answer, nil
		default:
			return "", fmt.Errorf("the checkout of %s was answered %d: %s", c.order.Reference, statusCode, answer)
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

var browser = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: maxRequests}, Timeout: time.Minute}

func (t *Traffic) postCheckout(ctx context.Context, body []byte) (statusCode int, answer string, err error) {
	receiver, done := t.nextReceiver()
	defer done()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, receiver+"/start", bytes.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	response, err := browser.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), err
}
