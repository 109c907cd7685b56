package simulator

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"github.com/payonce/payonce/sdk/paytype"
)

// ErrNoWebhook means that the provider sends nothing in the payment's state.
var ErrNoWebhook = errors.New("the provider sends no webhook in this state")

// Webhook is a provider's request as plain data.
type Webhook struct {
	// TransactionID names the payment. It is for the test, and is not sent.
	TransactionID string

	Method string

	// SubPath is added to the target's path, as [paytype.Request.SubPath] has it:
	// unescaped, and without a leading slash. It is usually empty.
	SubPath string

	// Query is added to the target's URL. It is usually empty.
	Query url.Values

	Header http.Header
	Body   []byte

	options WebhookOptions
}

// WebhookOptions makes a webhook differ from the true one.
type WebhookOptions struct {
	// Status is what the webhook says, whatever the ledger does: a failure that
	// arrives late, a success that never happened, or [StatusUnknown].
	Status paytype.Status

	// Stale signs it an hour ago. See [Protocol.SignsTime].
	Stale bool

	// Forged uses a wrong secret and a wrong per-payment token.
	Forged bool
}

// Webhook returns the signed webhook about a payment, or [ErrNoWebhook].
func (s *Simulator) Webhook(id string, options WebhookOptions) (Webhook, error) {
	if options.Stale && !s.protocol.SignsTime {
		return Webhook{}, fmt.Errorf("simulator: %w: %s signs no time, so no webhook is stale", paytype.ErrUnsupported, s.protocol.Name)
	}
	payment, err := s.Payment(id)
	if err != nil {
		return Webhook{}, err
	}
	payment.Status = cmp.Or(options.Status, payment.Status)
	if payment.SettledAt.IsZero() {
		payment.SettledAt = s.now()
	}
	if options.Forged && payment.Creation.Token != "" {
		payment.Creation.Token = RandomText("0123456789abcdef", 32)
	}
	webhook, err := s.protocol.Compose(payment, s.credentialsFor(options))
	if err != nil {
		return Webhook{}, fmt.Errorf("simulator: payment %q: %w", id, err)
	}
	webhook.TransactionID, webhook.options = id, options
	webhook.Method = cmp.Or(webhook.Method, http.MethodPost)
	return s.Sign(webhook), nil
}

// Sign returns w signed afresh, for use after its body was changed or time has
// passed. A stale or forged webhook stays so.
func (s *Simulator) Sign(w Webhook) Webhook {
	if w.Header = w.Header.Clone(); w.Header == nil {
		w.Header = http.Header{}
	}
	at := s.now()
	if w.options.Stale {
		at = at.Add(-time.Hour)
	}
	if s.protocol.Sign != nil {
		s.protocol.Sign(&w, s.credentialsFor(w.options), at)
	}
	return w
}

func (s *Simulator) credentialsFor(options WebhookOptions) Credentials {
	if options.Forged {
		return Credentials{ClientID: s.credentials.ClientID, WebhookSecret: "a-forger's-guess", APIKey: "a-forger's-guess", APISecret: "a-forger's-guess"}
	}
	return s.credentials
}

// Request returns w as an adapter would receive it now, for calling the adapter
// directly.
func (s *Simulator) Request(w Webhook) *paytype.Request {
	address := &url.URL{Scheme: "https", Host: "shop.example", Path: "/webhooks/" + s.protocol.Name}
	w.extend(address)
	return &paytype.Request{
		Method:     w.Method,
		URL:        address,
		SubPath:    w.SubPath,
		Header:     w.Header.Clone(),
		Body:       bytes.Clone(w.Body),
		ClientAddr: netip.AddrFrom4([4]byte{127, 0, 0, 1}),
		ReceivedAt: s.now(),
		Tokens:     s,
	}
}
