package cinetpay

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/internal/published"
	"github.com/payonce/payonce/sdk/paytype"
)

// CheckoutV2Config configures one site of the legacy Checkout v2 API.
type CheckoutV2Config struct {
	// APIKey authenticates status calls.
	APIKey string `validate:"secret"`

	// SiteID is the only site whose notifications are accepted.
	SiteID string `validate:"secret"`

	// SecretKey signs notifications. It is not the APIKey.
	SecretKey string `validate:"secret"`

	// BaseURL replaces the scheme and host of https://api-checkout.cinetpay.com.
	BaseURL string `validate:"omitempty,origin"`

	// HTTPClient makes the status calls; the default is [http.DefaultClient].
	HTTPClient *http.Client `validate:"-"`

	// Timeout bounds a status call. The default is 10 seconds.
	Timeout time.Duration `validate:"gte=0"`
}

// CheckoutV2 is the [paytype.Provider] of the legacy Checkout v2 API, which CinetPay
// appears to have switched off. New accounts use [Provider].
//
// The transaction id is cpm_trans_id, which the merchant chooses. The protocol
// has no order reference: it comes from the declaration.
type CheckoutV2 struct {
	config    CheckoutV2Config
	simulated bool
	masker    *adapters.Masker
	client    *adapters.Client
}

var (
	_ paytype.Provider     = (*CheckoutV2)(nil)
	_ paytype.Describer    = (*CheckoutV2)(nil)
	_ paytype.Masker       = (*CheckoutV2)(nil)
	_ paytype.MethodLister = (*CheckoutV2)(nil)
)

// signedFields is in signing order.
var signedFields = []string{
	"cpm_site_id", "cpm_trans_id", "cpm_trans_date", "cpm_amount", "cpm_currency", "signature",
	"payment_method", "cel_phone_num", "cpm_phone_prefixe", "cpm_language", "cpm_version",
	"cpm_payment_config", "cpm_page_action", "cpm_custom", "cpm_designation", "cpm_error_message",
}

// NewCheckoutV2 returns a provider of the legacy API, or an error that names the
// bad field.
func NewCheckoutV2(config CheckoutV2Config) (*CheckoutV2, error) {
	if err := adapters.ValidateConfig(config); err != nil {
		return nil, fmt.Errorf("cinetpay: %w", err)
	}
	simulated, err := published.Check(config, config.BaseURL)
	if err != nil {
		return nil, fmt.Errorf("cinetpay: %w", err)
	}
	secrets := []string{config.APIKey, config.SecretKey}
	client, err := adapters.NewClient(adapters.ClientConfig{
		BaseURL:    cmp.Or(config.BaseURL, "https://api-checkout.cinetpay.com"),
		HTTPClient: config.HTTPClient,
		Timeout:    config.Timeout,
		Secrets:    secrets,
	})
	if err != nil {
		return nil, fmt.Errorf("cinetpay: %w", err)
	}
	// An x-token covers no time, so it would let a reader replay its request.
	token := []string{"x-token"}
	masker := adapters.NewMasker(adapters.MaskConfig{Headers: token, Fields: token, Tokens: token, Secrets: secrets})
	return &CheckoutV2{config: config, simulated: simulated, masker: masker, client: client}, nil
}

// Describe implements [paytype.Describer]. A site may take several currencies. The API
// has no sandbox, and shares no ids with API v1.
func (c *CheckoutV2) Describe() paytype.Description {
	return paytype.Description{
		Aggregator: "cinetpay-v2", Brand: "CinetPay", OffersChoice: true, Mode: paytype.ModeLive, Simulated: c.simulated,
		Warnings: []string{"CinetPay appears to have switched off Checkout v2: ask it for API v1 keys, and use cinetpay.New"},
	}
}

// Methods implements [paytype.MethodLister]. A GET is CinetPay's probe.
func (c *CheckoutV2) Methods() []string { return []string{http.MethodPost, http.MethodGet} }

// Verify implements [paytype.Provider] with the x-token header.
func (c *CheckoutV2) Verify(_ context.Context, r *paytype.Request) error {
	if r.Method == http.MethodGet {
		return errProbe
	}
	token := r.Header.Get("X-Token")
	if token == "" {
		return fmt.Errorf("%w: no x-token header", paytype.ErrNotAuthentic)
	}
	form := adapters.ReadForm(r)
	mac := hmac.New(sha256.New, []byte(c.config.SecretKey))
	for _, field := range signedFields {
		if len(form[field]) > 1 {
			return fmt.Errorf("%w: %s is repeated", paytype.ErrNotAuthentic, field)
		}
		mac.Write([]byte(form.Get(field)))
	}
	if !adapters.SecretMatches(strings.ToLower(token), hex.EncodeToString(mac.Sum(nil))) {
		return fmt.Errorf("%w: the x-token does not match the form and SecretKey", paytype.ErrNotAuthentic)
	}
	// Values are signed with no separator, so characters can move between fields.
	// The site id and the date hold cpm_trans_id in place from both sides.
	if form.Get("cpm_site_id") != c.config.SiteID {
		return fmt.Errorf("%w: cpm_site_id is not the configured SiteID", paytype.ErrNotAuthentic)
	}
	date := form.Get("cpm_trans_date")
	if parsed, err := time.Parse(time.DateTime, date); err != nil || parsed.Format(time.DateTime) != date {
		return fmt.Errorf("%w: cpm_trans_date is not of the form YYYY-MM-DD HH:MM:SS", paytype.ErrNotAuthentic)
	}
	return nil
}

// ParseTransactionID implements [paytype.Provider].
func (c *CheckoutV2) ParseTransactionID(r *paytype.Request) (paytype.Ref, error) {
	if r.Method == http.MethodGet {
		return paytype.Ref{}, errProbe
	}
	switch id := adapters.ReadForm(r).Get("cpm_trans_id"); {
	case id == "":
		return paytype.Ref{}, fmt.Errorf("%w: no cpm_trans_id", paytype.ErrMalformed)
	case !utf8.ValidString(id):
		return paytype.Ref{}, fmt.Errorf("%w: cpm_trans_id is not valid UTF-8", paytype.ErrMalformed)
	default:
		return paytype.Ref{TransactionID: id}, nil
	}
}

// Mask implements [paytype.Masker].
func (c *CheckoutV2) Mask(r *paytype.Request) { c.masker.Mask(r) }
