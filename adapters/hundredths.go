package adapters

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/payonce/payonce/sdk/paytype"
)

// ParseHundredths reads an amount that an aggregator writes times 100 in every
// currency, so that "750000" is 7,500 francs. Like [paytype.ParseMoney] it never
// rounds: "750050" is a fraction of a franc, and a [paytype.ErrMalformed].
func ParseHundredths(amount, currency string) (paytype.Money, error) {
	mantissa, written, scientific := strings.Cut(strings.ToLower(strings.TrimSpace(amount)), "e")
	exponent, err := strconv.ParseInt(written, 10, 8)
	if scientific && err != nil {
		return paytype.Money{}, fmt.Errorf("%w: amount %.40q is not an unsigned decimal number", paytype.ErrMalformed, amount)
	}
	money, err := paytype.ParseMoney(fmt.Sprintf("%se%d", mantissa, exponent-2), currency)
	if err != nil {
		return money, fmt.Errorf("%.40q hundredths: %w", amount, err)
	}
	return money, nil
}

// Hundredths is [Value.Money] for an amount written times 100: see [ParseHundredths].
func (v Value) Hundredths(currency string) (*paytype.Money, error) {
	if v.Absent() {
		return nil, nil
	}
	money, err := ParseHundredths(v.Text(), currency)
	if err != nil {
		return nil, err
	}
	return &money, nil
}
