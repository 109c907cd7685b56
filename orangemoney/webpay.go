package orangemoney

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"time"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/internal/published"
	"github.com/payonce/payonce/sdk/paytype"
)

// WebPayConfig configures one Web Payment application, which serves one country.
type WebPayConfig struct {
	// ClientID and ClientSecret log in to the API.
	ClientID     string `validate:"required_with=ClientSecret,omitempty,secret"`
	ClientSecret string `validate:"required_with=ClientID,omitempty,secret"`

	// Tokens, if set, is used instead of logging in with ClientID and ClientSecret.
	Tokens adapters.TokenSource `validate:"-"`

	// MerchantKey is needed to create payments. Orange issues it apart from the
	// client's id and secret.
	MerchantKey string `validate:"omitempty,secret"`

	// Country is the segment in /orange-money-webpay/{segment}/v1, such as "ml"
	// or "gn". The sandbox is "dev".
	Country string `validate:"required,alphanum,lowercase"`

	// BaseURL replaces the scheme and host of https://api.orange.com.
	BaseURL string `validate:"omitempty,origin"`

	// HTTPClient makes the API calls; the default is [http.DefaultClient].
	HTTPClient *http.Client `validate:"-"`

	// Timeout bounds an API call. The default is 10 seconds.
	Timeout time.Duration `validate:"gte=0"`
}

// WebPay is the [paytype.Provider] of Orange Money Web Payment.
//
// A notification names no payment, so one that the app creates itself must be
// declared, with its pay_token as the transaction id and its notif_token as the
// token. If the order_id given to Orange is not the reference, save it in the
// declaration's data as "order_id".
type WebPay struct {
	country     string
	simulated   bool
	merchantKey string
	basic       string
	tokens      adapters.TokenSource
	masker      *adapters.Masker
	client      *adapters.Client
}

var (
	_ paytype.Provider     = (*WebPay)(nil)
	_ paytype.Describer    = (*WebPay)(nil)
	_ paytype.Masker       = (*WebPay)(nil)
	_ paytype.MethodLister = (*WebPay)(nil)
)

var webPayTokenShape = regexp.MustCompile(`[0-9a-f]{16,}`)

// NewWebPay returns a provider, or an error that names the bad field.
func NewWebPay(config WebPayConfig) (*WebPay, error) {
	if err := adapters.ValidateConfig(config); err != nil {
		return nil, fmt.Errorf("orangemoney: %w", err)
	}
	if config.ClientID == "" && config.Tokens == nil {
		return nil, errors.New("orangemoney: WebPayConfig.ClientID and ClientSecret are required without Tokens")
	}
	simulated, err := published.Check(config, config.BaseURL)
	if err != nil {
		return nil, fmt.Errorf("orangemoney: %w", err)
	}
	w := &WebPay{country: config.Country, simulated: simulated, merchantKey: config.MerchantKey, tokens: config.Tokens}
	if config.ClientID != "" {
		w.basic = base64.StdEncoding.EncodeToString([]byte(config.ClientID + ":" + config.ClientSecret))
	}
	origin := cmp.Or(config.BaseURL, "https://api.orange.com")
	if w.tokens == nil {
		w.tokens = adapters.NewSharedTokenCache(adapters.TokenOwner{BaseURL: origin, ID: config.ClientID, Secret: config.ClientSecret}, w.login)
	}
	secrets := []string{config.ClientSecret, config.MerchantKey, w.basic}
	w.masker = adapters.NewMasker(adapters.MaskConfig{
		Fields:     []string{"notif_token"},
		Secrets:    secrets,
		Tokens:     []string{"token"},
		TokenShape: webPayTokenShape,
	})
	w.client, err = adapters.NewClient(adapters.ClientConfig{
		BaseURL:    origin,
		HTTPClient: config.HTTPClient,
		Timeout:    config.Timeout,
		Secrets:    secrets,
	})
	if err != nil {
		return nil, fmt.Errorf("orangemoney: %w", err)
	}
	return w, nil
}

// Tokens returns the source of access tokens, for the app's own calls to Orange.
func (w *WebPay) Tokens() adapters.TokenSource { return w.tokens }

const webPaySandbox = "dev"

var webPayCurrencies = map[string]string{"ci": "XOF", "ml": "XOF", "cm": "XAF", "gn": "GNF"}

// Describe implements [paytype.Describer].
func (w *WebPay) Describe() paytype.Description {
	description := paytype.Description{Aggregator: "webpay", Brand: "Orange Money", Mode: paytype.ModeLive, Simulated: w.simulated, Currency: webPayCurrencies[w.country]}
	if w.country == webPaySandbox {
		description.Mode = paytype.ModeTest
		description.Warnings = []string{"this account uses Orange's sandbox, whose payments are not real money"}
	}
	return description
}

// Methods implements [paytype.MethodLister]. A GET is a probe.
func (w *WebPay) Methods() []string { return []string{http.MethodPost, http.MethodGet} }

// Verify implements [paytype.Provider]: the notif_token must be a declared payment's.
func (w *WebPay) Verify(ctx context.Context, r *paytype.Request) error {
	if r.Method == http.MethodGet {
		return errWebPayProbe
	}
	var notification struct {
		Token adapters.Value `json:"notif_token"`
	}
	if err := adapters.DecodeJSON(r.Body, &notification); err != nil {
		return fmt.Errorf("%w: %w", paytype.ErrNotAuthentic, err)
	}
	return r.MatchToken(ctx, notification.Token.Text())
}

var errWebPayProbe = fmt.Errorf("%w: a GET probe", paytype.ErrNotPayment)

// ParseTransactionID implements [paytype.Provider] with the payment that Verify matched.
func (w *WebPay) ParseTransactionID(r *paytype.Request) (paytype.Ref, error) {
	switch {
	case r.Method == http.MethodGet:
		return paytype.Ref{}, errWebPayProbe
	case r.Declared == paytype.Ref{}:
		return paytype.Ref{}, fmt.Errorf("%w: the notification matched no declared payment, and names none itself", paytype.ErrMalformed)
	default:
		return r.Declared, nil
	}
}

// Mask implements [paytype.Masker].
func (w *WebPay) Mask(r *paytype.Request) { w.masker.Mask(r) }
