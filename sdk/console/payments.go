package console

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk"
)

var listedStates = []sdk.State{
	sdk.StateCredited, sdk.StateReceived, sdk.StateHeld, sdk.StateUnconfirmed, sdk.StateDead, sdk.StateFailed, sdk.StateDismissed,
}

type paymentsPage struct {
	frame
	Accounts, States []choice
	From, Until      string
	Filtered         bool
	Payments         []paymentRow
	Pager            pager
}

type paymentRow struct {
	sdk.Payment
	Name, URL string
}

// pager has no way back but the start: cursors only lead forward.
type pager struct{ First, Next string }

func (v *visit) pager(next string) pager {
	var p pager
	if v.param("cursor") != "" {
		p.First = v.with("cursor", "")
	}
	if next != "" {
		p.Next = v.with("cursor", next)
	}
	return p
}

func (v *visit) payments() error {
	q := sdk.PaymentQuery{Scope: v.access.scope(), Account: v.param("account"), State: sdk.State(v.param("state")), Cursor: v.param("cursor")}
	var err error
	if q.From, err = v.midnight("from", 0); err != nil {
		return err
	}
	if q.Until, err = v.midnight("until", 1); err != nil {
		return err
	}
	list, err := v.client.Payments(v.r.Context(), q)
	if err != nil {
		return err
	}

	page := &paymentsPage{
		frame: frame{Title: v.say("nav.payments"), Section: "payments"},
		From:  v.param("from"), Until: v.param("until"), Pager: v.pager(list.Next),
	}
	page.Filtered = cmp.Or(q.Account, string(q.State), page.From, page.Until) != ""
	if page.Accounts, err = v.accountChoices(q.Account); err != nil {
		return err
	}
	states := listedStates
	if q.State != "" && !slices.Contains(states, q.State) {
		states = append(slices.Clone(states), q.State)
	}
	for _, state := range states {
		page.States = append(page.States, choice{Value: string(state), Label: v.term("state", string(state)), Chosen: state == q.State})
	}
	for _, p := range list.Items {
		name := cmp.Or(p.Reference, p.TransactionID)
		page.Payments = append(page.Payments, paymentRow{Payment: p, Name: name, URL: v.mount.link("/search", "q", name, "merchant", p.Merchant)})
	}
	return v.render(http.StatusOK, "payments", page)
}

// midnight returns the start of a day, counted from the date in a parameter.
func (v *visit) midnight(param string, daysLater int) (time.Time, error) {
	if v.param(param) == "" {
		return time.Time{}, nil
	}
	date, err := time.ParseInLocation(time.DateOnly, v.param(param), v.location)
	if err != nil || date.Year() < 1970 {
		return time.Time{}, errBadDate
	}
	return date.AddDate(0, 0, daysLater), nil
}

// accounts returns those that the visitor sees.
func (v *visit) accounts() ([]sdk.AccountInfo, error) {
	return v.client.Accounts(v.r.Context(), v.access.scope())
}

func (v *visit) accountChoices(chosen string) ([]choice, error) {
	accounts, err := v.accounts()
	var choices []choice
	for _, a := range accounts {
		choices = append(choices, choice{Value: a.Name, Label: a.Name, Chosen: a.Name == chosen})
	}
	return choices, err
}
