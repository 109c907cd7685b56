package simulator

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/payonce/payonce/sdk/paytype"
)

// Protocol is one provider's wire format. Packages such as wavetest return one,
// to pass to [Start]. Write its functions without the adapter's own parsing and
// signing code, or they will share its mistakes.
type Protocol struct {
	// Name identifies the protocol and its mode, such as "wave-bearer".
	Name string

	// Credentials are the defaults. They are the same in every process.
	Credentials Credentials

	// SignsOutcome means that the adapter believes a webhook without a status call.
	SignsOutcome bool

	// SignsTime means that a webhook can be stale.
	SignsTime bool

	// ReportsAmount means that the status API gives the amount.
	ReportsAmount bool

	// FindsByReference means that the status API can search by order reference.
	FindsByReference bool

	// UniqueReferences means that the provider refuses a second payment with a
	// reference that it has seen, so that an order has one attempt.
	UniqueReferences bool

	// HasNotIncome means that the protocol can report money that is not income.
	HasNotIncome bool

	// NeverSaysNotFound means that the status API has no known answer for an
	// unknown payment, so the adapter need only return an error.
	NeverSaysNotFound bool

	// PaymentMethods are the codes by which a creation call can ask for a way to pay.
	PaymentMethods []string

	// Probes are the requests, with no credentials, by which the provider tests a
	// webhook URL. Each must be answered 200.
	Probes []Webhook

	// Books is what the protocol has of ledgers and refunds.
	Books Bookkeeping

	// Redelivery is what the provider does when a webhook is not acknowledged.
	Redelivery Redelivery

	// LoginPath is the path of the API's login, if it has one.
	LoginPath string

	// RateLimitBody is the JSON of a 429 answer. It may be empty.
	RateLimitBody string

	// NewID returns a transaction id. It is called again if the id is taken.
	NewID func(order Order, now time.Time) string

	// Open fills in a new payment's Creation and Receipt, and adds to the URLs in
	// its Checkout whatever the provider does.
	Open func(p *Payment)

	// Compose writes the webhook about p, with everything that is in its body
	// or URL, tokens included. It returns [ErrNoWebhook] if there is none.
	Compose func(p Payment, c Credentials) (Webhook, error)

	// OtherEvents writes the webhooks that mention the paid payment p without
	// announcing it, such as its reversal or a dispute. It may be nil.
	OtherEvents func(p Payment, c Credentials) []Webhook

	// Sign sets the headers that authenticate w, from w's own bytes. It is nil
	// if the protocol has no such headers.
	Sign func(w *Webhook, c Credentials, at time.Time)

	// API returns the provider's API: status, login and any creation call. The
	// simulator applies [Faults] around it and through b.
	API func(b *Backend) http.Handler

	// NewProvider returns the adapter, set up for a simulator at baseURL.
	NewProvider func(baseURL string, c Credentials) (paytype.Provider, error)

	// Env returns the same set-up as the NAME=value pairs that the shop example reads.
	Env func(baseURL string, c Credentials) []string
}

// Validate returns an error if a function that every protocol needs is missing.
func (p Protocol) Validate() error {
	if p.NewID == nil || p.Open == nil || p.Compose == nil || p.API == nil || p.NewProvider == nil {
		return errors.New("simulator: a Protocol needs NewID, Open, Compose, API and NewProvider")
	}
	return nil
}

// Credentials are a merchant's keys. Each protocol says which it uses, and how.
type Credentials struct {
	// WebhookSecret signs webhooks or is sent with them.
	WebhookSecret string

	// ClientID names the merchant. It is not secret.
	ClientID string

	// APIKey and APISecret authenticate status calls.
	APIKey    string
	APISecret string
}

// Redelivery is a provider's policy for unacknowledged webhooks. The zero value
// never retries.
type Redelivery struct {
	// Timeout is how long the provider waits for an answer. The default is 10 seconds.
	Timeout time.Duration

	// Pauses come before the second attempt, the third, and so on.
	Pauses []time.Duration

	// GivesUpOn4xx means that a 4xx answer is never retried.
	GivesUpOn4xx bool
}

// next returns the pause before another attempt, or false if none follows.
// attempts counts those made; statusCode is the last answer, zero for none.
func (r Redelivery) next(attempts, statusCode int) (time.Duration, bool) {
	if attempts < 1 || attempts > len(r.Pauses) || statusCode/100 == 2 || r.GivesUpOn4xx && statusCode/100 == 4 {
		return 0, false
	}
	return r.Pauses[attempts-1], true
}

// RandomText returns n characters of an ASCII alphabet, for ids and tokens.
func RandomText(alphabet string, n int) string {
	text := make([]byte, n)
	for i := range text {
		text[i] = alphabet[rand.IntN(len(alphabet))]
	}
	return string(text)
}

// WriteJSON answers an API call.
func WriteJSON[Body any](w http.ResponseWriter, statusCode int, body Body) {
	encoded, err := json.Marshal(body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	if w.Header().Get("Content-Type") == "" {
		w.Header().Set("Content-Type", "application/json")
	}
	w.WriteHeader(statusCode)
	_, _ = w.Write(encoded) // a caller that left needs no answer
}
