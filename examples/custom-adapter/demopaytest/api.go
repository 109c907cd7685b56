package demopaytest

import (
	"encoding/json"
	"net/http"
	"time"
	"unicode/utf8"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
)

// EDIT: give the provider's status words, and invent one for StatusUnknown.
var states = map[paytype.Status]string{
	paytype.StatusPending:   "open",
	paytype.StatusSucceeded: "paid",
	paytype.StatusFailed:    "declined",
	simulator.StatusUnknown: "in_review",
}

type api struct{ backend *simulator.Backend }

// EDIT: serve the provider's calls, with its own errors and refusals.
func newAPI(backend *simulator.Backend) http.Handler {
	a := api{backend}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /charges/{id}", a.status)
	mux.HandleFunc("POST /charges", a.create)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !backend.Accepts(r.Header.Get("Authorization"), "Bearer "+backend.Credentials().APIKey) {
			simulator.WriteJSON(w, http.StatusUnauthorized, map[string]string{"error": "bad_key"})
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func (a api) status(w http.ResponseWriter, r *http.Request) {
	p, found := a.backend.Find(r.PathValue("id"))
	if !found {
		simulator.WriteJSON(w, http.StatusNotFound, map[string]string{"error": "no_such_charge"})
		return
	}
	kind, state := "sale", states[p.Status]
	if p.NotIncome {
		kind = "payout"
	}
	if p.Status == paytype.StatusPending && !p.ExpiresAt.IsZero() && !a.backend.Now().Before(p.ExpiresAt) {
		state = "timed_out"
	}
	simulator.WriteJSON(w, http.StatusOK, map[string]string{
		"id": p.ID, "order": p.Reference, "kind": kind, "state": state, "amount": p.WireAmount, "currency": p.Amount.Currency,
	})
}

func (a api) create(w http.ResponseWriter, r *http.Request) {
	refuse := func(reason string) {
		simulator.WriteJSON(w, http.StatusUnprocessableEntity, map[string]string{"error": "refused", "reason": reason})
	}
	var fields map[string]string
	if err := json.NewDecoder(r.Body).Decode(&fields); err != nil {
		refuse("the body is not JSON")
		return
	}
	amount, err := paytype.ParseMoney(fields["amount"], fields["currency"])
	switch {
	case err != nil, amount.Minor < 100:
		refuse("the amount must be at least 100")
		return
	case utf8.RuneCountInString(fields["label"]) > 60:
		refuse("the label is too long")
		return
	case !a.backend.AcceptsURL(fields["return_url"]), !a.backend.AcceptsURL(fields["cancel_url"]):
		refuse("a URL is not valid")
		return
	}
	p, err := a.backend.Create(
		simulator.Order{Reference: fields["order"], Amount: amount},
		simulator.Checkout{ReturnURL: fields["return_url"], CancelURL: fields["cancel_url"], WebhookURL: fields["webhook_url"], Lifetime: time.Hour},
	)
	if err != nil {
		refuse(err.Error())
		return
	}
	simulator.WriteJSON(w, http.StatusCreated, map[string]string{"id": p.ID, "url": p.Link})
}
