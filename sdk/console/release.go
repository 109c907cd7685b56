package console

import (
	"cmp"
	"strings"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
)

// releaseFacts adds what a release needs and the case lacks. The declared amount
// is not suggested: the person must read what was paid from the provider.
func (f *form) releaseFacts(c sdk.Case) (facts, error) {
	var r facts
	if c.Amount.Currency == "" {
		expected := cmp.Or(c.Currency, "XOF")
		typed, unit := f.required("amount", ""), f.required("currency", expected)
		if currency, err := paytype.ParseCurrency(unit.Value, expected); err == nil {
			r.Amount = f.amount(typed, currency)
		} else if unit.Value != "" {
			unit.Error = f.visit.say("error.currency")
		}
	}
	if c.TransactionID == "" {
		r.TransactionID = f.required("transaction_id", "").Value
	}

	due, err := f.visit.priceOf(c)
	switch {
	case due.Currency == "":
	case r.Amount != nil && *r.Amount != due:
		f.confirm(r.Amount.String(), f.visit.say("confirm.amount", f.visit.money(*r.Amount), f.visit.money(due)))
	case exceeds(c.Amount, due):
		f.confirm(c.Amount.String(), f.visit.say("confirm.amount", f.visit.money(c.Amount), f.visit.money(due)))
	}
	return r, err
}

// priceOf returns what a case's order costs, even if it was declared for another attempt.
func (v *visit) priceOf(c sdk.Case) (sdk.Money, error) {
	if c.DeclaredAmount.Currency != "" || strings.TrimSpace(c.Reference) == "" {
		return c.DeclaredAmount, nil
	}
	order, err := v.client.OrderStatus(v.r.Context(), sdk.OrderRef{Merchant: c.Merchant, Reference: c.Reference})
	return order.Due, err
}

// exceeds reports whether paid is known, and may be worth more than due.
func exceeds(paid, due sdk.Money) bool {
	return paid.Currency != "" && due.Currency != "" && (paid.Currency != due.Currency || paid.Minor > due.Minor)
}

// plainRelease reports whether a case can be released with no more than a reason,
// and without crediting its order again.
func plainRelease(c sdk.Case) bool {
	return c.Amount.Currency != "" && c.TransactionID != "" && !exceeds(c.Amount, c.DeclaredAmount) && c.Reason != sdk.ReasonOrderAlreadyPaid
}
