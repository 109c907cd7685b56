// Package amounts reads and writes sums of money as people do.
package amounts

import (
	"regexp"
	"strings"

	"github.com/payonce/payonce/sdk/paytype"
)

const nbsp = "\u00a0"

// typedAmount is a number, in groups of three or none, with a unit on either side.
var typedAmount = regexp.MustCompile(`^(?:([A-Za-z][A-Za-z ]*?) ?)?([0-9]+|[0-9]{1,3}(?: [0-9]{3})+)(?:[.,]([0-9]+))?(?: ?([A-Za-z][A-Za-z. ]*))?$`)

// Parse reads "25 000", "25000 F" or "12,50" as money of a currency, which a
// unit must agree with. It refuses more decimals than the currency has, even
// zeros: whoever types "25.000" francs does not mean 25.
func Parse(typed, currency string) (paytype.Money, bool) {
	parts := typedAmount.FindStringSubmatch(strings.Join(strings.Fields(typed), " "))
	if parts == nil {
		return paytype.Money{}, false
	}
	if unit := parts[1] + parts[4]; unit != "" {
		if named, _ := paytype.ParseCurrency(unit, currency); named != currency {
			return paytype.Money{}, false
		}
	}
	amount, err := paytype.ParseMoney(strings.ReplaceAll(parts[2], " ", "")+"."+parts[3]+"0", currency)
	_, decimals, _ := strings.Cut(amount.Decimal(), ".")
	return amount, err == nil && amount.Minor > 0 && len(parts[3]) <= len(decimals)
}

// Number writes a decimal number in groups of three, with a language's decimal point.
func Number(number, point string) string {
	whole, fraction, found := strings.Cut(number, ".")
	for i := len(whole) - 3; i > 0; i -= 3 {
		whole = whole[:i] + nbsp + whole[i:]
	}
	if found {
		return whole + point + fraction
	}
	return whole
}

// Unit calls only XOF "FCFA", so that a payment in XAF cannot pass for one.
func Unit(currency string) string {
	if currency == "XOF" {
		return "FCFA"
	}
	return currency
}

// Format writes an amount with its unit.
func Format(m paytype.Money, point string) string {
	return Number(m.Decimal(), point) + nbsp + Unit(m.Currency)
}
