package adaptertest

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
)

// signature returns the headers that the aggregator would add to w at a time.
func (b *bench) signature(w simulator.Webhook, at time.Time) http.Header {
	w.Header = w.Header.Clone()
	if b.protocol.Sign != nil {
		b.protocol.Sign(&w, b.sim.Credentials(), at)
	}
	return w.Header
}

// signsDifferently reports whether the aggregator's signature for w would differ
// with another body or time. It is false if signing is not repeatable.
func (b *bench) signsDifferently(w simulator.Webhook, body []byte, at time.Time) bool {
	original, other := b.signature(w, b.now()), w
	other.Body = body
	return reflect.DeepEqual(original, b.signature(w, b.now())) && !reflect.DeepEqual(original, b.signature(other, at))
}

// checkFeatures keeps a wrong declaration from turning a rule off.
func checkFeatures(b *bench) {
	p := b.paid()
	w := b.webhook(p)
	v := b.receive(b.sim.Request(w))
	switch reads := !errors.Is(v.outcomeErr, paytype.ErrUnsupported); {
	case reads && b.options.Unauthenticated:
		b.faultf("remove ReadOutcome, since anyone can write such a webhook", "the adapter reads outcomes from unauthenticated webhooks")
	case reads && !b.protocol.SignsOutcome:
		b.faultf("return paytype.ErrUnsupported from ReadOutcome, or set Protocol.SignsOutcome if a signature covers the outcome",
			"the adapter reads outcomes from webhooks that are not declared to sign them")
	case b.protocol.SignsOutcome && v.accepted() && !v.believed():
		b.faultf("implement paytype.OutcomeReader, or clear Protocol.SignsOutcome", "a signed success is not believed: ReadOutcome gave %v", result{v.outcome, v.outcomeErr})
	}
	if b.options.Unauthenticated && (b.protocol.Sign != nil || len(b.secrets.in(v.request)) > 0) {
		b.faultf("clear Options.Unauthenticated and check them in Verify", "the webhooks carry a signature, secret or token")
	}
	if !b.protocol.SignsTime && b.signsDifferently(w, w.Body, b.now().Add(-time.Hour)) {
		b.faultf("set Protocol.SignsTime", "the signature depends on the time")
	}
	b.fetch(byID(p))
	if !b.protocol.ReportsAmount && priceInAnswer.Match(b.api.lastAnswer().Body.Bytes()) {
		b.faultf("set Protocol.ReportsAmount and report it, or an underpayment goes unseen", "the status answer holds the amount")
	}
}

func checkForged(b *bench) {
	if b.options.Unauthenticated {
		return // checkFeatures makes sure that no webhook is believed
	}
	p := b.paid()
	w := b.webhook(p)
	r := b.sim.Request(w)
	forgeries := []variant{{"a webhook with a wrong secret and token", b.request(p, simulator.WebhookOptions{Forged: true})}}
	if b.protocol.Sign != nil {
		unsigned := must(b.protocol.Compose(p, b.sim.Credentials()))
		unsigned.Method = w.Method
		forgeries = append(forgeries, variant{"a webhook without its authenticating headers", b.sim.Request(unsigned)})
	}
	// Beside a signature over the body, a secret need not be checked.
	if carried := b.secrets.in(r); len(carried) > 0 && !b.signsDifferently(w, nil, b.now()) {
		nearMiss := func(name string, guess func(secret string) string) {
			forgeries = append(forgeries, vary(r, "a webhook with "+name, func(r *paytype.Request) {
				for _, secret := range carried {
					replace(r, secret, guess(secret))
				}
			}))
		}
		nearMiss("an empty secret", func(string) string { return "" })
		nearMiss("half of the secret", func(secret string) string { return secret[:len(secret)/2] })
		nearMiss("text after the secret", func(secret string) string { return secret + "00" })
	}
	for _, forgery := range forgeries {
		if v := b.receive(forgery.request); !errors.Is(v.verifyErr, paytype.ErrNotAuthentic) {
			b.faultf("return paytype.ErrNotAuthentic unless the whole signature, secret or token matches", "Verify returned %v for %s", v.verifyErr, forgery.name)
		}
	}
}

// checkAltered goes by what the adapter believes, not by what is declared.
func checkAltered(b *bench) {
	for _, status := range []paytype.Status{paytype.StatusSucceeded, paytype.StatusFailed} {
		w, err := b.sim.Webhook(b.create(b.order(), status).ID, simulator.WebhookOptions{})
		if errors.Is(err, simulator.ErrNoWebhook) {
			continue
		}
		r := b.sim.Request(must(w, err))
		original := b.receive(r)
		for _, altered := range slices.Concat(alteredBodies(r), alteredEnvelopes(r)) {
			v := b.receive(altered.request)
			if !v.accepted() {
				continue
			}
			if (original.believed() || v.believed()) && !sameOutcome(v, original) {
				b.faultf("verify a signature over all that ReadOutcome reads; if there is none, remove ReadOutcome and let FetchStatus decide",
					"Verify accepted %s, and its outcome became %v", altered.name, result{v.outcome, v.outcomeErr})
			}
			if b.signsDifferently(w, altered.request.Body, b.now()) {
				b.faultf("compute the signature from the request's body, as the aggregator does", "Verify accepted %s, which the aggregator signs differently", altered.name)
			}
		}
	}
}

func checkStale(b *bench) {
	p := b.paid()
	r := b.sim.Request(b.webhook(p))
	for _, shift := range []time.Duration{time.Hour, -time.Hour} {
		shifted := r.Clone()
		shifted.ReceivedAt = r.ReceivedAt.Add(shift)
		switch v := b.receive(shifted); {
		case !b.protocol.SignsTime && errors.Is(v.verifyErr, paytype.ErrStale):
			b.faultf("accept it, since a payment's date is not a delivery's; or set Protocol.SignsTime", "Verify calls a webhook stale, but no time is declared to be signed")
		case b.protocol.SignsTime && !errors.Is(v.verifyErr, paytype.ErrStale):
			b.faultf("return paytype.ErrStale when the signed time is far from Request.ReceivedAt, in either direction",
				"Verify returned %v for a webhook received %v after it was signed", v.verifyErr, shift)
		}
	}
	if !b.protocol.SignsTime {
		return
	}
	if v := b.receive(b.request(p, simulator.WebhookOptions{Stale: true, Forged: true})); !errors.Is(v.verifyErr, paytype.ErrNotAuthentic) || errors.Is(v.verifyErr, paytype.ErrStale) {
		b.faultf("check the signature before its time, since a stale request causes a status call", "Verify returned %v for a forged webhook with an old time", v.verifyErr)
	}
	redated := b.request(p, simulator.WebhookOptions{Stale: true})
	replace(redated, strconv.FormatInt(b.now().Add(-time.Hour).Unix(), 10), strconv.FormatInt(b.now().Unix(), 10))
	if b.receive(redated).accepted() {
		b.faultf("check the time that the signature covers", "Verify accepted an old webhook with its time brought up to date")
	}
}

// refusesCleanly checks a request that is broken by its sender's fault.
func (b *bench) refusesCleanly(name string, v verdict) {
	if !v.accepted() && !isAny(v.verifyErr, paytype.ErrNotAuthentic, paytype.ErrNotPayment, errPanicked) {
		b.faultf("return paytype.ErrNotAuthentic: other errors are answered 503, as the receiver's own fault", "Verify returned %q for %s", v.verifyErr, name)
	}
	if v.accepted() && v.parseErr == nil && !validRef(v.ref) {
		b.faultf("return paytype.ErrMalformed when the request names no payment", "ParseTransactionID returned %+v and no error for %s", v.ref, name)
	}
}

func checkEmpty(b *bench) {
	w := b.webhook(b.paid())
	for _, body := range []string{"", "{}", "[]", "null", `""`, "=", "\x00\xff"} {
		w.Body = []byte(body)
		name := "the body " + strconv.Quote(body)
		b.refusesCleanly(name+" under true headers", b.receive(b.sim.Request(b.sim.Sign(w))))

		v := b.receive(b.sim.Request(simulator.Webhook{Method: w.Method, Header: http.Header{}, Body: w.Body}))
		b.refusesCleanly(name+" with no headers", v)
		if v.accepted() && !b.options.Unauthenticated {
			b.faultf("return paytype.ErrNotAuthentic, or paytype.ErrNotPayment for a probe", "Verify accepted %s with no headers", name)
		}
	}
}

func checkCutOff(b *bench) {
	w := b.webhook(b.paid())
	r := b.sim.Request(w)
	whole := b.receive(r)
	for _, cut := range cutOff(r) {
		v := b.receive(cut.request)
		b.refusesCleanly(cut.name, v)
		if v.believed() && !sameOutcome(v, whole) {
			b.faultf("believe only a body that the signature covers to its end", "%s is believed, as %v", cut.name, result{v.outcome, nil})
		}
	}
}

// methods returns the HTTP methods that the receiver lets in.
func (b *bench) methods() []string {
	methods := []string{http.MethodPost}
	if lister, ok := b.provider.(paytype.MethodLister); ok {
		_ = b.guard("Methods", func() error { methods = lister.Methods(); return nil })
	}
	return methods
}

func checkMethods(b *bench) {
	w, methods := b.webhook(b.paid()), b.methods()
	if !slices.Contains(methods, w.Method) {
		b.faultf("implement paytype.MethodLister, and list every method", "webhooks come by %s, but only %v would be let in", w.Method, methods)
	}
	for _, method := range []string{http.MethodGet, http.MethodHead} {
		if method == w.Method || !slices.Contains(methods, method) {
			continue
		}
		b.takesProbe(simulator.Webhook{Method: method})
	}
}

func checkProbes(b *bench) {
	for _, probe := range b.protocol.Probes {
		switch probe.Method = cmp.Or(probe.Method, http.MethodPost); {
		case slices.Contains(b.methods(), probe.Method):
			b.takesProbe(probe)
		case probe.Method != http.MethodHead && probe.Method != http.MethodOptions: // the receiver answers these itself
			b.faultf("implement paytype.MethodLister, and list the probe's method", "a probe by %s would be answered 405", probe.Method)
		}
	}
}

func (b *bench) takesProbe(probe simulator.Webhook) {
	if probe.Header == nil {
		probe.Header = http.Header{}
	}
	v := b.receive(b.sim.Request(probe))
	err := v.verifyErr
	if v.accepted() {
		err = v.parseErr
	}
	if !errors.Is(err, paytype.ErrNotPayment) {
		b.faultf("return paytype.ErrNotPayment from Verify, so that the probe is answered 200", "a %s with the body %q gave %v", probe.Method, probe.Body, err)
	}
}

type failingIndex struct{ asked bool }

func (i *failingIndex) FindToken(context.Context, string) (paytype.Ref, error) {
	i.asked = true
	return paytype.Ref{}, errors.New("the database is down")
}

func checkTokenOutage(b *bench) {
	r, index := b.paidRequest(), &failingIndex{}
	r.Tokens = index
	if v := b.receive(r); index.asked && (v.accepted() || isAny(v.verifyErr, paytype.ErrNotAuthentic, paytype.ErrStale, paytype.ErrNotPayment)) {
		b.faultf("return the error of Request.MatchToken as it is, so that the aggregator tries again", "Verify returned %v while tokens could not be looked up", v.verifyErr)
	}
}

func checkOffline(b *bench) {
	p := b.paid()
	before := b.sim.Calls() + b.sim.Logins()
	b.receive(b.sim.Request(b.webhook(p)))
	b.receive(b.request(p, simulator.WebhookOptions{Forged: true}))
	if calls := b.sim.Calls() + b.sim.Logins() - before; calls > 0 {
		b.faultf("call the aggregator only from FetchStatus, and load keys in the background", "reading two webhooks made %d calls to the aggregator", calls)
	}
}
