// Package demopaytest plays DemoPay on loopback, and describes the adapter to the
// payonce command. Write it from the provider's documentation: with the adapter's own
// code, it would share its mistakes.
package demopaytest

import (
	"crypto/rand"
	"fmt"
	"time"

	"github.com/payonce/payonce/adapters/plugin"
	"github.com/payonce/payonce/adapters/simulator"
	demopay "github.com/payonce/payonce/examples/custom-adapter"
	"github.com/payonce/payonce/sdk/paytype"
)

// Protocols describes DemoPay to the payonce command.
//
// EDIT: if you know the columns of the provider's statements, set Layouts.
func Protocols() []plugin.Protocol {
	return []plugin.Protocol{plugin.New(Simulator(), demopay.New)}
}

// Simulator is DemoPay's side of the wire. Package simulator adds the ledger, the pay
// page and the faults.
//
// EDIT: say what the protocol has, and write and sign its webhook.
func Simulator() simulator.Protocol {
	return simulator.Protocol{
		Name:          "demopay",
		Credentials:   simulator.Credentials{WebhookSecret: demopay.SimulatorWebhookSecret, APIKey: demopay.SimulatorAPIKey},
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
		API: newAPI,
		NewProvider: func(baseURL string, c simulator.Credentials) (paytype.Provider, error) {
			return demopay.New(demopay.Config{BaseURL: baseURL, WebhookSecret: c.WebhookSecret, APIKey: c.APIKey})
		},
		Env: func(baseURL string, c simulator.Credentials) []string {
			return []string{"DEMOPAY_WEBHOOK_SECRET=" + c.WebhookSecret, "DEMOPAY_API_KEY=" + c.APIKey, "DEMOPAY_BASE_URL=" + baseURL}
		},
	}
}
