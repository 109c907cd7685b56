package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/export"
)

type paymentListJSON struct {
	Payments []paymentJSON `json:"payments"`
	More     bool          `json:"more"`
	totalsJSON
}

type caseListJSON struct {
	Cases []caseJSON `json:"cases"`
	More  bool       `json:"more"`

	// Counts covers every kind, whatever --kind and --limit say.
	Counts map[sdk.CaseKind]int `json:"counts"`
}

func (s *session) listCommand() *cobra.Command {
	command := s.listPaymentsCommand()
	command.Use, command.Short = "list", "List payments, refunds, links, statements, or the cases that need a person"
	command.Example += "\n  payonce list cases"
	command.AddCommand(s.listPaymentsCommand(), s.listCasesCommand(), s.listClosedCommand(), s.listRefusedCommand(), s.listRefundsCommand(), s.listLinksCommand(), s.listStatementsCommand())
	return command
}

func (s *session) listPaymentsCommand() *cobra.Command {
	var (
		scope  scope
		period period
		limit  uint
		state  = choiceFlag[sdk.State]{allowed: sdk.PaymentStates()}
	)
	command := &cobra.Command{
		Use:   "payments",
		Short: "List payments, newest first",
		Long:  "List payments, newest first, archived ones included. A payment counts on the day it\nwas paid. Rows and totals take off the refunds that went back in the period.",
		Example: `  payonce list --state held
  payonce list --account wave --from 2026-03-01 --to 2026-03-31 --limit 0 --json`,
		Args: cobra.NoArgs,
		RunE: s.connected(func(ctx context.Context, client *sdk.Client, _ []string) error {
			from, until, err := period.bounds(s.zone.Location)
			if err != nil {
				return err
			}
			query := sdk.PaymentQuery{
				Scope: scope.merchants(), Account: scope.account, State: state.one(), From: from, Until: until, Limit: pageSize(limit),
			}
			payments, more, err := take(allPayments(ctx, client, query), limit, s.startProgress())
			if err != nil {
				return err
			}
			inPeriod, err := export.InPeriod(ctx, client, query, payments)
			if err != nil {
				return err
			}
			totals, err := client.Totals(ctx, query)
			switch {
			case err != nil:
				return err
			case s.json:
				printJSON(s.stdout, paymentListJSON{Payments: mapped(inPeriod, newPaymentJSON), More: more, totalsJSON: newTotalsJSON(totals)})
			case len(payments) == 0:
				s.stdout.line("No payment matches.")
				if len(totals.Sums) > 0 {
					s.noteTotals(totals)
				}
			default:
				s.printPeriod(payments, inPeriod)
				s.noteTotals(totals)
				s.noteMore(more)
			}
			return nil
		}),
	}
	s.addScopeFlags(command, &scope)
	period.addFlags(command)
	state.add(command, "state", "only this state")
	addLimitFlag(command, &limit)
	s.addJSONFlag(command)
	return command
}

func (s *session) listCasesCommand() *cobra.Command {
	var (
		scope scope
		limit uint
		kind  = choiceFlag[sdk.CaseKind]{allowed: sdk.CaseKinds()}
	)
	command := &cobra.Command{
		Use:   "cases",
		Short: "List what needs a person, oldest first",
		Long: `List what needs a person, oldest first. Any case can be dismissed.

  held         paid, and kept from the app for a reason          release
  unconfirmed  a webhook came; the provider never confirmed it   check, release
  flagged      credited and in doubt, or a restored database     dismiss
  difference   the provider says otherwise                       dismiss
  dead         a handler or task used up its attempts            retry
  refund       a refund that was refused, or not answered        retry, refund --record
  unreadable   an authentic webhook that could not be read       reprocess`,
		Example: "  payonce list cases\n  payonce list cases --kind dead --account wave",
		Args:    cobra.NoArgs,
		RunE: s.connected(func(ctx context.Context, client *sdk.Client, _ []string) error {
			cases, more, err := take(allCases(ctx, client, sdk.CaseQuery{
				Scope: scope.merchants(), Account: scope.account, Kind: kind.one(), Limit: pageSize(limit),
			}), limit, s.startProgress())
			if err != nil {
				return err
			}
			counts, err := client.CountCases(ctx, scope.merchants(), scope.account)
			switch {
			case err != nil:
				return err
			case s.json:
				printJSON(s.stdout, caseListJSON{Cases: mapped(cases, newCaseJSON), More: more, Counts: counts})
			case len(cases) == 0:
				s.stdout.line("No open case matches.")
			default:
				s.printCases(s.stdout, cases)
				s.stderr.line("Open in all: %s.", countsByKind(counts))
				s.noteSteps(cases)
				s.noteMore(more)
			}
			return nil
		}),
	}
	s.addScopeFlags(command, &scope)
	kind.add(command, "kind", "only this kind")
	addLimitFlag(command, &limit)
	s.addJSONFlag(command)
	return command
}

func addLimitFlag(command *cobra.Command, limit *uint) {
	command.Flags().UintVar(limit, "limit", 50, "show at most this `number`; 0 for all")
}

func (s *session) noteMore(more bool) {
	if more {
		s.stderr.line("There are more: narrow the list, or raise --limit.")
	}
}

func (s *session) printPayments(payments []sdk.Payment) { s.printPeriod(payments, payments) }

// printPeriod shows each payment's state of today, and its figures in a period.
func (s *session) printPeriod(payments, inPeriod []sdk.Payment) {
	rows := make([][]string, len(payments))
	for i, p := range inPeriod {
		amount, refunded := moneyCell(p.Amount, p.Test), ""
		if p.AmountUnverified {
			amount += " (unverified)"
		}
		if p.Refunded.Minor > 0 {
			refunded = amountCell(p.Refunded)
		}
		rows[i] = []string{
			s.timeCell(p.CountedAt()), p.Account, p.TransactionID, p.Reference, p.Receipt, amount, stateCell(payments[i]), amountCell(p.Fee), refunded, amountCell(p.Net),
		}
	}
	s.stdout.table([]string{s.timeHeader("TIME"), "ACCOUNT", "TRANSACTION", "REFERENCE", "RECEIPT", "AMOUNT", "STATE", "FEE", "REFUNDED", "NET"}, rows)
}

func stateCell(p sdk.Payment) string {
	state := joinNonEmpty(": ", string(p.State), string(p.Reason))
	switch {
	case p.RefundedAfterCredit():
		return "refunded after credit"
	case p.Source == sdk.SourceImport:
		return state + " (imported)"
	default:
		return state
	}
}

func (s *session) printCases(to *printer, cases []sdk.Case) {
	to.table(
		[]string{"CASE", "KIND", s.timeHeader("SINCE"), "ACCOUNT", "TRANSACTION", "REFERENCE", "AMOUNT", "DECLARED", "WHY"},
		mapped(cases, func(c sdk.Case) []string {
			if c.TransactionID == "" && c.Receipt != "" {
				c.TransactionID = "receipt " + c.Receipt
			}
			return []string{
				c.ID, string(c.Kind), s.timeCell(c.Since), c.Account, c.TransactionID, c.Reference,
				moneyCell(c.Amount, c.Test), amountCell(c.DeclaredAmount), joinNonEmpty(": ", string(c.Reason), shorten(c.Detail)),
			}
		}))
}
