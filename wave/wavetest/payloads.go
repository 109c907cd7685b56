package wavetest

import (
	"cmp"
	"net/url"
	"time"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
)

const (
	businessName = "Test Shop"
	sessionLife  = 30 * time.Minute
)

type problem struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

var (
	insufficientFunds = problem{"insufficient-funds", "The balance is too low."}
	noSuchSession     = problem{"checkout-session-not-found", "There is no such session."}
)

type session struct {
	ID               string   `json:"id"`
	Amount           string   `json:"amount"`
	CheckoutStatus   string   `json:"checkout_status"`
	ClientReference  *string  `json:"client_reference"`
	Currency         string   `json:"currency"`
	ErrorURL         string   `json:"error_url"`
	LastPaymentError *problem `json:"last_payment_error"`
	BusinessName     string   `json:"business_name"`
	PaymentStatus    string   `json:"payment_status"`
	SuccessURL       string   `json:"success_url"`
	WaveLaunchURL    string   `json:"wave_launch_url"`
	WhenCompleted    *string  `json:"when_completed"`
	WhenCreated      string   `json:"when_created"`
	WhenExpires      string   `json:"when_expires"`
	TransactionID    string   `json:"transaction_id,omitempty"`
}

// failedAttempt has no amount, currency or reference, as Wave documents it.
type failedAttempt struct {
	ID               string  `json:"id"`
	PaymentStatus    string  `json:"payment_status"`
	CheckoutStatus   string  `json:"checkout_status"`
	LastPaymentError problem `json:"last_payment_error"`
}

type merchantPayment struct {
	ID           string `json:"id"`
	Amount       string `json:"amount"`
	Fee          string `json:"fee,omitempty"`
	Currency     string `json:"currency"`
	SenderMobile string `json:"sender_mobile"`
	MerchantName string `json:"merchant_name"`
	WhenCreated  string `json:"when_created"`
}

// newSession keeps a session open after a failed attempt, until it expires.
func newSession(p simulator.Payment, now time.Time) session {
	expires := cmp.Or(p.ExpiresAt, p.CreatedAt.Add(sessionLife))
	s := session{
		ID:             p.ID,
		Amount:         p.WireAmount,
		Currency:       p.Amount.Currency,
		CheckoutStatus: "open",
		PaymentStatus:  "processing",
		BusinessName:   businessName,
		ErrorURL:       cmp.Or(p.Checkout.CancelURL, "https://shop.example/error"),
		SuccessURL:     cmp.Or(p.Checkout.ReturnURL, "https://shop.example/success"),
		WaveLaunchURL:  cmp.Or(p.Link, "https://pay.wave.example/c/"+url.PathEscape(p.ID)+"?a="+p.WireAmount+"&c="+p.Amount.Currency),
		WhenCreated:    timestamp(p.CreatedAt),
		WhenExpires:    timestamp(expires),
	}
	if p.Reference != "" {
		s.ClientReference = &p.Reference
	}
	if p.Status == paytype.StatusFailed {
		s.LastPaymentError = &insufficientFunds
	}
	switch {
	case p.Status == paytype.StatusSucceeded:
		s.CheckoutStatus, s.PaymentStatus = "complete", "succeeded"
		s.TransactionID, s.WhenCompleted = p.Receipt, new(timestamp(p.SettledAt))
	case p.Status == simulator.StatusUnknown:
		s.CheckoutStatus, s.PaymentStatus = "complete", "under_review"
	case !now.Before(expires):
		s.CheckoutStatus, s.PaymentStatus, s.WhenCompleted = "expired", "cancelled", new(timestamp(expires))
	}
	return s
}

func timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05Z") }
