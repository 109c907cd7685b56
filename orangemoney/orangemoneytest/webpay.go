package orangemoneytest

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/internal/published"
	"github.com/payonce/payonce/orangemoney"
	"github.com/payonce/payonce/sdk/paytype"
)

const (
	webPayCountry   = "dev"
	webPayLoginPath = "/oauth/v3/token"
	hexDigits       = "0123456789abcdef"
)

// WebPay is the Web Payment API's sandbox.
//
// Of [simulator.Credentials] it uses ClientID, APISecret as the client secret and
// APIKey as the merchant key. The order_id is [simulator.Order.AttemptID], which
// the creation call takes only once. That call wants OUV, which the ledger
// records as XOF. The status API finds a payment only by its
// pay_token, order_id and amount together; the error for any other is invented,
// as Orange publishes none. Notifications are never retried.
func WebPay() simulator.Protocol {
	return simulator.Protocol{
		Name:              "webpay",
		Credentials:       simulator.Credentials{ClientID: "simulated-client", APIKey: published.WebPayMerchantKey, APISecret: published.WebPayClientSecret},
		NeverSaysNotFound: true,
		LoginPath:         webPayLoginPath,
		RateLimitBody:     `{"code":53,"message":"Too many requests","description":"Quota used up"}`,
		NewID:             func(simulator.Order, time.Time) string { return "v1" + simulator.RandomText(hexDigits, 62) },
		Open: func(p *simulator.Payment) {
			p.Creation = simulator.Creation{TransactionID: p.ID, Token: simulator.RandomText(hexDigits, 32)}
			if p.AttemptID != p.Reference {
				p.Creation.Data = map[string]string{"order_id": p.AttemptID}
			}
			p.Receipt = simulator.OrangeReceipt("MP", p.CreatedAt)
		},
		Compose: composeWebPay,
		API:     newWebPayAPI,
		NewProvider: func(baseURL string, c simulator.Credentials) (paytype.Provider, error) {
			return orangemoney.NewWebPay(orangemoney.WebPayConfig{ClientID: c.ClientID, ClientSecret: c.APISecret, MerchantKey: c.APIKey, Country: webPayCountry, BaseURL: baseURL})
		},
		Env: func(baseURL string, c simulator.Credentials) []string {
			return []string{
				"WEBPAY_CLIENT_ID=" + c.ClientID,
				"WEBPAY_CLIENT_SECRET=" + c.APISecret,
				"WEBPAY_MERCHANT_KEY=" + c.APIKey,
				"WEBPAY_COUNTRY=" + webPayCountry,
				"WEBPAY_BASE_URL=" + baseURL,
			}
		},
	}
}

type webPayState struct {
	Status     string `json:"status"`
	NotifToken string `json:"notif_token,omitempty"`
	OrderID    string `json:"order_id,omitempty"`
	TxnID      string `json:"txnid,omitempty"`
}

func newWebPayState(p simulator.Payment) webPayState {
	switch p.Status {
	case paytype.StatusSucceeded:
		return webPayState{Status: "SUCCESS", TxnID: p.Receipt}
	case paytype.StatusFailed:
		return webPayState{Status: "FAILED"}
	case paytype.StatusPending:
		return webPayState{Status: "INITIATED"}
	default:
		return webPayState{Status: "UNDER_REVIEW"}
	}
}

func composeWebPay(p simulator.Payment, _ simulator.Credentials) (simulator.Webhook, error) {
	if p.Status == paytype.StatusPending {
		return simulator.Webhook{}, simulator.ErrNoWebhook
	}
	notification := newWebPayState(p)
	notification.NotifToken = p.Creation.Token
	body, err := json.Marshal(notification)
	// Orange states no content type, so none is sent.
	return simulator.Webhook{Body: body}, err
}

type webPayAPI struct{ backend *simulator.Backend }

func newWebPayAPI(backend *simulator.Backend) http.Handler {
	a := webPayAPI{backend}
	mux := http.NewServeMux()
	mux.HandleFunc("POST "+webPayLoginPath, a.login)
	mux.HandleFunc("POST /orange-money-webpay/{country}/v1/transactionstatus", a.guard(a.status))
	mux.HandleFunc("POST /orange-money-webpay/{country}/v1/webpayment", a.guard(a.create))
	return mux
}

func (a webPayAPI) login(w http.ResponseWriter, r *http.Request) {
	id, secret, _ := r.BasicAuth()
	switch credentials := a.backend.Credentials(); {
	case r.Header.Get("Accept") != "application/json":
		writeWebPayError(w, http.StatusNotAcceptable, 62)
	case r.PostFormValue("grant_type") != "client_credentials":
		simulator.WriteJSON(w, http.StatusBadRequest, map[string]string{"error": "invalid_grant"})
	case id != credentials.ClientID || !a.backend.Accepts(secret, credentials.APISecret):
		simulator.WriteJSON(w, http.StatusUnauthorized, map[string]string{"error": "invalid_client"})
	default:
		simulator.WriteJSON(w, http.StatusOK, map[string]string{"token_type": "Bearer", "access_token": a.backend.IssueToken(time.Hour), "expires_in": "3600"})
	}
}

func (a webPayAPI) guard(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch valid, expired := a.backend.CheckToken(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")); {
		case expired:
			writeWebPayError(w, http.StatusUnauthorized, 42)
		case !valid:
			writeWebPayError(w, http.StatusUnauthorized, 41)
		default:
			next(w, r)
		}
	}
}

func (a webPayAPI) status(w http.ResponseWriter, r *http.Request) {
	var query struct {
		OrderID  string      `json:"order_id"`
		Amount   json.Number `json:"amount"`
		PayToken string      `json:"pay_token"`
	}
	err := json.NewDecoder(r.Body).Decode(&query)
	p, found := a.backend.Find(query.PayToken)
	amount, _ := paytype.ParseMoney(query.Amount.String(), p.Amount.Currency) // zero matches no payment
	switch {
	case r.PathValue("country") != webPayCountry:
		writeWebPayError(w, http.StatusNotFound, 60)
	case err != nil, !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json"), query.OrderID == "", query.Amount == "", query.PayToken == "":
		writeWebPayError(w, http.StatusBadRequest, 23)
	case !found, query.OrderID != p.AttemptID, amount != p.Amount:
		writeWebPayError(w, http.StatusBadRequest, 24)
	default:
		state := newWebPayState(p)
		state.OrderID = p.AttemptID
		simulator.WriteJSON(w, http.StatusCreated, state)
	}
}

type webPayError struct {
	Code        int    `json:"code"`
	Message     string `json:"message"`
	Description string `json:"description"`
}

func writeWebPayError(w http.ResponseWriter, statusCode, code int) {
	simulator.WriteJSON(w, statusCode, webPayError{code, http.StatusText(statusCode), http.StatusText(statusCode)})
}
