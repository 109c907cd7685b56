package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/export"
)

type exportOptions struct {
	scope    scope
	period   period
	states   choiceFlag[sdk.State]
	french   bool
	imported bool
	refunds  bool
}

func (s *session) exportCommand() *cobra.Command {
	options := exportOptions{states: choiceFlag[sdk.State]{allowed: sdk.PaymentStates(), several: true}}
	command := &cobra.Command{
		Use:   "export",
		Short: "Write payments or refunds as CSV, for the accountant",
		Long: `Write payments as UTF-8 CSV on standard output, newest first.

By default it has the credited payments, each once, so the amount column adds up
to what the app credited, currency by currency. It is before the provider's fee
and any refund; fee and net are empty until a ledger or a statement gives the fee.
The totals, per merchant too, and any money that was left out go to standard error.

A payment belongs to the day on which it was paid, and a refund to the day on which
it went back, in --time-zone. Only the period's refunds are taken off a payment.
--from and --to are both included.`,
		Example: `  payonce export --from 2026-03-01 --to 2026-03-31 > march.csv
  payonce export --french --account wave --time-zone Africa/Porto-Novo > wave.csv
  payonce export --state held,dead
  payonce export --refunds --from 2026-03-01 --to 2026-03-31`,
		Args: cobra.NoArgs,
		RunE: s.connected(func(ctx context.Context, client *sdk.Client, _ []string) error {
			return s.export(ctx, client, options)
		}),
	}
	s.addScopeFlags(command, &options.scope)
	options.period.addFlags(command)
	options.states.add(command, "state", "the states to include (default credited)")
	command.Flags().BoolVar(&options.french, "french", false, "for French spreadsheets: French headers, semicolons, a decimal comma and a byte order mark")
	command.Flags().BoolVar(&options.imported, "imported", false, "include payments from before payonce, which are in no other sum")
	command.Flags().BoolVar(&options.refunds, "refunds", false, "write the refunds that went back, in place of payments")
	command.MarkFlagsMutuallyExclusive("refunds", "state")
	command.MarkFlagsMutuallyExclusive("refunds", "imported")
	return command
}

func (s *session) export(ctx context.Context, client *sdk.Client, options exportOptions) error {
	from, until, err := options.period.bounds(s.zone.Location)
	if err != nil {
		return err
	}
	query := sdk.PaymentQuery{Scope: options.scope.merchants(), Account: options.scope.account, From: from, Until: until}
	if options.refunds {
		refunds, err := export.Refunds(ctx, client, s.stdout, export.Options{Query: query, Location: s.zone.Location, French: options.french})
		if err == nil {
			s.stderr.line("Exported %s.", describeRefunds(refunds))
		}
		return err
	}
	states := options.states.chosen
	if len(states) == 0 {
		states = []sdk.State{sdk.StateCredited}
	}
	progress := s.startProgress()
	report, err := export.CSV(ctx, client, s.stdout, export.Options{
		Query: query, States: states, Imported: options.imported, Location: s.zone.Location, French: options.french,
		Progress: func(rows int, at time.Time) {
			progress.report("Exported %s, back to %s.", count(rows, "payment"), s.timeCell(at))
		},
	})
	if err != nil {
		return err
	}

	s.stderr.line("Exported %s: %s.", strings.Join(asStrings(states), ", "), describeTotals(report.Exported))
	if len(report.Merchants) > 1 || slices.ContainsFunc(report.Exported.Sums, hasDeductions) {
		s.stderr.totals(report.Merchants)
	}
	for _, state := range slices.Sorted(maps.Keys(report.LeftOut)) {
		s.stderr.line("Left out, though the money came in: %s, %s.", state, describeTotals(report.LeftOut[state]))
	}
	if len(report.OtherRefunds) > 0 {
		s.stderr.line("Left out, though the money went back in this period: %s, of other payments. Add --refunds to export them.", describeRefunds(report.OtherRefunds))
	}
	if report.LeftOutImported.Listed > 0 {
		s.stderr.line("Left out, though the money came in: imported, %s.", describeTotals(report.LeftOutImported))
	}
	return nil
}
