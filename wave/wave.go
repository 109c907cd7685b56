// Package wave adapts the Checkout API and webhooks of Wave Business.
//
// It was built from published sources and has not yet been run against a live
// account.
package wave

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/internal/published"
	"github.com/payonce/payonce/sdk/paytype"
)

// Mode is how a webhook is authenticated. It is chosen in the Business Portal
// when the webhook is created.
type Mode string

const (
	// ModeSigned expects a Wave-Signature header. It covers the body, so the
	// webhook's outcome is believed.
	ModeSigned Mode = "signed"

	// ModeBearer expects the secret itself as a bearer token. It covers nothing,
	// so the webhook is a hint and the status API decides.
	ModeBearer Mode = "bearer"
)

// Config configures one Wave wallet.
type Config struct {
	// WebhookSecrets has the webhook's secret, and a second one during a rotation.
	WebhookSecrets []string `validate:"min=1,dive,secret"`

	// Mode is ModeSigned by default.
	Mode Mode `validate:"omitempty,oneof=signed bearer"`

	// SignatureTolerance is how far a signature's time may be from now. The
	// default is 5 minutes.
	SignatureTolerance time.Duration `validate:"gte=0"`

	// APIKey needs access to the Checkout API. ModeSigned works without one, but
	// then a payment whose webhook is lost or stale cannot be confirmed.
	APIKey string `validate:"required_with=RequestSigningSecret,omitempty,secret"`

	// RequestSigningSecret is set if the API key was created with request signing.
	RequestSigningSecret string `validate:"omitempty,secret"`

	// AggregatedMerchantID names the merchant that a checkout is for, where the wallet
	// is an aggregator's.
	AggregatedMerchantID string

	// Currency is the wallet's, such as "XOF". If it is set, a payment in another
	// is not created, and a local name, such as "FCFA", is read even in a payment
	// that was not declared.
	Currency string `validate:"omitempty,currency"`

	// BaseURL replaces the scheme and host of https://api.wave.com.
	BaseURL string `validate:"omitempty,origin"`

	// HTTPClient makes the API calls; the default is [http.DefaultClient].
	HTTPClient *http.Client `validate:"-"`

	// Timeout bounds an API call. The default is 10 seconds.
	Timeout time.Duration `validate:"gte=0"`
}

// Provider is the [paytype.Provider] of one Wave wallet.
type Provider struct {
	config     Config
	simulated  bool
	signatures *adapters.SignatureVerifier
	masker     *adapters.Masker
	client     *adapters.Client
}

var (
	_ paytype.Provider          = (*Provider)(nil)
	_ paytype.OutcomeReader     = (*Provider)(nil)
	_ paytype.Describer         = (*Provider)(nil)
	_ paytype.Masker            = (*Provider)(nil)
	_ paytype.TransactionLister = (*Provider)(nil)
)

// New returns a provider, or an error that names the bad field.
func New(config Config) (*Provider, error) {
	if err := adapters.ValidateConfig(config); err != nil {
		return nil, fmt.Errorf("wave: %w", err)
	}
	if config.Mode == ModeBearer && config.APIKey == "" {
		return nil, errors.New("wave: Config.APIKey is required in bearer mode, where only the status API is believed")
	}
	simulated, err := published.Check(config, config.BaseURL)
	if err != nil {
		return nil, fmt.Errorf("wave: %w", err)
	}
	config.WebhookSecrets = slices.Clone(config.WebhookSecrets)
	secrets := append([]string{config.APIKey, config.RequestSigningSecret}, config.WebhookSecrets...)
	signatures, err := adapters.NewSignatureVerifier(adapters.SignatureConfig{
		Header:    signatureHeader,
		Secrets:   config.WebhookSecrets,
		Tolerance: config.SignatureTolerance,
	})
	if err != nil {
		return nil, fmt.Errorf("wave: %w", err)
	}
	client, err := adapters.NewClient(adapters.ClientConfig{
		BaseURL:    cmp.Or(config.BaseURL, "https://api.wave.com"),
		HTTPClient: config.HTTPClient,
		Timeout:    config.Timeout,
		Secrets:    secrets,
	})
	if err != nil {
		return nil, fmt.Errorf("wave: %w", err)
	}
	masker := adapters.NewMasker(adapters.MaskConfig{Secrets: secrets})
	return &Provider{config: config, simulated: simulated, signatures: signatures, masker: masker, client: client}, nil
}

const signatureHeader = "Wave-Signature"

// Describe implements [paytype.Describer]. Wave has no sandbox.
func (p *Provider) Describe() paytype.Description {
	description := paytype.Description{Aggregator: "wave", Brand: "Wave", Mode: paytype.ModeLive, Simulated: p.simulated, Currency: p.config.Currency}
	if p.config.APIKey == "" {
		description.NoStatusAPI = needsAPIKey
		description.Warnings = []string{"wave.Config.APIKey is not set, so a payment whose webhook is lost or stale is not credited"}
	}
	return description
}

// Verify implements [paytype.Provider]. Only the configured mode is accepted.
func (p *Provider) Verify(_ context.Context, r *paytype.Request) error {
	if p.config.Mode == ModeBearer {
		return adapters.VerifyAuthorization(r, "Bearer", p.config.WebhookSecrets...)
	}
	return p.signatures.Verify(r)
}

// Mask implements [paytype.Masker].
func (p *Provider) Mask(r *paytype.Request) { p.masker.Mask(r) }
