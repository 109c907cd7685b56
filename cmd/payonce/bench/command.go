// Package bench is "payonce bench": it measures payonce against the usual
// hand-written recipe, on scratch servers of its own.
//
// It is no part of the SDK's API, and may change in any release. Its exported
// names let tools/bench, which is outside the command's tree, add scenarios.
package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

type options struct {
	Rounds       int
	Requests     int
	Samples      int
	Duration     time.Duration
	baselinePool int
	profileDir   string
}

// Scenario is one part of the benchmark, chosen by a flag.
type Scenario struct {
	Flag    string
	Usage   string
	Measure func(context.Context, *Lab) ([]Section, error)
}

// The first is the default.
var comparisons = []Scenario{
	{"compare", "measure payonce against the baseline (the default)", measureComparison},
	{"tuned", "measure payonce against a tuned baseline", measureTuned},
	{"started", "measure started orders with one task each against both baselines", measureStarted},
	{"idle", "measure an idle system: the time to a credit, and a worker's CPU", measureIdle},
}

// Extension is further scenarios, and the roles that their processes play.
type Extension struct {
	Scenarios []Scenario
	Roles     map[Role]RoleFunc
}

// Command returns the "bench" command. It starts its receivers and workers by
// running this executable again, with a hidden subcommand.
func Command(more Extension) *cobra.Command {
	var opts options
	scenarios := slices.Concat(comparisons, more.Scenarios)
	var all, asJSON bool
	wanted := make([]bool, len(scenarios))
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure payonce against a hand-written receiver, on scratch servers",
		Long: `Measure payonce against the usual recipe written by hand: one transaction per
webhook, an asynq task per payment, and a worker that credits it.

It starts a Postgres and a Redis of its own on 127.0.0.1, and never touches an
installation. It needs redis-server. Run it on a quiet machine.

It fails if a webhook or a credit is lost or doubled. A missed target is
reported, and is no failure. A process's memory and CPU are read on Linux only.`,
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		PreRunE:      func(*cobra.Command, []string) error { return opts.check() },
		RunE: func(cmd *cobra.Command, _ []string) error {
			var chosen []Scenario
			for i, s := range scenarios {
				if all || wanted[i] || i == 0 && !slices.Contains(wanted, true) {
					chosen = append(chosen, s)
				}
			}
			result, err := run(cmd, opts, chosen)
			if err != nil {
				return err
			}
			if asJSON {
				return result.writeJSON(cmd.OutOrStdout())
			}
			return result.writeTable(cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&asJSON, "json", false, "print the figures as JSON")
	for i, s := range scenarios {
		flags.BoolVar(&wanted[i], s.Flag, false, s.Usage)
	}
	flags.BoolVar(&all, "all", false, "measure everything, which takes several minutes")
	flags.IntVar(&opts.Rounds, "rounds", 3, "rounds to take the median of")
	flags.IntVar(&opts.Requests, "requests", 7200, "webhooks in a round's acknowledgement run; its settlement run has half as many")
	flags.IntVar(&opts.Samples, "samples", 60, "single webhooks to time")
	flags.DurationVar(&opts.Duration, "duration", 10*time.Second, "length of a timed phase, such as the watch on an idle worker")
	flags.IntVar(&opts.baselinePool, "baseline-pool", 32, "connections of each of the baseline's processes")
	flags.StringVar(&opts.profileDir, "cpuprofile", "", "write a CPU profile of each payonce process to this directory")
	flags.Lookup("baseline-pool").Hidden = true
	flags.Lookup("cpuprofile").Hidden = true
	cmd.AddCommand(childCommand(more.Roles))
	return cmd
}

func (o options) check() error {
	return errors.Join(
		Within("rounds", o.Rounds, 1, 100), Within("requests", o.Requests, 100, 200_000), Within("samples", o.Samples, 1, 500),
		Within("baseline-pool", o.baselinePool, 8, 128), Within("duration", o.Duration, 100*time.Millisecond, time.Minute))
}

// Within checks a flag's value.
func Within[T int | time.Duration](flag string, value, least, most T) error {
	if value < least || value > most {
		return fmt.Errorf("--%s must be from %v to %v", flag, least, most)
	}
	return nil
}

func run(cmd *cobra.Command, opts options, chosen []Scenario) (result report, err error) {
	ctx, abort := context.WithCancelCause(cmd.Context())
	defer abort(nil)

	l := &Lab{
		options: opts, progress: cmd.ErrOrStderr(), abort: abort,
		childArgs: append(strings.Fields(cmd.CommandPath())[1:], childName),
	}
	defer func() { err = errors.Join(err, l.close()) }()
	if err := l.open(ctx); err != nil {
		return report{}, err
	}
	if result.machine, err = describeMachine(ctx, l); err != nil {
		return report{}, err
	}
	for _, s := range chosen {
		sections, err := s.Measure(ctx, l)
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		if err != nil {
			return report{}, fmt.Errorf("%s: %w", s.Flag, err)
		}
		result.sections = append(result.sections, sections...)
	}
	return result, nil
}
