package orangemoneytest

import (
	"encoding/json"
	"errors"
	"net/http"
	"time"
	"unicode/utf8"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
)

type webPayRequest struct {
	MerchantKey string `json:"merchant_key"`
	Currency    string `json:"currency"`
	OrderID     string `json:"order_id"`
	Amount      int64  `json:"amount"`
	ReturnURL   string `json:"return_url"`
	CancelURL   string `json:"cancel_url"`
	NotifURL    string `json:"notif_url"`
	Language    string `json:"lang"`
	Label       string `json:"reference"`
}

func (a webPayAPI) create(w http.ResponseWriter, r *http.Request) {
	var request webPayRequest
	switch err := json.NewDecoder(r.Body).Decode(&request); {
	case r.PathValue("country") != webPayCountry:
		writeWebPayError(w, http.StatusForbidden, 50)
	case err != nil || !a.valid(request):
		writeWebPayError(w, http.StatusBadRequest, 24)
	case request.MerchantKey != a.backend.Credentials().APIKey:
		writeWebPayError(w, http.StatusForbidden, 1202)
	case request.Currency != "OUV":
		writeWebPayError(w, http.StatusForbidden, 1203)
	default:
		a.open(w, request)
	}
}

func (a webPayAPI) valid(r webPayRequest) bool {
	for _, address := range []string{r.ReturnURL, r.CancelURL, r.NotifURL} {
		if !a.backend.AcceptsURL(address) || utf8.RuneCountInString(address) > 120 {
			return false
		}
	}
	return r.Amount > 0 && r.OrderID != "" && utf8.RuneCountInString(r.OrderID) <= 30 && utf8.RuneCountInString(r.Label) <= 30 &&
		(r.Language == "" || r.Language == "fr" || r.Language == "en")
}

func (a webPayAPI) open(w http.ResponseWriter, r webPayRequest) {
	p, err := a.backend.Create(
		simulator.Order{Reference: r.OrderID, Amount: paytype.XOF(r.Amount)},
		simulator.Checkout{WebhookURL: r.NotifURL, ReturnURL: r.ReturnURL, CancelURL: r.CancelURL, Lifetime: 10 * time.Minute, Unique: true},
	)
	switch {
	case errors.Is(err, simulator.ErrRepeated):
		simulator.WriteJSON(w, http.StatusForbidden, webPayError{1204, "Forbidden", "The order_id was used before"})
	case err != nil:
		simulator.WriteJSON(w, http.StatusBadRequest, webPayError{24, "Bad Request", err.Error()})
	default:
		simulator.WriteJSON(w, http.StatusCreated, struct {
			Status     int    `json:"status"`
			Message    string `json:"message"`
			PayToken   string `json:"pay_token"`
			PaymentURL string `json:"payment_url"`
			NotifToken string `json:"notif_token"`
		}{http.StatusCreated, "OK", p.ID, p.Link, p.Creation.Token})
	}
}
