package console

import (
	"regexp"
	"strings"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
)

// typedAmount is a number, in groups of three or none, with a unit on either side.
var typedAmount = regexp.MustCompile(`^(?:([A-Za-z][A-Za-z ]*?) ?)?([0-9]+|[0-9]{1,3}(?: [0-9]{3})+)(?:[.,]([0-9]+))?(?: ?([A-Za-z][A-Za-z. ]*))?$`)

// parseAmount reads "25 000", "25000 F" or "12,50" as money of a currency, which a
// unit must agree with. It refuses more decimals than the currency has, even
// zeros: whoever types "25.000" francs does not mean 25.
func parseAmount(typed, currency string) (sdk.Money, bool) {
	parts := typedAmount.FindStringSubmatch(strings.Join(strings.Fields(typed), " "))
	if parts == nil {
		return sdk.Money{}, false
	}
	if unit := parts[1] + parts[4]; unit != "" {
		if named, _ := paytype.ParseCurrency(unit, currency); named != currency {
			return sdk.Money{}, false
		}
	}
	amount, err := sdk.ParseMoney(strings.ReplaceAll(parts[2], " ", "")+"."+parts[3]+"0", currency)
	_, decimals, _ := strings.Cut(amount.Decimal(), ".")
	return amount, err == nil && amount.Minor > 0 && len(parts[3]) <= len(decimals)
}

// amount reads an input as money. It returns nil if that is empty or wrong.
func (f *form) amount(input *field, currency string) *sdk.Money {
	input.Numeric = true
	if amount, ok := parseAmount(input.Value, currency); ok {
		return &amount
	}
	if input.Value != "" {
		input.Error = f.visit.say("error.amount")
	}
	return nil
}
