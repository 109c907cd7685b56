package orangemoney

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/sdk/paytype"
)

// SonatelConfig configures one Sonatel application. Set either SigningSecrets
// or CallbackKey.
type SonatelConfig struct {
	// SigningSecrets has the endpoint secret that Sonatel issued, and a second one
	// during a rotation. A signed callback's outcome is believed.
	SigningSecrets []string `validate:"dive,secret"`

	// SignatureTolerance is how far a signature's time may be from now. The
	// default is 5 minutes.
	SignatureTolerance time.Duration `validate:"gte=0"`

	// CallbackKey is the apiKey registered with the callback URL, for merchants
	// without a signing secret. A callback is then a hint, and the search API decides.
	CallbackKey string `validate:"omitempty,secret"`

	// ClientID and ClientSecret log in to the search API. Signed callbacks work
	// without them, but then a lost or stale one cannot be made up for.
	ClientID     string `validate:"required_with=ClientSecret,omitempty,secret"`
	ClientSecret string `validate:"required_with=ClientID,omitempty,secret"`

	// Tokens, if set, is used instead of logging in with ClientID and ClientSecret.
	Tokens adapters.TokenSource `validate:"-"`

	// MerchantCode, if set, is the only merchant whose payments count. Set it when
	// one application serves several merchant codes.
	MerchantCode string `validate:"omitempty,number"`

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
	signatures *adapters.SignatureVerifier // nil with a callback key
	tokens     adapters.TokenSource        // nil without API credentials
	masker     *adapters.Masker
	client     *adapters.Client
}

var (
	_ paytype.Provider          = (*Sonatel)(nil)
	_ paytype.OutcomeReader     = (*Sonatel)(nil)
	_ paytype.Masker            = (*Sonatel)(nil)
	_ paytype.TransactionLister = (*Sonatel)(nil)
)

// NewSonatel returns a provider, or an error that names the bad field.
func NewSonatel(config SonatelConfig) (*Sonatel, error) {
	if err := config.validate(); err != nil {
		return nil, fmt.Errorf("orangemoney: %w", err)
	}
	origin := "https://api.orange-sonatel.com"
	if config.Sandbox {
		origin = "https://api.sandbox.orange-sonatel.com"
	}
	secrets := slices.Concat(config.SigningSecrets, []string{config.CallbackKey, config.ClientSecret})
	client, err := adapters.NewClient(adapters.ClientConfig{
		BaseURL:    cmp.Or(config.BaseURL, origin),
		HTTPClient: config.HTTPClient,
		Timeout:    config.Timeout,
		Secrets:    secrets,
	})
	if err != nil {
		return nil, fmt.Errorf("orangemoney: %w", err)
	}
	s := &Sonatel{config: config, tokens: config.Tokens, client: client, masker: adapters.NewMasker(adapters.MaskConfig{Secrets: secrets})}
	if s.tokens == nil && config.ClientID != "" {
		s.tokens = adapters.NewTokenCache(s.login)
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

// Verify implements [paytype.Provider]. Only the configured mode is accepted.
func (s *Sonatel) Verify(_ context.Context, r *paytype.Request) error {
	if s.signatures == nil {
		// Despite the scheme's name, the key is sent as it is, not in base64.
		return adapters.VerifyAuthorization(r, "Basic", s.config.CallbackKey)
	}
	return s.signatures.Verify(r)
}

// ParseTransactionID implements [paytype.Provider].
func (s *Sonatel) ParseTransactionID(r *paytype.Request) (paytype.Ref, error) {
	row, err := readSonatelCallback(r.Body)
	if err != nil {
		return paytype.Ref{}, err
	}
	return row.ref(s.config.MerchantCode)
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
	transaction, err := row.transaction(s.config.MerchantCode)
	if err == nil && row.missingProof(s.config.MerchantCode) != "" {
		// The search API has what a short callback leaves out.
		transaction.Status = paytype.StatusPending
	}
	return transaction, err
}

// Mask implements [paytype.Masker].
func (s *Sonatel) Mask(r *paytype.Request) { s.masker.Mask(r) }

func readSonatelCallback(body []byte) (*sonatelRow, error) {
	var row sonatelRow
	if err := adapters.DecodeJSON(body, &row); err != nil {
		return nil, fmt.Errorf("%w: %w", paytype.ErrMalformed, err)
	}
	return &row, nil
}
