package rules

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/payonce/payonce/sdk/paytype"
)

func TestMatchingALedgersRow(t *testing.T) {
	match := func(ours Ours, edits ...func(*LedgerRow)) string {
		m := MatchRow(edited(LedgerRow{
			ID: 1, ProviderID: "R1", Receipt: "R1", TransactionID: "T1", Kind: paytype.LedgerPayment, Status: paytype.StatusSucceeded,
			Gross: price, Currency: "XOF", Confirmed: true, At: noon.Add(-time.Minute), SeenAt: noon,
		}, edits...), ours, noon)
		return strings.TrimSpace(fmt.Sprint(m.Outcome, " ", m.Reason))
	}
	have := func(payments ...Payment) (ours Ours) {
		for _, p := range payments {
			ours.Payments = append(ours.Payments, Booked{
				ID: p.ID, TransactionID: p.TransactionID, Reference: p.Reference, Receipt: p.Receipt, Status: p.Status,
				State: p.State, Reason: p.Reason, Amount: p.Amount, Currency: p.Currency, Source: p.Source,
			})
		}
		return ours
	}
	receipt := func(p *Payment) { p.Receipt = "R1" }
	noID := func(r *LedgerRow) { r.TransactionID = "" }
	inFile := func(r *LedgerRow) { r.Confirmed = false }
	asked := func(r *LedgerRow) { r.Asked = true }
	hourOld := func(r *LedgerRow) { r.SeenAt = noon.Add(-time.Hour) }
	refund := func(r *LedgerRow) { r.Outgoing, r.Kind = true, paytype.LedgerRefund }
	described := func(r *LedgerRow) { r.Status = StatusAnnounced }
	announced := func(r *LedgerRow) { r.Status, r.Currency = StatusAnnounced, "" }
	missing := func(r *LedgerRow) { r.Missing = true }
	declared := func(o *Ours) { o.Declared = true }
	paid := have(pay(1, credited))
	check(t, []row[string]{
		{"by its id", match(paid), "matched"},
		{"by its receipt", match(have(pay(2, receipt)), noID), "matched"},
		{"never by amount or reference", match(have(pay(2)), func(r *LedgerRow) { r.Reference = orderRef }), "holds no_order"},
		{"another amount", match(have(pay(1, of(100)))), "differs provider_amount_differs"},
		{"another currency", match(have(pay(1, inEuros))), "differs provider_amount_differs"},
		{"a statement contradicts the ledger", match(paid, func(r *LedgerRow) { r.StatedGross = new(int64(1)) }), "differs provider_amount_differs"},
		{"two payments have its receipt", match(have(pay(2, receipt), pay(3, receipt)), noID), "differs ambiguous"},
		{"one of the two is a copy", match(have(pay(2, receipt, aCopy), pay(3, receipt)), noID), "matched"},
		{"its payment has a row already", match(edited(have(pay(1)), func(o *Ours) { o.Payments[0].RowID = 2 })), "differs ambiguous"},
		{"a failed row", match(paid, func(r *LedgerRow) { r.Status = paytype.StatusFailed }), "unpaid"},
		{"a payout", match(paid, func(r *LedgerRow) { r.Outgoing = true }), "apart"},
		{"an unknown type", match(have(), func(r *LedgerRow) { r.Kind = paytype.LedgerUnknown }), "differs unknown_type"},
		{"its webhook may be on its way", match(have(), func(r *LedgerRow) { r.At = noon }), "waits no_order"},
		{"held without an order", match(have(pay(1, orderless))), "held no_order"},
		{"held, and declared since", match(edited(have(pay(1, orderless)), declared)), "lifts"},
		{"dismissed, and declared since", match(edited(have(pay(1, orderless, dismissed)), declared)), "held no_order"},
		{"declared, so the provider is asked", match(edited(have(), declared)), "hints never_confirmed"},
		{"declared, and unconfirmed for an hour", match(edited(have(), declared), hourOld), "unconfirmed never_confirmed"},
		{"only a file has it", match(have(), inFile), "asks only_in_statement"},
		{"only a file has it, after asking", match(have(), inFile, asked), "unconfirmed only_in_statement"},
		{"it has no id, after asking", match(have(), noID, asked), "unconfirmed no_transaction_id"},
		{"announced", match(have(), announced), "waits never_listed"},
		{"announced an hour ago", match(have(), announced, hourOld), "differs never_listed"},
		{"announced with its amount", match(have(), described), "waits never_listed"},
		{"and no checkout came", match(have(), described, hourOld), "unconfirmed only_announced"},
		{"and a checkout has its receipt", match(have(pay(2, receipt)), described, hourOld), "unpaid"},
		{"the ledger lacks it", match(paid, inFile, missing), "differs not_in_ledger"},
		{"the ledger lacks the refund", match(paid, refund, inFile, missing), "differs not_in_ledger"},
		{"a refund", match(paid, refund), "refunds"},
		{"a refund in another currency", match(have(pay(1, inEuros)), refund), "differs provider_amount_differs"},
		{"a refund waits for its payment", match(have(), refund), "waits refund_of_unknown"},
		{"for an hour", match(have(), refund, hourOld), "differs refund_of_unknown"},
	})
}

func TestOnlyOpenRowsAreMatchedAgain(t *testing.T) {
	old := LedgerRow{SeenAt: noon.AddDate(-1, 0, 0)}
	check(t, []row[time.Time]{
		{"matched", NextMatch(old, RowMatched, noon), time.Time{}},
		{"a difference, at least daily", NextMatch(old, RowDiffers, noon), noon.Add(24 * time.Hour)},
	})
}
