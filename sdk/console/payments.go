package console

import (
	"errors"
	"net/http"
	"slices"

	"github.com/payonce/payonce/sdk"
)

type paymentsPage struct {
	frame
	Pickers            []picker
	From, Until        string
	Filtered, Reversed bool
	Payments           []paymentRow
	Totals             sdk.Totals
	Download, Refunds  string
	TestMoney          string
	Pager              pager
}

type pager struct{ First, Previous, Next string }

// pager takes the cursors of the pages around this one. A list that has none for
// the page before offers its first.
func (v *visit) pager(previous, next string) pager {
	var p pager
	if v.param("cursor") != "" {
		p.First = v.with("cursor", "")
	}
	if previous != "" {
		p.Previous = v.with("cursor", previous)
	}
	if next != "" {
		p.Next = v.with("cursor", next)
	}
	return p
}

func (v *visit) payments() error {
	page := &paymentsPage{frame: frame{Title: v.say("nav.payments"), Section: "payments"}, From: v.param("from"), Until: v.param("until"), Filtered: v.isFiltered()}
	accounts, err := v.accounts()
	if err != nil {
		return err
	}
	page.Pickers = append(v.pickersOf(accounts), v.statePicker())
	page.TestMoney = v.testMoney(narrowed(accounts, v.param("account"), v.param("merchant")))

	q, err := v.paymentQuery()
	if errors.Is(err, errReversedDates) {
		page.Reversed = true
		return v.render(http.StatusBadRequest, "payments", page)
	} else if err != nil {
		return err
	}
	list, err := v.client.Payments(v.r.Context(), q)
	if err != nil {
		return err
	}
	if page.Totals, err = v.client.Totals(v.r.Context(), q); err != nil {
		return err
	}
	if page.Payments, err = v.paymentRows(list.Items); err != nil {
		return err
	}
	page.Pager, page.Download = v.pager(list.Previous, list.Next), v.filtered("/payments.csv")
	page.Refunds = v.filtered("/refunds", "state", "")
	if list.Previous == "" {
		page.Pager.First = ""
	}
	return v.render(http.StatusOK, "payments", page)
}

func (v *visit) paymentQuery() (sdk.PaymentQuery, error) {
	from, until, err := v.period()
	return sdk.PaymentQuery{
		Scope: v.access.scopeOf(v.param("merchant")), Account: v.param("account"), State: sdk.State(v.param("state")),
		From: from, Until: until, WithoutImported: !from.IsZero() || !until.IsZero(), Cursor: v.param("cursor"),
	}, err
}

func (v *visit) statePicker() picker {
	p := v.picker("state", nil)
	states := sdk.PaymentStates()
	if chosen := sdk.State(p.Value); chosen != "" && !slices.Contains(states, chosen) {
		states = append(states, chosen)
	}
	for _, state := range states {
		p.Choices = append(p.Choices, choice{Value: string(state), Label: v.term("state", string(state)), Chosen: string(state) == p.Value})
	}
	return p
}
