package demopay_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/payonce/payonce/adapters/adaptertest"
	"github.com/payonce/payonce/adapters/simulator"
	demopay "github.com/payonce/payonce/examples/custom-adapter"
	"github.com/payonce/payonce/sdk/paytype"
)

func TestConformance(t *testing.T) {
	if err := adaptertest.Check(t.Context(), protocol, adaptertest.Options{}); err != nil {
		t.Fatal(err)
	}
}

// protocol is DemoPay's side of the wire. The simulator adds the ledger and the faults.
var protocol = simulator.Protocol{
	Name:          "demopay",
	Credentials:   simulator.Credentials{WebhookSecret: "demo-hook-secret", APIKey: "demo-api-key"},
	ReportsAmount: true,
	HasNotIncome:  true,

	NewID: func(simulator.Order, time.Time) string { return "ch_" + rand.Text() },
	Open:  func(p *simulator.Payment) { p.Creation.TransactionID = p.ID },
	Compose: func(p simulator.Payment, _ simulator.Credentials) (simulator.Webhook, error) {
		return simulator.Webhook{Body: fmt.Appendf(nil, `{"charge":%q}`, p.ID)}, nil
	},
	Sign: func(w *simulator.Webhook, c simulator.Credentials, _ time.Time) {
		w.Header.Set("Authorization", "Bearer "+c.WebhookSecret)
	},
	API: api,
	NewProvider: func(baseURL string, c simulator.Credentials) (paytype.Provider, error) {
		return demopay.New(demopay.Config{BaseURL: baseURL, WebhookSecret: c.WebhookSecret, APIKey: c.APIKey})
	},
}

var states = map[paytype.Status]string{
	paytype.StatusPending:   "open",
	paytype.StatusSucceeded: "paid",
	paytype.StatusFailed:    "declined",
	simulator.StatusUnknown: "in_review",
}

func api(b *simulator.Backend) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /charges/{id}", func(w http.ResponseWriter, r *http.Request) {
		p, found := b.Find(r.PathValue("id"))
		kind := "sale"
		if p.NotIncome {
			kind = "payout"
		}
		switch {
		case !b.Accepts(r.Header.Get("Authorization"), "Bearer "+b.Credentials().APIKey):
			simulator.WriteJSON(w, http.StatusUnauthorized, map[string]string{"error": "bad_key"})
		case !found:
			simulator.WriteJSON(w, http.StatusNotFound, map[string]string{"error": "no_such_charge"})
		default:
			simulator.WriteJSON(w, http.StatusOK, map[string]string{
				"id": p.ID, "order": p.Reference, "kind": kind, "state": states[p.Status],
				"amount": p.WireAmount, "currency": p.Amount.Currency,
			})
		}
	})
	return mux
}
