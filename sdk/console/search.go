package console

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/payonce/payonce/sdk"
)

// orderLink returns the address of the page about an order or a transaction.
func (v *visit) orderLink(name, merchant string, query ...string) string {
	return v.mount.link("/search", append(query, "q", name, "merchant", merchant)...)
}

// search shows the order that has this very name, or else what the text may mean.
func (v *visit) search() error {
	typed := v.param("q")
	text := strings.TrimSpace(typed)
	if text == "" {
		return v.redirect(v.mount.link("/payments"))
	}
	q := sdk.TimelineQuery{Search: typed, Scope: v.access.scopeOf(v.param("merchant"))}
	timeline, err := v.client.Timeline(v.r.Context(), q)
	// Pasted text often has stray spaces, but a reference may have its own.
	if err == nil && len(timeline.Events) == 0 && text != typed {
		q.Search = text
		timeline, err = v.client.Timeline(v.r.Context(), q)
	}
	if errors.Is(err, sdk.ErrInvalid) {
		return errBadSearch
	} else if err != nil {
		return err
	}

	// A name that only a refused webhook or a question used must not hide a real order.
	var found candidates
	if len(timeline.Orders)+len(timeline.Payments)+len(timeline.Cases) == 0 {
		if found, err = v.candidates(text, q.Scope); err != nil {
			return err
		}
	}
	if len(timeline.Events) > 0 {
		return v.timeline(q.Search, timeline, found)
	}
	page := &searchPage{frame: frame{Title: text, Search: text}, Candidates: found}
	if v.access.can(ActionCheck) {
		page.Buttons = []button{{Label: v.say("action.check_id"), URL: v.mount.link("/check")}}
	}
	return v.render(http.StatusOK, "search", page)
}

type searchPage struct {
	frame
	Candidates candidates
	Buttons    []button
}

type candidates struct {
	Payments []paymentRow
	Orders   []orderRow
	More     bool
}

type orderRow struct {
	sdk.DeclaredOrder
	URL string
}

func (v *visit) candidates(text string, scope sdk.Scope) (candidates, error) {
	found, err := v.client.Find(v.r.Context(), sdk.FindQuery{Text: text, Scope: scope})
	if err != nil {
		return candidates{}, err
	}
	list := candidates{More: found.More}
	for _, o := range found.Orders {
		list.Orders = append(list.Orders, orderRow{DeclaredOrder: o, URL: v.orderLink(o.Reference, o.Merchant)})
	}
	list.Payments, err = v.paymentRows(found.Payments)
	return list, err
}

type paymentRow struct {
	sdk.Payment
	Name, URL string
	Expected  sdk.Money
}

func (v *visit) paymentRows(payments []sdk.Payment) (rows []paymentRow, err error) {
	for _, p := range payments {
		name := cmp.Or(p.Reference, p.TransactionID)
		row := paymentRow{Payment: p, Name: name, URL: v.orderLink(name, p.Merchant), Expected: p.DeclaredAmount}
		if p.State == sdk.StateHeld || p.State == sdk.StateUnconfirmed {
			order, err := v.orderStatus(p.Merchant, p.Reference)
			if row.Expected = expected(order, p.DeclaredAmount, p.Reason); err != nil {
				return nil, err
			}
		}
		rows = append(rows, row)
	}
	return rows, nil
}
