package orangemoney

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/internal/clock"
	"github.com/payonce/payonce/sdk/paytype"
)

var _ paytype.Creator = (*WebPay)(nil)

// webPayLifetime is documented, and not repeated in the answer.
const webPayLifetime = 10 * time.Minute

// CheckCreation implements [paytype.Creator].
func (w *WebPay) CheckCreation(r paytype.CreationRequest) error {
	if w.merchantKey == "" {
		return fmt.Errorf("%w: creating a payment needs WebPayConfig.MerchantKey", paytype.ErrUnsupported)
	}
	limits := adapters.CreationLimits{WholeAmounts: true, MaxURLLength: 120, NeedsWebhookURL: true}
	if currency, known := webPayCurrencies[w.country]; known {
		limits.Currencies = []string{currency}
	}
	return limits.Check(r)
}

// CreatePayment implements [paytype.Creator]. The reference is the order_id. In
// the sandbox, the amount is sent as that many OUV.
func (w *WebPay) CreatePayment(ctx context.Context, r paytype.CreationRequest) (paytype.Creation, error) {
	if err := w.CheckCreation(r); err != nil {
		return paytype.Creation{}, err
	}
	currency := r.Amount.Currency
	if w.country == webPaySandbox {
		currency = "OUV"
	}
	call, err := adapters.PostJSON(w.path("webpayment"), struct {
		MerchantKey string      `json:"merchant_key"`
		Currency    string      `json:"currency"`
		OrderID     string      `json:"order_id"`
		Amount      json.Number `json:"amount"`
		ReturnURL   string      `json:"return_url"`
		CancelURL   string      `json:"cancel_url"`
		NotifURL    string      `json:"notif_url"`
		Language    string      `json:"lang"`
		ShopLabel   string      `json:"reference"`
	}{w.merchantKey, currency, r.Reference, adapters.WholeUnits(r.Amount), r.ReturnURL, r.CancelURL, r.WebhookURL, r.Language, adapters.Truncate(r.ShopName, 30)})
	if err != nil {
		return paytype.Creation{}, err
	}
	expiry := clock.Now(ctx).Add(webPayLifetime)
	var creation paytype.Creation
	err = w.client.DoWithToken(ctx, w.tokens, call, func(answer *adapters.Answer) error {
		var created struct {
			PayToken    adapters.Value `json:"pay_token"`
			NotifToken  adapters.Value `json:"notif_token"`
			URL         adapters.Value `json:"payment_url"`
			Code        adapters.Value `json:"code"`
			Message     adapters.Value `json:"message"`
			Description adapters.Value `json:"description"`
		}
		_ = adapters.DecodeJSON(answer.Body, &created) // an error page has none of these
		if answer.StatusCode/100 == 2 && created.PayToken.Text() != "" && created.NotifToken.Text() != "" && created.URL.Link() != "" {
			creation = paytype.Creation{
				TransactionID: created.PayToken.Text(), Token: created.NotifToken.Text(), Data: map[string]string{"order_id": r.Reference},
				URL: created.URL.Link(), ExpiresAt: expiry,
			}
			return nil
		}
		switch err := (&webPayAnswer{Code: created.Code}).problem(answer); {
		case created.Code.Text() == "1202":
			return fmt.Errorf("%w: Orange does not know the merchant key (code 1202): check MerchantKey", paytype.ErrCredentials)
		case errors.Is(err, paytype.ErrUnavailable) && created.Code.Text() != "" && answer.StatusCode < http.StatusInternalServerError:
			return adapters.Refused("Orange", created.Code, created.Message, created.Description)
		default:
			return err
		}
	})
	return creation, err
}
