package wave

import (
	"bytes"
	"fmt"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/sdk/paytype"
)

const (
	eventCompleted     = "checkout.session.completed"
	eventPaymentFailed = "checkout.session.payment_failed"
)

var errUnsignedOutcome = fmt.Errorf("%w: a bearer secret does not cover the outcome", paytype.ErrUnsupported)

type event struct {
	Type adapters.Value `json:"type"`
	Data session        `json:"data"`
}

// ParseTransactionID implements [paytype.Provider]. The id is the checkout session's.
func (p *Provider) ParseTransactionID(r *paytype.Request) (paytype.Ref, error) {
	e, err := readCheckoutEvent(r.Body)
	if err != nil {
		return paytype.Ref{}, err
	}
	return e.Data.ref()
}

// ReadOutcome implements [paytype.OutcomeReader], in [ModeSigned] only.
func (p *Provider) ReadOutcome(r *paytype.Request) (paytype.Transaction, error) {
	if p.config.Mode == ModeBearer {
		return paytype.Transaction{}, errUnsignedOutcome
	}
	e, err := readCheckoutEvent(r.Body)
	if err != nil {
		return paytype.Transaction{}, err
	}
	return e.Data.transaction(e.Type.Text(), p.config.Currency, nil)
}

func readCheckoutEvent(body []byte) (*event, error) {
	// The body of the portal's health check is not published.
	if len(bytes.TrimSpace(body)) == 0 {
		return nil, fmt.Errorf("%w: an empty probe", paytype.ErrNotPayment)
	}
	var e event
	if err := adapters.DecodeJSON(body, &e); err != nil {
		return nil, fmt.Errorf("%w: %w", paytype.ErrMalformed, err)
	}
	switch eventType := e.Type.Text(); {
	case eventType == eventCompleted, eventType == eventPaymentFailed:
		return &e, nil
	case eventType == "" && !e.Data.ID.Absent():
		return nil, fmt.Errorf("%w: the event has data but no type", paytype.ErrMalformed)
	default:
		// Merchant and b2b events too: they may repeat a checkout under another id.
		return nil, fmt.Errorf("%w: event type %.60q", paytype.ErrNotPayment, eventType)
	}
}
