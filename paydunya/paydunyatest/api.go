package paydunyatest

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/paydunya"
	"github.com/payonce/payonce/sdk/paytype"
)

type response struct {
	Code string `json:"response_code"`
	Text string `json:"response_text"`
}

type confirmation struct {
	response
	Hash    string `json:"hash"`
	Invoice struct {
		Token string          `json:"token"`
		Total json.RawMessage `json:"total_amount"`
	} `json:"invoice"`
	CustomData        map[string]string `json:"custom_data,omitempty"`
	Mode              paydunya.Mode     `json:"mode"`
	Status            string            `json:"status"`
	Customer          map[string]string `json:"customer,omitempty"`
	ProviderReference string            `json:"provider_reference,omitempty"`
}

type api struct {
	backend *simulator.Backend
	account paydunya.Mode
}

func newAPI(backend *simulator.Backend, account paydunya.Mode) http.Handler {
	a := api{backend, account}
	mux := http.NewServeMux()
	for root, mode := range map[string]paydunya.Mode{"/api/v1": paydunya.ModeLive, "/sandbox-api/v1": paydunya.ModeTest} {
		mux.HandleFunc("GET "+root+"/checkout-invoice/confirm/{token}", a.guard(mode, a.confirm))
		mux.HandleFunc("POST "+root+"/checkout-invoice/create", a.guard(mode, a.create))
	}
	return mux
}

func (a api) guard(path paydunya.Mode, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch c := a.backend.Credentials(); {
		case !a.backend.Accepts(r.Header.Get("Paydunya-Master-Key"), c.WebhookSecret):
			simulator.WriteJSON(w, http.StatusOK, response{"1001", "Invalid Masterkey Specified"})
		case path != a.account, r.Header.Get("Paydunya-Private-Key") != c.APIKey, r.Header.Get("Paydunya-Token") != c.APISecret:
			simulator.WriteJSON(w, http.StatusOK, response{"1001", strings.ToUpper(string(path)) + " Private Key and Token combination is invalid"})
		default:
			next(w, r)
		}
	}
}

func (a api) confirm(w http.ResponseWriter, r *http.Request) {
	p, found := a.backend.Find(r.PathValue("token"))
	if !found {
		simulator.WriteJSON(w, http.StatusOK, response{"4004", "No Transaction Found."})
		return
	}
	simulator.WriteJSON(w, http.StatusOK, a.confirmation(p))
}

// confirmation shows a sandbox invoice on the live path too, which is the worst
// that PayDunya could do.
func (a api) confirmation(p simulator.Payment) confirmation {
	c := confirmation{
		response: response{"00", "Transaction Found"},
		Hash:     Hash(a.backend.Credentials()),
		Mode:     invoiceMode(p.Order, a.account),
		Status:   statusWord(p.Status),
	}
	// An invoice that nobody paid ends like one that its payer gave up.
	if p.Status == paytype.StatusPending && !p.ExpiresAt.IsZero() && !a.backend.Now().Before(p.ExpiresAt) {
		c.Status = statusWord(paytype.StatusFailed)
	}
	// The total is a string in some answers and a number in others.
	c.Invoice.Token, c.Invoice.Total = p.ID, json.RawMessage(strconv.Quote(p.WireAmount))
	if p.Status == paytype.StatusSucceeded {
		c.Invoice.Total, c.Customer, c.ProviderReference = json.RawMessage(p.WireAmount), customer(), p.Receipt
	}
	if p.Reference != "" {
		c.CustomData = map[string]string{"order_id": p.Reference}
	}
	return c
}
