// Package demopay adapts DemoPay to payonce. Until each place marked EDIT has been
// changed, it speaks a made-up protocol, whose webhook only names a charge: the status
// API decides.
package demopay

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/sdk/paytype"
)

// The simulator's secrets. Anyone can read them, so New takes them only on loopback.
const (
	SimulatorWebhookSecret = "demopay-simulated-hook-0001"
	SimulatorAPIKey        = "demopay-simulated-key-0002"
)

var errBadKey = fmt.Errorf("%w: check Config.APIKey", paytype.ErrCredentials)

// Config configures one DemoPay account. Each field is a key in the server's file,
// such as api_key.
//
// EDIT: list the account's settings. Tag each secret, so that it is never shown.
type Config struct {
	BaseURL       string `validate:"omitempty,origin"`
	WebhookSecret string `validate:"secret"`
	APIKey        string `validate:"secret"`
}

// Provider is the [paytype.Provider] of one DemoPay account.
type Provider struct {
	config    Config
	simulated bool
	masker    *adapters.Masker
	client    *adapters.Client
}

// New returns a provider, or an error that names the bad field.
func New(config Config) (*Provider, error) {
	if err := adapters.ValidateConfig(config); err != nil {
		return nil, err
	}
	simulated, err := adapters.CheckSimulated(config, config.BaseURL, SimulatorWebhookSecret, SimulatorAPIKey)
	if err != nil {
		return nil, err
	}
	secrets := []string{config.WebhookSecret, config.APIKey}
	// EDIT: give the API's real host.
	client, err := adapters.NewClient(adapters.ClientConfig{BaseURL: cmp.Or(config.BaseURL, "https://api.demopay.example"), Secrets: secrets})
	if err != nil {
		return nil, err
	}
	masker := adapters.NewMasker(adapters.MaskConfig{Secrets: secrets})
	return &Provider{config: config, simulated: simulated, masker: masker, client: client}, nil
}

// Describe keeps another aggregator from taking over the account's payments.
//
// EDIT: report ModeTest for an account in the provider's sandbox.
func (p *Provider) Describe() paytype.Description {
	return paytype.Description{Aggregator: "demopay", Mode: paytype.ModeLive, Simulated: p.simulated}
}

// Mask hides the secrets in the audit log's copy of a webhook.
func (p *Provider) Mask(r *paytype.Request) { p.masker.Mask(r) }

// Verify checks the secret that DemoPay sends with every webhook.
//
// EDIT: for a signature, use adapters.SignatureVerifier or BodySignatureVerifier.
func (p *Provider) Verify(_ context.Context, r *paytype.Request) error {
	return adapters.VerifyAuthorization(r, "Bearer", p.config.WebhookSecret)
}

// ParseTransactionID reads a webhook such as {"charge":"ch_1"}.
//
// EDIT: read the id that the status API knows the payment by.
func (p *Provider) ParseTransactionID(r *paytype.Request) (paytype.Ref, error) {
	var event struct{ Charge adapters.Value }
	if adapters.DecodeJSON(r.Body, &event) != nil || event.Charge.Text() == "" {
		return paytype.Ref{}, fmt.Errorf("%w: the webhook names no charge", paytype.ErrMalformed)
	}
	id, err := event.Charge.ID("charge")
	return paytype.Ref{TransactionID: id}, err
}

// FetchStatus reads a charge. DemoPay cannot search by order, and the client
// answers a query without an id with [paytype.ErrUnsupported].
//
// EDIT: make the status call, and list every status word in readCharge.
func (p *Provider) FetchStatus(ctx context.Context, q paytype.StatusQuery) (t paytype.Transaction, err error) {
	header := http.Header{"Authorization": {"Bearer " + p.config.APIKey}}
	call := adapters.Call{Path: "/charges/{id}", ID: q.TransactionID, Header: header}
	err = p.client.Do(ctx, call, func(answer *adapters.Answer) (err error) {
		t, err = readCharge(answer, q.TransactionID)
		return err
	})
	return t, err
}

func readCharge(answer *adapters.Answer, id string) (t paytype.Transaction, err error) {
	var charge struct{ ID, Order, Kind, State, Amount, Currency, Error adapters.Value }
	switch {
	case adapters.DecodeJSON(answer.Body, &charge) != nil:
		return t, answer.Unexpected()
	case charge.Error.Text() == "no_such_charge":
		return t, paytype.ErrNotFound
	case charge.Error.Text() == "bad_key":
		return t, errBadKey
	case charge.ID.Text() != id:
		return t, answer.Unexpected()
	case charge.Kind.Text() != "sale":
		return t, fmt.Errorf("%w: a charge of kind %.20q", paytype.ErrNotPayment, charge.Kind.Text())
	}
	t.TransactionID, t.ProviderStatus, t.Status = id, charge.State.Text(), paytype.StatusPending
	switch t.ProviderStatus {
	case "paid":
		t.Status = paytype.StatusSucceeded
	case "declined":
		t.Status = paytype.StatusFailed
	case "timed_out":
		t.Status, t.ProviderStatus = paytype.StatusFailed, paytype.ProviderStatusExpired
	case "open":
	default:
		t.UnknownStatus = true
	}
	if t.Reference, err = charge.Order.ID("order"); err != nil {
		return t, err
	}
	t.Amount, err = charge.Amount.Money(charge.Currency.Text())
	return t, err
}
