package main

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed" // for the pages
	"errors"
	"html/template"
	"log/slog"
	"net/http"

	"github.com/payonce/payonce/sdk"
)

const shopName, description = "The shop", "Your order at the shop"

// price is that of a new order. It never comes from the browser.
var price = sdk.XOF(2500)

//go:embed pages.html
var pagesSource string

var pages = template.Must(template.New("").Parse(pagesSource))

// showBuyPage names the order in the address, so that Back, reload and a double click stay on one order.
func (t till) showBuyPage(w http.ResponseWriter, r *http.Request) {
	if r.FormValue("order") == "" {
		http.Redirect(w, r, "/?order=ORD-"+rand.Text()[:12], http.StatusSeeOther)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), databaseTimeout)
	defer cancel()
	order, err := t.priced(ctx, r.FormValue("order"))
	if err != nil {
		apologize(w, err)
		return
	}
	render(w, http.StatusOK, "buy", order)
}

// priced leaves an order that exists at its own price.
func (t till) priced(ctx context.Context, reference string) (sdk.OrderStatus, error) {
	order, err := t.Payments.OrderStatus(ctx, sdk.OrderRef{Reference: reference})
	order.Due = cmp.Or(order.Due, price)
	return order, err
}

func (t till) buy(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), databaseTimeout)
	defer cancel()
	reference := r.PostFormValue("order")
	switch link, err := t.link(ctx, reference); {
	case errors.Is(err, sdk.ErrAlreadyPaid), errors.Is(err, sdk.ErrWithdrawn):
		http.Redirect(w, r, returnPath(reference), http.StatusSeeOther)
	case err != nil:
		apologize(w, err)
	default:
		http.Redirect(w, r, link.URL, http.StatusSeeOther)
	}
}

// link gives out a payment link only once its order is saved.
func (t till) link(ctx context.Context, reference string) (sdk.PaymentLink, error) {
	order, err := t.priced(ctx, reference)
	switch {
	case err != nil:
		return sdk.PaymentLink{}, err
	case t.publicURL == "":
		return sdk.PaymentLink{}, errNoPublicURL
	case order.State == sdk.OrderCancelled, order.State == sdk.OrderRefunded:
		// A link would open it again, which is not for the buyer to do.
		return sdk.PaymentLink{}, sdk.ErrWithdrawn
	}
	link, err := t.Payments.CreateLink(ctx, sdk.LinkRequest{Reference: reference, Amount: order.Due, Description: description, ReturnURL: t.publicURL})
	if err != nil {
		return sdk.PaymentLink{}, err
	}
	return link, t.save(ctx, reference, link.Amount)
}

// showReturnPage is for the buyers of POST /checkout. A payment link is its own return page.
func (t till) showReturnPage(w http.ResponseWriter, r *http.Request) {
	switch order, err := t.check(r); {
	case err != nil:
		apologize(w, err)
	case order.State == sdk.OrderUnknown:
		render(w, http.StatusNotFound, "return", order)
	default:
		render(w, http.StatusOK, "return", order)
	}
}

// apologize keeps the cause for the log.
func apologize(w http.ResponseWriter, err error) {
	slog.Error("cannot serve a buyer", "error", err)
	statusCode := http.StatusServiceUnavailable
	if errors.Is(err, sdk.ErrInvalid) {
		statusCode = http.StatusBadRequest
	}
	render(w, statusCode, "sorry", sdk.OrderStatus{})
}

func render(w http.ResponseWriter, statusCode int, name string, order sdk.OrderStatus) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(statusCode)
	_ = pages.ExecuteTemplate(w, name, order) // a caller that left needs no answer
}
