package paytype

import (
	"context"
	"time"
)

// Creator is a [Provider] that can create a payment for a buyer to complete.
type Creator interface {
	// CheckCreation returns a [*FieldError] if the request breaks one of the
	// aggregator's limits, or [ErrUnsupported] with the setting that the account
	// lacks. It makes no call.
	CheckCreation(r CreationRequest) error

	// CreatePayment makes one call that creates the payment, and never repeats it
	// after a timeout. It must return when ctx ends.
	//
	// It returns [ErrRefused] with the aggregator's reason, [ErrCredentials] or a
	// [*RateLimitError]. Any other error counts as [ErrUnavailable].
	CreatePayment(ctx context.Context, r CreationRequest) (Creation, error)
}

// CreationRequest is one attempt to pay an order.
type CreationRequest struct {
	// Reference names this attempt and is never used again. It has at most 30
	// characters of A-Z, 0-9 and "-".
	Reference string

	Amount Money

	// WebhookURL is the account's receiver. It is empty if the app has configured
	// no public URL.
	WebhookURL string

	// ReturnURL is where the buyer goes after paying, and CancelURL after failing
	// or giving up. Either may be empty, or have a mobile app's own scheme.
	ReturnURL string
	CancelURL string

	// ShopName and Description are shown to the buyer. Both are set. Cut them to
	// the aggregator's length, and never refuse them.
	ShopName    string
	Description string

	// Language is "fr" or "en".
	Language string

	Payer Buyer

	// Method is the aggregator's code for a way to pay, such as "card". It is empty
	// if the buyer chooses.
	Method string

	// Lifetime is how long the payment should stay open, if the aggregator lets
	// the merchant choose.
	Lifetime time.Duration
}

// Buyer is who is about to pay. Most aggregators need none of it.
type Buyer struct {
	FirstName string
	LastName  string
	Email     string

	// Phone is best in international form, such as +2250700000000. Where it only
	// fills in a form, one that the aggregator would refuse is left out.
	Phone string
}

// Creation is a payment that an aggregator has created.
type Creation struct {
	// TransactionID is the id that webhooks and status answers will carry. It is
	// empty if the aggregator gives none until someone pays.
	TransactionID string

	// Token is the per-payment secret that the webhook will repeat, if any.
	Token string

	// Data comes back in [StatusQuery.Data]. It must hold no secret.
	Data map[string]string

	// URL is where to send the buyer.
	URL string

	// DeepLinks open the payment in a wallet's app, by the app's name.
	DeepLinks map[string]string

	// QRCode is a PNG image to scan.
	QRCode []byte

	// ExpiresAt is zero if the aggregator gives no expiry.
	ExpiresAt time.Time
}

// Closer is a [Provider] that can stop a created payment from being paid.
type Closer interface {
	// ClosePayment returns nil also if the payment was closed or paid before. It
	// fails like [Provider.FetchStatus].
	ClosePayment(ctx context.Context, q StatusQuery) error
}

// FieldError is an [ErrInvalid] that names the field at fault.
type FieldError struct {
	// Field is a name such as "Payer.Email".
	Field string

	// Limit completes a sentence about the field, such as "must be at least 100 XOF".
	// It never quotes the value, which may be a secret.
	Limit string
}

func (e *FieldError) Error() string { return ErrInvalid.Error() + ": " + e.Field + " " + e.Limit }

func (e *FieldError) Unwrap() error { return ErrInvalid }
