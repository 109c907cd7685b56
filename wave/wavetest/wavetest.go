// Package wavetest is Wave's wire format for [simulator.Start].
//
// Of [simulator.Credentials] it uses WebhookSecret, APIKey and, only if it is
// set, APISecret as the request-signing secret. Money that is not income is a
// merchant.payment_received event. A creation call names no webhook URL: give one
// to [simulator.Simulator.SetWebhookURL].
package wavetest

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/internal/published"
	"github.com/payonce/payonce/sdk/paytype"
	"github.com/payonce/payonce/wave"
)

// Signed is Wave with signed webhooks.
func Signed() simulator.Protocol {
	p := protocol("wave", wave.ModeSigned)
	p.SignsOutcome, p.SignsTime = true, true
	p.Sign = func(w *simulator.Webhook, c simulator.Credentials, at time.Time) {
		w.Header.Set("Wave-Signature", signature(c.WebhookSecret, at.Unix(), w.Body))
	}
	p.Env = func(baseURL string, c simulator.Credentials) []string {
		return []string{"WAVE_WEBHOOK_SECRET=" + c.WebhookSecret, "WAVE_API_KEY=" + c.APIKey, "WAVE_BASE_URL=" + baseURL}
	}
	return p
}

// Bearer is Wave with the shared secret sent as a bearer token. It has no Env,
// as the shop example has no such account.
func Bearer() simulator.Protocol {
	p := protocol("wave-bearer", wave.ModeBearer)
	p.Sign = func(w *simulator.Webhook, c simulator.Credentials, _ time.Time) {
		w.Header.Set("Authorization", "Bearer "+c.WebhookSecret)
	}
	return p
}

const (
	digits = "0123456789"
	lower  = "abcdefghijklmnopqrstuvwxyz"
	upper  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

func protocol(name string, mode wave.Mode) simulator.Protocol {
	return simulator.Protocol{
		Name:             name,
		Credentials:      simulator.Credentials{WebhookSecret: published.WaveWebhookSecret, APIKey: published.WaveAPIKey},
		ReportsAmount:    true,
		FindsByReference: true,
		HasNotIncome:     true,
		Books:            bookkeeping,
		// Wave retries for three days. It does not publish the intervals.
		Redelivery: simulator.Redelivery{
			Timeout: 5 * time.Second,
			Pauses:  append([]time.Duration{10 * time.Second, time.Minute, 10 * time.Minute}, slices.Repeat([]time.Duration{time.Hour}, 71)...),
		},
		RateLimitBody: `{"code":"too-many-requests","message":"Slow down."}`,
		NewID: func(order simulator.Order, _ time.Time) string {
			if order.NotIncome {
				return "T_" + simulator.RandomText(upper+digits, 10)
			}
			return "cos-" + simulator.RandomText(lower+digits, 13)
		},
		Open: func(p *simulator.Payment) {
			p.Creation.TransactionID = p.ID
			p.Receipt = "T" + simulator.RandomText(upper+digits, 10)
		},
		Compose: compose,
		API:     newAPI,
		NewProvider: func(baseURL string, c simulator.Credentials) (paytype.Provider, error) {
			return wave.New(wave.Config{
				Mode:                 mode,
				WebhookSecrets:       []string{c.WebhookSecret},
				APIKey:               c.APIKey,
				RequestSigningSecret: c.APISecret,
				BaseURL:              baseURL,
			})
		},
	}
}

func signature(secret string, seconds int64, body []byte) string {
	t := strconv.FormatInt(seconds, 10)
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(append([]byte(t), body...))
	return "t=" + t + ",v1=" + hex.EncodeToString(mac.Sum(nil))
}

func compose(p simulator.Payment, _ simulator.Credentials) (simulator.Webhook, error) {
	switch {
	case p.Status == paytype.StatusPending, p.NotIncome && p.Status != paytype.StatusSucceeded:
		return simulator.Webhook{}, simulator.ErrNoWebhook
	case p.NotIncome:
		return event("merchant.payment_received", merchantPayment{
			ID: p.ID, Amount: p.WireAmount, Fee: "0", Currency: p.Amount.Currency,
			SenderMobile: "+221700000001", MerchantName: businessName, WhenCreated: timestamp(p.SettledAt),
		})
	case p.Status == paytype.StatusFailed:
		return event("checkout.session.payment_failed", failedAttempt{
			ID: p.ID, PaymentStatus: "failed", CheckoutStatus: "failed", LastPaymentError: insufficientFunds,
		})
	default:
		return event("checkout.session.completed", newSession(p, p.SettledAt))
	}
}

func event[Data session | failedAttempt | merchantPayment](eventType string, data Data) (simulator.Webhook, error) {
	body, err := json.Marshal(struct {
		ID   string `json:"id"`
		Type string `json:"type"`
		Data Data   `json:"data"`
	}{"AE_" + simulator.RandomText(lower+upper+digits, 12), eventType, data})
	return simulator.Webhook{Header: http.Header{"Content-Type": {"application/json"}}, Body: body}, err
}
