package wave

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/sdk/paytype"
)

var (
	_ paytype.Creator = (*Provider)(nil)
	_ paytype.Closer  = (*Provider)(nil)
)

// CheckCreation implements [paytype.Creator].
func (p *Provider) CheckCreation(r paytype.CreationRequest) error {
	if p.config.APIKey == "" {
		return fmt.Errorf("%w: creating a payment needs wave.Config.APIKey", paytype.ErrUnsupported)
	}
	var limits adapters.CreationLimits
	if p.config.Currency != "" {
		limits.Currencies = []string{p.config.Currency}
	}
	r.WebhookURL = "" // Wave takes it from the Business Portal
	return limits.Check(r)
}

// CreatePayment implements [paytype.Creator] with a checkout session. The payer's
// phone is not sent, since Wave would then refuse every other wallet.
func (p *Provider) CreatePayment(ctx context.Context, r paytype.CreationRequest) (paytype.Creation, error) {
	if err := p.CheckCreation(r); err != nil {
		return paytype.Creation{}, err
	}
	body := map[string]string{
		"amount":           r.Amount.Decimal(),
		"currency":         r.Amount.Currency,
		"client_reference": r.Reference,
		"success_url":      r.ReturnURL,
		"error_url":        r.CancelURL,
	}
	if id := p.config.AggregatedMerchantID; id != "" {
		body["aggregated_merchant_id"] = id
	}
	call, err := adapters.PostJSON("/v1/checkout/sessions", body)
	if err != nil {
		return paytype.Creation{}, err
	}
	var creation paytype.Creation
	err = p.do(ctx, call, func(answer *adapters.Answer) error {
		var created struct {
			ID          adapters.Value `json:"id"`
			LaunchURL   adapters.Value `json:"wave_launch_url"`
			WhenExpires adapters.Value `json:"when_expires"`
		}
		_ = adapters.DecodeJSON(answer.Body, &created) // an error page has no id
		if answer.StatusCode/100 != 2 || created.ID.Text() == "" || created.LaunchURL.Link() == "" {
			return creationRefusal(answer)
		}
		creation = paytype.Creation{TransactionID: created.ID.Text(), URL: created.LaunchURL.Link(), ExpiresAt: created.WhenExpires.Time()}
		return nil
	})
	return creation, err
}

func creationRefusal(answer *adapters.Answer) error {
	err, problem := refusal(answer), readProblem(answer)
	if errors.Is(err, paytype.ErrUnavailable) && problem.Code.Text() != "" && answer.StatusCode < http.StatusInternalServerError {
		return adapters.Refused("Wave", problem.Code, problem.Message, problem.Details)
	}
	return err
}

// ClosePayment implements [paytype.Closer] by expiring the session or, without a
// transaction id, every unpaid session of the reference.
func (p *Provider) ClosePayment(ctx context.Context, q paytype.StatusQuery) error {
	if q.TransactionID != "" {
		return p.expire(ctx, q.TransactionID)
	}
	sessions, err := p.ListTransactions(ctx, q)
	for _, session := range sessions {
		if err == nil && session.Status != paytype.StatusSucceeded {
			err = p.expire(ctx, session.TransactionID)
		}
	}
	return err
}

func (p *Provider) expire(ctx context.Context, id string) error {
	call := adapters.Call{Method: http.MethodPost, Path: "/v1/checkout/sessions/{id}/expire", ID: id}
	return p.do(ctx, call, func(answer *adapters.Answer) error {
		var body problem
		// Success has no body. A page or an error under HTTP 200 closed nothing.
		done := len(bytes.TrimSpace(answer.Body)) == 0 || adapters.DecodeJSON(answer.Body, &body) == nil && body == problem{}
		if answer.StatusCode/100 == 2 && done || answer.StatusCode == http.StatusConflict {
			return nil
		}
		return refusal(answer)
	})
}
