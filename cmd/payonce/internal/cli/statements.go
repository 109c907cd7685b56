package cli

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/sdk"
)

type statementJSON struct {
	ID         string     `json:"id"`
	Account    string     `json:"account"`
	AccountKey string     `json:"account_key"`
	Merchant   string     `json:"merchant"`
	Name       string     `json:"name"`
	SHA256     string     `json:"sha256"`
	Layout     string     `json:"layout"`
	Zone       string     `json:"time_zone"`
	From       time.Time  `json:"from"`
	Until      time.Time  `json:"until"`
	Rows       int        `json:"rows"`
	KeptBy     string     `json:"kept_by"`
	KeptAt     time.Time  `json:"kept_at"`
	RemovedBy  string     `json:"removed_by"`
	RemovedWhy string     `json:"removed_why"`
	RemovedAt  *time.Time `json:"removed_at"`
}

func newStatementJSON(s sdk.Statement) statementJSON {
	return statementJSON{
		ID: s.ID, Account: s.Account, AccountKey: s.AccountKey, Merchant: s.Merchant, Name: s.Name, SHA256: s.SHA256, Layout: s.Layout, Zone: s.Zone,
		From: s.From.UTC(), Until: s.Until.UTC(), Rows: s.Rows, KeptBy: s.KeptBy, KeptAt: s.KeptAt.UTC(),
		RemovedBy: s.RemovedBy, RemovedWhy: s.RemovedWhy, RemovedAt: newTimeJSON(s.RemovedAt),
	}
}

type statementListJSON struct {
	Statements []statementJSON `json:"statements"`
}

func (s *session) listStatementsCommand() *cobra.Command {
	var (
		scope   scope
		period  period
		removed bool
	)
	command := &cobra.Command{
		Use:     "statements",
		Short:   "List the statements that were kept, latest first",
		Example: "  payonce list statements --account wave\n  payonce list statements --removed",
		Args:    cobra.NoArgs,
		RunE: s.connected(func(ctx context.Context, client *sdk.Client, _ []string) error {
			from, until, err := period.bounds(s.zone.Location)
			if err != nil {
				return err
			}
			statements, err := client.Statements(ctx, sdk.StatementQuery{Scope: scope.merchants(), Account: scope.account, From: from, Until: until, Removed: removed})
			switch {
			case err != nil:
				return err
			case s.json:
				printJSON(s.stdout, statementListJSON{Statements: mapped(statements, newStatementJSON)})
			case len(statements) == 0:
				s.stdout.line("No statement matches.")
			default:
				s.printStatements(statements)
			}
			return nil
		}),
	}
	s.addScopeFlags(command, &scope)
	period.addFlags(command)
	command.Flags().BoolVar(&removed, "removed", false, "list those that were taken back")
	s.addJSONFlag(command)
	return command
}

func (s *session) printStatements(statements []sdk.Statement) {
	day := func(t time.Time) string { return t.In(s.zone.Location).Format(time.DateOnly) }
	s.stdout.table([]string{"STATEMENT", "ACCOUNT", "FILE", "FROM", "TO", "FILE'S ZONE", "ROWS", s.timeHeader("KEPT"), "BY", "REMOVED"},
		mapped(statements, func(kept sdk.Statement) []string {
			return []string{
				kept.ID, kept.Account, kept.Name, day(kept.From), day(kept.Until.Add(-1)), kept.Zone, strconv.Itoa(kept.Rows), s.timeCell(kept.KeptAt), kept.KeptBy,
				joinNonEmpty(": ", kept.RemovedBy, shorten(kept.RemovedWhy)),
			}
		}))
}

type removalJSON struct {
	Statement statementJSON `json:"statement"`
	Stayed    []paymentJSON `json:"stayed"`
}

func (s *session) removeStatementCommand() *cobra.Command {
	var who decisionFlags
	command := &cobra.Command{
		Use:   "remove-statement <id> --why <reason>",
		Short: "Take a kept statement back",
		Long: `Remove a statement with what it alone brought: rows, unconfirmed payments, cases
and fees. A payment that the provider or a person has since confirmed stays, and
is listed. payonce list statements gives the id.`,
		Example: `  payonce remove-statement stmt-3f9a1c07b2d4 --why "the wrong time zone"`,
		Args:    cobra.ExactArgs(1),
		RunE: s.connected(func(ctx context.Context, client *sdk.Client, args []string) error {
			decision, err := who.decision()
			if err != nil {
				return err
			}
			removed, err := client.RemoveStatement(ctx, args[0], decision)
			switch {
			case errors.Is(err, sdk.ErrStatementNotFound):
				return exitError{exitNotFound, err}
			case err != nil:
				return err
			case s.json:
				printJSON(s.stdout, removalJSON{Statement: newStatementJSON(removed.Statement), Stayed: mapped(removed.Stayed, newPaymentJSON)})
				return nil
			}
			s.stdout.line("Removed %s from %s.", joinNonEmpty(", ", removed.ID, removed.Name), removed.Account)
			if len(removed.Stayed) > 0 {
				s.stdout.line("These stay, since the provider or a person has confirmed them:")
				s.printPayments(removed.Stayed)
			}
			return nil
		}),
	}
	who.add(command, "")
	s.addJSONFlag(command)
	return command
}
