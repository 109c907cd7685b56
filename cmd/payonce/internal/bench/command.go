// Package bench is "payonce bench": it measures payonce against the usual
// hand-written recipe, on scratch servers of its own.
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
	rounds         int
	requests       int
	storedPayments int
	backlog        int
	declared       int
	accounts       int
	copies         int
	doctor         Doctor
	samples        int
	ledgerRows     int
	duration       time.Duration
	baselinePool   int
	profileDir     string
	checkSizes
}

// A scenario is one part of the benchmark, chosen by a flag.
type scenario struct {
	flag    string
	usage   string
	measure func(context.Context, *lab) ([]section, error)
}

// The first is the default.
var scenarios = []scenario{
	{"compare", "measure payonce against the baseline (the default)", measureComparison},
	{"serve", "measure acknowledgements through payonce serve against the library's", measureServe},
	{"tuned", "measure payonce against a tuned baseline", measureTuned},
	{"started", "measure started orders with one task each against the baseline", measureStarted},
	{"checkout", "measure what Start adds to a bare creation call", measureCheckout},
	{"idle", "measure an idle system: the time to a credit, and a worker's CPU", measureIdle},
	{"stored", "measure throughput, search and lists with many payments stored", measureStored},
	{"memory", "measure memory at ten times the connections and with a backlog, and overload", measureMemory},
	{"flood", "measure real webhooks and the database's growth among forged requests", measureFlood},
	{"copies", "measure the database's growth from copies of one authentic webhook", measureCopies},
	{"neighbours", "measure one account's payment behind another's slow or hanging handlers", measureNeighbours},
	{"long-transaction", "measure credits and Postgres's load while a transaction stays open", measureLongTransaction},
	{"totals", "measure a year's totals and statistics in three time zones", measureTotals},
	{"accounts", "measure totals, lists, the overview, doctor and metrics with many accounts", measureAccounts},
	{"polling", "measure status calls and hints while many payments are polled", measurePolling},
	{"reconcile", "measure the memory and time of reconciling a statement, and one a tenth its size", measureReconcile},
	{"abandoned", "measure lost webhooks of fresh payments behind many abandoned ones", measureAbandoned},
	{"ledger", "measure lost webhooks and calls on an account whose ledger is read", measureLedger},
	{"cart", "count the status calls for one abandoned cart", measureCart},
	{"replays", "measure lost webhooks among replayed and unknown hints", measureReplays},
	{"tenants", "measure a tenant's hints among hanging tenants, and among many healthy ones", measureTenants},
	{"tick", "measure the scheduler's cost with a backlog, and under a long transaction", measureTick},
}

// Command returns the "bench" command. It starts its receivers and workers by
// running this executable again, with a hidden subcommand.
func Command(doctor Doctor) *cobra.Command {
	opts := options{doctor: doctor}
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
			var chosen []scenario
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
		flags.BoolVar(&wanted[i], s.flag, false, s.usage)
	}
	flags.BoolVar(&all, "all", false, "measure everything, which takes several minutes")
	flags.IntVar(&opts.rounds, "rounds", 3, "rounds to take the median of")
	flags.IntVar(&opts.requests, "requests", 7200, "webhooks in a round's acknowledgement run; its settlement run has half as many")
	flags.IntVar(&opts.storedPayments, "stored-payments", 1_000_000, "settled payments for --stored, --totals and --accounts")
	flags.IntVar(&opts.backlog, "backlog", 100_000, "waiting payments for --memory, and finished ones for --long-transaction")
	flags.IntVar(&opts.accounts, "account-count", 10_000, "accounts for --accounts")
	flags.IntVar(&opts.copies, "copy-count", 10_000, "copies for --copies")
	flags.IntVar(&opts.declared, "declared", 10_000, "declared payments for --polling")
	flags.IntVar(&opts.ledgerRows, "ledger-rows", 1_000_000, "rows of the larger statement for --reconcile")
	opts.addFlags(flags)
	flags.IntVar(&opts.samples, "samples", 60, "single webhooks to time for --idle, --long-transaction and --polling")
	flags.DurationVar(&opts.duration, "duration", 10*time.Second, "length of each flood, of the watch on an idle worker, and of a hanging handler")
	flags.IntVar(&opts.baselinePool, "baseline-pool", 32, "connections of each of the baseline's processes")
	flags.StringVar(&opts.profileDir, "cpuprofile", "", "write a CPU profile of each payonce process to this directory")
	flags.Lookup("baseline-pool").Hidden = true
	flags.Lookup("cpuprofile").Hidden = true
	cmd.AddCommand(childCommand())
	return cmd
}

func (o options) check() error {
	for _, limit := range []struct {
		flag               string
		value, least, most int
	}{
		{"rounds", o.rounds, 1, 100},
		{"requests", o.requests, 100, 200_000},
		{"stored-payments", o.storedPayments, 100, 20_000_000},
		{"backlog", o.backlog, 100, 500_000},
		{"declared", o.declared, 100, 100_000},
		{"ledger-rows", o.ledgerRows, 100, 1_500_000},
		{"account-count", o.accounts, 1, 100_000},
		{"copy-count", o.copies, 1, 1_000_000},
		{"samples", o.samples, 1, 500},
		{"baseline-pool", o.baselinePool, 8, 128},
	} {
		if limit.value < limit.least || limit.value > limit.most {
			return fmt.Errorf("--%s must be from %d to %d", limit.flag, limit.least, limit.most)
		}
	}
	if o.duration < 100*time.Millisecond || o.duration > time.Minute {
		return errors.New("--duration must be from 100ms to 1m")
	}
	return o.checkSizes.check()
}

func run(cmd *cobra.Command, opts options, chosen []scenario) (result report, err error) {
	ctx, abort := context.WithCancelCause(cmd.Context())
	defer abort(nil)

	l := &lab{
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
		sections, err := s.measure(ctx, l)
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		if err != nil {
			return report{}, fmt.Errorf("%s: %w", s.flag, err)
		}
		result.sections = append(result.sections, sections...)
	}
	return result, nil
}
