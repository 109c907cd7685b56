package console

import (
	"github.com/payonce/payonce/sdk/internal/amounts"

	"github.com/payonce/payonce/sdk"
)

// amount reads an input as money. It returns nil if that is empty or wrong.
func (f *form) amount(input *field, currency string) *sdk.Money {
	input.Numeric = true
	if amount, ok := amounts.Parse(input.Value, currency); ok {
		return &amount
	}
	if input.Value != "" {
		input.Error = f.visit.say("error.amount")
	}
	return nil
}
