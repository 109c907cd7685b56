package paytype

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Money is an amount in the minor units of an ISO 4217 currency. XOF has no
// decimals, so Money{Minor: 5000, Currency: "XOF"} is 5,000 FCFA.
type Money struct {
	Minor    int64  `validate:"gte=0"`
	Currency string `validate:"currency"`
}

// XOF returns an amount of West African CFA francs.
func XOF(francs int64) Money { return Money{Minor: francs, Currency: "XOF"} }

var decimalPattern = regexp.MustCompile(`^([0-9]+)(?:\.([0-9]+))?(?:[eE]([+-]?[0-9]{1,2}))?$`)

// ParseMoney reads a decimal number of major units, such as "7500", "7500.0" or
// "12.50". It never rounds or guesses: a fraction of the currency's smallest unit,
// a sign, an overflow or a unit that is not ISO 4217 is an [ErrMalformed]. Pass a
// unit that may be a local name through [ParseCurrency] first.
func ParseMoney(amount, currency string) (Money, error) {
	currency, err := ParseCurrency(currency, "")
	if err != nil {
		return Money{}, err
	}
	parts := decimalPattern.FindStringSubmatch(strings.TrimSpace(amount))
	if parts == nil {
		return Money{}, fmt.Errorf("%w: amount %.40q is not an unsigned decimal number", ErrMalformed, amount)
	}
	// Serialisers that hold amounts as doubles write ten million as 1.0E7.
	exponent, _ := strconv.Atoi(parts[3])
	digits := parts[1] + parts[2]
	point := max(len(parts[1])+exponent+decimals(currency), 0)
	digits += strings.Repeat("0", max(point-len(digits), 0))
	if strings.Trim(digits[point:], "0") != "" {
		return Money{}, fmt.Errorf("%w: amount %.40q has a fraction of the smallest unit of %s", ErrMalformed, amount, currency)
	}
	minor, err := strconv.ParseInt("0"+digits[:point], 10, 64)
	if err != nil {
		return Money{}, fmt.Errorf("%w: amount %.40q is too large", ErrMalformed, amount)
	}
	return Money{Minor: minor, Currency: currency}, nil
}

// Decimal returns the amount in major units, such as "7500" or "12.50".
func (m Money) Decimal() string {
	places := decimals(m.Currency)
	digits, negative := strings.CutPrefix(strconv.FormatInt(m.Minor, 10), "-")
	if places > 0 {
		digits = strings.Repeat("0", max(places+1-len(digits), 0)) + digits
		digits = digits[:len(digits)-places] + "." + digits[len(digits)-places:]
	}
	if negative {
		return "-" + digits
	}
	return digits
}

// String returns the amount and its currency, such as "7500 XOF", or "unknown"
// for the zero Money.
func (m Money) String() string {
	if m == (Money{}) {
		return "unknown"
	}
	return m.Decimal() + " " + m.Currency
}
