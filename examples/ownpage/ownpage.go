// Package ownpage sells with [sdk.Client.Start], for an app that writes its own buyer's
// pages. Mount it in place of the README's last four routes.
package ownpage

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/url"

	"github.com/payonce/payonce/sdk"
)

// Pages sells one thing at site, through an account that needs no [sdk.Checkout.Payer].
func Pages(client *sdk.Client, account, site string) http.Handler {
	mux := http.NewServeMux()
	// The order is named in the address, so Back, reload and a double click stay on one order.
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "/orders/ORD-"+rand.Text()[:12], http.StatusSeeOther)
	})
	// This is the return page too. Coming back proves nothing, and may be a POST.
	mux.HandleFunc("/orders/{order}", func(w http.ResponseWriter, r *http.Request) {
		switch order, err := client.CheckOrder(r.Context(), sdk.OrderRef{Reference: r.PathValue("order")}); {
		case err != nil:
			apologize(w, err)
		case order.State == sdk.OrderUnknown, order.State == sdk.OrderUnpaid:
			fmt.Fprint(w, button(order))
		case order.State == sdk.OrderPending:
			fmt.Fprint(w, button(order), "If you have paid, do not pay again: reload this page in a moment.")
		case order.State == sdk.OrderAttention:
			fmt.Fprint(w, "We are looking into your payment. Please do not pay again.")
		default:
			fmt.Fprintf(w, "Your order is %s.", order.State)
		}
	})
	mux.HandleFunc("POST /orders/{order}/pay", func(w http.ResponseWriter, r *http.Request) {
		order, err := client.OrderStatus(r.Context(), sdk.OrderRef{Reference: r.PathValue("order")})
		if err != nil {
			apologize(w, err)
			return
		}
		page := site + "/orders/" + url.PathEscape(order.Reference)
		if order.State == sdk.OrderCancelled || order.State == sdk.OrderRefunded { // Start would open it again.
			http.Redirect(w, r, page, http.StatusSeeOther)
			return
		}
		switch link, err := client.Start(r.Context(), sdk.Checkout{Account: account, Reference: order.Reference, Amount: price(order), ReturnURL: page}); {
		case errors.Is(err, sdk.ErrAlreadyPaid):
			http.Redirect(w, r, page, http.StatusSeeOther)
		case err != nil:
			apologize(w, err)
		default:
			http.Redirect(w, r, link.URL, http.StatusSeeOther)
		}
	})
	return mux
}

// price leaves an order that exists at its own, since Start with another amount reprices it.
func price(order sdk.OrderStatus) sdk.Money { return cmp.Or(order.Due, sdk.XOF(2500)) }

func button(order sdk.OrderStatus) string {
	return fmt.Sprintf(`<!doctype html><form method=post action="/orders/%s/pay"><button>Pay %s</button></form>`, url.PathEscape(order.Reference), price(order))
}

// apologize keeps the cause for the log.
func apologize(w http.ResponseWriter, err error) {
	log.Print(err)
	http.Error(w, "We cannot go on with this order now. Please try again later.", http.StatusServiceUnavailable)
}
