package wave

import (
	"cmp"
	"fmt"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/sdk/paytype"
)

// session is a checkout session, in a webhook or in a status answer.
type session struct {
	ID              adapters.Value `json:"id"`
	ClientReference adapters.Value `json:"client_reference"`
	Amount          adapters.Value `json:"amount"`
	Currency        adapters.Value `json:"currency"`
	CheckoutStatus  adapters.Value `json:"checkout_status"`
	PaymentStatus   adapters.Value `json:"payment_status"`
	TransactionID   adapters.Value `json:"transaction_id"`
	WhenCreated     adapters.Value `json:"when_created"`
	WhenCompleted   adapters.Value `json:"when_completed"`
}

func (s *session) ref() (paytype.Ref, error) {
	id, err := s.ID.ID("the session's id")
	if err != nil {
		return paytype.Ref{}, err
	}
	if id == "" {
		return paytype.Ref{}, fmt.Errorf("%w: the session has no id", paytype.ErrMalformed)
	}
	reference, err := s.ClientReference.ID("client_reference")
	if err != nil {
		return paytype.Ref{}, err
	}
	return paytype.Ref{TransactionID: id, Reference: reference}, nil
}

// transaction reads the session. eventType is empty for a status answer. The
// wallet's currency and the declared amount may be unknown.
func (s *session) transaction(eventType, currency string, declared *paytype.Money) (paytype.Transaction, error) {
	ref, err := s.ref()
	if err != nil {
		return paytype.Transaction{}, err
	}
	amount, err := s.Amount.MoneyIn(s.Currency.Text(), currency, declared)
	if err != nil {
		return paytype.Transaction{}, err
	}
	checkout, payment := s.CheckoutStatus.Text(), s.PaymentStatus.Text()
	transaction := paytype.Transaction{
		Ref:            ref,
		Status:         status(eventType, checkout, payment),
		ProviderStatus: cmp.Or(payment, checkout),
		Receipt:        s.TransactionID.Text(),
		Amount:         amount,
	}
	switch {
	case transaction.Status == paytype.StatusSucceeded:
		// when_completed is set on expiry too, where it is no time of payment.
		transaction.PaidAt = s.WhenCompleted.Time()
	case transaction.Status == paytype.StatusFailed && checkout == "expired":
		transaction.ProviderStatus = checkout
	}
	return transaction, nil
}

// status leaves unknown words and contradictions pending.
func status(eventType, checkout, payment string) paytype.Status {
	if checkout == "" && eventType == eventCompleted {
		checkout = "complete"
	}
	if checkout == "complete" && payment == "succeeded" && eventType != eventPaymentFailed {
		return paytype.StatusSucceeded
	}
	knownCheckout := checkout == "" || checkout == "open" || checkout == "complete" || checkout == "expired" || checkout == "failed"
	knownUnpaid := payment == "" || payment == "processing" || payment == "cancelled" || payment == "failed"
	ended := eventType == eventPaymentFailed || payment == "failed" || checkout == "failed" || checkout == "expired" ||
		checkout == "complete" && payment == "cancelled"
	if knownCheckout && knownUnpaid && ended {
		return paytype.StatusFailed
	}
	return paytype.StatusPending
}
