// Package paydunyatest has PayDunya's wire formats for [simulator.Start].
package paydunyatest

import (
	"crypto/sha512"
	"encoding/hex"
	"net/http"
	"net/url"
	"time"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/internal/published"
	"github.com/payonce/payonce/paydunya"
	"github.com/payonce/payonce/sdk/paytype"
)

const alphanumeric = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

// Live is PayDunya with an account in live mode.
//
// Of [simulator.Credentials] it uses WebhookSecret as the master key, APIKey as
// the private key and APISecret as the application's token. The reference is in
// custom_data as order_id. Money that is not income is a sandbox invoice, whose
// IPN has the right hash. Errors come with HTTP 200, and IPNs are never retried.
func Live() simulator.Protocol {
	p := protocol("paydunya", paydunya.ModeLive, published.PayDunyaLivePrivateKey)
	p.HasNotIncome = true
	return p
}

// Sandbox is [Live] with an account in test mode, whose sandbox invoices count.
func Sandbox() simulator.Protocol {
	return protocol("paydunya-test", paydunya.ModeTest, published.PayDunyaTestPrivateKey)
}

func protocol(name string, mode paydunya.Mode, privateKey string) simulator.Protocol {
	return simulator.Protocol{
		Name: name,
		Credentials: simulator.Credentials{
			WebhookSecret: published.PayDunyaMasterKey,
			APIKey:        privateKey,
			APISecret:     published.PayDunyaToken,
		},
		ReportsAmount:  true,
		PaymentMethods: channels,
		Probes: []simulator.Webhook{
			{Method: http.MethodGet},
			{Method: http.MethodPost},
			{Method: http.MethodPost, Header: http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}, Body: []byte("data=")},
			{Method: http.MethodPost, Header: http.Header{"Content-Type": {"application/json"}}, Body: []byte(`{}`)},
			{Method: http.MethodPost, Header: http.Header{"Content-Type": {"application/json"}}, Body: []byte(`{"data":""}`)},
		},
		NewID: func(order simulator.Order, _ time.Time) string {
			if invoiceMode(order, mode) == paydunya.ModeTest {
				return "test_" + simulator.RandomText(alphanumeric, 10)
			}
			return simulator.RandomText(alphanumeric, 20)
		},
		Open: func(p *simulator.Payment) {
			p.Creation.TransactionID, p.Receipt = p.ID, simulator.RandomText("0123456789", 12)
			p.Checkout.ReturnURL = withToken(p.Checkout.ReturnURL, p.ID)
		},
		Compose: func(p simulator.Payment, c simulator.Credentials) (simulator.Webhook, error) {
			return composeIPN(p, c, mode)
		},
		API: func(backend *simulator.Backend) http.Handler { return newAPI(backend, mode) },
		NewProvider: func(baseURL string, c simulator.Credentials) (paytype.Provider, error) {
			return paydunya.New(paydunya.Config{MasterKey: c.WebhookSecret, PrivateKey: c.APIKey, Token: c.APISecret, Mode: mode, BaseURL: baseURL})
		},
		Env: func(baseURL string, c simulator.Credentials) []string {
			return []string{
				"PAYDUNYA_MASTER_KEY=" + c.WebhookSecret,
				"PAYDUNYA_PRIVATE_KEY=" + c.APIKey,
				"PAYDUNYA_TOKEN=" + c.APISecret,
				"PAYDUNYA_MODE=" + string(mode),
				"PAYDUNYA_BASE_URL=" + baseURL,
			}
		},
	}
}

// Hash returns the value that every IPN and confirm answer of this account
// carries, for a test to check that it was stored nowhere.
func Hash(c simulator.Credentials) string {
	sum := sha512.Sum512([]byte(c.WebhookSecret))
	return hex.EncodeToString(sum[:])
}

func invoiceMode(order simulator.Order, account paydunya.Mode) paydunya.Mode {
	if order.NotIncome {
		return paydunya.ModeTest
	}
	return account
}

func statusWord(status paytype.Status) string {
	switch status {
	case paytype.StatusSucceeded:
		return "completed"
	case paytype.StatusFailed:
		return "cancelled"
	case paytype.StatusPending:
		return "pending"
	default:
		return "under_review"
	}
}

func customer() map[string]string {
	return map[string]string{"name": "Test Payer", "phone": "700000001", "email": "payer@example.com", "payment_method": "wave_senegal"}
}

func composeIPN(p simulator.Payment, c simulator.Credentials, account paydunya.Mode) (simulator.Webhook, error) {
	if p.Status == paytype.StatusPending {
		return simulator.Webhook{}, simulator.ErrNoWebhook
	}
	form := url.Values{
		"data[response_code]":                      {"00"},
		"data[response_text]":                      {"Transaction Found"},
		"data[hash]":                               {Hash(c)},
		"data[invoice][token]":                     {p.ID},
		"data[invoice][pal_is_on]":                 {"0"},
		"data[invoice][total_amount]":              {p.WireAmount},
		"data[invoice][total_amount_without_fees]": {p.WireAmount},
		"data[invoice][description]":               {"Thé & café"},
		"data[actions][callback_url]":              {"https://shop.example/webhooks/paydunya"},
		"data[mode]":                               {string(invoiceMode(p.Order, account))},
		"data[status]":                             {statusWord(p.Status)},
		"data[fail_reason]":                        {""},
	}
	if p.Reference != "" {
		form.Set("data[custom_data][order_id]", p.Reference)
	}
	if p.Status == paytype.StatusSucceeded {
		for name, value := range customer() {
			form.Set("data[customer]["+name+"]", value)
		}
	}
	return simulator.Webhook{Header: http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}, Body: []byte(form.Encode())}, nil
}
