package cli

import (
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
	Payments    int        `json:"payments"`
	Received    *moneyJSON `json:"received"`
	Credited    *moneyJSON `json:"credited"`
	Refunded    *moneyJSON `json:"refunded"`
	Fees        *moneyJSON `json:"fees"`
	UnknownFees int        `json:"unknown_fees"`
	Net         *moneyJSON `json:"net"`
}

func newTotalsJSON(t sdk.Totals) totalsJSON {
	return totalsJSON{Count: t.Listed, Totals: mapped(t.Sums, func(s sdk.Sums) sumsJSON {
		return sumsJSON{
			Payments: s.Payments, Received: newMoneyJSON(s.Received), Credited: newMoneyJSON(s.Credited),
			Refunded: newMoneyJSON(s.Refunded), Fees: newMoneyJSON(s.Fees), UnknownFees: s.UnknownFees, Net: newMoneyJSON(s.Net),
		}
	})}
}

func describeTotals(t sdk.Totals) string {
	received := mapped(t.Sums, func(s sdk.Sums) string { return s.Received.String() })
	return joinNonEmpty(", ", count(t.Listed, "payment"), strings.Join(received, " and "))
}

func (s *session) noteTotals(t sdk.Totals) {
	line := "In all: " + count(t.Listed, "payment") + "."
	for _, sums := range t.Sums {
		line += fmt.Sprintf(" Received %s, credited %s", sums.Received, sums.Credited)
		if hasDeductions(sums) {
			line += fmt.Sprintf(", refunded %s, fees %s, net %s", sums.Refunded, feesCell(sums), sums.Net)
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
	switch s.UnknownFees {
	case 0:
		return s.Fees.String()
	case s.Payments:
		return "unknown"
	default:
		return fmt.Sprintf("%s and %d unknown", s.Fees, s.UnknownFees)
	}
}

func (p *printer) totals(merchants []sdk.MerchantTotals) {
	var rows [][]string
	for _, m := range merchants {
		for _, s := range m.Sums {
			rows = append(rows, []string{m.Merchant, strconv.Itoa(s.Payments), s.Received.String(), s.Refunded.String(), feesCell(s), s.Net.String()})
		}
	}
	p.table([]string{"MERCHANT", "PAYMENTS", "AMOUNT", "REFUNDED", "FEES", "NET"}, rows)
}
