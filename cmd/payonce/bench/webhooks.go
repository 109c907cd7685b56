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
	// DuplicateEvery is how many webhooks there are to each repeat.
	DuplicateEvery = 9

	// FirstOrder is above every seeded order's number.
	FirstOrder = 100_000_000
)

// Sender is a simulated Wave that writes its webhooks out in advance.
type Sender struct {
	*simulator.Simulator
	Account string
	Orders  int
}

// Batch is requests as they go on the wire.
type Batch struct {
	Requests [][]byte

	// Payments is how many are not duplicates.
	Payments int
}

// StartSender starts a simulator whose webhooks go to an account.
func StartSender(protocol simulator.Protocol, account string) (*Sender, error) {
	sim, err := simulator.Start(protocol, simulator.Options{})
	return &Sender{Simulator: sim, Account: account}, err
}

// NewReference counts up.
func (s *Sender) NewReference() string {
	s.Orders++
	return fmt.Sprintf("ORD-%09d", FirstOrder+s.Orders)
}

// NewOrder creates an unpaid payment at the provider.
func (s *Sender) NewOrder() (simulator.Payment, error) {
	return s.Create(simulator.Order{Reference: s.NewReference(), Amount: sdk.XOF(5000)})
}

// PaidWebhook announces a new payment.
func (s *Sender) PaidWebhook(options simulator.WebhookOptions) (simulator.Webhook, error) {
	payment, err := s.NewOrder()
	if err != nil {
		return simulator.Webhook{}, err
	}
	if _, err := s.Pay(payment.ID); err != nil {
		return simulator.Webhook{}, err
	}
	return s.Webhook(payment.ID, options)
}

// Batch returns webhooks of which every ninth repeats an earlier one.
func (s *Sender) Batch(size int) (Batch, error) {
	return s.batchOf(size, func(int) (simulator.Webhook, error) { return s.PaidWebhook(simulator.WebhookOptions{}) })
}

func (s *Sender) batchOf(size int, payment func(n int) (simulator.Webhook, error)) (Batch, error) {
	var b Batch
	for i := 1; i <= size; i++ {
		if i%DuplicateEvery == 0 {
			b.Requests = append(b.Requests, b.Requests[rand.N(len(b.Requests))])
			continue
		}
		webhook, err := payment(b.Payments)
		if err != nil {
			return Batch{}, err
		}
		b.Requests = append(b.Requests, Serialise(s.Account, webhook.Header, webhook.Body))
		b.Payments++
	}
	return b, nil
}

// Serialise writes a webhook as it goes on the wire.
func Serialise(account string, header http.Header, body []byte) []byte {
	var wire bytes.Buffer
	fmt.Fprintf(&wire, "POST %s%s HTTP/1.1\r\nHost: 127.0.0.1\r\nUser-Agent: payonce-bench\r\nContent-Length: %d\r\n", WebhookPrefix, account, len(body))
	_ = header.Write(&wire) // a Buffer cannot fail
	wire.WriteString("\r\n")
	wire.Write(body)
	return wire.Bytes()
}
