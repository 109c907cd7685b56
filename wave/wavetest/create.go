package wavetest

import (
	"encoding/json"
	"net/http"
	"regexp"
	"unicode/utf8"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
)

var (
	francsShape = regexp.MustCompile(`^[1-9][0-9]*$`)
	amountShape = regexp.MustCompile(`^(0|[1-9][0-9]*)(\.[0-9]{1,2})?$`)
)

// create makes a second payable session for a reference that it has seen.
func (a api) create(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Amount     string `json:"amount"`
		Currency   string `json:"currency"`
		Reference  string `json:"client_reference"`
		SuccessURL string `json:"success_url"`
		ErrorURL   string `json:"error_url"`
	}
	decodeErr := json.NewDecoder(r.Body).Decode(&request)
	amount, amountErr := paytype.ParseMoney(request.Amount, request.Currency)
	var bad string
	switch {
	case decodeErr != nil:
		bad = "body"
	case !paytype.IsCurrency(request.Currency):
		bad = "currency"
	case amountErr != nil, amount.Minor == 0, !amountShape.MatchString(request.Amount), request.Currency == "XOF" && !francsShape.MatchString(request.Amount):
		bad = "amount"
	case utf8.RuneCountInString(request.Reference) > 255:
		bad = "client_reference"
	case !a.backend.AcceptsURL(request.SuccessURL):
		bad = "success_url"
	case !a.backend.AcceptsURL(request.ErrorURL):
		bad = "error_url"
	}
	if bad != "" {
		simulator.WriteJSON(w, http.StatusBadRequest, struct {
			problem
			Details []map[string]string `json:"details"`
		}{problem{"request-validation-error", "The request is not valid."}, []map[string]string{{"loc": bad, "msg": "invalid value"}}})
		return
	}
	p, err := a.backend.Create(
		simulator.Order{Reference: request.Reference, Amount: amount},
		simulator.Checkout{ReturnURL: request.SuccessURL, CancelURL: request.ErrorURL, Lifetime: sessionLife},
	)
	if err != nil {
		simulator.WriteJSON(w, http.StatusBadRequest, problem{"request-validation-error", err.Error()})
		return
	}
	simulator.WriteJSON(w, http.StatusOK, newSession(p, a.backend.Now()))
}

func (a api) expire(w http.ResponseWriter, r *http.Request) {
	switch p, found := a.backend.Find(r.PathValue("id")); {
	case !found || p.NotIncome:
		simulator.WriteJSON(w, http.StatusNotFound, noSuchSession)
	case !a.backend.Expire(p.ID):
		// Wave's code for this is not published.
		simulator.WriteJSON(w, http.StatusConflict, problem{"conflict", "The session is complete or has expired."})
	}
}
