// Package cinetpaytest has CinetPay's wire formats for [simulator.Start].
package cinetpaytest

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/cinetpay"
	"github.com/payonce/payonce/internal/published"
	"github.com/payonce/payonce/sdk/paytype"
)

const (
	loginPath = "/v1/oauth/login"
	hexDigits = "0123456789abcdef"
)

// V1 is API v1, the current one.
//
// Of [simulator.Credentials] it uses APIKey, and APISecret as the password. The
// merchant_transaction_id is [simulator.Order.AttemptID], which the creation call
// takes only once. Each login cancels the earlier tokens. Errors come as HTTP 422,
// but a refused creation as 200.
func V1() simulator.Protocol {
	return simulator.Protocol{
		Name:             "cinetpay",
		Credentials:      simulator.Credentials{APIKey: published.CinetPayAPIKey, APISecret: published.CinetPayAPIPassword},
		FindsByReference: true,
		Redelivery:       simulator.Redelivery{Pauses: []time.Duration{time.Minute, 5 * time.Minute, 30 * time.Minute, 2 * time.Hour, 6 * time.Hour}},
		PaymentMethods:   v1Methods,
		Probes:           []simulator.Webhook{{Method: http.MethodGet}},
		LoginPath:        loginPath,
		NewID:            func(simulator.Order, time.Time) string { return simulator.RandomText(hexDigits, 32) },
		Open: func(p *simulator.Payment) {
			p.Creation = simulator.Creation{TransactionID: p.ID, Token: simulator.RandomText(hexDigits, 32)}
		},
		Compose: composeV1,
		API:     newV1API,
		NewProvider: func(baseURL string, c simulator.Credentials) (paytype.Provider, error) {
			return cinetpay.New(cinetpay.Config{APIKey: c.APIKey, APIPassword: c.APISecret, BaseURL: baseURL})
		},
		Env: func(baseURL string, c simulator.Credentials) []string {
			return []string{"CINETPAY_API_KEY=" + c.APIKey, "CINETPAY_API_PASSWORD=" + c.APISecret, "CINETPAY_BASE_URL=" + baseURL}
		},
	}
}

type v1Result struct {
	Code        int    `json:"code"`
	Status      string `json:"status"`
	Description string `json:"description,omitempty"`
}

type v1Payment struct {
	MerchantID    string            `json:"merchant_transaction_id"`
	TransactionID string            `json:"transaction_id"`
	User          map[string]string `json:"user"`
}

func newV1Payment(p simulator.Payment) v1Payment {
	payment := v1Payment{MerchantID: p.AttemptID, TransactionID: p.ID}
	if p.Status == paytype.StatusSucceeded {
		payment.User = map[string]string{"name": "Test Payer", "email": "payer@example.com", "phone_number": "+2250700000000"}
	}
	return payment
}

func composeV1(p simulator.Payment, _ simulator.Credentials) (simulator.Webhook, error) {
	if p.Status == paytype.StatusPending {
		return simulator.Webhook{}, simulator.ErrNoWebhook
	}
	body, err := json.Marshal(struct {
		Token string `json:"notify_token"`
		v1Payment
	}{p.Creation.Token, newV1Payment(p)})
	return simulator.Webhook{Header: http.Header{"Content-Type": {"application/json"}}, Body: body}, err
}

type v1API struct{ backend *simulator.Backend }

func newV1API(backend *simulator.Backend) http.Handler {
	a := v1API{backend}
	mux := http.NewServeMux()
	mux.HandleFunc("POST "+loginPath, a.login)
	mux.HandleFunc("GET /v1/payment/{id}", a.guard(a.status))
	mux.HandleFunc("POST /v1/payment", a.guard(a.create))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// CinetPay's firewall turns away the default agents of HTTP libraries.
		if agent := r.UserAgent(); agent == "" || strings.HasPrefix(agent, "Go-http-client") {
			http.Error(w, "error code: 1010", http.StatusForbidden)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func (a v1API) login(w http.ResponseWriter, r *http.Request) {
	var keys struct {
		Key      string `json:"api_key"`
		Password string `json:"api_password"`
	}
	switch credentials := a.backend.Credentials(); {
	case json.NewDecoder(r.Body).Decode(&keys) != nil:
		writeV1Error(w, 1004, "INVALID_PARAMS")
	case keys.Key != credentials.APIKey || !a.backend.Accepts(keys.Password, credentials.APISecret):
		writeV1Error(w, 1005, "INVALID_CREDENTIALS")
	default:
		a.backend.RevokeTokens()
		simulator.WriteJSON(w, http.StatusOK, struct {
			v1Result
			AccessToken string `json:"access_token"`
			TokenType   string `json:"token_type"`
			ExpiresIn   int    `json:"expires_in"`
		}{v1Result{Code: 200, Status: "OK"}, a.backend.IssueToken(24 * time.Hour), "bearer", 86400})
	}
}

func (a v1API) guard(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch valid, expired := a.backend.CheckToken(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")); {
		case expired:
			writeV1Error(w, 1003, "EXPIRED_TOKEN")
		case !valid:
			writeV1Error(w, 1002, "INVALID_TOKEN")
		default:
			next(w, r)
		}
	}
}

func (a v1API) status(w http.ResponseWriter, r *http.Request) {
	p, found := a.find(r.PathValue("id"))
	if !found {
		writeV1Error(w, 404, "NOT_FOUND")
		return
	}
	simulator.WriteJSON(w, http.StatusOK, struct {
		v1Result
		v1Payment
	}{v1State(p.Status), newV1Payment(p)})
}

// find takes either id. Where a merchant id repeats, the paid attempt stands for
// it, otherwise the latest.
func (a v1API) find(id string) (p simulator.Payment, found bool) {
	if p, found = a.backend.Find(id); found {
		return p, true
	}
	for _, attempt := range a.backend.FindByAttempt(id) {
		if p.Status != paytype.StatusSucceeded {
			p, found = attempt, true
		}
	}
	return p, found
}

func v1State(status paytype.Status) v1Result {
	switch status {
	case paytype.StatusSucceeded:
		return v1Result{Code: 100, Status: "SUCCESS"}
	case paytype.StatusFailed:
		return v1Result{Code: 2010, Status: "FAILED"}
	case paytype.StatusPending:
		return v1Result{Code: 2001, Status: "INITIATED"}
	default:
		return v1Result{Code: 2099, Status: "UNDER_REVIEW"}
	}
}

func writeV1Error(w http.ResponseWriter, code int, word string) {
	simulator.WriteJSON(w, http.StatusUnprocessableEntity, v1Result{code, word, "The request was not processed"})
}
