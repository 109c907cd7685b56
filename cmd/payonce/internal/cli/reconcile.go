package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/adapters/layout"
	"github.com/payonce/payonce/adapters/statement"
	"github.com/payonce/payonce/sdk"
)

type reconcileFlags struct {
	period                      period
	file, columns, currency, by string
	dates                       choiceFlag[statement.DateOrder]
	dryRun                      bool
}

func (s *session) reconcileCommand() *cobra.Command {
	f := &reconcileFlags{dates: choiceFlag[statement.DateOrder]{allowed: []statement.DateOrder{statement.DayFirst, statement.MonthFirst}}}
	command := &cobra.Command{
		Use:   "reconcile <account> --from <day> --to <day> [--file <statement>]",
		Short: "Compare the provider's books with ours",
		Long: `Compare a period with the provider's ledger, which a worker reads, or with a
statement in .csv, .xlsx or .xls. Payments gain their fee, and each difference
becomes a case. Running it again adds nothing twice. It exits with 6 unless the
whole period agrees.

A statement moves no money, and goes on record: see payonce list statements and
payonce remove-statement.

--columns takes key=header pairs. Put a pair that holds a comma in double quotes,
and write Wallet#2 for the second column of that name.

  id, time      required; add clock if the time of day has its own column
  gross         or net and fee, or credit and debit; negative is money going out
  transaction   the id that the payment's webhook carries; leave it out if in doubt
  status        with its words in paid, failed and pending; without it, all are paid
  type          with its words in payment, refund and other; without it, all money
                that came in is a payment
  receipt       by default id
  reference, fee, currency, name and phone are optional`,
		Example: `  payonce reconcile wave --from 2026-01-01 --to 2026-01-31
  payonce reconcile orange --from 2026-01-01 --to 2026-01-31 --file releve.xls --dry-run
  payonce reconcile paydunya --from 2026-01-01 --to 2026-01-31 --file export.csv \
    --columns "id=Token,transaction=Token,time=Date,gross=Montant,fee=Frais"`,
		Args: func(command *cobra.Command, args []string) error {
			for _, name := range []string{"file", "columns", "currency", "dates", "by"} {
				if command.Flags().Changed(name) && f.file == "" {
					return errors.New("--" + name + " needs a statement: give its path in --file")
				}
			}
			return cobra.ExactArgs(1)(command, args)
		},
		ValidArgsFunction: s.completeAccounts,
		RunE: s.connected(func(ctx context.Context, client *sdk.Client, args []string) error {
			return s.reconcile(ctx, client, args[0], f)
		}),
	}
	f.period.addFlags(command)
	flags := command.Flags()
	flags.StringVar(&f.file, "file", "", "the provider's statement, in place of its ledger")
	flags.StringVar(&f.columns, "columns", "", "the headers of a statement in an unknown layout, as key=header pairs")
	flags.StringVar(&f.currency, "currency", "", "for a statement that names none (default: that of the account's last payment)")
	f.dates.add(command, "dates", "how the statement writes 05/01/2026")
	flags.BoolVar(&f.dryRun, "dry-run", false, "compare, and store nothing; a statement is compared alone")
	flags.StringVar(&f.by, "by", "", "who keeps the statement, for its record (default: the system's user)")
	cobra.CheckErr(errors.Join(command.MarkFlagRequired("from"), command.MarkFlagRequired("to"), command.MarkFlagFilename("file", "csv", "xlsx", "xls")))
	s.addJSONFlag(command)
	return command
}

var stepWords = map[sdk.ReconcileStep]string{
	sdk.StepReading:   "Read %s.",
	sdk.StepMatching:  "Matched %s.",
	sdk.StepAsking:    "Asking the provider: %s left.",
	sdk.StepComparing: "Looked again at %s.",
}

func (s *session) reconcile(ctx context.Context, client *sdk.Client, account string, f *reconcileFlags) error {
	from, until, err := f.period.bounds(s.zone.Location)
	if err != nil {
		return err
	}
	progress := s.startProgress()
	request := sdk.Reconciliation{
		Account: account, From: from, Until: until, DryRun: f.dryRun,
		Progress: func(step sdk.ReconcileStep, rows int) { progress.report(stepWords[step], count(rows, "row")) },
	}
	source := "ledger"
	if f.file != "" {
		file, err := s.openStatement(f)
		if err != nil {
			return fail(exitUsage, "--file: %w", err)
		}
		defer file.Close()
		if request.By, err = actor(f.by); err != nil && !f.dryRun {
			return err
		}
		request.Statement, request.File, source = file.Rows(), file.Info(), "statement ("+file.Layout()+")"
	}
	report, err := client.Reconcile(ctx, request)
	if errors.Is(err, sdk.ErrUnavailable) {
		return exitError{exitNoAnswer, err}
	} else if err != nil {
		return err
	}

	if s.json {
		printJSON(s.stdout, newReconcileJSON(account, f.dryRun, report))
	} else {
		s.printBooks(account, source, f, report)
	}
	switch {
	case report.Differences() > 0:
		return fail(exitUnhealthy, "not reconciled: %s", count(report.Differences(), "difference"))
	case !report.Complete:
		return fail(exitUnhealthy, "not reconciled: the statement does not cover the period")
	default:
		return nil
	}
}

func (s *session) openStatement(f *reconcileFlags) (*statement.File, error) {
	options := statement.Options{Layouts: s.catalogue.Layouts(), Currency: strings.TrimSpace(f.currency), Location: s.zone.Location, DateOrder: f.dates.one()}
	if f.columns != "" {
		own, err := statement.ParseColumns(f.columns)
		if err != nil {
			return nil, err
		}
		options.Layouts = []layout.Layout{own}
	}
	return statement.Open(f.file, options)
}
