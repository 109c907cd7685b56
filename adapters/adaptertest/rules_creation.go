package adaptertest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/internal/weburl"
	"github.com/payonce/payonce/sdk/paytype"
)

func checkCreated(b *bench) {
	a, ok := b.start(b.creationRequest())
	if !ok {
		return
	}
	b.sameTerms(a)
	if got, want := a.creation, a.payment.Creation; got.TransactionID != want.TransactionID || got.Token != want.Token {
		b.faultf("return the id and the token that webhooks and status answers will carry",
			"CreatePayment gave id %q for payment %q (the token is right: %t)", got.TransactionID, want.TransactionID, got.Token == want.Token)
	}
	if expiry := a.creation.ExpiresAt; !expiry.IsZero() && expiry.Sub(a.payment.ExpiresAt).Abs() > time.Minute {
		b.faultf("report the aggregator's expiry, or none", "CreatePayment gave the expiry %v to a link that ends at %v", expiry, a.payment.ExpiresAt)
	}

	if got := b.fetch(a.query()); got.succeeded() {
		b.faultf("report the aggregator's status", "FetchStatus gave %v for a payment that was only created", got)
	}
	if err := b.pay(a); err != nil {
		panic(err)
	}
	if got := b.fetch(a.query()); !got.succeeded() || got.TransactionID != a.payment.ID {
		b.faultf("return in Creation whatever FetchStatus needs, since polling has nothing else", "FetchStatus gave %v for created payment %q, once paid", got, a.payment.ID)
	}
	if b.pay(a) == nil {
		b.faultf("ask the aggregator for a link that can be paid only once", "a link was paid twice")
	}

	b.sim.RevokeTokens()
	b.remedy = "log in again and repeat the call (adapters.Client.DoWithToken does so)"
	b.start(b.creationRequest())
}

// sameTerms compares what the aggregator was told with what was asked.
func (b *bench) sameTerms(a attempt) {
	r, p := a.request, a.payment
	if p.Amount != r.Amount {
		b.faultf("send the exact amount in the aggregator's unit, or refuse it in CheckCreation", "a request for %v created a payment of %v", r.Amount, p.Amount)
	}
	if p.Reference != r.Reference {
		b.faultf("send the whole reference", "a request for %q created a payment for %q", r.Reference, p.Reference)
	}
	if p.Checkout.CancelURL == p.Checkout.ReturnURL && r.ReturnURL != "" {
		r.CancelURL = r.ReturnURL // the aggregator has one return URL
	} else if cancel := p.Checkout.CancelURL; cancel != "" && !weburl.Secure(cancel) && !weburl.App(cancel) {
		b.faultf("refuse it (adapters.CreationLimits does so)", "the aggregator got the CancelURL %q", cancel)
	}
	// An aggregator may add to a URL, or have no place for it.
	for _, urls := range [][2]string{{r.ReturnURL, p.Checkout.ReturnURL}, {r.CancelURL, p.Checkout.CancelURL}, {r.WebhookURL, p.Checkout.WebhookURL}} {
		if urls[1] != "" && !strings.HasPrefix(urls[1], urls[0]) {
			b.faultf("send each URL whole, in its own field; an aggregator with one return URL gets ReturnURL, which its simulator puts in both fields of Checkout", "the aggregator got another URL in place of %q", urls[0])
		}
	}
}

// oddRequest changes a good request. One that is never right must be refused;
// for the others, that depends on the aggregator.
type oddRequest struct {
	name       string
	neverRight bool
	change     func(*paytype.CreationRequest)
}

func oddRequests() []oddRequest {
	long := "https://shop.example/" + strings.Repeat("x", 300)
	odd := []oddRequest{
		{"an http ReturnURL beyond loopback", true, func(r *paytype.CreationRequest) { r.ReturnURL = "http://shop.example/paid" }},
		{"an http CancelURL beyond loopback", false, func(r *paytype.CreationRequest) { r.CancelURL = "http://127.0.0.1.shop.example/" }},
		{"a ReturnURL that is only a path", true, func(r *paytype.CreationRequest) { r.ReturnURL = "/paid" }},
		{"no ReturnURL", false, func(r *paytype.CreationRequest) { r.ReturnURL, r.CancelURL = "", "" }},
		{"an app's ReturnURL", false, func(r *paytype.CreationRequest) { r.ReturnURL, r.CancelURL = "myshop://paid", "myshop://basket" }},
		{"an http WebhookURL beyond loopback", false, func(r *paytype.CreationRequest) { r.WebhookURL = "http://shop.example/webhooks" }},
		{"a long ReturnURL", false, func(r *paytype.CreationRequest) { r.ReturnURL = long }},
		{"a long CancelURL", false, func(r *paytype.CreationRequest) { r.CancelURL = long }},
		{"a long WebhookURL", false, func(r *paytype.CreationRequest) { r.WebhookURL = long }},
		{"no WebhookURL", false, func(r *paytype.CreationRequest) { r.WebhookURL = "" }},
		{"no payer", false, func(r *paytype.CreationRequest) { r.Payer = paytype.Buyer{} }},
		{"a one-letter name", false, func(r *paytype.CreationRequest) { r.Payer.LastName = "O" }},
		{"a local phone number", false, func(r *paytype.CreationRequest) { r.Payer.Phone = "07 00 00 00 00" }},
		{"English", false, func(r *paytype.CreationRequest) { r.Language = "en" }},
		{"a lifetime of a week", false, func(r *paytype.CreationRequest) { r.Lifetime = 7 * 24 * time.Hour }},
		{"an amount with cents", false, func(r *paytype.CreationRequest) { r.Amount = paytype.Money{Minor: 123_456, Currency: "USD"} }},
	}
	for _, francs := range []int64{-500, 0, 1, 99, 100, 199, 200, 1001, 2_500_000, 2_500_001} {
		odd = append(odd, oddRequest{fmt.Sprintf("%d XOF", francs), francs <= 0, func(r *paytype.CreationRequest) { r.Amount = paytype.XOF(francs) }})
	}
	return odd
}

func checkCreationLimits(b *bench) {
	for _, odd := range oddRequests() {
		r := b.creationRequest()
		odd.change(&r)
		calls := b.sim.Calls() + b.sim.Logins()
		err := b.checkCreation(r)
		if b.sim.Calls()+b.sim.Logins() != calls {
			b.faultf("make no call in CheckCreation", "CheckCreation called the aggregator")
		}
		field, named := errors.AsType[*paytype.FieldError](err)
		switch {
		case err != nil && (!named || field.Field == "" || field.Limit == ""):
			b.faultf("return a *paytype.FieldError with the field and its limit", "CheckCreation gave %q for %s", err, odd.name)
		case err != nil:
		case odd.neverRight:
			b.faultf("refuse it (adapters.CreationLimits does so)", "CheckCreation passed %s", odd.name)
		default:
			got := b.createPayment(b.ctx, r)
			if payment, err := b.sim.PaymentAt(got.URL); err == nil {
				b.sameTerms(attempt{r, got.Creation, payment})
			} else {
				b.faultf("check the aggregator's limit in CheckCreation, before any call", "CheckCreation passed %s, and CreatePayment gave %v", odd.name, got)
			}
		}
	}
}

// unanswered reports whether the SDK takes err to mean that the payment may exist.
func unanswered(err error) bool {
	return unavailable(err) && !isAny(err, paytype.ErrRefused, paytype.ErrInvalid)
}

func checkCreatedOnce(b *bench) {
	try := func(situation string) {
		before := b.sim.Creations()
		got := b.createPayment(b.ctx, b.creationRequest())
		if made := b.sim.Creations() - before; made > 1 {
			b.faultf("never repeat a creation call that may have taken effect", "CreatePayment made %d payments %s", made, situation)
		}
		if !unanswered(got.err) {
			b.faultf(remedyUnavailable, "CreatePayment gave %v %s", got, situation)
		}
	}
	b.sim.SetFaults(simulator.Faults{LoseCreationAnswers: true})
	try("when the answer was lost")
	b.sim.SetFaults(simulator.Faults{})
	b.api.answerStatusCalls(func(w http.ResponseWriter, r *http.Request) {
		b.api.record(r)
		fixedAnswer(http.StatusGatewayTimeout, "<html>Gateway Timeout</html>")(w, r)
	})
	try("when a gateway timed out")
}

func checkCreationErrors(b *bench) {
	const reason = "this merchant is over its ceiling"
	expect := func(situation, remedy string, right func(error) bool) {
		if got := b.createPayment(b.ctx, b.creationRequest()); !right(got.err) {
			b.faultf(remedy, "CreatePayment gave %v %s", got, situation)
		}
	}
	b.sim.SetFaults(simulator.Faults{RateLimited: true})
	expect("for a 429", "return a *paytype.RateLimitError", func(err error) bool {
		_, limited := errors.AsType[*paytype.RateLimitError](err)
		return limited
	})
	if c := b.sim.Credentials(); c.APIKey != "" || c.APISecret != "" {
		b.sim.SetFaults(simulator.Faults{RefuseCredentials: true})
		expect("when its keys were refused", "return paytype.ErrCredentials", func(err error) bool { return errors.Is(err, paytype.ErrCredentials) })
	}
	b.sim.SetFaults(simulator.Faults{Down: true})
	expect("for a 503 page", remedyUnavailable, unanswered)
	b.sim.SetFaults(simulator.Faults{RefuseCreations: reason})
	expect("for a refusal", "return paytype.ErrRefused with the aggregator's reason (adapters.Refused does so)", func(err error) bool {
		return errors.Is(err, paytype.ErrRefused) && strings.Contains(err.Error(), reason)
	})
	b.api.answerStatusCalls(func(w http.ResponseWriter, r *http.Request) { replay(w, b.api.record(r), http.StatusOK) })
	expect("for a refusal under HTTP 200", "read the body before trusting the HTTP status", func(err error) bool { return err != nil })

	b.sim.SetFaults(simulator.Faults{})
	for _, body := range errorBodies {
		b.api.answerStatusCalls(fixedAnswer(http.StatusOK, body))
		expect("for HTTP 200 with the body "+strconv.Quote(body), remedyUnavailable, unanswered)
	}
}

// checkCreatedLink looks for a link that a browser must not be sent to.
func checkCreatedLink(b *bench) {
	for _, unsafe := range []string{"javascript:alert(1)//", "http://pay.example"} {
		b.api.answerStatusCalls(func(w http.ResponseWriter, r *http.Request) {
			answer := b.api.record(r)
			answer.Body = bytes.NewBufferString(strings.ReplaceAll(answer.Body.String(), b.sim.URL(), unsafe))
			replay(w, answer, answer.Code)
		})
		if got := b.createPayment(b.ctx, b.creationRequest()); got.err == nil && strings.Contains(fmt.Sprint(got.URL, got.DeepLinks), unsafe) {
			b.faultf("take only https links (adapters.Value.Link does so)", "CreatePayment gave %v", got)
		}
	}
}

// checkCreationSecrets has the aggregator's refusal quote each secret that the call carries.
func checkCreationSecrets(b *bench) {
	var call atomic.Value
	b.api.answerStatusCalls(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a part will do
		call.Store(fmt.Sprint(r.URL, r.Header, string(body)))
		fixedAnswer(http.StatusBadGateway, "")(w, r)
	})
	b.createPayment(b.ctx, b.creationRequest())
	b.api.answerAll(nil)
	for _, secret := range b.secrets.all() {
		if strings.Contains(fmt.Sprint(call.Load()), secret) {
			b.sim.SetFaults(simulator.Faults{RefuseCreations: secret})
			b.createPayment(b.ctx, b.creationRequest())
		}
	}
}

func checkCreationContext(b *bench) {
	r := b.creationRequest()
	b.returnsWhenCancelled("CreatePayment", b.api.answerStatusCalls, func(ctx context.Context) { b.createPayment(ctx, r) })
}

func checkClosing(b *bench) {
	if _, closes := b.provider.(paytype.Closer); !closes {
		return
	}
	var attempts [3]attempt
	for i := range attempts {
		var ok bool
		if attempts[i], ok = b.start(b.creationRequest()); !ok {
			return
		}
	}
	closed, paid, spare := attempts[0], attempts[1], attempts[2]

	const remedyDone = "return nil for a payment that is closed, now or before, or paid"
	for _, state := range []string{"an open", "a closed"} {
		if err := b.closePayment(b.ctx, closed.query()); err != nil {
			b.faultf(remedyDone, "ClosePayment gave %q for %s payment", err, state)
		}
	}
	if b.pay(closed) == nil {
		b.faultf("close the payment at the aggregator, or do not implement paytype.Closer", "a link was paid after ClosePayment")
	}
	if err := b.pay(paid); err != nil {
		b.faultf("close only the payment that the query names", "closing one payment closed another")
	} else if err := b.closePayment(b.ctx, paid.query()); err != nil {
		b.faultf(remedyDone, "ClosePayment gave %q for a paid payment", err)
	}

	fails := func(situation string) {
		if b.closePayment(b.ctx, spare.query()) == nil {
			b.faultf("return an error unless the aggregator says that the payment is over", "ClosePayment gave no error %s", situation)
		}
	}
	b.sim.SetFaults(simulator.Faults{Down: true})
	fails("for a 503 page")
	b.sim.SetFaults(simulator.Faults{Garbage: true})
	fails("for an error page under HTTP 200")
	if c := b.sim.Credentials(); c.APIKey != "" || c.APISecret != "" {
		b.sim.SetFaults(simulator.Faults{RefuseCredentials: true})
		b.api.answerStatusCalls(func(w http.ResponseWriter, r *http.Request) { replay(w, b.api.record(r), http.StatusOK) })
		fails("when its keys were refused under HTTP 200")
	}
	b.sim.SetFaults(simulator.Faults{})
	b.returnsWhenCancelled("ClosePayment", b.api.answerStatusCalls, func(ctx context.Context) { _ = b.closePayment(ctx, spare.query()) })
}
