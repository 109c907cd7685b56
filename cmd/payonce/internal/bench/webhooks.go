package bench

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
)

const (
	duplicateEvery = 9

	// firstOrder is above every seeded order's number.
	firstOrder = 100_000_000
)

// sender is a simulated Wave that writes its webhooks out in advance.
type sender struct {
	*simulator.Simulator
	account string
	orders  int
}

// batch is requests as they go on the wire.
type batch struct {
	requests [][]byte

	// payments is how many are not duplicates.
	payments int
}

func startSender(protocol simulator.Protocol, account string) (*sender, error) {
	sim, err := simulator.Start(protocol, simulator.Options{})
	return &sender{Simulator: sim, account: account}, err
}

func (s *sender) newReference() string {
	s.orders++
	return fmt.Sprintf("ORD-%09d", firstOrder+s.orders)
}

func (s *sender) newOrder() (simulator.Payment, error) {
	return s.Create(simulator.Order{Reference: s.newReference(), Amount: sdk.XOF(5000)})
}

// paidWebhook announces a new payment.
func (s *sender) paidWebhook(options simulator.WebhookOptions) (simulator.Webhook, error) {
	payment, err := s.newOrder()
	if err != nil {
		return simulator.Webhook{}, err
	}
	if _, err := s.Pay(payment.ID); err != nil {
		return simulator.Webhook{}, err
	}
	return s.Webhook(payment.ID, options)
}

// batch returns webhooks of which every ninth repeats an earlier one.
func (s *sender) batch(size int) (batch, error) {
	return s.batchOf(size, func(int) (simulator.Webhook, error) { return s.paidWebhook(simulator.WebhookOptions{}) })
}

func (s *sender) batchOf(size int, payment func(n int) (simulator.Webhook, error)) (batch, error) {
	var b batch
	for i := 1; i <= size; i++ {
		if i%duplicateEvery == 0 {
			b.requests = append(b.requests, b.requests[rand.N(len(b.requests))])
			continue
		}
		webhook, err := payment(b.payments)
		if err != nil {
			return batch{}, err
		}
		b.requests = append(b.requests, serialise(s.account, webhook.Header, webhook.Body))
		b.payments++
	}
	return b, nil
}

func serialise(account string, header http.Header, body []byte) []byte {
	var wire bytes.Buffer
	fmt.Fprintf(&wire, "POST %s%s HTTP/1.1\r\nHost: 127.0.0.1\r\nUser-Agent: payonce-bench\r\nContent-Length: %d\r\n", webhookPrefix, account, len(body))
	_ = header.Write(&wire) // a Buffer cannot fail
	wire.WriteString("\r\n")
	wire.Write(body)
	return wire.Bytes()
}
