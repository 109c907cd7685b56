package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/payonce/payonce/sdk"
)

// totalsJSON is about every payment that matches, whatever the limit.
type totalsJSON struct {
	Count  int        `json:"count"`
	Totals []sumsJSON `json:"totals"`
}

type sumsJSON struct {
	Payments     int        `json:"payments"`
	Received     *moneyJSON `json:"received"`
	Credited     *moneyJSON `json:"credited"`
	Refunded     *moneyJSON `json:"refunded"`
	Fees         *moneyJSON `json:"fees"`
	UnknownFees  int        `json:"unknown_fees"`
	ReturnedFees *moneyJSON `json:"returned_fees"`
	Net          *moneyJSON `json:"net"`
	Test         bool       `json:"test"`
}

func newTotalsJSON(t sdk.Totals) totalsJSON {
	return totalsJSON{Count: t.Listed, Totals: mapped(t.Sums, func(s sdk.Sums) sumsJSON {
		return sumsJSON{
			Payments: s.Payments, Received: newMoneyJSON(s.Received), Credited: newMoneyJSON(s.Credited),
			Refunded: newMoneyJSON(s.Refunded), Fees: newMoneyJSON(s.Fees), UnknownFees: s.UnknownFees,
			ReturnedFees: newMoneyJSON(s.ReturnedFees), Net: newMoneyJSON(s.Net), Test: s.Test,
		}
	})}
}

func describeTotals(t sdk.Totals) string {
	return joinNonEmpty(", ", count(t.Listed, "payment"), describeReceived(t))
}

func describeRefunds(refunds []sdk.Refund) string {
	var t sdk.Totals
	for _, r := range refunds {
		t.Add(sdk.Payment{Amount: r.Amount, Test: r.Test})
	}
	return joinNonEmpty(", ", count(len(refunds), "refund"), describeReceived(t))
}

func describeReceived(t sdk.Totals) string {
	return strings.Join(mapped(t.Sums, func(s sdk.Sums) string { return moneyCell(s.Received, s.Test && mixed(t)) }), " and ")
}

// mixed reports whether there is both real and test money.
func mixed(t sdk.Totals) bool {
	return len(t.Sums) > 0 && !t.Sums[0].Test && t.Sums[len(t.Sums)-1].Test
}

func (s *session) noteTotals(t sdk.Totals) {
	line := "In all: " + count(t.Listed, "payment") + "."
	for _, sums := range t.Sums {
		if sums.Test && mixed(t) {
			line += " Apart, in test money:"
		}
		line += fmt.Sprintf(" Received %s, credited %s", sums.Received, sums.Credited)
		if hasDeductions(sums) {
			line += fmt.Sprintf(", refunded %s, fees %s, net %s", sums.Refunded, feesCell(sums), cmp.Or(amountCell(sums.Net), "unknown"))
		}
		line += "."
	}
	if t.Imported > 0 {
		line += fmt.Sprintf(" The sums leave out %d imported.", t.Imported)
	}
	s.stderr.line("%s", line)
}

func hasDeductions(s sdk.Sums) bool { return s.Refunded.Minor > 0 || s.UnknownFees < s.Payments }

func feesCell(s sdk.Sums) string {
	fees := fmt.Sprintf("%s and %d unknown", s.Fees, s.UnknownFees)
	switch s.UnknownFees {
	case 0:
		fees = s.Fees.String()
	case s.Payments:
		fees = "unknown"
	}
	if s.ReturnedFees.Minor > 0 {
		fees += fmt.Sprintf(" less %s returned", s.ReturnedFees)
	}
	return fees
}

func (p *printer) totals(merchants []sdk.MerchantTotals) {
	var rows [][]string
	for _, m := range merchants {
		for _, s := range m.Sums {
			rows = append(rows, []string{m.Merchant, strconv.Itoa(s.Payments), moneyCell(s.Received, s.Test && mixed(m.Totals)), s.Refunded.String(), feesCell(s), s.Net.String()})
		}
	}
	p.table([]string{"MERCHANT", "PAYMENTS", "AMOUNT", "REFUNDED", "FEES", "NET"}, rows)
}
