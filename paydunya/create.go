package paydunya

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/sdk/paytype"
)

var _ paytype.Creator = (*Provider)(nil)

// CheckCreation implements [paytype.Creator]. An invoice names no currency, so
// the amount must be in the account's.
func (p *Provider) CheckCreation(r paytype.CreationRequest) error {
	limits := adapters.CreationLimits{
		Currencies: []string{p.config.Currency}, WholeAmounts: true, OptionalReturnURL: true, AppReturnURL: true, TakesMethod: true,
	}
	if adapters.IsCFA(p.config.Currency) {
		limits.MinAmount = 200
	}
	return limits.Check(r)
}

type newInvoice struct {
	Invoice struct {
		Total       json.Number `json:"total_amount"`
		Description string      `json:"description"`
		Channels    []string    `json:"channels,omitempty"`
	} `json:"invoice"`
	Store struct {
		Name string `json:"name"`
	} `json:"store"`
	CustomData map[string]string `json:"custom_data"`
	Actions    struct {
		CallbackURL string `json:"callback_url,omitempty"`
		ReturnURL   string `json:"return_url,omitempty"`
		CancelURL   string `json:"cancel_url,omitempty"`
	} `json:"actions"`
}

// CreatePayment implements [paytype.Creator] with a checkout invoice, whose
// custom_data has the reference under ReferenceKey.
func (p *Provider) CreatePayment(ctx context.Context, r paytype.CreationRequest) (paytype.Creation, error) {
	if err := p.CheckCreation(r); err != nil {
		return paytype.Creation{}, err
	}
	body := newInvoice{CustomData: map[string]string{p.config.ReferenceKey: r.Reference}}
	body.Invoice.Total, body.Invoice.Description, body.Store.Name = adapters.WholeUnits(r.Amount), r.Description, r.ShopName
	body.Actions.CallbackURL, body.Actions.ReturnURL, body.Actions.CancelURL = r.WebhookURL, r.ReturnURL, r.CancelURL
	if r.Method != "" {
		body.Invoice.Channels = []string{r.Method}
	}
	call, err := adapters.PostJSON("/checkout-invoice/create", body)
	if err != nil {
		return paytype.Creation{}, err
	}
	var creation paytype.Creation
	err = p.do(ctx, call, func(answer *adapters.Answer) error {
		var created struct {
			Code  adapters.Value `json:"response_code"`
			Text  adapters.Value `json:"response_text"` // the link, or else the error
			Token adapters.Value `json:"token"`
		}
		_ = adapters.DecodeJSON(answer.Body, &created) // an error page has no code
		switch code := created.Code.Text(); {
		case code == "00" && created.Text.Link() != "" && invoiceTokenShape.MatchString(created.Token.Text()):
			creation = paytype.Creation{TransactionID: created.Token.Text(), URL: created.Text.Link()}
			return nil
		case code == "1001":
			return p.keysRefused(created.Text)
		case code == "", code == "00", answer.StatusCode >= http.StatusInternalServerError:
			return answer.Unexpected()
		default:
			return adapters.Refused("PayDunya", created.Code, created.Text)
		}
	})
	return creation, err
}
