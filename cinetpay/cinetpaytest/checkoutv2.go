package cinetpaytest

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/cinetpay"
	"github.com/payonce/payonce/internal/published"
	"github.com/payonce/payonce/sdk/paytype"
)

// CheckoutV2 is the legacy Checkout v2 API.
//
// Of [simulator.Credentials] it uses WebhookSecret as the secret key, ClientID as
// the site id, and APIKey. It notifies pending payments too, and never gives the
// order's reference. CinetPay publishes no retry policy, so there are no retries.
func CheckoutV2() simulator.Protocol {
	return simulator.Protocol{
		Name:          "cinetpay-v2",
		Credentials:   simulator.Credentials{WebhookSecret: published.CinetPayV2SecretKey, ClientID: "100200", APIKey: published.CinetPayV2APIKey},
		ReportsAmount: true,
		Probes:        []simulator.Webhook{{Method: http.MethodGet}},
		NewID:         func(simulator.Order, time.Time) string { return "TX" + simulator.RandomText("0123456789", 14) },
		Open: func(p *simulator.Payment) {
			p.Creation.TransactionID = p.ID
			p.Receipt = simulator.OrangeReceipt("MP", p.CreatedAt)
		},
		Compose: composeV2,
		Sign:    signV2,
		API:     newV2API,
		NewProvider: func(baseURL string, c simulator.Credentials) (paytype.Provider, error) {
			return cinetpay.NewCheckoutV2(cinetpay.CheckoutV2Config{APIKey: c.APIKey, SiteID: c.ClientID, SecretKey: c.WebhookSecret, BaseURL: baseURL})
		},
		Env: func(baseURL string, c simulator.Credentials) []string {
			return []string{
				"CINETPAY_V2_API_KEY=" + c.APIKey,
				"CINETPAY_V2_SITE_ID=" + c.ClientID,
				"CINETPAY_V2_SECRET_KEY=" + c.WebhookSecret,
				"CINETPAY_V2_BASE_URL=" + baseURL,
			}
		},
	}
}

func v2State(status paytype.Status) (code, message, word string) {
	switch status {
	case paytype.StatusSucceeded:
		return "00", "SUCCES", "ACCEPTED"
	case paytype.StatusFailed:
		return "600", "PAYMENT_FAILED", "REFUSED"
	case paytype.StatusPending:
		return "662", "WAITING_CUSTOMER_PAYMENT", "WAITING_FOR_CUSTOMER"
	default:
		return "699", "PAYMENT_UNDER_REVIEW", "UNDER_REVIEW"
	}
}

// v2Fields returns a notification's names and values, in signing order.
func v2Fields(p simulator.Payment, siteID string) [][2]string {
	_, message, _ := v2State(p.Status)
	return [][2]string{
		{"cpm_site_id", siteID},
		{"cpm_trans_id", p.ID},
		{"cpm_trans_date", p.CreatedAt.UTC().Format(time.DateTime)},
		{"cpm_amount", p.WireAmount},
		{"cpm_currency", p.Amount.Currency},
		{"signature", "opaque"},
		{"payment_method", "OM"},
		{"cel_phone_num", "0700000000"},
		{"cpm_phone_prefixe", "225"},
		{"cpm_language", "fr"},
		{"cpm_version", "V4"},
		{"cpm_payment_config", "SINGLE"},
		{"cpm_page_action", "PAYMENT"},
		{"cpm_custom", ""},
		{"cpm_designation", "Thé & café"},
		{"cpm_error_message", message},
	}
}

func composeV2(p simulator.Payment, c simulator.Credentials) (simulator.Webhook, error) {
	var pairs []string
	for _, field := range v2Fields(p, c.ClientID) {
		if field[1] != "" {
			pairs = append(pairs, field[0]+"="+url.QueryEscape(field[1]))
		}
	}
	return simulator.Webhook{Header: http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}, Body: []byte(strings.Join(pairs, "&"))}, nil
}

func signV2(w *simulator.Webhook, c simulator.Credentials, _ time.Time) {
	form, _ := url.ParseQuery(string(w.Body)) // a test may sign a broken body
	mac := hmac.New(sha256.New, []byte(c.WebhookSecret))
	for _, field := range v2Fields(simulator.Payment{}, "") {
		mac.Write([]byte(form.Get(field[0])))
	}
	w.Header.Set("X-Token", hex.EncodeToString(mac.Sum(nil)))
}

type v2Answer struct {
	Code       string  `json:"code"`
	Message    string  `json:"message"`
	ResponseID string  `json:"api_response_id"`
	Data       *v2Data `json:"data,omitempty"`
}

type v2Data struct {
	Amount      string  `json:"amount"`
	Currency    string  `json:"currency"`
	Status      string  `json:"status"`
	Method      string  `json:"payment_method"`
	Metadata    *string `json:"metadata"`
	OperatorID  *string `json:"operator_id"`
	PaymentDate string  `json:"payment_date"`
}

func newV2API(backend *simulator.Backend) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v2/payment/check", func(w http.ResponseWriter, r *http.Request) {
		statusCode, answer := checkV2(backend, r)
		answer.ResponseID = simulator.RandomText("0123456789", 14)
		simulator.WriteJSON(w, statusCode, answer)
	})
	return mux
}

// checkV2 gives HTTP statuses that say little, since CinetPay documents none.
func checkV2(backend *simulator.Backend, r *http.Request) (statusCode int, answer v2Answer) {
	var query struct {
		APIKey        string `json:"apikey"`
		SiteID        string `json:"site_id"`
		TransactionID string `json:"transaction_id"`
	}
	err := json.NewDecoder(r.Body).Decode(&query)
	p, found := backend.Find(query.TransactionID)
	switch credentials := backend.Credentials(); {
	case err != nil, query.TransactionID == "":
		return http.StatusBadRequest, v2Answer{Code: "608", Message: "MINIMUM_REQUIRED_FIELDS"}
	case !backend.Accepts(query.APIKey, credentials.APIKey):
		return http.StatusOK, v2Answer{Code: "609", Message: "AUTH_NOT_FOUND"}
	case query.SiteID != credentials.ClientID:
		return http.StatusOK, v2Answer{Code: "613", Message: "ERROR_SITE_ID_NOTVALID"}
	case !found:
		return http.StatusNotFound, v2Answer{Code: "404", Message: "TRANSACTION_NOT_FOUND"}
	}
	answer.Data = &v2Data{Amount: p.WireAmount, Currency: p.Amount.Currency, Method: "OM", PaymentDate: " "}
	answer.Code, answer.Message, answer.Data.Status = v2State(p.Status)
	switch p.Status {
	case paytype.StatusSucceeded:
		answer.Data.OperatorID, answer.Data.PaymentDate = &p.Receipt, p.SettledAt.UTC().Format(time.DateTime)
	case paytype.StatusFailed:
		return http.StatusBadRequest, answer
	}
	return http.StatusOK, answer
}
