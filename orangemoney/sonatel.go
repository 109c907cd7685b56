package orangemoney

import (
	"bytes"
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

// SonatelConfig configures one Sonatel application. Set either CallbackKey or,
// once Sonatel has issued a signing secret, SigningSecrets.
type SonatelConfig struct {
	// SigningSecrets has the endpoint secret that Sonatel issued, and a second one
	// during a rotation. A signed callback's outcome is believed.
	SigningSecrets []string `validate:"dive,secret"`

	// SignatureTolerance is how far a signature's time may be from now. The
	// default is 5 minutes.
	SignatureTolerance time.Duration `validate:"gte=0"`

	// CallbackKey is the apiKey registered with the callback URL, or given in a QR
	// code's own URL as "?key=". A callback is then a hint, and the search API decides.
	CallbackKey string `validate:"omitempty,secret"`

	// ClientID and ClientSecret log in to the search API. Signed callbacks work
	// without them, but then a lost or stale one cannot be made up for.
	ClientID     string `validate:"required_with=ClientSecret,omitempty,secret"`
	ClientSecret string `validate:"required_with=ClientID,omitempty,secret"`

	// Tokens, if set, is used instead of logging in with ClientID and ClientSecret.
	Tokens adapters.TokenSource `validate:"-"`

	// MerchantCode is needed to create payments. If set, it is the only merchant
	// whose payments count, except in the sandbox, which pays Orange's own code.
	MerchantCode string `validate:"omitempty,number"`

	// APIKey is sent as X-Api-Key when a QR code is created. Only some contracts have one.
	APIKey string `validate:"omitempty,secret"`

	// ReferenceKey is the key in a QR code's metadata that holds the order's
	// reference, for codes made without one. Only the callback has the metadata, so
	// polling cannot find such a payment, and an order that the search does not
	// list is never taken for unpaid.
	ReferenceKey string

	// Sandbox uses Sonatel's sandbox instead of the live API.
	Sandbox bool

	// BaseURL replaces the API's scheme and host.
	BaseURL string `validate:"omitempty,origin"`

	// HTTPClient makes the API calls; the default is [http.DefaultClient].
	HTTPClient *http.Client `validate:"-"`

	// Timeout bounds an API call. The default is 10 seconds.
	Timeout time.Duration `validate:"gte=0"`
}

func (c SonatelConfig) validate() error {
	if err := adapters.ValidateConfig(c); err != nil {
		return err
	}
	if (len(c.SigningSecrets) == 0) == (c.CallbackKey == "") {
		return errors.New("set either SonatelConfig.SigningSecrets or SonatelConfig.CallbackKey, and not both")
	}
	if c.CallbackKey != "" && c.ClientID == "" && c.Tokens == nil {
		return errors.New("SonatelConfig.ClientID and ClientSecret are required with CallbackKey, where only the search API is believed")
	}
	return nil
}

// Sonatel is the [paytype.Provider] of Orange Money in Senegal.
type Sonatel struct {
	config     SonatelConfig
	mode       paytype.Mode
	simulated  bool
	payee      string                      // MerchantCode, also in the sandbox
	signatures *adapters.SignatureVerifier // nil with a callback key
	tokens     adapters.TokenSource        // nil without API credentials
	masker     *adapters.Masker
	client     *adapters.Client
}

var (
	_ paytype.Provider          = (*Sonatel)(nil)
	_ paytype.OutcomeReader     = (*Sonatel)(nil)
	_ paytype.Describer         = (*Sonatel)(nil)
	_ paytype.Masker            = (*Sonatel)(nil)
	_ paytype.TransactionLister = (*Sonatel)(nil)
)

var sonatelHosts = adapters.Hosts{Live: "api.orange-sonatel.com", Sandbox: "api.sandbox.orange-sonatel.com"}

// NewSonatel returns a provider, or an error that names the bad field.
func NewSonatel(config SonatelConfig) (*Sonatel, error) {
	if err := config.validate(); err != nil {
		return nil, fmt.Errorf("orangemoney: %w", err)
	}
	simulated, err := published.Check(config, config.BaseURL)
	if err != nil {
		return nil, fmt.Errorf("orangemoney: %w", err)
	}
	origin, mode, err := sonatelHosts.Origin(config.Sandbox, config.BaseURL)
	if err != nil {
		return nil, fmt.Errorf("orangemoney: %w", err)
	}
	payee := config.MerchantCode
	if config.Sandbox {
		config.MerchantCode = ""
	}
	secrets := slices.Concat(config.SigningSecrets, []string{config.CallbackKey, config.ClientSecret, config.APIKey})
	client, err := adapters.NewClient(adapters.ClientConfig{
		BaseURL:    origin,
		HTTPClient: config.HTTPClient,
		Timeout:    config.Timeout,
		Secrets:    secrets,
	})
	if err != nil {
		return nil, fmt.Errorf("orangemoney: %w", err)
	}
	s := &Sonatel{config: config, mode: mode, simulated: simulated, payee: payee, tokens: config.Tokens, client: client}
	// A wrong key is masked too: it may be the right one of another account.
	s.masker = adapters.NewMasker(adapters.MaskConfig{Secrets: secrets, Params: []string{"key", "amp;key"}})
	if s.tokens == nil && config.ClientID != "" {
		s.tokens = adapters.NewSharedTokenCache(adapters.TokenOwner{BaseURL: origin, ID: config.ClientID, Secret: config.ClientSecret}, s.login)
	}
	if config.CallbackKey == "" {
		s.signatures, err = adapters.NewSignatureVerifier(adapters.SignatureConfig{
			Header:    "X-Sonatel-Signature",
			Separator: ",",
			Secrets:   config.SigningSecrets,
			Tolerance: config.SignatureTolerance,
		})
		if err != nil {
			return nil, fmt.Errorf("orangemoney: %w", err)
		}
	}
	return s, nil
}

// Tokens returns the source of access tokens, for the app's own calls to
// Sonatel. It is nil without API credentials.
func (s *Sonatel) Tokens() adapters.TokenSource { return s.tokens }

// Describe implements [paytype.Describer].
func (s *Sonatel) Describe() paytype.Description {
	description := paytype.Description{Aggregator: "sonatel", Brand: "Orange Money", Mode: s.mode, Simulated: s.simulated, Currency: sonatelCurrency, NoIDUntilPaid: true}
	if s.tokens == nil {
		description.NoStatusAPI = sonatelNeedsLogin
		description.Warnings = append(description.Warnings, "Sonatel may not sign its callbacks yet, and never retries a refused one: "+
			"without SonatelConfig.ClientID and ClientSecret, such a payment is not credited")
	}
	if s.config.ReferenceKey != "" {
		description.Warnings = append(description.Warnings, "with SonatelConfig.ReferenceKey, a payment that has no reference "+
			"is found only by its callback, and an order that the search does not list does not expire")
	}
	if s.config.Sandbox {
		description.Warnings = append(description.Warnings, "this account uses Sonatel's sandbox, whose payments are not real money")
	}
	return description
}

// Verify implements [paytype.Provider]. Only the configured mode is accepted.
func (s *Sonatel) Verify(_ context.Context, r *paytype.Request) error {
	if s.signatures != nil {
		return s.signatures.Verify(r)
	}
	return s.verifyKey(r)
}

// ParseTransactionID implements [paytype.Provider].
func (s *Sonatel) ParseTransactionID(r *paytype.Request) (paytype.Ref, error) {
	row, err := readSonatelCallback(r.Body)
	if err != nil {
		return paytype.Ref{}, err
	}
	return row.ref(&s.config)
}

// ReadOutcome implements [paytype.OutcomeReader], for signed callbacks only.
func (s *Sonatel) ReadOutcome(r *paytype.Request) (paytype.Transaction, error) {
	if s.signatures == nil {
		return paytype.Transaction{}, fmt.Errorf("%w: a callback key does not cover the outcome", paytype.ErrUnsupported)
	}
	row, err := readSonatelCallback(r.Body)
	if err != nil {
		return paytype.Transaction{}, err
	}
	transaction, err := row.transaction(&s.config)
	if err == nil && row.missingProof(s.config.MerchantCode) != "" {
		// The search API has what a short callback leaves out.
		transaction.Status = paytype.StatusPending
	}
	return transaction, err
}

// Mask implements [paytype.Masker]. Merchants guard unsigned callbacks with secrets
// of their own in the URL, so neither its sub-path nor its query is kept.
func (s *Sonatel) Mask(r *paytype.Request) {
	s.masker.Mask(r)
	if r.SubPath != "" {
		r.SubPath = adapters.Masked
	}
	if r.URL != nil && r.URL.RawQuery != "" {
		r.URL.RawQuery = adapters.Masked
	}
}

func readSonatelCallback(body []byte) (*sonatelRow, error) {
	if len(bytes.TrimSpace(body)) == 0 {
		return nil, fmt.Errorf("%w: an empty probe", paytype.ErrNotPayment)
	}
	var row sonatelRow
	if err := adapters.DecodeJSON(body, &row); err != nil {
		return nil, fmt.Errorf("%w: %w", paytype.ErrMalformed, err)
	}
	return &row, nil
}
