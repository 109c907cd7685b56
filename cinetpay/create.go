package cinetpay

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/mail"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/sdk/paytype"
)

var _ paytype.Creator = (*Provider)(nil)

// mobileShape has the mobile numbers of CinetPay's countries. It refuses a whole
// call for a landline.
var mobileShape = regexp.MustCompile(`^\+(` + strings.Join([]string{
	`2217\d{8}`,        // Senegal
	`223[5-9]\d{7}`,    // Mali
	`2246\d{8}`,        // Guinea
	`2250[157]\d{8}`,   // Côte d'Ivoire
	`226[05-7]\d{7}`,   // Burkina Faso
	`227[7-9]\d{7}`,    // Niger
	`228[79]\d{7}`,     // Togo
	`22901[4-69]\d{7}`, // Benin
	`2376\d{8}`,        // Cameroon
	`243[89]\d{8}`,     // DR Congo
}, "|") + `)$`)

// creationLimits leaves the range to CinetPay in a currency for which it publishes none.
func creationLimits(currency string) adapters.CreationLimits {
	limits := adapters.CreationLimits{
		Currencies:   []string{"XOF", "XAF", "GNF", "CDF", "USD"},
		WholeAmounts: true, MaxURLLength: 120, NeedsWebhookURL: true, TakesMethod: true,
	}
	if adapters.IsCFA(currency) {
		limits.MinAmount, limits.MaxAmount = 100, 2_500_000
	}
	return limits
}

// CheckCreation implements [paytype.Creator]. CinetPay needs the payer's names
// and email address.
func (p *Provider) CheckCreation(r paytype.CreationRequest) error {
	payer := tidy(r.Payer)
	if err := cmp.Or(creationLimits(r.Amount.Currency).Check(r), checkName("Payer.FirstName", payer.FirstName), checkName("Payer.LastName", payer.LastName)); err != nil {
		return err
	}
	if address, err := mail.ParseAddress(payer.Email); err != nil || address.Address != payer.Email {
		return &paytype.FieldError{Field: "Payer.Email", Limit: "is required by CinetPay, and must be an address such as awa@example.com"}
	}
	return nil
}

// tidy drops the spaces that people type into forms, and a phone number that is
// not a mobile's, since it would only have filled in CinetPay's page.
func tidy(payer paytype.Buyer) paytype.Buyer {
	return paytype.Buyer{
		FirstName: strings.TrimSpace(payer.FirstName),
		LastName:  strings.TrimSpace(payer.LastName),
		Email:     strings.TrimSpace(payer.Email),
		Phone:     mobileShape.FindString(strings.Join(strings.Fields(payer.Phone), "")),
	}
}

func checkName(field, name string) error {
	if length := utf8.RuneCountInString(name); length < 2 || length > 255 {
		return &paytype.FieldError{Field: field, Limit: "is required by CinetPay, and must have 2 to 255 characters"}
	}
	return nil
}

// CreatePayment implements [paytype.Creator]. The reference is the
// merchant_transaction_id.
func (p *Provider) CreatePayment(ctx context.Context, r paytype.CreationRequest) (paytype.Creation, error) {
	if err := p.CheckCreation(r); err != nil {
		return paytype.Creation{}, err
	}
	r.Payer = tidy(r.Payer)
	creation, badFields, err := p.create(ctx, r)
	// CinetPay has said that it created nothing, so this is no second payment.
	if r.Payer.Phone != "" && badFields["client_phone_number"] {
		r.Payer.Phone = ""
		creation, badFields, err = p.create(ctx, r)
	}
	if badFields["payment_method"] {
		err = fmt.Errorf("%w (%w)", &paytype.FieldError{Field: "Method", Limit: "must be a code that CinetPay offers this account, such as OM_CI"}, err)
	}
	return creation, err
}

// create makes one call. With a refusal, it returns the fields that CinetPay blames.
func (p *Provider) create(ctx context.Context, r paytype.CreationRequest) (creation paytype.Creation, badFields map[string]bool, err error) {
	payer := r.Payer
	call, err := adapters.PostJSON("/v1/payment", struct {
		MerchantID  string      `json:"merchant_transaction_id"`
		Amount      json.Number `json:"amount"`
		Currency    string      `json:"currency"`
		Language    string      `json:"lang"`
		Designation string      `json:"designation"`
		FirstName   string      `json:"client_first_name"`
		LastName    string      `json:"client_last_name"`
		Email       string      `json:"client_email"`
		Phone       string      `json:"client_phone_number,omitempty"`
		Method      string      `json:"payment_method,omitempty"`
		SuccessURL  string      `json:"success_url"`
		FailedURL   string      `json:"failed_url"`
		NotifyURL   string      `json:"notify_url"`
	}{
		r.Reference, adapters.WholeUnits(r.Amount), r.Amount.Currency, r.Language, r.Description,
		payer.FirstName, payer.LastName, payer.Email, payer.Phone, r.Method, r.ReturnURL, r.CancelURL, r.WebhookURL,
	})
	if err != nil {
		return paytype.Creation{}, nil, err
	}
	err = p.client.DoWithToken(ctx, p.tokens, call, func(answer *adapters.Answer) error {
		var c created
		_ = adapters.DecodeJSON(answer.Body, &c) // an error page has no code
		if err := c.problem(answer); err != nil {
			if errors.Is(err, paytype.ErrRefused) {
				badFields = c.badFields()
			}
			return err
		}
		creation = paytype.Creation{TransactionID: c.TransactionID.Text(), Token: c.Token.Text(), URL: c.URL.Link()}
		return nil
	})
	return creation, badFields, err
}

type explainedResult struct {
	result
	Message     adapters.Value `json:"message"`
	Description adapters.Value `json:"description"`
	Errors      adapters.Value `json:"errors"`
}

// created is headed "200 OK", and has an id and a token, even when its details
// say that nothing was created.
type created struct {
	explainedResult
	TransactionID adapters.Value  `json:"transaction_id"`
	Token         adapters.Value  `json:"notify_token"`
	URL           adapters.Value  `json:"payment_url"`
	Details       explainedResult `json:"details"`
}

func (c *created) badFields() map[string]bool {
	var complaints map[string]adapters.Value
	_ = adapters.DecodeJSON(cmp.Or(c.Details.Errors, c.Errors).JSON(), &complaints) // a refusal may name no field
	fields := map[string]bool{}
	for field := range complaints {
		fields[field] = true
	}
	return fields
}

func (c *created) problem(answer *adapters.Answer) error {
	if err := cmp.Or(c.accessProblem(answer), c.Details.accessProblem(answer)); err != nil {
		return err
	}
	for _, r := range []explainedResult{c.explainedResult, c.Details} {
		switch {
		case r.result == result{}, r.is("200", "OK"), r.is("2001", "INITIATED"), r.is("2002", "PENDING"):
		case answer.StatusCode >= http.StatusInternalServerError, r.mentions("-1", "OPERATION_ERROR"), r.mentions("404", "NOT_FOUND"), r.Code.Absent():
			return r.unexpected(answer)
		default:
			return adapters.Refused("CinetPay", r.Code, r.Status, r.Message, r.Description, r.Errors)
		}
	}
	if answer.StatusCode/100 != 2 || c.TransactionID.Text() == "" || c.Token.Text() == "" || c.URL.Link() == "" {
		return answer.Unexpected()
	}
	return nil
}
