package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/payonce/payonce/sdk"
)

// orderStatus is zero for a payment that names no order.
func (v *visit) orderStatus(merchant, reference string) (sdk.OrderStatus, error) {
	if strings.TrimSpace(reference) == "" {
		return sdk.OrderStatus{}, nil
	}
	return v.client.OrderStatus(v.r.Context(), sdk.OrderRef{Merchant: merchant, Reference: reference})
}

// expected returns what a payment that waits should have been. That is its own
// declared amount, unless it has none or its order has been given another price.
func expected(order sdk.OrderStatus, declared sdk.Money, reason sdk.Reason) sdk.Money {
	if due := order.Due; due.Currency != "" && (declared.Currency == "" || exceeds(declared, due) || reason == sdk.ReasonWithdrawn) {
		return due
	}
	return declared
}

// exceeds reports whether paid is known, and may be worth more than due.
func exceeds(paid, due sdk.Money) bool {
	return paid.Currency != "" && due.Currency != "" && (paid.Currency != due.Currency || paid.Minor > due.Minor)
}

// pricedView is caseView for a page that shows amounts or offers a release.
func (v *visit) pricedView(c sdk.Case, trail string) (caseView, error) {
	view := v.caseView(c, trail)
	if !c.Allows(sdk.VerdictReleased) {
		return view, nil
	}
	order, err := v.orderStatus(c.Merchant, c.Reference)
	view.Expected = expected(order, c.DeclaredAmount, c.Reason)
	if i := slices.IndexFunc(order.Answer.Points, func(p sdk.Point) bool { return p.Case.ID == c.ID }); i >= 0 {
		view.Advice = cmp.Or(v.moneyAdvice(order.Answer.Points[i]), view.Advice)
	}
	view.SharesOrder = order.State == sdk.OrderPaid || slices.ContainsFunc(order.Payments, func(p sdk.Payment) bool {
		waits := p.State == sdk.StateHeld || p.State == sdk.StateDead || p.State == sdk.StateReceived || p.State == sdk.StateRefunding
		return waits && p.BroughtMoney() && (p.AccountKey != c.AccountKey || p.TransactionID != c.TransactionID)
	})
	return view, err
}
