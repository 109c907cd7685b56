package main

import (
	"cmp"
	"crypto/rand"
	_ "embed" // for the pages
	"encoding/base64"
	"errors"
	"html/template"
	"net/http"

	"github.com/payonce/payonce/sdk"
)

// price is in francs. It never comes from the browser.
const price = 2500

//go:embed pages.html
var pagesSource string

var pages = template.Must(template.New("").Funcs(template.FuncMap{
	"base64": base64.StdEncoding.EncodeToString, "returnPath": returnPath,
}).Parse(pagesSource))

type buyPage struct {
	Purchase purchase
	Accounts []sdk.Account
	Problem  string
}

// showBuyPage names the order in the form, so that a double click is one order.
func (t till) showBuyPage(w http.ResponseWriter, r *http.Request) {
	reference := cmp.Or(r.FormValue("order"), "ORD-"+rand.Text()[:12])
	render(w, http.StatusOK, "buy", buyPage{Purchase: purchase{Reference: reference, Amount: price}, Accounts: t.accounts})
}

func (t till) buy(w http.ResponseWriter, r *http.Request) {
	p := purchase{
		Account: r.PostFormValue("account"), Reference: r.PostFormValue("order"), Amount: price, Currency: "XOF",
		Payer: payer{FirstName: r.PostFormValue("first_name"), LastName: r.PostFormValue("last_name"), Email: r.PostFormValue("email")},
	}
	switch link, err := t.start(r.Context(), p); {
	case errors.Is(err, sdk.ErrAlreadyPaid):
		http.Redirect(w, r, returnPath(p.Reference), http.StatusSeeOther)
	case err != nil:
		statusCode, cause := explain(err)
		render(w, statusCode, "buy", buyPage{Purchase: p, Accounts: t.accounts, Problem: cause})
	case link.QRCode != nil:
		render(w, http.StatusOK, "scan", struct {
			sdk.Link
			Order string
		}{link, p.Reference})
	default:
		http.Redirect(w, r, link.URL, http.StatusSeeOther)
	}
}

func (t till) showReturnPage(w http.ResponseWriter, r *http.Request) {
	switch order, err := t.check(r); {
	case err != nil:
		refuse(w, err)
	case order.State == sdk.OrderUnknown:
		http.NotFound(w, r)
	default:
		render(w, http.StatusOK, "return", order)
	}
}

func render[Page any](w http.ResponseWriter, statusCode int, name string, page Page) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(statusCode)
	_ = pages.ExecuteTemplate(w, name, page) // a caller that left needs no answer
}
