package adaptertest_test

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
	"github.com/payonce/payonce/wave/wavetest"
)

// adapter has its methods as fields, so that a test can break one.
type adapter struct {
	verify  func(context.Context, *paytype.Request) error
	parse   func(*paytype.Request) (paytype.Ref, error)
	outcome func(*paytype.Request) (paytype.Transaction, error)
	mask    func(*paytype.Request)
	fetch   func(context.Context, paytype.StatusQuery) (paytype.Transaction, error)
	list    func(context.Context, paytype.StatusQuery) ([]paytype.Transaction, error)
	methods []string
	ack     func(*paytype.Request) string

	description paytype.Description

	// What the adapter was made with.
	baseURL     string
	credentials simulator.Credentials
}

func (a adapter) Verify(ctx context.Context, r *paytype.Request) error        { return a.verify(ctx, r) }
func (a adapter) ParseTransactionID(r *paytype.Request) (paytype.Ref, error)  { return a.parse(r) }
func (a adapter) ReadOutcome(r *paytype.Request) (paytype.Transaction, error) { return a.outcome(r) }
func (a adapter) Mask(r *paytype.Request)                                     { a.mask(r) }
func (a adapter) Describe() paytype.Description                               { return a.description }
func (a adapter) Methods() []string                                           { return a.methods }

func (a adapter) Acknowledge(r *paytype.Request) paytype.Acknowledgement {
	return paytype.Acknowledgement{ContentType: "text/plain", Body: []byte(a.ack(r))}
}

func (a adapter) FetchStatus(ctx context.Context, q paytype.StatusQuery) (paytype.Transaction, error) {
	return a.fetch(ctx, q)
}

func (a adapter) ListTransactions(ctx context.Context, q paytype.StatusQuery) ([]paytype.Transaction, error) {
	return a.list(ctx, q)
}

// A change edits a, and may call on the adapter as it was.
type change func(a *adapter, was adapter)

func changed(protocol simulator.Protocol, edit change) simulator.Protocol {
	newProvider := protocol.NewProvider
	protocol.NewProvider = func(baseURL string, c simulator.Credentials) (paytype.Provider, error) {
		p, err := newProvider(baseURL, c)
		if err != nil {
			return nil, err
		}
		a, ok := p.(adapter)
		if !ok {
			a = adapter{
				verify: p.Verify, parse: p.ParseTransactionID, fetch: p.FetchStatus,
				outcome: p.(paytype.OutcomeReader).ReadOutcome, mask: p.(paytype.Masker).Mask, list: p.(paytype.TransactionLister).ListTransactions,
				methods: []string{http.MethodPost}, ack: func(*paytype.Request) string { return "OK" },
				baseURL: baseURL, credentials: c,
			}
		}
		edit(&a, a)
		return a, nil
	}
	return protocol
}

// The protocols below keep Wave's status API, behind other kinds of webhook.

func formOf(r *paytype.Request) url.Values {
	form, _ := url.ParseQuery(string(r.Body))
	return form
}

func refOf(r *paytype.Request) (paytype.Ref, error) {
	ref := paytype.Ref{TransactionID: formOf(r).Get("id"), Reference: formOf(r).Get("order")}
	if ref == (paytype.Ref{}) {
		return ref, paytype.ErrMalformed
	}
	return ref, nil
}

// believeForm is a ReadOutcome that none of these protocols can afford.
func believeForm(a *adapter, was adapter) {
	a.outcome = func(r *paytype.Request) (paytype.Transaction, error) {
		ref, err := was.parse(r)
		if status := paytype.Status(formOf(r).Get("status")); status == paytype.StatusSucceeded || status == paytype.StatusFailed {
			return paytype.Transaction{Ref: ref, Status: status}, err
		}
		return paytype.Transaction{Ref: ref, Status: paytype.StatusPending}, err
	}
}

func formProtocol(fields func(simulator.Payment, simulator.Credentials) url.Values, edit change) simulator.Protocol {
	p := wavetest.Bearer()
	p.Sign = nil
	p.Compose = func(p simulator.Payment, c simulator.Credentials) (simulator.Webhook, error) {
		form := fields(p, c)
		form.Set("status", string(p.Status))
		return simulator.Webhook{Body: []byte(form.Encode())}, nil
	}
	return changed(p, func(a *adapter, was adapter) {
		a.parse, a.mask = refOf, adapters.NewMasker(adapters.MaskConfig{Fields: []string{"hash", "token"}}).Mask
		edit(a, was)
	})
}

// perPaymentToken names its payment only by a token, and is probed with GET.
func perPaymentToken() simulator.Protocol {
	p := formProtocol(func(p simulator.Payment, _ simulator.Credentials) url.Values {
		return url.Values{"token": {p.Creation.Token}}
	}, func(a *adapter, _ adapter) {
		a.methods = []string{http.MethodPost, http.MethodGet}
		a.verify = func(ctx context.Context, r *paytype.Request) error {
			if r.Method == http.MethodGet {
				return paytype.ErrNotPayment
			}
			return r.MatchToken(ctx, formOf(r).Get("token"))
		}
		a.parse = func(r *paytype.Request) (paytype.Ref, error) { return r.Declared, nil }
	})
	p.Open = func(p *simulator.Payment) { p.Creation = simulator.Creation{TransactionID: p.ID, Token: rand.Text()} }
	return p
}

// constantHash sends the same digest of its secret in every body.
func constantHash() simulator.Protocol {
	hash := func(c simulator.Credentials) string { return fmt.Sprintf("%x", sha512.Sum512([]byte(c.WebhookSecret))) }
	return formProtocol(func(p simulator.Payment, c simulator.Credentials) url.Values {
		return url.Values{"hash": {hash(c)}, "id": {p.ID}}
	}, func(a *adapter, was adapter) {
		a.verify = func(_ context.Context, r *paytype.Request) error {
			if !adapters.SecretMatches(formOf(r).Get("hash"), hash(was.credentials)) {
				return paytype.ErrNotAuthentic
			}
			return nil
		}
	})
}

// joinedValues signs its form values, joined with no separator and no time.
func joinedValues() simulator.Protocol {
	sign := func(body []byte, c simulator.Credentials) string {
		form := formOf(&paytype.Request{Body: body})
		mac := hmac.New(sha256.New, []byte(c.WebhookSecret))
		mac.Write([]byte(form.Get("id") + form.Get("order") + form.Get("status")))
		return fmt.Sprintf("%x", mac.Sum(nil))
	}
	p := formProtocol(func(p simulator.Payment, _ simulator.Credentials) url.Values {
		return url.Values{"id": {p.ID}, "order": {p.Reference}}
	}, func(a *adapter, was adapter) {
		a.verify = func(_ context.Context, r *paytype.Request) error {
			if !adapters.SecretMatches(r.Header.Get("X-Token"), sign(r.Body, was.credentials)) {
				return paytype.ErrNotAuthentic
			}
			return nil
		}
	})
	p.Sign = func(w *simulator.Webhook, c simulator.Credentials, _ time.Time) {
		w.Header.Set("X-Token", sign(w.Body, c))
	}
	return p
}

// openCallback is a PUT with no credentials, which holds only the reference.
func openCallback() simulator.Protocol {
	p := formProtocol(func(p simulator.Payment, _ simulator.Credentials) url.Values {
		return url.Values{"order": {p.Reference}}
	}, func(a *adapter, _ adapter) {
		a.methods = []string{http.MethodPut}
		a.verify = func(context.Context, *paytype.Request) error { return nil }
	})
	compose := p.Compose
	p.Compose = func(p simulator.Payment, c simulator.Credentials) (simulator.Webhook, error) {
		w, err := compose(p, c)
		w.Method = http.MethodPut
		return w, err
	}
	return p
}

// unsignedTime claims to sign the time, but only sends it beside the signature.
func unsignedTime() simulator.Protocol {
	p := changed(joinedValues(), func(a *adapter, was adapter) {
		a.verify = func(ctx context.Context, r *paytype.Request) error {
			seconds, _ := strconv.ParseInt(r.Header.Get("X-Time"), 10, 64)
			if err := was.verify(ctx, r); err != nil || r.ReceivedAt.Sub(time.Unix(seconds, 0)).Abs() < time.Minute {
				return err
			}
			return paytype.ErrStale
		}
	})
	sign := p.Sign
	p.SignsTime, p.Sign = true, func(w *simulator.Webhook, c simulator.Credentials, at time.Time) {
		sign(w, c, at)
		w.Header.Set("X-Time", strconv.FormatInt(at.Unix(), 10))
	}
	return p
}
