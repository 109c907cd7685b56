package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/sdk"
)

const noReason = "no reason given"

// The results of an action on a case.
const (
	resultDone    = "done"
	resultPlanned = "planned" // a dry run, or not reached before an error
	resultClosed  = "already_closed"
	resultRefused = "refused"
)

// action is a decision on open cases, with its command line.
type action struct {
	name, pastTense string
	kinds           []sdk.CaseKind
	apply           func(ctx context.Context, client *sdk.Client, c sdk.Case, d sdk.Decision) error

	// sequel says what the workers do next, if anything, and sequelOf where a reason changes that.
	sequel   string
	sequelOf map[sdk.Reason]string

	// repeatable actions only run work again. They need no reason, and may be
	// taken in bulk.
	repeatable bool

	scope      scope
	who        decisionFlags
	caseIDOnly bool
	dryRun     bool

	// harmless actions credit and refund nothing, so a restore does not stop them.
	harmless, despiteRestore bool

	all        bool
	period     period
	errorMatch string
}

type actionJSON struct {
	Action  string             `json:"action"`
	DryRun  bool               `json:"dry_run"`
	Results []actionResultJSON `json:"results"`
}

type actionResultJSON struct {
	Case   caseJSON `json:"case"`
	Result string   `json:"result"`
	Error  string   `json:"error"`
}

func (s *session) actionCommand(a *action, command *cobra.Command) *cobra.Command {
	command.Long += `

<id> is a case id, a transaction id or an order reference. If it names several
cases, they are listed and nothing is done.`
	command.Args = a.checkArgs
	command.RunE = s.connected(func(ctx context.Context, client *sdk.Client, args []string) error {
		return s.act(ctx, client, a, args)
	})
	s.addScopeFlags(command, &a.scope)
	s.addJSONFlag(command)
	flags := command.Flags()
	flags.BoolVar(&a.caseIDOnly, "case", false, "read <id> only as a case id")
	flags.BoolVar(&a.dryRun, "dry-run", false, "list what would be "+a.pastTense+", and change nothing")
	if !a.harmless {
		addRestoreFlag(command, &a.despiteRestore)
	}
	if !a.repeatable {
		a.who.add(command, "")
		return command
	}
	a.who.add(command, noReason)
	flags.BoolVar(&a.all, "all", false, "every such case that the other flags select, in place of <id>")
	flags.StringVar(&a.errorMatch, "error", "", "with --all, only cases whose error contains this `text`")
	a.period.addFlags(command)
	return command
}

func (a *action) fits(c sdk.Case) bool {
	return slices.Contains(a.kinds, c.Kind) || (c.Unreadable && slices.Contains(a.kinds, sdk.CaseUnreadable))
}

func (a *action) checkArgs(command *cobra.Command, args []string) error {
	switch {
	case a.all && (len(args) > 0 || a.caseIDOnly):
		return errors.New("give either an id or --all")
	case a.all:
		return nil
	case a.repeatable && slices.ContainsFunc([]string{"error", "from", "to"}, command.Flags().Changed):
		return errors.New("--error, --from and --to need --all")
	case len(args) == 0 && a.repeatable:
		return errors.New("give an id, or --all")
	default:
		return cobra.ExactArgs(1)(command, args)
	}
}

func (s *session) act(ctx context.Context, client *sdk.Client, a *action, args []string) error {
	decision, err := a.who.decision()
	if err != nil && !a.dryRun {
		return err
	}
	cases, err := s.selectCases(ctx, client, a, args)
	if err != nil {
		return err
	}
	if !a.harmless {
		merchants := mapped(cases, func(c sdk.Case) string { return c.Merchant })
		if err := s.stopAtRestore(ctx, client, slices.Compact(merchants), a.despiteRestore || a.dryRun); err != nil {
			return err
		}
	}
	results := mapped(cases, func(c sdk.Case) actionResultJSON {
		return actionResultJSON{Case: newCaseJSON(c), Result: resultPlanned}
	})
	var done []sdk.Case
	if !a.dryRun {
		done, err = s.applyToEach(ctx, client, a, decision, cases, results)
	}

	switch {
	case s.json:
		printJSON(s.stdout, actionJSON{Action: a.name, DryRun: a.dryRun, Results: results})
	case len(cases) == 0:
		s.stdout.line("Nothing to %s.", a.name)
	case a.dryRun:
		s.printCases(s.stdout, cases)
		s.stdout.line("Dry run: %s would be %s.", count(len(cases), "case"), a.pastTense)
	case len(done) > 0:
		s.printCases(s.stdout, done)
		s.stdout.line("%s", joinNonEmpty(" ", fmt.Sprintf("%s %s by %s.", count(len(done), "case"), a.pastTense, decision.By), cmp.Or(a.sequelOf[done[0].Reason], a.sequel)))
	}
	if len(done) > 0 && a.sequel != "" {
		s.noteIdleWorkers(ctx, client)
	}
	return err
}

// selectCases reads every case before any is acted on. Work that died again
// would otherwise come back on a later page, without end.
func (s *session) selectCases(ctx context.Context, client *sdk.Client, a *action, args []string) ([]sdk.Case, error) {
	if !a.all {
		c, err := s.resolveCase(ctx, client, a, args[0])
		return []sdk.Case{c}, err
	}
	from, until, err := a.period.bounds(s.zone.Location)
	if err != nil {
		return nil, err
	}
	query := sdk.CaseQuery{Scope: a.scope.merchants(), Account: a.scope.account, Kind: a.kinds[0], Limit: largestPage}
	cases, _, err := take(allCases(ctx, client, query), 0, s.startProgress())
	return slices.DeleteFunc(cases, func(c sdk.Case) bool {
		return c.Since.Before(from) || (!until.IsZero() && !c.Since.Before(until)) || !strings.Contains(c.Detail, a.errorMatch)
	}), err
}

// applyToEach fills in results. In bulk it goes past a case that someone else has
// closed or that the action refuses, and stops at any other error.
func (s *session) applyToEach(
	ctx context.Context, client *sdk.Client, a *action, decision sdk.Decision, cases []sdk.Case, results []actionResultJSON,
) (done []sdk.Case, err error) {
	progress, refused := s.startProgress(), 0
	for i, c := range cases {
		progress.report("%d of %d %s.", len(done), len(cases), a.pastTense)
		err := a.apply(ctx, client, c, decision)
		switch {
		case err == nil:
			results[i].Result, done = resultDone, append(done, c)
			continue
		case errors.Is(err, sdk.ErrCaseNotFound):
			results[i].Result = resultClosed
		case exitCode(err) == exitUsage:
			results[i].Result = resultRefused
			refused++
		default:
			return done, fmt.Errorf("stopped at case %s, with %d of %d %s: %w", c.ID, len(done), len(cases), a.pastTense, err)
		}
		results[i].Error = errorText(err)
		if !a.all {
			return nil, err
		}
		s.stderr.line("Skipped: %s", errorText(err))
	}
	if refused > 0 {
		return done, fail(exitFailed, "%s could not be %s", count(refused, "case"), a.pastTense)
	}
	return done, nil
}
