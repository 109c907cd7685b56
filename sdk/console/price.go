package console

import (
	"strings"

	"github.com/payonce/payonce/sdk"
)

// expected returns what a payment that waits should have been. That is its own
// declared amount, unless it has none or its order has been given another price.
func (v *visit) expected(order sdk.OrderRef, declared sdk.Money, reason sdk.Reason) (sdk.Money, error) {
	if strings.TrimSpace(order.Reference) == "" {
		return declared, nil
	}
	status, err := v.client.OrderStatus(v.r.Context(), order)
	if due := status.Due; due.Currency != "" && (declared.Currency == "" || exceeds(declared, due) || reason == sdk.ReasonWithdrawn) {
		return due, nil
	}
	return declared, err
}

// exceeds reports whether paid is known, and may be worth more than due.
func exceeds(paid, due sdk.Money) bool {
	return paid.Currency != "" && due.Currency != "" && (paid.Currency != due.Currency || paid.Minor > due.Minor)
}

// pricedView is caseView for a page that shows amounts or offers a release.
func (v *visit) pricedView(c sdk.Case, trail string) (view caseView, err error) {
	if view = v.caseView(c, trail); c.Allows(sdk.VerdictReleased) {
		view.Expected, err = v.expected(sdk.OrderRef{Merchant: c.Merchant, Reference: c.Reference}, c.DeclaredAmount, c.Reason)
	}
	return view, err
}
