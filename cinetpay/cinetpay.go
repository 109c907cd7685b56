// Package cinetpay adapts CinetPay's two unrelated APIs. [Provider] is the
// current one, API v1 (2026). [CheckoutV2] is the legacy one, despite its number.
//
// It was built from published sources and has not yet been run against a live
// account.
package cinetpay

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/internal/published"
	"github.com/payonce/payonce/internal/weburl"
	"github.com/payonce/payonce/sdk/paytype"
)

// Config configures one account of API v1, which serves one country.
type Config struct {
	// APIKey and APIPassword log in to the API.
	APIKey      string `validate:"required_with=APIPassword,omitempty,secret"`
	APIPassword string `validate:"required_with=APIKey,omitempty,secret"`

	// Tokens, if set, is used instead of logging in with APIKey and APIPassword.
	// A login may cancel the account's earlier token, so share one source.
	Tokens adapters.TokenSource `validate:"-"`

	// Sandbox uses the sandbox instead of the live API. An APIKey that starts
	// with "sk_test_" needs it, unless BaseURL is on loopback, and one with
	// "sk_live_" is refused with it.
	Sandbox bool

	// BaseURL replaces the API's scheme and host.
	BaseURL string `validate:"omitempty,origin"`

	// HTTPClient makes the API calls; the default is [http.DefaultClient].
	HTTPClient *http.Client `validate:"-"`

	// Timeout bounds an API call. The default is 10 seconds.
	Timeout time.Duration `validate:"gte=0"`
}

var hosts = adapters.Hosts{Live: "api.cinetpay.co", Sandbox: "api.cinetpay.net"}

func (c Config) environment() (origin string, mode paytype.Mode, err error) {
	switch testKey := strings.HasPrefix(c.APIKey, "sk_test_"); {
	case testKey && !c.Sandbox && !weburl.Loopback(c.BaseURL):
		return "", "", errors.New("Config.APIKey is a test key, whose money is not real: use the live key or, to test, set Sandbox to true")
	case c.Sandbox && strings.HasPrefix(c.APIKey, "sk_live_"):
		return "", "", errors.New("Config.APIKey is a live key, but Sandbox is true: use the test key, or leave Sandbox out")
	default:
		return hosts.Origin(c.Sandbox || testKey, c.BaseURL)
	}
}

// Provider is the [paytype.Provider] of API v1.
//
// A payment that the app creates itself must be declared, with CinetPay's
// transaction_id as the transaction id and its notify_token as the token.
type Provider struct {
	config    Config
	mode      paytype.Mode
	simulated bool
	tokens    adapters.TokenSource
	masker    *adapters.Masker
	client    *adapters.Client
}

var (
	_ paytype.Provider     = (*Provider)(nil)
	_ paytype.Describer    = (*Provider)(nil)
	_ paytype.Masker       = (*Provider)(nil)
	_ paytype.MethodLister = (*Provider)(nil)
)

var (
	errProbe   = fmt.Errorf("%w: a GET probe", paytype.ErrNotPayment)
	tokenShape = regexp.MustCompile(`[0-9a-f]{16,}`)
)

// New returns a provider of API v1, or an error that names the bad field.
func New(config Config) (*Provider, error) {
	if err := adapters.ValidateConfig(config); err != nil {
		return nil, fmt.Errorf("cinetpay: %w", err)
	}
	if config.APIKey == "" && config.Tokens == nil {
		return nil, errors.New("cinetpay: Config.APIKey and APIPassword are required without Tokens")
	}
	simulated, err := published.Check(config, config.BaseURL)
	if err != nil {
		return nil, fmt.Errorf("cinetpay: %w", err)
	}
	origin, mode, err := config.environment()
	if err != nil {
		return nil, fmt.Errorf("cinetpay: %w", err)
	}
	secrets := []string{config.APIKey, config.APIPassword}
	client, err := adapters.NewClient(adapters.ClientConfig{
		BaseURL:    origin,
		HTTPClient: config.HTTPClient,
		Timeout:    config.Timeout,
		Secrets:    secrets,
	})
	if err != nil {
		return nil, fmt.Errorf("cinetpay: %w", err)
	}
	p := &Provider{config: config, mode: mode, simulated: simulated, tokens: config.Tokens, client: client}
	p.masker = adapters.NewMasker(adapters.MaskConfig{
		Fields:     []string{"notify_token"},
		Secrets:    secrets,
		Tokens:     []string{"token"},
		TokenShape: tokenShape,
	})
	if p.tokens == nil {
		p.tokens = adapters.NewSharedTokenCache(adapters.TokenOwner{BaseURL: origin, ID: config.APIKey, Secret: config.APIPassword}, p.login)
	}
	return p, nil
}

// Tokens returns the source of access tokens, for the app's own calls to CinetPay.
func (p *Provider) Tokens() adapters.TokenSource { return p.tokens }

// Describe implements [paytype.Describer].
func (p *Provider) Describe() paytype.Description {
	description := paytype.Description{Aggregator: "cinetpay", Brand: "CinetPay", OffersChoice: true, Mode: p.mode, Simulated: p.simulated}
	if p.mode == paytype.ModeTest {
		description.Warnings = []string{"this account uses CinetPay's sandbox, whose payments are not real money"}
	}
	return description
}

// Methods implements [paytype.MethodLister]. A GET is CinetPay's probe.
func (p *Provider) Methods() []string { return []string{http.MethodPost, http.MethodGet} }

// paymentIDs are in a notification and in a status answer.
type paymentIDs struct {
	TransactionID adapters.Value `json:"transaction_id"`
	MerchantID    adapters.Value `json:"merchant_transaction_id"`
}

func (ids paymentIDs) ref() (paytype.Ref, error) {
	id, idErr := ids.TransactionID.ID("transaction_id")
	reference, referenceErr := ids.MerchantID.ID("merchant_transaction_id")
	if err := cmp.Or(idErr, referenceErr); err != nil {
		return paytype.Ref{}, err
	}
	return paytype.Ref{TransactionID: id, Reference: reference}, nil
}

// Verify implements [paytype.Provider]: the notify_token must be that of a declared
// payment, and the body must name no other.
func (p *Provider) Verify(ctx context.Context, r *paytype.Request) error {
	if r.Method == http.MethodGet {
		return errProbe
	}
	n, err := readNotification(r)
	if err != nil {
		return fmt.Errorf("%w: %w", paytype.ErrNotAuthentic, err)
	}
	if err := r.MatchToken(ctx, n.token); err != nil {
		return err
	}
	if named, declared := n.TransactionID, r.Declared.TransactionID; named != "" && declared != "" && named != declared {
		return fmt.Errorf("%w: the notify_token was declared with another transaction_id", paytype.ErrNotAuthentic)
	}
	return nil
}

// ParseTransactionID implements [paytype.Provider] with the payment that Verify
// matched. The token covers no other field, so the body's ids serve only to
// file a refused request.
func (p *Provider) ParseTransactionID(r *paytype.Request) (paytype.Ref, error) {
	if r.Method == http.MethodGet {
		return paytype.Ref{}, errProbe
	}
	if r.Declared != (paytype.Ref{}) {
		return r.Declared, nil
	}
	n, err := readNotification(r)
	if err != nil {
		return paytype.Ref{}, fmt.Errorf("%w: %w", paytype.ErrMalformed, err)
	}
	if n.Ref == (paytype.Ref{}) {
		return paytype.Ref{}, fmt.Errorf("%w: no transaction_id", paytype.ErrMalformed)
	}
	return n.Ref, nil
}

type notification struct {
	paytype.Ref
	token string
}

// readNotification takes the documented JSON, and the same fields as a form,
// which some merchants receive.
func readNotification(r *paytype.Request) (notification, error) {
	if !bytes.HasPrefix(bytes.TrimSpace(r.Body), []byte("{")) {
		form := adapters.ReadForm(r)
		if !form.Has("notify_token") {
			return notification{}, errors.New("the body is neither a JSON object nor a form with a notify_token")
		}
		return notification{paytype.Ref{TransactionID: form.Get("transaction_id"), Reference: form.Get("merchant_transaction_id")}, form.Get("notify_token")}, nil
	}
	var fields struct {
		paymentIDs
		Token adapters.Value `json:"notify_token"`
	}
	err := adapters.DecodeJSON(r.Body, &fields)
	return notification{paytype.Ref{TransactionID: fields.TransactionID.Text(), Reference: fields.MerchantID.Text()}, fields.Token.Text()}, err
}

// Mask implements [paytype.Masker].
func (p *Provider) Mask(r *paytype.Request) { p.masker.Mask(r) }
