// Package paydunya adapts PayDunya's checkout invoices: their creation, the IPN
// callback and the confirm API.
//
// It was built from published sources and has not yet been run against a live
// account.
package paydunya

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha512"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/internal/published"
	"github.com/payonce/payonce/sdk/paytype"
)

// Mode is the environment of an account's keys. Invoices of the other mode are
// not payments.
type Mode string

const (
	// ModeLive takes real money.
	ModeLive Mode = "live"

	// ModeTest is the sandbox.
	ModeTest Mode = "test"
)

// Config configures one PayDunya application, in one mode.
type Config struct {
	// MasterKey is the same in both modes.
	MasterKey string `validate:"secret"`

	// PrivateKey and Token are the application's, for this Mode.
	PrivateKey string `validate:"secret"`
	Token      string `validate:"secret"`

	// Mode has no default, and must be that of PrivateKey.
	Mode Mode `validate:"oneof=live test"`

	// ReferenceKey is the key in an invoice's custom_data that holds the order's
	// reference. The default is "order_id".
	ReferenceKey string

	// Currency is the account's, since PayDunya reports none. The default is XOF;
	// Cameroon uses XAF.
	Currency string `validate:"omitempty,currency"`

	// BaseURL replaces the scheme and host of https://app.paydunya.com.
	BaseURL string `validate:"omitempty,origin"`

	// HTTPClient makes the API calls; the default is [http.DefaultClient].
	HTTPClient *http.Client `validate:"-"`

	// Timeout bounds an API call. The default is 10 seconds.
	Timeout time.Duration `validate:"gte=0"`
}

// Provider is the [paytype.Provider] of one PayDunya application. The transaction
// id is the invoice's token.
type Provider struct {
	config    Config
	simulated bool
	hash      string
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
	hashShape = regexp.MustCompile(`[0-9a-f]{32,}`)

	// Real tokens are about 20 letters and digits.
	invoiceTokenShape = regexp.MustCompile(`^[!-~]{1,100}$`)
)

// New returns a provider, or an error that names the bad field.
func New(config Config) (*Provider, error) {
	if err := adapters.ValidateConfig(config); err != nil {
		return nil, fmt.Errorf("paydunya: %w", err)
	}
	for _, mode := range []Mode{ModeLive, ModeTest} {
		if mode != config.Mode && strings.HasPrefix(config.PrivateKey, string(mode)+"_") {
			return nil, fmt.Errorf("paydunya: Config.PrivateKey is a %s key, but Mode is %s: use the application's %[2]s keys, or set Mode to %[1]s", mode, config.Mode)
		}
	}
	simulated, err := published.Check(config, config.BaseURL)
	if err != nil {
		return nil, fmt.Errorf("paydunya: %w", err)
	}
	config.ReferenceKey, config.Currency = cmp.Or(config.ReferenceKey, "order_id"), cmp.Or(config.Currency, "XOF")
	hash := fmt.Sprintf("%x", sha512.Sum512([]byte(config.MasterKey)))
	secrets := []string{config.MasterKey, config.PrivateKey, config.Token, hash}
	client, err := adapters.NewClient(adapters.ClientConfig{
		BaseURL:    cmp.Or(config.BaseURL, "https://app.paydunya.com"),
		HTTPClient: config.HTTPClient,
		Timeout:    config.Timeout,
		Secrets:    secrets,
	})
	if err != nil {
		return nil, fmt.Errorf("paydunya: %w", err)
	}
	// A wrong hash is masked too: it may be the right one of another account.
	masker := adapters.NewMasker(adapters.MaskConfig{
		Headers:    []string{masterKeyHeader, privateKeyHeader, tokenHeader},
		Fields:     []string{"data[hash]", "hash"},
		Secrets:    secrets,
		Tokens:     []string{"data[hash]", `"hash"`},
		TokenShape: hashShape,
	})
	return &Provider{config: config, simulated: simulated, hash: hash, masker: masker, client: client}, nil
}

// Describe implements [paytype.Describer].
func (p *Provider) Describe() paytype.Description {
	description := paytype.Description{Aggregator: "paydunya", Brand: "PayDunya", OffersChoice: true, Mode: paytype.ModeLive, Simulated: p.simulated, Currency: p.config.Currency}
	if p.config.Mode == ModeTest {
		description.Mode = paytype.ModeTest
		description.Warnings = []string{"this account uses PayDunya's sandbox, whose payments are not real money"}
	}
	return description
}

// Methods implements [paytype.MethodLister]. A GET is a probe.
func (p *Provider) Methods() []string { return []string{http.MethodPost, http.MethodGet} }

// isProbe reports whether r is one of the ways in which PayDunya tests a URL.
func isProbe(r *paytype.Request) bool {
	if r.Method == http.MethodGet || len(bytes.TrimSpace(r.Body)) == 0 {
		return true
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(r.Body, &fields) == nil {
		return len(fields) == 0 || len(fields) == 1 && slices.Contains([]string{`""`, "null", "{}", "[]"}, string(fields["data"]))
	}
	form := adapters.ReadForm(r)
	return len(form) == 1 && slices.Equal(form["data"], []string{""})
}

// Verify implements [paytype.Provider]. The hash is the same in every IPN and covers
// no field, so an IPN is only a hint.
func (p *Provider) Verify(_ context.Context, r *paytype.Request) error {
	if isProbe(r) {
		return fmt.Errorf("%w: a test of the URL", paytype.ErrNotPayment)
	}
	form, _ := url.ParseQuery(string(r.Body)) // a field that cannot be decoded is left out
	hashes := form["data[hash]"]
	if len(hashes) == 0 {
		hashes = form["hash"] // as in a disbursement's callback
	}
	switch {
	case len(hashes) == 0:
		return fmt.Errorf("%w: the body is not a form with data[hash]", paytype.ErrNotAuthentic)
	case len(hashes) > 1:
		return fmt.Errorf("%w: the hash is repeated", paytype.ErrNotAuthentic)
	case !adapters.SecretMatches(strings.ToLower(strings.TrimSpace(hashes[0])), p.hash):
		return fmt.Errorf("%w: the hash is not that of MasterKey", paytype.ErrNotAuthentic)
	default:
		return nil
	}
}

// ParseTransactionID implements [paytype.Provider]. It returns the invoice's token
// alone: whoever has seen one IPN could pair it with any reference.
func (p *Provider) ParseTransactionID(r *paytype.Request) (paytype.Ref, error) {
	const field = "data[invoice][token]"
	form, err := url.ParseQuery(string(r.Body))
	switch token := strings.TrimSpace(form.Get(field)); {
	case token == "" && err != nil:
		return paytype.Ref{}, fmt.Errorf("%w: part of the form cannot be decoded, and the rest has no %s", paytype.ErrMalformed, field)
	case token == "":
		return paytype.Ref{}, fmt.Errorf("%w: no %s", paytype.ErrNotPayment, field)
	case len(form[field]) > 1:
		return paytype.Ref{}, fmt.Errorf("%w: %s is repeated", paytype.ErrMalformed, field)
	case !invoiceTokenShape.MatchString(token):
		return paytype.Ref{}, fmt.Errorf("%w: %s is not 1 to 100 visible ASCII characters", paytype.ErrMalformed, field)
	default:
		if err := p.checkMode(token, readMode(form.Get("data[mode]"))); err != nil {
			return paytype.Ref{}, err
		}
		return paytype.Ref{TransactionID: token}, nil
	}
}

// Mask implements [paytype.Masker].
func (p *Provider) Mask(r *paytype.Request) { p.masker.Mask(r) }

func readMode(text string) Mode { return Mode(strings.ToLower(strings.TrimSpace(text))) }

// checkMode refuses an invoice of the other mode, which the hash does not: both
// modes share the master key.
func (p *Provider) checkMode(token string, mode Mode) error {
	switch {
	case p.config.Mode == ModeLive && (mode == ModeTest || strings.HasPrefix(token, "test_")):
		return fmt.Errorf("%w: a sandbox invoice on a live account", paytype.ErrNotPayment)
	case p.config.Mode == ModeTest && mode == ModeLive:
		return fmt.Errorf("%w: a live invoice on a test account", paytype.ErrNotPayment)
	default:
		return nil
	}
}
