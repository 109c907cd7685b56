// Package demopay adapts a made-up aggregator, with the three methods that every
// adapter needs and a description. Its webhook only names a charge; the status API decides.
package demopay

import (
	"context"
	"fmt"
	"net/http"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/sdk/paytype"
)

// Config configures one DemoPay account.
type Config struct {
	BaseURL       string `validate:"origin"`
	WebhookSecret string `validate:"secret"`
	APIKey        string `validate:"secret"`
}

// Provider is the [paytype.Provider] of one DemoPay account.
type Provider struct {
	config Config
	client *adapters.Client
}

// New returns a provider, or an error that names the bad field.
func New(config Config) (*Provider, error) {
	if err := adapters.ValidateConfig(config); err != nil {
		return nil, err
	}
	client, err := adapters.NewClient(adapters.ClientConfig{BaseURL: config.BaseURL})
	if err != nil {
		return nil, err
	}
	return &Provider{config: config, client: client}, nil
}

// Describe is optional. It keeps another aggregator from taking over the account's payments.
func (p *Provider) Describe() paytype.Description {
	return paytype.Description{Aggregator: "demopay", Mode: paytype.ModeLive}
}

// Verify checks the secret that DemoPay sends with every webhook.
func (p *Provider) Verify(_ context.Context, r *paytype.Request) error {
	return adapters.VerifyAuthorization(r, "Bearer", p.config.WebhookSecret)
}

// ParseTransactionID reads a webhook such as {"charge":"ch_1"}.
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
		return t, fmt.Errorf("%w: check Config.APIKey", paytype.ErrCredentials)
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
