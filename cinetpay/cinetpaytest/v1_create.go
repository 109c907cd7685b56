package cinetpaytest

import (
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
)

var (
	emailShape = regexp.MustCompile(`^[^@\s]+@[^@\s]+$`)

	// The simulated account is Ivorian, and takes only that country's mobile numbers.
	phoneShape = regexp.MustCompile(`^(\+225(01|05|07)[0-9]{8})?$`)
	v1Methods  = []string{"OM_CI", "MTN_CI", "MOOV_CI", "WAVE_CI"}
)

type v1Request struct {
	MerchantID  string `json:"merchant_transaction_id"`
	Amount      int    `json:"amount"`
	Currency    string `json:"currency"`
	Language    string `json:"lang"`
	Designation string `json:"designation"`
	FirstName   string `json:"client_first_name"`
	LastName    string `json:"client_last_name"`
	Email       string `json:"client_email"`
	Phone       string `json:"client_phone_number"`
	Method      string `json:"payment_method"`
	SuccessURL  string `json:"success_url"`
	FailedURL   string `json:"failed_url"`
	NotifyURL   string `json:"notify_url"`
}

type v1Details struct {
	v1Result
	Message string              `json:"message,omitempty"`
	Errors  map[string][]string `json:"errors,omitempty"`
}

type v1Created struct {
	v1Result
	MerchantID    string    `json:"merchant_transaction_id,omitempty"`
	TransactionID string    `json:"transaction_id"`
	NotifyToken   string    `json:"notify_token"`
	PaymentToken  string    `json:"payment_token"`
	PaymentURL    string    `json:"payment_url,omitempty"`
	Details       v1Details `json:"details"`
}

// create answers HTTP 200 and "OK" whatever its details say.
func (a v1API) create(w http.ResponseWriter, r *http.Request) {
	var request v1Request
	if json.NewDecoder(r.Body).Decode(&request) != nil {
		writeV1Error(w, 1004, "INVALID_PARAMS")
		return
	}
	answer := v1Created{
		v1Result:      v1Result{Code: 200, Status: "OK"},
		TransactionID: "ER-P-1000001-" + request.MerchantID,
		NotifyToken:   simulator.RandomText(hexDigits, 32),
		PaymentToken:  simulator.RandomText(hexDigits, 64),
		Details:       v1Details{v1Result{Code: 1004, Status: "INVALID_PARAMS"}, "Paramètres invalides", a.invalidFields(request)},
	}
	if len(answer.Details.Errors) > 0 {
		simulator.WriteJSON(w, http.StatusOK, answer)
		return
	}
	amount, _ := paytype.ParseMoney(strconv.Itoa(request.Amount), request.Currency) // both are checked
	p, err := a.backend.Create(
		simulator.Order{Reference: request.MerchantID, Amount: amount},
		simulator.Checkout{WebhookURL: request.NotifyURL, ReturnURL: request.SuccessURL, CancelURL: request.FailedURL, Method: request.Method, Unique: true},
	)
	switch {
	case errors.Is(err, simulator.ErrRepeated):
		answer.Details = v1Details{v1Result: v1Result{Code: 1200, Status: "TRANSACTION_EXIST"}}
	case err != nil:
		answer.Details.Message = err.Error()
	default:
		answer.MerchantID, answer.TransactionID, answer.NotifyToken, answer.PaymentURL = p.AttemptID, p.ID, p.Creation.Token, p.Link
		answer.Details = v1Details{v1Result: v1State(paytype.StatusPending)}
	}
	simulator.WriteJSON(w, http.StatusOK, answer)
}

func (a v1API) invalidFields(r v1Request) map[string][]string {
	sized := func(text string, least, most int) bool {
		return utf8.RuneCountInString(text) >= least && utf8.RuneCountInString(text) <= most
	}
	link := func(address string) bool { return a.backend.AcceptsURL(address) && sized(address, 1, 120) }
	invalid := map[string][]string{}
	for field, valid := range map[string]bool{
		"merchant_transaction_id": sized(r.MerchantID, 1, 30),
		"amount":                  r.Amount >= 100 && r.Amount <= 2_500_000 || r.Amount > 0 && r.Currency != "XOF" && r.Currency != "XAF",
		"payment_method":          r.Method == "" || slices.Contains(v1Methods, r.Method),
		"currency":                slices.Contains([]string{"XOF", "XAF", "GNF", "CDF", "USD"}, r.Currency),
		"lang":                    r.Language == "fr" || r.Language == "en",
		"designation":             r.Designation != "",
		"client_first_name":       sized(r.FirstName, 2, 255),
		"client_last_name":        sized(r.LastName, 2, 255),
		"client_email":            emailShape.MatchString(r.Email),
		"client_phone_number":     phoneShape.MatchString(r.Phone),
		"success_url":             link(r.SuccessURL),
		"failed_url":              link(r.FailedURL),
		"notify_url":              link(r.NotifyURL),
	} {
		if !valid {
			invalid[field] = []string{"Ce champ est invalide."}
		}
	}
	return invalid
}
