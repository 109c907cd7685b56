package rules

import (
	"fmt"
	"testing"
	"time"
)

func TestWhatARefundsRowStandsFor(t *testing.T) {
	list := func(minor int64, before []refundStep, edits ...func(*ListedRefund)) string {
		b, _ := refundOf(pay(1, credited), before...)
		r, reason := b.Listed(edited(ListedRefund{RowID: "R1", Gross: xof(minor), At: noon, Now: noon}, edits...))
		if reason != "" {
			return string(reason)
		}
		return fmt.Sprintf("%s, short by %d, fee %d", r.Source, price-r.Amount, r.ReturnedFee)
	}
	inFile := func(r *ListedRefund) { r.Stated = true }
	atWave := func(r *ListedRefund) { r.Whole = true }
	netOfFee := func(r *ListedRefund) { r.ImpliedFee = 50 }
	recorded := func(minor int64) []refundStep { return []refundStep{records(minor)} }
	check(t, []row[string]{
		{"a ledger is believed", list(price, nil, func(r *ListedRefund) { r.Fee = 50 }), "found, short by 0, fee 50"},
		{"a file is not", list(price, nil, inFile), "refund_not_recorded"},
		{"a file matches what is done", list(price, recorded(price), inFile), "recorded, short by 0, fee 0"},
		{"but not what is under way", list(price, []refundStep{func(b Refundable) (Refund, error) { return b.Request("", "a", "b", noon) }}, inFile), "refund_not_recorded"},
		{"a part", list(price-100, nil), "found, short by 100, fee 0"},
		{"a part, where there are none", list(price-100, nil, atWave), "refund_not_recorded"},
		{"all but the fee, where there are no parts", list(price-50, nil, atWave, netOfFee), "found, short by 0, fee 50"},
		{"all but the fee, elsewhere", list(price-50, nil, netOfFee), "refund_not_recorded"},
		{"all but the fee, recorded as whole", list(price-50, recorded(price), inFile, netOfFee), "recorded, short by 0, fee 50"},
		{"all but the fee, recorded so", list(price-50, recorded(price-50), inFile, netOfFee), "recorded, short by 50, fee 0"},
		{"its row has changed", list(price, []refundStep{lists("R1", 100)}), "provider_amount_differs"},
		{"too much", list(price+1, nil, inFile), "refund_exceeds"},
	})
}

func TestAPaymentCountsWhenItWasPaid(t *testing.T) {
	at := func(paid time.Time) time.Time { return Payment{PaidAt: paid, ClaimedAt: noon}.CountedAt() }
	check(t, []row[time.Time]{
		{"found a month late", at(noon.AddDate(0, -1, 0)), noon.AddDate(0, -1, 0)},
		{"no time", at(time.Time{}), noon},
		{"a zero written as a date", at(time.Unix(0, 0)), noon},
		{"tomorrow", at(noon.Add(24 * time.Hour)), noon},
	})
}
