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
	state, known := status(eventType, checkout, payment)
	transaction := paytype.Transaction{
		Ref:            ref,
		Status:         state,
		UnknownStatus:  !known,
		ProviderStatus: cmp.Or(payment, checkout),
		Receipt:        s.TransactionID.Text(),
		Amount:         amount,
	}
	switch {
	case !known && checkout != "" && payment != "":
		transaction.ProviderStatus = checkout + "/" + payment
	case transaction.Status == paytype.StatusSucceeded:
		// when_completed is set on expiry too, where it is no time of payment.
		transaction.PaidAt = s.WhenCompleted.Time()
	case transaction.Status == paytype.StatusFailed && checkout == "expired":
		transaction.ProviderStatus = paytype.ProviderStatusExpired
	}
	return transaction, nil
}

// status does not know a pair of words that contradict each other, such as an
// expired session whose payment succeeded.
func status(eventType, checkout, payment string) (_ paytype.Status, known bool) {
	if checkout == "" && eventType == eventCompleted {
		checkout = "complete"
	}
	knownCheckout := checkout == "" || checkout == "open" || checkout == "complete" || checkout == "expired" || checkout == "failed"
	knownUnpaid := payment == "" || payment == "processing" || payment == "cancelled" || payment == "failed"
	switch {
	case checkout == "complete" && payment == "succeeded" && eventType != eventPaymentFailed:
		return paytype.StatusSucceeded, true
	case !knownCheckout || !knownUnpaid:
		return paytype.StatusPending, false
	case eventType == eventPaymentFailed:
		return paytype.StatusFailed, true
	case checkout == "open": // whatever became of the last try, it can still be paid
		return paytype.StatusPending, true
	case checkout == "expired", checkout == "failed", payment == "failed", checkout == "complete" && payment == "cancelled":
		return paytype.StatusFailed, true
	default:
		return paytype.StatusPending, payment == "processing"
	}
}
