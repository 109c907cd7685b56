package orangemoney

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/internal/clock"
	"github.com/payonce/payonce/sdk/paytype"
)

var _ paytype.Creator = (*Sonatel)(nil)

const (
	sonatelLongestValidity = 24 * time.Hour

	// A longer name gets HTTP 500.
	sonatelLongestName = 30

	// sonatelSearchable marks, in a declaration's data, a QR code that has a
	// reference, so that an empty search counts even with a ReferenceKey.
	sonatelSearchable = "qr_has_reference"
)

// The API takes 1 franc, but the payer's app refuses less than 10.
var sonatelLimits = adapters.CreationLimits{Currencies: []string{sonatelCurrency}, MinAmount: 10, OptionalReturnURL: true, AppReturnURL: true}

// CheckCreation implements [paytype.Creator].
func (s *Sonatel) CheckCreation(r paytype.CreationRequest) error {
	switch {
	case s.tokens == nil:
		return fmt.Errorf("%w: creating a payment needs SonatelConfig.ClientID and ClientSecret", paytype.ErrUnsupported)
	case len(s.payee) != 6:
		return fmt.Errorf("%w: creating a payment needs SonatelConfig.MerchantCode, of six digits", paytype.ErrUnsupported)
	default:
		return sonatelLimits.Check(r)
	}
}

type sonatelQRRequest struct {
	Code   string `json:"code"`
	Name   string `json:"name"`
	Amount struct {
		Value json.Number `json:"value"`
		Unit  string      `json:"unit"`
	} `json:"amount"`
	Reference    string `json:"reference"`
	Validity     int64  `json:"validity"`
	Restrictions struct {
		SingleUse bool `json:"isSingleUse"`
	} `json:"restrictions"`
	SuccessURL string `json:"callbackSuccessUrl,omitempty"`
	CancelURL  string `json:"callbackCancelUrl,omitempty"`
}

// CreatePayment implements [paytype.Creator] with a QR code that can be paid
// once. It has no transaction id until then, and lives for 24 hours at most.
func (s *Sonatel) CreatePayment(ctx context.Context, r paytype.CreationRequest) (paytype.Creation, error) {
	if err := s.CheckCreation(r); err != nil {
		return paytype.Creation{}, err
	}
	validity := min(max(cmp.Or(r.Lifetime, sonatelLongestValidity), time.Second), sonatelLongestValidity).Truncate(time.Second)
	body := sonatelQRRequest{
		Code: s.payee, Name: adapters.Truncate(r.ShopName, sonatelLongestName), Reference: r.Reference, Validity: int64(validity / time.Second),
		SuccessURL: r.ReturnURL, CancelURL: r.CancelURL,
	}
	body.Amount.Value, body.Amount.Unit, body.Restrictions.SingleUse = adapters.WholeUnits(r.Amount), sonatelCurrency, true
	call, err := adapters.PostJSON("/api/eWallet/v4/qrcode", body)
	if err != nil {
		return paytype.Creation{}, err
	}
	if r.WebhookURL != "" {
		call.Header.Set("X-Callback-Url", s.callbackURL(r.WebhookURL, r.Reference))
	}
	if s.config.APIKey != "" {
		call.Header.Set("X-Api-Key", s.config.APIKey)
	}
	expiry := clock.Now(ctx).Add(validity)
	var creation paytype.Creation
	err = s.client.DoWithToken(ctx, s.tokens, call, func(answer *adapters.Answer) error {
		var code sonatelQRCode
		_ = adapters.DecodeJSON(answer.Body, &code) // an error page has no link
		if made := code.creation(expiry); answer.StatusCode/100 == 2 && made.URL != "" {
			creation = made
			return nil
		}
		return code.refusal(answer)
	})
	return creation, err
}

// sonatelQRCode is a new QR code, or a problem.
type sonatelQRCode struct {
	Image     adapters.Value            `json:"qrCode"`
	DeepLink  adapters.Value            `json:"deepLink"`
	DeepLinks map[string]adapters.Value `json:"deepLinks"`
	ValidFor  struct {
		End adapters.Value `json:"endDateTime"`
	} `json:"validFor"`

	Code       adapters.Value `json:"code"`
	Detail     adapters.Value `json:"detail"`
	Violations adapters.Value `json:"violations"`
}

func (c *sonatelQRCode) creation(expiry time.Time) paytype.Creation {
	links := map[string]string{}
	for app, link := range c.DeepLinks {
		if link.Link() != "" {
			links[app] = link.Link()
		}
	}
	image, err := base64.StdEncoding.DecodeString(c.Image.Text())
	if err != nil {
		image = nil // the links work without it
	}
	return paytype.Creation{
		Data: map[string]string{sonatelSearchable: "true"},
		URL:  cmp.Or(c.DeepLink.Link(), links["MAXIT"], links["OM"]), DeepLinks: links, QRCode: image,
		ExpiresAt: cmp.Or(c.ValidFor.End.Time(), expiry),
	}
}

func (c *sonatelQRCode) refusal(answer *adapters.Answer) error {
	err := sonatelProblem(answer, "QR code")
	explained := c.Code.Text() != "" && c.Code.Text() != "60" || !c.Violations.Absent()
	if errors.Is(err, paytype.ErrUnavailable) && explained && answer.StatusCode < http.StatusInternalServerError {
		return c.blameReturnURL(adapters.Refused("Sonatel", c.Code, c.Detail, c.Violations))
	}
	return err
}

// blameReturnURL names the app's field, since Sonatel does not publish which addresses it refuses.
func (c *sonatelQRCode) blameReturnURL(refused error) error {
	const limit = "is not an address that Sonatel takes: give another, or leave it out"
	switch said := c.Detail.Text() + string(c.Violations.JSON()); {
	case strings.Contains(said, "callbackSuccessUrl"):
		return fmt.Errorf("%w (%w)", &paytype.FieldError{Field: "ReturnURL", Limit: limit}, refused)
	case strings.Contains(said, "callbackCancelUrl"):
		return fmt.Errorf("%w (%w)", &paytype.FieldError{Field: "CancelURL", Limit: limit}, refused)
	default:
		return refused
	}
}
