package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/sdk"
)

type reopenJSON struct {
	DryRun    bool           `json:"dry_run"`
	Dismissal closedCaseJSON `json:"dismissal"`

	// Case is null after a dry run.
	Case *caseJSON `json:"case"`
}

type reopenOptions struct {
	scope              scope
	who                decisionFlags
	caseIDOnly, dryRun bool
}

func (s *session) reopenCommand() *cobra.Command {
	var o reopenOptions
	command := &cobra.Command{
		Use:   "reopen <id> --why <reason>",
		Short: "Undo a dismissal",
		Long: `Make a dismissed case wait for a person again. It credits and runs nothing, and
shows why the case was dismissed: the money may have been given back by hand. A
payment that is on record as refunded cannot be reopened.

<id> is an id from payonce list closed, a transaction id or an order reference.`,
		Example: `  payonce reopen ORD-1042 --dry-run
  payonce reopen ORD-1042 --why "dismissed by mistake"`,
		Args: cobra.ExactArgs(1),
		RunE: s.connected(func(ctx context.Context, client *sdk.Client, args []string) error {
			return s.reopen(ctx, client, o, args[0])
		}),
	}
	s.addScopeFlags(command, &o.scope)
	s.addJSONFlag(command)
	o.who.add(command, "")
	command.Flags().BoolVar(&o.caseIDOnly, "case", false, "read <id> only as a case id")
	command.Flags().BoolVar(&o.dryRun, "dry-run", false, "show the dismissal, and change nothing")
	return command
}

func (s *session) reopen(ctx context.Context, client *sdk.Client, o reopenOptions, id string) error {
	decision, err := o.who.decision()
	if err != nil && !o.dryRun {
		return err
	}
	dismissal, err := s.resolveDismissal(ctx, client, o, id)
	if err != nil {
		return err
	}
	if !s.json {
		s.stdout.line("%s dismissed case %s at %s: %s", dismissal.By, dismissal.ID, s.timeCell(dismissal.ClosedAt), dismissal.Why)
	}
	result := reopenJSON{DryRun: o.dryRun, Dismissal: newClosedCaseJSON(dismissal)}
	var open []sdk.Case
	if !o.dryRun {
		if err := client.Reopen(ctx, dismissal.ID, decision); errors.Is(err, sdk.ErrInvalid) && dismissal.Obstacle != "" {
			return fail(exitFailed, "%s", errorText(err))
		} else if err != nil {
			return err
		}
		if open, err = reopenedAs(ctx, client, dismissal); err != nil {
			return fail(exitFailed, "the case was reopened, but cannot be shown: %w", err)
		}
	}
	if len(open) > 0 {
		result.Case = new(newCaseJSON(open[0]))
	}

	switch {
	case s.json:
		printJSON(s.stdout, result)
	case o.dryRun && dismissal.Obstacle != "":
		s.stdout.line("Dry run: it cannot be reopened (%s).", dismissal.Obstacle)
	case o.dryRun:
		s.stdout.line("Dry run: it would be reopened.")
	default:
		s.printCases(s.stdout, open)
		s.stdout.line("Reopened by %s. Nothing was credited or run; before you release or retry it, make sure that the money was not given back.", decision.By)
	}
	return nil
}

// resolveDismissal returns the one standing dismissal that id names.
func (s *session) resolveDismissal(ctx context.Context, client *sdk.Client, o reopenOptions, id string) (sdk.ClosedCase, error) {
	if strings.TrimSpace(id) == "" {
		return sdk.ClosedCase{}, fail(exitUsage, "the id is empty")
	}
	query := sdk.CaseQuery{Scope: o.scope.merchants(), Account: o.scope.account, Search: id, Limit: largestPage}
	named, _, err := take(allClosedCases(ctx, client, query), 0, s.startProgress())
	named = slices.DeleteFunc(named, func(c sdk.ClosedCase) bool {
		return c.Verdict != sdk.VerdictDismissed || !c.ReopenedAt.IsZero() || (o.caseIDOnly && c.ID != id)
	})
	switch {
	case err != nil:
		return sdk.ClosedCase{}, err
	case len(named) == 0:
		return sdk.ClosedCase{}, fail(exitNotFound, "nothing to reopen: %q names no dismissed case; see payonce list closed", id)
	case len(named) > 1:
		s.printClosedCases(s.stderr, named)
		return sdk.ClosedCase{}, fail(exitAmbiguous, "%q names %d dismissed cases, so nothing was done; choose one with payonce reopen --case <case id>", id, len(named))
	default:
		return named[0], nil
	}
}

// reopenedAs finds the case again: a payment that is held anew has a new id.
func reopenedAs(ctx context.Context, client *sdk.Client, was sdk.ClosedCase) ([]sdk.Case, error) {
	for _, name := range []string{was.ID, was.TransactionID, was.Reference} {
		if strings.TrimSpace(name) == "" {
			continue
		}
		page, err := client.Cases(ctx, sdk.CaseQuery{Account: was.AccountKey, Kind: was.Kind, Search: name})
		if err != nil || len(page.Items) > 0 {
			return page.Items, err
		}
	}
	return nil, nil
}
