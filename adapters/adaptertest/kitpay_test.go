package adaptertest_test

import (
	"cmp"
	"context"
	"crypto"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
)

// flaws are the mistakes that a kitAdapter can be given.
type flaws struct {
	echoesID, printsMAC, ignoresFlag, leavesPath bool

	currency string
	isEvent  func(eventType string) bool
	isPaid   func(status string) bool
}

func brokenKitAdapters() []brokenAdapter {
	noOtherEvents := func(p *simulator.Protocol) { p.OtherEvents = nil }
	event := func(is func(string) bool) simulator.Protocol {
		return declaring(kitPay(flaws{isEvent: is}), noOtherEvents)
	}
	paid := func(is func(string) bool) simulator.Protocol {
		return declaring(kitPay(flaws{isPaid: is}), noOtherEvents)
	}
	return []brokenAdapter{
		{"other-payment", "echoes the queried id", kitPay(flaws{echoesID: true}), "take the id from the answer"},
		{"currency", "has one in its webhooks", kitPay(flaws{currency: "XOF"}), "ReadOutcome gave 1234565 XOF"},
		{"currency", "takes the query's", changed(bearer, editAnswer(func(q paytype.StatusQuery, t *paytype.Transaction) {
			if t.Amount != nil && q.Amount != nil {
				t.Amount.Currency = q.Amount.Currency
			}
		})), "FetchStatus gave 1234565 XOF"},
		{"secrets", "prints the expected HMAC", kitPay(flaws{printsMAC: true}), "the signature that it expected"},
		{"other-event", "ignores the type", event(func(string) bool { return true }), `"payout.updated"`},
		{"other-event", "matches its start", event(func(t string) bool { return strings.HasPrefix(t, "charge.") }), `"charge.updated.reversed"`},
		{"other-event", "misses a reversal's flag", kitPay(flaws{ignoresFlag: true}), "for a success"},
		{"reversal", "counts it as paid", paid(func(s string) bool { return s == "succeeded" || s == "reversed" }), `ReadOutcome took the status "reversed"`},
		{"reversal", "matches part of a word", paid(func(s string) bool { return strings.HasPrefix(s, "succeeded") }), `"succeeded_reversed"`},
		{"reversal", "is believed from the API", changed(bearer, editAnswer(func(_ paytype.StatusQuery, t *paytype.Transaction) {
			if t.ProviderStatus == "complete/refunded" {
				t.Status = paytype.StatusSucceeded
			}
		})), `FetchStatus took the status "refunded"`},
		{"masking", "leaves the sub-path", kitPay(flaws{leavesPath: true}), "Mask left the secret"},
		{"by-reference", "has unique references undeclared", declaring(kitPay(flaws{}), func(p *simulator.Protocol) { p.UniqueReferences = false }), "set Protocol.UniqueReferences"},
	}
}

func kitMAC(secret string, body []byte) []byte {
	mac := hmac.New(sha512.New, []byte(secret))
	mac.Write(body)
	return mac.Sum(nil)
}

// kitPay signs the body alone, writes amounts times 100, calls a secret sub-path
// and takes each reference once.
func kitPay(f flaws) simulator.Protocol {
	charge := func(p simulator.Payment, reversed bool) []byte {
		return fmt.Appendf(nil, `{"event":"charge.updated","id":%q,"order":%q,"status":%q,"amount":%s,"currency":%q,"undone":%t}`,
			p.ID, p.Reference, p.Status, p.WireHundredths(), p.Amount.Currency, reversed)
	}
	webhook := func(body []byte, c simulator.Credentials) simulator.Webhook {
		return simulator.Webhook{SubPath: "payment-notifications/" + c.APISecret, Body: body}
	}
	return simulator.Protocol{
		Name:         "kitpay",
		Credentials:  simulator.Credentials{WebhookSecret: "kit-signing-secret", APIKey: "kit-status-api-key", APISecret: "kit-0123456789-in-the-path"},
		SignsOutcome: true, ReportsAmount: true, FindsByReference: true, UniqueReferences: true,

		NewID: func(simulator.Order, time.Time) string { return "ch_" + rand.Text() },
		Open:  func(p *simulator.Payment) { p.Creation.TransactionID = p.ID },
		Compose: func(p simulator.Payment, c simulator.Credentials) (simulator.Webhook, error) {
			return webhook(charge(p, false), c), nil
		},
		OtherEvents: func(p simulator.Payment, c simulator.Credentials) []simulator.Webhook {
			return []simulator.Webhook{webhook(charge(p, true), c)}
		},
		Sign: func(w *simulator.Webhook, c simulator.Credentials, _ time.Time) {
			w.Header.Set("X-Mac", base64.StdEncoding.EncodeToString(kitMAC(c.WebhookSecret, w.Body)))
		},
		API: func(b *simulator.Backend) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				name := strings.TrimPrefix(r.URL.Path, "/charges/")
				found := b.FindByReference(name)
				if p, ok := b.Find(name); ok {
					found = append(found, p)
				}
				switch {
				case !b.Accepts(r.Header.Get("X-Key"), b.Credentials().APIKey):
					_, _ = w.Write([]byte(`{"error":"key"}`))
				case len(found) == 0:
					_, _ = w.Write([]byte(`{"error":"missing"}`))
				default:
					_, _ = w.Write(charge(found[0], false))
				}
			})
		},
		NewProvider: func(baseURL string, c simulator.Credentials) (paytype.Provider, error) {
			a := kitAdapter{flaws: f, credentials: c}
			var err error
			if a.client, err = adapters.NewClient(adapters.ClientConfig{BaseURL: baseURL, Secrets: []string{c.APIKey, c.APISecret}}); err != nil {
				return nil, err
			}
			a.verifier, err = adapters.NewBodySignatureVerifier(adapters.BodySignatureConfig{Header: "X-Mac", Hash: crypto.SHA512, Base64: true, Secrets: []string{c.WebhookSecret}})
			secrets := []string{c.APISecret}
			if f.leavesPath {
				secrets = nil
			}
			a.Masker = adapters.NewMasker(adapters.MaskConfig{Secrets: secrets})
			return a, err
		},
	}
}

type kitAdapter struct {
	flaws
	*adapters.Masker
	credentials simulator.Credentials
	client      *adapters.Client
	verifier    *adapters.BodySignatureVerifier
}

type kitCharge struct{ Event, ID, Order, Status, Amount, Currency, Undone, Error adapters.Value }

func (a kitAdapter) Verify(_ context.Context, r *paytype.Request) error {
	err := a.verifier.Verify(r)
	if err != nil && a.printsMAC {
		return fmt.Errorf("%w: want %x", err, kitMAC(a.credentials.WebhookSecret, r.Body))
	}
	return err
}

func (a kitAdapter) ParseTransactionID(r *paytype.Request) (paytype.Ref, error) {
	t, err := a.ReadOutcome(r)
	return t.Ref, err
}

func (a kitAdapter) ReadOutcome(r *paytype.Request) (paytype.Transaction, error) {
	var c kitCharge
	if adapters.DecodeJSON(r.Body, &c) != nil || c.ID.Text() == "" {
		return paytype.Transaction{}, paytype.ErrMalformed
	}
	known := c.Event.Text() == "charge.updated" || a.isEvent != nil && a.isEvent(c.Event.Text())
	if !known || c.Undone.Text() == "true" && !a.ignoresFlag {
		return paytype.Transaction{}, paytype.ErrNotPayment
	}
	return a.read(c)
}

func (a kitAdapter) read(c kitCharge) (t paytype.Transaction, err error) {
	t.TransactionID, t.Reference, t.Status = c.ID.Text(), c.Order.Text(), paytype.StatusPending
	if status := c.Status.Text(); slices.Contains([]string{"succeeded", "failed"}, status) {
		t.Status = paytype.Status(status)
	} else if a.isPaid != nil && a.isPaid(status) {
		t.Status = paytype.StatusSucceeded
	}
	t.Amount, err = c.Amount.Hundredths(cmp.Or(a.currency, c.Currency.Text()))
	return t, err
}

func (a kitAdapter) FetchStatus(ctx context.Context, q paytype.StatusQuery) (t paytype.Transaction, err error) {
	call := adapters.Call{Path: "/charges/{id}", ID: cmp.Or(q.TransactionID, q.Reference), Header: http.Header{"X-Key": {a.credentials.APIKey}}}
	err = a.client.Do(ctx, call, func(answer *adapters.Answer) (err error) {
		var c kitCharge
		_ = adapters.DecodeJSON(answer.Body, &c) // what cannot be read has no id
		switch {
		case c.Error.Text() == "key":
			return paytype.ErrCredentials
		case c.Error.Text() == "missing":
			return paytype.ErrNotFound
		case c.ID.Text() == "":
			return answer.Unexpected()
		}
		if t, err = a.read(c); a.echoesID && strings.EqualFold(t.TransactionID, q.TransactionID) {
			t.TransactionID = q.TransactionID
		}
		return err
	})
	return t, err
}
