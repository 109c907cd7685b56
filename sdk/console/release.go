package console

import (
	"cmp"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
)

// releaseFacts adds what a release needs and the case lacks. The expected amount
// is not suggested: the person must read what was paid from the provider.
func (f *form) releaseFacts(c caseView) facts {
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
	credit := *cmp.Or(r.Amount, &c.Amount)
	if doubt := f.visit.releaseDoubt(c, credit); doubt != "" {
		f.confirm(credit.String()+" for "+c.Expected.String(), doubt)
	}
	return r
}

// releaseDoubt returns what a person must confirm to release a case for an amount,
// or "". The only difference that needs no confirmation is a provider's amount
// that falls short of the payment's own declaration: the case is about just that.
func (l locale) releaseDoubt(c caseView, credit sdk.Money) string {
	switch {
	// The usual rules then weigh its amount.
	case c.Reason == sdk.ReasonSameMoney:
		return l.say("confirm.other_money", c.SameAs)
	case c.LostAttempt:
		return l.say("confirm.lost_attempt", c.Reference)
	case c.Expected.Currency == "", credit.Currency == "", credit == c.Expected:
		return ""
	case credit == c.Amount && c.Expected == c.DeclaredAmount && !exceeds(credit, c.Expected):
		return ""
	default:
		return l.say("confirm.amount", l.money(credit), l.money(c.Expected))
	}
}

// plainRelease reports whether a case can be released with no more than a reason,
// and without crediting its order again.
func (l locale) plainRelease(c caseView) bool {
	return c.Amount.Currency != "" && c.TransactionID != "" && l.releaseDoubt(c, c.Amount) == "" && c.Reason != sdk.ReasonOrderAlreadyPaid && !c.SharesOrder
}
