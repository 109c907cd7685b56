package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/sdk"
)

// uncreditedStates are those of money that came in and that the app may yet credit.
var uncreditedStates = []sdk.State{sdk.StateReceived, sdk.StateHeld, sdk.StateDead}

var exportColumns = []string{
	"received_at", "time_zone", "merchant", "account", "transaction_id", "reference", "receipt", "state", "reason",
	"amount", "currency", "amount_unverified", "declared_amount", "declared_currency", "paid_at", "credited_at", "source",
}

type exportOptions struct {
	scope    scope
	period   period
	states   choiceFlag[sdk.State]
	french   bool
	imported bool
}

func (s *session) exportCommand() *cobra.Command {
	options := exportOptions{states: choiceFlag[sdk.State]{allowed: paymentStates, several: true}}
	command := &cobra.Command{
		Use:   "export",
		Short: "Write payments as CSV, for the accountant",
		Long: `Write payments as UTF-8 CSV on standard output, newest first.

By default it has the credited payments, each once, so the amount column adds up
to what the app credited, currency by currency. Amounts are before the provider's
fees. The totals, and any money that was left out, go to standard error.

A payment belongs to the day on which its outcome was received, in --time-zone.
--from and --to are both included.`,
		Example: `  payonce export --from 2026-03-01 --to 2026-03-31 > march.csv
  payonce export --french --account wave --time-zone Africa/Porto-Novo > wave.csv
  payonce export --state credited,received,held,dead,dismissed   # all money that came in`,
		Args: cobra.NoArgs,
		RunE: s.connected(func(ctx context.Context, client *sdk.Client, _ []string) error {
			return s.export(ctx, client, options)
		}),
	}
	s.addScopeFlags(command, &options.scope)
	options.period.addFlags(command)
	options.states.add(command, "state", "the states to include (default credited)")
	command.Flags().BoolVar(&options.french, "french", false, "for French spreadsheets: semicolons, a decimal comma and a byte order mark")
	command.Flags().BoolVar(&options.imported, "imported", false, "include payments from before payonce, which are dated by their import")
	return command
}

func (s *session) export(ctx context.Context, client *sdk.Client, options exportOptions) error {
	from, until, err := options.period.bounds(s.zone.Location)
	if err != nil {
		return err
	}
	states := options.states.chosen
	if len(states) == 0 {
		states = []sdk.State{sdk.StateCredited}
	}
	query := sdk.PaymentQuery{Scope: options.scope.merchants(), Account: options.scope.account, From: from, Until: until, Limit: largestPage}

	// The sheet is buffered, so an error on the first page leaves the output empty.
	sheet := newSheet(s.stdout, options.french)
	if err := sheet.write(exportColumns); err != nil {
		return err
	}
	progress := s.startProgress()
	var exported tally
	leftOut := make(map[string]tally)
	for p, err := range allPayments(ctx, client, query) {
		if err != nil && exported.payments > 0 {
			return fmt.Errorf("the export is incomplete: %w", err)
		} else if err != nil {
			return err
		}
		progress.report("Exported %s, back to %s.", count(exported.payments, "payment"), s.timeCell(p.ReceivedAt))
		switch {
		case !slices.Contains(states, p.State):
			if slices.Contains(uncreditedStates, p.State) || (p.State == sdk.StateDismissed && p.Amount.Currency != "") {
				leftOut[string(p.State)] = leftOut[string(p.State)].with(p.Amount)
			}
		case p.Source == sdk.SourceImport && !options.imported:
			leftOut["imported"] = leftOut["imported"].with(p.Amount)
		default:
			exported = exported.with(amountReceived(p))
			if err := sheet.write(s.exportRow(sheet, p)); err != nil {
				return fmt.Errorf("the export is incomplete: %w", err)
			}
		}
	}
	if err := sheet.flush(); err != nil {
		return fmt.Errorf("the export is incomplete: %w", err)
	}

	s.stderr.line("Exported %s: %s.", strings.Join(asStrings(states), ", "), exported)
	for _, group := range slices.Sorted(maps.Keys(leftOut)) {
		s.stderr.line("Left out, though the money came in: %s, %s.", group, leftOut[group])
	}
	return nil
}

// amountReceived keeps the amount of a failed attempt out of the sums.
func amountReceived(p sdk.Payment) sdk.Money {
	if p.State == sdk.StateFailed || p.State == sdk.StateUnconfirmed {
		return sdk.Money{}
	}
	return p.Amount
}

func (s *session) exportRow(sheet *sheet, p sdk.Payment) []string {
	amount := amountReceived(p)
	return []string{
		s.timeCell(p.ReceivedAt), s.zone.String(), p.Merchant, p.Account, p.TransactionID, p.Reference, p.Receipt, string(p.State), string(p.Reason),
		sheet.number(amount), amount.Currency, strconv.FormatBool(p.AmountUnverified), sheet.number(p.DeclaredAmount), p.DeclaredAmount.Currency,
		s.timeCell(p.PaidAt), s.timeCell(p.CreditedAt), string(p.Source),
	}
}

// tally counts payments and adds up each currency.
type tally struct {
	payments int
	totals   []sdk.Money
}

func (t tally) with(amount sdk.Money) tally {
	t.payments++
	if i := slices.IndexFunc(t.totals, func(total sdk.Money) bool { return total.Currency == amount.Currency }); i >= 0 {
		t.totals[i].Minor += amount.Minor
	} else if amount.Currency != "" {
		t.totals = append(t.totals, amount)
	}
	return t
}

func (t tally) String() string {
	return joinNonEmpty(", ", count(t.payments, "payment"), strings.Join(mapped(t.totals, sdk.Money.String), " and "))
}
