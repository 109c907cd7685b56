package paypage

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/payonce/payonce/internal/weburl"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/internal/amounts"
)

var (
	//go:embed page.html
	pageText string

	//go:embed style.css
	style string

	pageTemplate = template.Must(template.New("page").Parse(pageText))
)

// view is all that the template can show. It has no payer's details but those that this visitor just typed.
type view struct {
	page
	locale
	Shop  Shop
	Style template.CSS

	Link       sdk.PaymentLink
	Least      sdk.Money
	Ways       []sdk.Way
	Receipts   []receipt
	Test       bool
	PartlyPaid bool

	// These are addresses. Refresh is empty for a page that stays as it is.
	Self, Logo, OtherLanguage, Choose, Check, Refresh string

	ReturnURL template.URL
	QRImage   template.URL
	Apps      []appLink

	Account, Amount string
	Inputs          []typedInput
}

type receipt struct {
	Amount, Refunded sdk.Money
	When, Number     string
}

type appLink struct {
	Name string
	URL  template.URL
}

type typedInput struct {
	payerInput
	Value string
}

func (v *visit) show(status int, p page) {
	view := v.view(p)
	var body bytes.Buffer
	if err := pageTemplate.Execute(&body, view); err != nil {
		v.log(err)
		http.Error(v.w, v.Say("down.text"), http.StatusInternalServerError)
		return
	}
	// form-action is left open, since browsers apply it to the redirect to a provider.
	digest := sha256.Sum256([]byte(view.Style))
	v.w.Header().Set("Content-Security-Policy", fmt.Sprintf(
		"default-src 'none'; style-src 'sha256-%s'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'", base64.StdEncoding.EncodeToString(digest[:])))
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = body.WriteTo(v.w) // the visitor may have left
}

func (v *visit) view(p page) view {
	shop := v.shop()
	view := view{
		page: p, locale: v.locale, Shop: shop, Link: v.Link, Least: v.Least, Ways: distinct(v.Ways),
		Style: template.CSS(fmt.Sprintf(":root{--brand:%s;--ink:%s}%s", shop.Color, shop.ink(), style)),
		Self:  v.address(), Logo: v.token + "/logo", Choose: v.address("choose", "1"), Check: v.address("returned", "1"),
		ReturnURL: followable(v.Link.ReturnURL), Account: v.r.PostForm.Get("account"), Amount: v.Number(v.Link.Remaining),
		PartlyPaid: v.Link.Remaining != v.Link.Amount && v.Link.Remaining.Minor > 0,
		Test:       len(v.Ways) > 0 && !slices.ContainsFunc(v.Ways, func(w sdk.Way) bool { return !w.Test }),
	}
	// What a provider has added to the query may be about the payer.
	query := v.r.URL.Query()
	maps.DeleteFunc(query, func(name string, _ []string) bool { return name != "returned" && name != "scan" && name != "choose" })
	query.Set("lang", v.Say("other.code"))
	view.OtherLanguage = "?" + query.Encode()
	if v.r.PostForm.Has("amount") {
		view.Amount = v.r.PostForm.Get("amount")
	}
	for _, payment := range v.receipts() {
		view.Receipts = append(view.Receipts, receipt{payment.Amount, payment.Refunded, v.Moment(payment.CountedAt()), payment.Receipt})
		view.Test = view.Test || payment.Test
	}
	for _, field := range p.Chosen.PayerFields {
		view.Inputs = append(view.Inputs, typedInput{payerInputs[field], v.r.PostForm.Get(payerInputs[field].Name)})
	}
	switch p.State {
	case stateWaiting, stateNoAnswer:
		view.Refresh = view.Check
	case stateScan:
		view.Refresh, view.Apps = v.address("scan", p.Scan.Reference), appLinks(p.Scan)
		view.QRImage = template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(p.Scan.QRCode))
	default:
	}
	return view
}

// Unit is the link's currency as buyers write it.
func (v view) Unit() string { return amounts.Unit(v.Link.Amount.Currency) }

// distinct adds the account's name to a label that several ways have.
func distinct(ways []sdk.Way) []sdk.Way {
	named := slices.Clone(ways)
	for i, way := range ways {
		if slices.ContainsFunc(ways, func(other sdk.Way) bool { return other.Label == way.Label && other.Account != way.Account }) {
			named[i].Label += " (" + way.Account + ")"
		}
	}
	return named
}

func appLinks(link sdk.Link) []appLink {
	names := map[string]string{"OM": "Orange Money", "MAXIT": "Max it"}
	var apps []appLink
	for _, app := range slices.Sorted(maps.Keys(link.DeepLinks)) {
		apps = append(apps, appLink{cmp.Or(names[app], app), followable(link.DeepLinks[app])})
	}
	if len(apps) == 0 {
		apps = []appLink{{URL: followable(link.URL)}}
	}
	return slices.DeleteFunc(apps, func(app appLink) bool { return app.URL == "" })
}

// followable lets an app's own scheme through, which the template would not, and no script.
func followable(address string) template.URL {
	if u, err := url.Parse(address); weburl.App(address) || (err == nil && (u.Scheme == "https" || u.Scheme == "http")) {
		return template.URL(address)
	}
	return ""
}
