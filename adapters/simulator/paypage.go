package simulator

import (
	"context"
	_ "embed" // for the page
	"errors"
	"html/template"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/payonce/payonce/sdk/paytype"
)

const (
	payPath      = "/simulator/pay/"
	mostWebhooks = 5
)

//go:embed paypage.html
var payPageSource string

var payPage = sync.OnceValue(func() *template.Template { return template.Must(template.New("").Parse(payPageSource)) })

// withPayPage keeps the page out of the API's faults and counts.
func (s *Simulator) withPayPage(api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == CounterPath {
			s.serveCounter(w, r)
			return
		}
		if !strings.HasPrefix(r.URL.Path, payPath) {
			api.ServeHTTP(w, r)
			return
		}
		payment, err := s.PaymentAt(s.url + r.URL.Path)
		switch {
		case err != nil:
			http.Error(w, "There is no such payment. The simulator forgets its payments when it stops.", http.StatusNotFound)
		case r.Method == http.MethodPost:
			s.submitPayPage(w, r, payment)
		default:
			s.showPayPage(w, http.StatusOK, payment)
		}
	})
}

func (s *Simulator) submitPayPage(w http.ResponseWriter, r *http.Request, payment Payment) {
	webhooks, err := strconv.Atoi(r.PostFormValue("webhooks"))
	if err != nil || webhooks < 0 || webhooks > mostWebhooks {
		http.Error(w, "webhooks must be a number from 0 to "+strconv.Itoa(mostWebhooks), http.StatusBadRequest)
		return
	}
	// A provider sends its webhook even if the buyer closes the page.
	visited, err := s.Visit(context.WithoutCancel(r.Context()), payment.Link, Visit{Action: Action(r.PostFormValue("action")), Webhooks: webhooks})
	switch {
	case errors.Is(err, ErrClosed):
		payment, _ = s.PaymentAt(payment.Link) // a link is never forgotten
		s.showPayPage(w, http.StatusConflict, payment)
	case err != nil:
		http.Error(w, err.Error(), http.StatusBadRequest)
	case visited.RedirectURL == "":
		s.showPayPage(w, http.StatusOK, visited.Payment)
	default:
		http.Redirect(w, r, visited.RedirectURL, http.StatusSeeOther)
	}
}

func (s *Simulator) showPayPage(w http.ResponseWriter, statusCode int, payment Payment) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(statusCode)
	_ = payPage().Execute(w, struct { // a caller that left needs no answer
		Payment
		Provider   string
		Open, Paid bool
	}{payment, s.protocol.Name, payment.open(s.now()), payment.Status == paytype.StatusSucceeded})
}
