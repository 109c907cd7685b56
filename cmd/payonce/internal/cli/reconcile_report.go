package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/payonce/payonce/sdk"
)

// shownRows bounds each list on a terminal. JSON has all that the SDK returns.
const shownRows = 200

type reconcileJSON struct {
	Account      string           `json:"account"`
	From         time.Time        `json:"from"`
	Until        time.Time        `json:"until"`
	DryRun       bool             `json:"dry_run"`
	Reconciled   bool             `json:"reconciled"`
	Complete     bool             `json:"complete"`
	Unchecked    []dayRangeJSON   `json:"unchecked"`
	Matched      int              `json:"matched"`
	OnlyProvider int              `json:"only_provider"`
	OnlyOurs     int              `json:"only_ours"`
	Different    int              `json:"different"`
	Dismissed    int              `json:"dismissed"`
	Pending      int              `json:"pending"`
	Totals       []ledgerSumJSON  `json:"totals"`
	Ours         []ledgerSumJSON  `json:"ours"`
	Findings     []differenceJSON `json:"findings"`
	Explained    []differenceJSON `json:"explained"`
	StatementID  string           `json:"statement_id"`
	Others       []otherRowJSON   `json:"others"`
}

type dayRangeJSON struct {
	First string `json:"first"`
	Last  string `json:"last"`
}

type ledgerSumJSON struct {
	Currency     string     `json:"currency"`
	Payments     int        `json:"payments"`
	Gross        *moneyJSON `json:"gross"`
	Fees         *moneyJSON `json:"fees"`
	Refunds      *moneyJSON `json:"refunds"`
	ReturnedFees *moneyJSON `json:"returned_fees"`
	Net          *moneyJSON `json:"net"`
	UnknownFees  int        `json:"unknown_fees"`
	OtherIn      *moneyJSON `json:"other_in"`
	OtherOut     *moneyJSON `json:"other_out"`
}

type differenceJSON struct {
	Kind          sdk.FindingKind `json:"kind"`
	Reason        sdk.Reason      `json:"reason"`
	Refund        bool            `json:"refund"`
	Dismissed     bool            `json:"dismissed"`
	CaseID        string          `json:"case_id"`
	Next          string          `json:"next"`
	ProviderID    string          `json:"provider_id"`
	TransactionID string          `json:"transaction_id"`
	Reference     string          `json:"reference"`
	Theirs        *moneyJSON      `json:"provider_amount"`
	Ours          *moneyJSON      `json:"our_amount"`
	At            time.Time       `json:"at"`
	Payer         payerJSON       `json:"payer"`
}

type otherRowJSON struct {
	ProviderID string     `json:"provider_id"`
	Type       string     `json:"type"`
	Outgoing   bool       `json:"outgoing"`
	Amount     *moneyJSON `json:"amount"`
	At         time.Time  `json:"at"`
}

func newLedgerSumJSON(t sdk.LedgerTotals) ledgerSumJSON {
	return ledgerSumJSON{
		Currency: t.Gross.Currency, Payments: t.Payments, Gross: newMoneyJSON(t.Gross), Fees: newMoneyJSON(t.Fees), Refunds: newMoneyJSON(t.Refunds),
		ReturnedFees: newMoneyJSON(t.ReturnedFees), Net: newMoneyJSON(t.Net()), UnknownFees: t.UnknownFees,
		OtherIn: newMoneyJSON(t.OtherIn), OtherOut: newMoneyJSON(t.OtherOut),
	}
}

func newDifferenceJSON(f sdk.Finding) differenceJSON {
	return differenceJSON{
		Kind: f.Kind, Reason: f.Reason, Refund: f.Refund, Dismissed: f.Dismissed, CaseID: f.CaseID, Next: f.NextStep, ProviderID: f.ProviderID,
		TransactionID: f.TransactionID, Reference: f.Reference, Theirs: newMoneyJSON(f.Theirs), Ours: newMoneyJSON(f.Ours),
		At: f.At.UTC(), Payer: payerJSON(f.Payer),
	}
}

func newReconcileJSON(account string, dryRun bool, r sdk.BooksReport) reconcileJSON {
	return reconcileJSON{
		Account: account, From: r.From.UTC(), Until: r.Until.UTC(), DryRun: dryRun, Reconciled: r.Reconciled(), Complete: r.Complete,
		Matched: r.Matched, OnlyProvider: r.OnlyProvider, OnlyOurs: r.OnlyOurs, Different: r.Different, Dismissed: r.Dismissed, Pending: r.Pending,
		Totals: mapped(r.Totals, newLedgerSumJSON), Ours: mapped(r.Ours, newLedgerSumJSON), StatementID: r.StatementID,
		Findings: mapped(r.Findings, newDifferenceJSON), Explained: mapped(r.Explained, newDifferenceJSON),
		Unchecked: mapped(r.Unchecked, func(days sdk.DayRange) dayRangeJSON {
			return dayRangeJSON{First: days.First.Format(time.DateOnly), Last: days.Last.Format(time.DateOnly)}
		}),
		Others: mapped(r.Others, func(row sdk.LedgerRow) otherRowJSON {
			return otherRowJSON{ProviderID: row.ID, Type: row.ProviderType, Outgoing: row.Outgoing, Amount: newMoneyJSON(row.Gross), At: row.At.UTC()}
		}),
	}
}

func (s *session) printBooks(account, source string, f *reconcileFlags, r sdk.BooksReport) {
	out := s.stdout
	out.line("%s, %s to %s (%s), against its %s.", account, &f.period.from, &f.period.to, s.zone, source)
	if r.Until.Before(f.period.to.midnight(1, s.zone.Location)) {
		out.line("The period has not ended: this is how it stands at %s.", s.timeCell(r.Until))
	}
	if !r.FirstRow.IsZero() {
		out.line("The statement's rows run from %s to %s.", s.timeCell(r.FirstRow), s.timeCell(r.LastRow))
	}
	s.printLedgerTotals(r)
	s.printOthers(r.Others)
	s.printExplained(r.Explained)
	s.printDifferences(r)

	out.line("")
	out.line("%d matched, %d only at the provider, %d only here, %d different.", r.Matched, r.OnlyProvider, r.OnlyOurs, r.Different)
	if r.Dismissed > 0 {
		out.line("Not counted: %s that a person has dismissed.", count(r.Dismissed, "difference"))
	}
	if r.Pending > 0 {
		out.line("Not counted: %s still pending at the provider.", count(r.Pending, "row"))
	}
	if r.StatementID != "" {
		out.line("The statement is kept as %s.", r.StatementID)
	}
	if r.NoRows {
		out.line("The statement has no rows in the period, so it proves nothing and is not kept.")
	} else if !r.Complete {
		out.line("The statement does not reach over the whole period: export all of it, or narrow --from and --to.")
	}
	unchecked := strings.Join(mapped(r.Unchecked, func(days sdk.DayRange) string {
		return strings.Join(slices.Compact([]string{days.First.Format(time.DateOnly), days.Last.Format(time.DateOnly)}), " to ")
	}), ", ")
	switch reconciled := r.Reconciled() && !f.dryRun; {
	case reconciled && unchecked != "":
		out.line("Reconciled, except for days that were not checked: %s.", unchecked)
	case reconciled:
		out.line("Reconciled.")
	case unchecked != "":
		out.line("Days that were not checked: %s.", unchecked)
	}
	if f.dryRun {
		out.line("Dry run: nothing was stored.")
	}
}

func (s *session) printLedgerTotals(r sdk.BooksReport) {
	s.stdout.line("")
	if len(r.Totals) == 0 {
		s.stdout.line("No money moved on either side.")
		return
	}
	side := func(name string, t sdk.LedgerTotals) []string {
		fees, net := t.Fees.String(), t.Net().String()
		if t.UnknownFees > 0 {
			fees, net = fmt.Sprintf("%s (%d unknown)", fees, t.UnknownFees), "at most "+net
		}
		return []string{name, strconv.Itoa(t.Payments), t.Gross.String(), fees, t.Refunds.String(), t.ReturnedFees.String(), net}
	}
	var rows [][]string
	for i := range r.Totals {
		rows = append(rows, side("provider", r.Totals[i]), side("ours", r.Ours[i]))
	}
	s.stdout.table([]string{"SIDE", "PAYMENTS", "GROSS", "FEES", "REFUNDS", "FEES RETURNED", "NET"}, rows)
}

var explanationWords = map[sdk.Reason]string{
	sdk.ReasonImported:        "Imported, and in none of our sums",
	sdk.ReasonOutsideProvider: "Refunded outside the provider",
	sdk.ReasonOtherPeriod:     "The other side dates it outside the period",
}

func (s *session) printExplained(found []sdk.Finding) {
	if len(found) == 0 {
		return
	}
	s.stdout.line("")
	s.stdout.line("What sets the two sides apart, and needs nobody:")
	shown := found[:min(len(found), shownRows)]
	s.stdout.table([]string{s.timeHeader("TIME"), "ID", "ORDER", "PROVIDER", "OURS", "WHY"}, mapped(shown, func(f sdk.Finding) []string {
		why := explanationWords[f.Reason]
		if f.Dismissed {
			why = "Dismissed: " + string(f.Reason)
		}
		return []string{s.timeCell(f.At), cmp.Or(f.TransactionID, f.ProviderID), f.Reference, amountCell(f.Theirs), amountCell(f.Ours), why}
	}))
	if len(shown) < len(found) {
		s.stdout.line("There are more: add --json.")
	}
}

func (s *session) printOthers(rows []sdk.LedgerRow) {
	if len(rows) == 0 {
		return
	}
	s.stdout.line("")
	s.stdout.line("Not income:")
	shown := rows[:min(len(rows), shownRows)]
	s.stdout.table([]string{s.timeHeader("TIME"), "ID", "TYPE", "IN", "OUT"}, mapped(shown, func(row sdk.LedgerRow) []string {
		if row.Outgoing {
			return []string{s.timeCell(row.At), row.ID, row.ProviderType, "", row.Gross.String()}
		}
		return []string{s.timeCell(row.At), row.ID, row.ProviderType, row.Gross.String(), ""}
	}))
	if len(shown) < len(rows) {
		s.stdout.line("There are more: add --json.")
	}
}

func (s *session) printDifferences(r sdk.BooksReport) {
	// Findings that share a next step are listed together, in order of the first.
	var steps []string
	groups := map[string][]sdk.Finding{}
	shown := r.Findings[:min(len(r.Findings), shownRows)]
	for _, f := range shown {
		step := fmt.Sprintf("%s. %s", cmp.Or(differenceWords[f.Reason], string(f.Reason)), f.NextStep)
		if groups[step] == nil {
			steps = append(steps, step)
		}
		groups[step] = append(groups[step], f)
	}
	for _, step := range steps {
		s.stdout.line("")
		s.stdout.line("%s", step)
		s.stdout.table([]string{"CASE", s.timeHeader("TIME"), "ID", "ORDER", "PROVIDER", "OURS", "PAYER"}, mapped(groups[step], func(f sdk.Finding) []string {
			return []string{
				f.CaseID, s.timeCell(f.At), cmp.Or(f.TransactionID, f.ProviderID), f.Reference, amountCell(f.Theirs), amountCell(f.Ours),
				joinNonEmpty(" ", f.Payer.Name, f.Payer.Phone),
			}
		}))
	}
	if more := r.Differences() - len(shown); more > 0 {
		s.stdout.line("And %d more: add --json, or see payonce list cases.", more)
	}
}

var differenceWords = map[sdk.Reason]string{
	sdk.ReasonNoOrder:               "Money came without an order",
	sdk.ReasonOnlyInStatement:       "Only the statement tells of this payment",
	sdk.ReasonNoTransactionID:       "This payment's row lacks the id that its webhook carries",
	sdk.ReasonNeverConfirmed:        "The provider lists this payment, and has not confirmed it",
	sdk.ReasonSameMoney:             "This row is probably the same money as another payment",
	sdk.ReasonUnknownType:           "Money came in on a row of unknown type",
	sdk.ReasonNeverListed:           "A webhook announced money that the ledger does not list",
	sdk.ReasonAmbiguous:             "This row fits several payments, or one that has a row already",
	sdk.ReasonProviderAmountDiffers: "The provider has another amount",
	sdk.ReasonPaymentNotListed:      "The provider does not list this payment",
	sdk.ReasonRefundNotListed:       "The provider does not list this refund",
	sdk.ReasonRefundOfUnknown:       "The provider refunded a payment that is not on record",
	sdk.ReasonRefundNotRecorded:     "A refund is listed that is not on record",
	sdk.ReasonNotInLedger:           "A statement has this row, and the provider's ledger does not",
	sdk.ReasonOnlyAnnounced:         "A webhook announced money without an order",
	sdk.ReasonRefundExceeds:         "The provider refunded more than was left of this payment",
}
