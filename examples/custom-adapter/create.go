package demopay

import (
	"context"
	"net/http"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/sdk/paytype"
)

var _ paytype.Creator = (*Provider)(nil)

// CheckCreation refuses what DemoPay would, before any call.
//
// EDIT: state the limits that the provider publishes, and let it answer for the rest.
func (p *Provider) CheckCreation(r paytype.CreationRequest) error {
	return adapters.CreationLimits{Currencies: []string{"XOF", "XAF"}, MinAmount: 100}.Check(r)
}

// CreatePayment opens a charge, and returns the page on which to pay it.
//
// EDIT: make the creation call. Succeed only on an answer that has all that you need.
func (p *Provider) CreatePayment(ctx context.Context, r paytype.CreationRequest) (created paytype.Creation, err error) {
	if err := p.CheckCreation(r); err != nil {
		return created, err
	}
	call, err := adapters.PostJSON("/charges", map[string]string{
		"order": r.Reference, "amount": r.Amount.Decimal(), "currency": r.Amount.Currency, "label": adapters.Truncate(r.Description, 60),
		"return_url": r.ReturnURL, "cancel_url": r.CancelURL, "webhook_url": r.WebhookURL,
	})
	if err != nil {
		return created, err
	}
	call.Header.Set("Authorization", "Bearer "+p.config.APIKey)
	err = p.client.Do(ctx, call, func(answer *adapters.Answer) error {
		var charge struct{ ID, URL, Error, Reason adapters.Value }
		switch {
		case adapters.DecodeJSON(answer.Body, &charge) != nil:
			return answer.Unexpected()
		case charge.Error.Text() == "bad_key":
			return errBadKey
		case charge.Error.Text() == "refused":
			return adapters.Refused("DemoPay", charge.Reason)
		case answer.StatusCode != http.StatusCreated, charge.ID.Text() == "", charge.URL.Link() == "":
			return answer.Unexpected()
		}
		created = paytype.Creation{TransactionID: charge.ID.Text(), URL: charge.URL.Link()}
		return nil
	})
	return created, err
}
