package orangemoneytest

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/internal/published"
	"github.com/payonce/payonce/orangemoney"
	"github.com/payonce/payonce/sdk/paytype"
)

// SonatelSigned is Sonatel with signed callbacks.
//
// Of [simulator.Credentials] it uses WebhookSecret, ClientID, and APISecret as
// the client secret. The merchant gets no id at creation, and the search lists a
// payment only once it is paid or failed. Money that is not income is a cash-in.
// The merchant code is 123456. A QR code's image is a placeholder.
func SonatelSigned() simulator.Protocol {
	p := sonatel("sonatel", "SONATEL_SIGNING_SECRET", func(secret string) orangemoney.SonatelConfig {
		return orangemoney.SonatelConfig{SigningSecrets: []string{secret}}
	})
	p.SignsOutcome, p.SignsTime = true, true
	p.Sign = func(w *simulator.Webhook, c simulator.Credentials, at time.Time) {
		mac := hmac.New(sha256.New, []byte(c.WebhookSecret))
		mac.Write(fmt.Appendf(nil, "%d,%s", at.Unix(), w.Body))
		w.Header.Set("X-Sonatel-Signature", fmt.Sprintf("t=%d,v1=%x", at.Unix(), mac.Sum(nil)))
	}
	return p
}

// SonatelStaticKey is [SonatelSigned] with WebhookSecret sent as the callback
// key, and no signature.
func SonatelStaticKey() simulator.Protocol {
	p := sonatel("sonatel-key", "SONATEL_CALLBACK_KEY", func(secret string) orangemoney.SonatelConfig {
		return orangemoney.SonatelConfig{CallbackKey: secret}
	})
	p.Sign = func(w *simulator.Webhook, c simulator.Credentials, _ time.Time) {
		w.Header.Set("Authorization", "Basic "+c.WebhookSecret)
	}
	return p
}

func sonatel(name, secretVariable string, configure func(secret string) orangemoney.SonatelConfig) simulator.Protocol {
	// Sonatel backs off exponentially. It does not publish the count.
	pauses := make([]time.Duration, 12)
	for i := range pauses {
		pauses[i] = 5 * time.Second << i
	}
	return simulator.Protocol{
		Name:             name,
		Credentials:      simulator.Credentials{WebhookSecret: published.SonatelWebhookSecret, ClientID: "simulated-client", APISecret: published.SonatelClientSecret},
		ReportsAmount:    true,
		FindsByReference: true,
		HasNotIncome:     true,
		Redelivery:       simulator.Redelivery{Pauses: pauses, GivesUpOn4xx: true},
		Probes:           []simulator.Webhook{{Method: http.MethodHead}, {Method: http.MethodOptions}},
		LoginPath:        sonatelLoginPath,
		RateLimitBody:    `{"type":"about:blank","title":"Too Many Requests","status":"429","code":"9"}`,
		NewID:            newSonatelID,
		Books:            sonatelBooks,
		Open:             func(p *simulator.Payment) { p.Receipt = p.ID },
		Compose:          composeSonatel,
		API:              newSonatelAPI,
		NewProvider: func(baseURL string, c simulator.Credentials) (paytype.Provider, error) {
			config := configure(c.WebhookSecret)
			config.ClientID, config.ClientSecret, config.BaseURL = c.ClientID, c.APISecret, baseURL
			config.MerchantCode = sonatelMerchantCode
			return orangemoney.NewSonatel(config)
		},
		Env: func(baseURL string, c simulator.Credentials) []string {
			return []string{
				"SONATEL_CLIENT_ID=" + c.ClientID,
				"SONATEL_CLIENT_SECRET=" + c.APISecret,
				secretVariable + "=" + c.WebhookSecret,
				"SONATEL_MERCHANT_CODE=" + sonatelMerchantCode,
				"SONATEL_BASE_URL=" + baseURL,
			}
		},
	}
}

func newSonatelID(order simulator.Order, now time.Time) string {
	prefix := "MP"
	if order.NotIncome {
		prefix = "CI"
	}
	return simulator.OrangeReceipt(prefix, now)
}

type sonatelAmount struct {
	Value json.Number `json:"value"`
	Unit  string      `json:"unit"`
}

type sonatelParty struct {
	IDType string `json:"idType"`
	ID     string `json:"id"`
}

type sonatelTransaction struct {
	Amount        sonatelAmount `json:"amount"`
	Partner       sonatelParty  `json:"partner"`
	Customer      sonatelParty  `json:"customer"`
	Reference     string        `json:"reference,omitempty"`
	Type          string        `json:"type"`
	Channel       string        `json:"channel"`
	TransactionID string        `json:"transactionId"`
	PaymentMethod string        `json:"paymentMethod,omitempty"`
	Status        string        `json:"status"`
	CreatedAt     string        `json:"createdAt,omitempty"`
	UpdatedAt     string        `json:"updatedAt,omitempty"`
}

func newSonatelTransaction(p simulator.Payment) sonatelTransaction {
	t := sonatelTransaction{
		Amount:        sonatelAmount{json.Number(p.WireAmount), p.Amount.Currency},
		Partner:       sonatelParty{"CODE", sonatelMerchantCode},
		Customer:      sonatelParty{"MSISDN", "770000000"},
		Reference:     p.Reference,
		Type:          "MERCHANT_PAYMENT",
		Channel:       "API",
		TransactionID: p.ID,
		Status:        "UNDER_REVIEW",
	}
	switch p.Status {
	case paytype.StatusSucceeded:
		t.Status = "SUCCESS"
	case paytype.StatusFailed:
		t.Status = "FAILED"
	}
	if p.NotIncome {
		t.Type = "CASHIN"
	}
	return t
}

func composeSonatel(p simulator.Payment, _ simulator.Credentials) (simulator.Webhook, error) {
	if p.Status == paytype.StatusPending {
		return simulator.Webhook{}, simulator.ErrNoWebhook
	}
	callback := newSonatelTransaction(p)
	callback.PaymentMethod = "QRCODE"
	body, err := json.Marshal(callback)
	hex := simulator.RandomText("0123456789abcdef", 30)
	return simulator.Webhook{
		Header: http.Header{
			"Content-Type":              {"application/json"},
			"User-Agent":                {"Sonatel-Client/1.0"},
			"X-Sonatel-Idempotency-Key": {fmt.Sprintf("%s-%s-4%s-a%s-%s", hex[:8], hex[8:12], hex[12:15], hex[15:18], hex[18:])},
		},
		Body: body,
	}, err
}
