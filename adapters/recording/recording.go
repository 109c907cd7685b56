// Package recording is the format of the file that "payonce first-payment" saves, and
// that adaptertest.Replay reads. It is no API.
package recording

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/payonce/payonce/internal/wiretap"
	"github.com/payonce/payonce/sdk/paytype"
)

// MaskedURL stands for every URL.
const MaskedURL = "https://masked.example/"

// Blank masks a value. It keeps the length and the kinds of characters.
func Blank(value string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsDigit(r):
			return '9'
		case unicode.IsUpper(r):
			return 'X'
		case unicode.IsLetter(r), r > unicode.MaxASCII:
			return 'x'
		default:
			return r
		}
	}, value)
}

// Recording is what passed between an adapter and its provider.
type Recording struct {
	Protocol string `json:"protocol"`

	// Simulated means that the provider was a simulator.
	Simulated  bool                `json:"simulated"`
	RecordedAt time.Time           `json:"recorded_at"`
	Settings   map[string][]string `json:"settings"`
	Steps      []Step              `json:"steps"`
}

// Step is one use of the adapter. One of its first four fields is set.
type Step struct {
	Create  *paytype.CreationRequest `json:"create,omitempty"`
	Fetch   *paytype.StatusQuery     `json:"fetch,omitempty"`
	Close   *paytype.StatusQuery     `json:"close,omitempty"`
	Webhook *Webhook                 `json:"webhook,omitempty"`

	Calls  []wiretap.Call `json:"calls,omitempty"`
	Result Result         `json:"result"`
}

// Webhook is a request that Verify accepted. Masked, it would be accepted no more.
type Webhook struct {
	Method   string      `json:"method"`
	SubPath  string      `json:"sub_path,omitempty"`
	Query    string      `json:"query,omitempty"`
	Header   http.Header `json:"header"`
	Body     string      `json:"body"`
	Declared paytype.Ref `json:"declared,omitzero"`
}

// Result is the part of what an adapter returned that decides a payment.
type Result struct {
	TransactionID  string         `json:"transaction_id,omitempty"`
	Reference      string         `json:"reference,omitempty"`
	Status         paytype.Status `json:"status,omitempty"`
	ProviderStatus string         `json:"provider_status,omitempty"`
	UnknownStatus  bool           `json:"unknown_status,omitempty"`
	Amount         string         `json:"amount,omitempty"`
	Receipt        string         `json:"receipt,omitempty"`
	PaidAt         string         `json:"paid_at,omitempty"`
	HasLink        bool           `json:"has_link,omitempty"`
	HasToken       bool           `json:"has_token,omitempty"`

	// Error is the kind of error, without its text.
	Error string `json:"error,omitempty"`
}

// Outcome is all that an adapter returned for a step.
type Outcome struct {
	Creation    paytype.Creation
	Transaction paytype.Transaction
	Err         error
}

// Run has the adapter take the step.
func (s Step) Run(ctx context.Context, provider paytype.Provider) (o Outcome) {
	creator, creates := provider.(paytype.Creator)
	closer, closes := provider.(paytype.Closer)
	switch {
	case s.Create != nil && creates:
		o.Creation, o.Err = creator.CreatePayment(ctx, *s.Create)
	case s.Fetch != nil:
		o.Transaction, o.Err = provider.FetchStatus(ctx, *s.Fetch)
	case s.Close != nil && closes:
		o.Err = closer.ClosePayment(ctx, *s.Close)
	case s.Webhook != nil:
		o.Transaction, o.Err = s.Webhook.read(provider)
	default:
		o.Err = fmt.Errorf("%w: the adapter has no method for this step", paytype.ErrUnsupported)
	}
	return o
}

// read returns a transaction with only a Ref if the webhook is a hint.
func (w *Webhook) read(provider paytype.Provider) (paytype.Transaction, error) {
	r := &paytype.Request{
		Method: w.Method, URL: &url.URL{Scheme: "https", Host: "shop.example", Path: "/" + w.SubPath, RawQuery: w.Query},
		SubPath: w.SubPath, Header: w.Header, Body: []byte(w.Body), Declared: w.Declared,
	}
	ref, err := provider.ParseTransactionID(r)
	if reader, ok := provider.(paytype.OutcomeReader); ok && err == nil {
		if outcome, err := reader.ReadOutcome(r); !errors.Is(err, paytype.ErrUnsupported) {
			return outcome, err
		}
	}
	return paytype.Transaction{Ref: ref}, err
}

// Result returns the part of the outcome that is saved and compared.
func (o Outcome) Result() Result {
	if o.Err != nil {
		return Result{Error: kindOf(o.Err).Error()}
	}
	if c := o.Creation; c.URL != "" {
		return Result{TransactionID: c.TransactionID, HasLink: true, HasToken: c.Token != ""}
	}
	t := o.Transaction
	r := Result{
		TransactionID: t.TransactionID, Reference: t.Reference, Status: t.Status,
		ProviderStatus: t.ProviderStatus, UnknownStatus: t.UnknownStatus, Receipt: t.Receipt,
	}
	if t.Amount != nil {
		r.Amount = t.Amount.Decimal() + " " + t.Amount.Currency
	}
	if !t.PaidAt.IsZero() {
		r.PaidAt = t.PaidAt.UTC().Format(time.RFC3339Nano)
	}
	return r
}

func kindOf(err error) error {
	for _, kind := range []error{
		paytype.ErrNotFound, paytype.ErrNotPayment, paytype.ErrMalformed, paytype.ErrUnsupported, paytype.ErrCredentials, paytype.ErrRefused, paytype.ErrInvalid,
	} {
		if errors.Is(err, kind) {
			return kind
		}
	}
	return paytype.ErrUnavailable
}
