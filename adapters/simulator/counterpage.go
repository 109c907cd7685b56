package simulator

import (
	"cmp"
	"context"
	_ "embed" // for the page
	"errors"
	"html/template"
	"net/http"
	"strings"
	"sync"

	"github.com/payonce/payonce/sdk/paytype"
)

// CounterPath is a page, under [Simulator.URL], that stands for the shop's printed QR code.
// Its form has the fields amount, in XOF, and phone.
const CounterPath = "/simulator/counter"

//go:embed counterpage.html
var counterPageSource string

var counterPage = sync.OnceValue(func() *template.Template { return template.Must(template.New("").Parse(counterPageSource)) })

func (s *Simulator) serveCounter(w http.ResponseWriter, r *http.Request) {
	if !s.protocol.Books.Lists {
		http.Error(w, "This provider has no printed QR code.", http.StatusNotFound)
		return
	}
	var paid Movement
	if r.Method == http.MethodPost {
		amount, err := paytype.ParseMoney(strings.TrimSpace(r.PostFormValue("amount")), "XOF")
		if err == nil {
			payer := paytype.Payer{Phone: cmp.Or(strings.TrimSpace(r.PostFormValue("phone")), defaultPayer.Phone)}
			paid, err = s.visitCounter(context.WithoutCancel(r.Context()), amount, payer)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_ = counterPage().Execute(w, struct { // a caller that left needs no answer
		Provider, Phone string
		Paid            Movement
	}{s.protocol.Name, defaultPayer.Phone, paid})
}

// visitCounter pays, and sends what the provider sends of such a payment.
func (s *Simulator) visitCounter(ctx context.Context, amount paytype.Money, payer paytype.Payer) (Movement, error) {
	paid, err := s.PayAtCounter(amount, payer)
	if err != nil {
		return paid, err
	}
	visited := Visited{Payment: Payment{Order: Order{ID: paid.PaymentID, Amount: amount}, Status: paid.Status}}
	webhook, err := s.LedgerHint(paid.PaymentID)
	if errors.Is(err, ErrNoWebhook) {
		webhook, err = s.Webhook(paid.PaymentID, WebhookOptions{})
	}
	if err != nil {
		return paid, err
	}
	if visited.Deliveries = s.send(ctx, visited.Payment, webhook, 1); s.onVisit != nil {
		s.onVisit(visited)
	}
	return paid, nil
}
