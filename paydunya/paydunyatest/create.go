package paydunyatest

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
)

var channels = []string{"card", "wave-senegal", "orange-money-senegal", "wave-ci", "orange-money-ci", "mtn-ci", "moov-ci"}

// create makes a second invoice for a reference that it has seen. Only the code
// for too small an amount is PayDunya's; 4002 is invented.
func (a api) create(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Invoice struct {
			Total    int64    `json:"total_amount"`
			Channels []string `json:"channels"`
		} `json:"invoice"`
		Store struct {
			Name string `json:"name"`
		} `json:"store"`
		CustomData struct {
			OrderID string `json:"order_id"`
		} `json:"custom_data"`
		Actions map[string]string `json:"actions"`
	}
	valid := json.NewDecoder(r.Body).Decode(&request) == nil && request.Store.Name != ""
	for action, address := range request.Actions {
		valid = valid && (a.backend.AcceptsURL(address) || action != "callback_url" && a.backend.AcceptsAppURL(address))
	}
	for _, channel := range request.Invoice.Channels {
		valid = valid && slices.Contains(channels, channel)
	}
	switch {
	case !valid:
		simulator.WriteJSON(w, http.StatusOK, response{"4002", "An invoice needs a total, a store's name, and valid URLs and channels."})
		return
	case request.Invoice.Total < 200:
		simulator.WriteJSON(w, http.StatusOK, response{"4003", "The total must be at least 200 FCFA."})
		return
	}
	p, err := a.backend.Create(
		simulator.Order{Reference: request.CustomData.OrderID, Amount: paytype.XOF(request.Invoice.Total)},
		simulator.Checkout{
			WebhookURL: request.Actions["callback_url"], ReturnURL: request.Actions["return_url"], CancelURL: request.Actions["cancel_url"],
			Method: strings.Join(request.Invoice.Channels, ","), Lifetime: 24 * time.Hour,
		},
	)
	if err != nil {
		simulator.WriteJSON(w, http.StatusOK, response{"4002", err.Error()})
		return
	}
	simulator.WriteJSON(w, http.StatusOK, struct {
		response
		Description string `json:"description"`
		Token       string `json:"token"`
	}{response{"00", p.Link}, "Checkout Invoice Created", p.ID})
}

// withToken adds the invoice's token to a return URL.
func withToken(address, token string) string {
	if address == "" {
		return ""
	}
	address, fragment, hasFragment := strings.Cut(address, "#")
	if strings.Contains(address, "?") {
		address += "&token=" + token
	} else {
		address += "?token=" + token
	}
	if hasFragment {
		address += "#" + fragment
	}
	return address
}
