//go:build unix

// Command faults runs the fault suite: it sends payments through real processes
// and servers while it breaks them, then checks that no money was lost or doubled.
// docs/fault-suite.md describes it.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/payonce/payonce/tools/faults/app"
)

const (
	fullPayments = 100_000

	// mostMerchants keeps the app's config within one environment variable.
	mostMerchants = 1500
)

type options struct {
	seed      uint64
	pgbouncer bool
	payments  int
	merchants int
	thinning  int
	runs      int
	tally     string
	only      string
	perSecond float64
	settle    time.Duration

	// inMemory keeps Postgres's files off the disk. No fault tells the difference, since none cuts the power.
	inMemory bool

	// retries is how often a handler is tried again. One that kills its worker
	// takes a lease of 15 s for each.
	retries int
}

func main() {
	// A run is short of CPU, not of memory.
	debug.SetGCPercent(400)
	var err error
	if config, ok := os.LookupEnv(app.ConfigVariable); ok {
		err = app.Run(config)
	} else {
		err = command(os.Args[1:])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		os.Exit(1)
	}
}

func command(args []string) error {
	o, err := parseOptions(args)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	sum, err := readTally(o.tally)
	if err != nil {
		return err
	}
	for last := o.seed + uint64(o.runs); o.seed < last; o.seed++ {
		if sum.has(o.seed) {
			continue
		}
		result := outcome{Seed: o.seed, Merchants: o.merchants}
		if err := runLogged(ctx, o, &result); ctx.Err() != nil {
			return cmp.Or(err, context.Cause(ctx))
		} else if err != nil {
			result.Error = err.Error()
		}
		if err := sum.add(result); err != nil {
			return err
		}
	}
	if len(sum.runs) > 1 {
		sum.print(os.Stdout)
	}
	if err := sum.verdict(); err != nil {
		return err
	}
	fmt.Println("PASS")
	return nil
}

// runLogged keeps the logs of a run that fails.
func runLogged(ctx context.Context, o options, result *outcome) error {
	dir, err := os.MkdirTemp("", "payonce-faults-")
	if err != nil {
		return err
	}
	if err := run(ctx, o, dir, result); err != nil {
		return fmt.Errorf("%w\nthe logs are in %s", cmp.Or(context.Cause(ctx), err), dir)
	}
	return os.RemoveAll(dir)
}

func parseOptions(args []string) (options, error) {
	var o options
	flags := flag.NewFlagSet("faults", flag.ExitOnError)
	short := flags.Bool("short", false, "make 3,000 payments and inject each kind of fault once")
	long := flags.Bool("long", false, "make 200,000 payments to 1,000 merchants, as 4 runs with the seeds 1 to 4")
	flags.IntVar(&o.merchants, "merchants", 0, "how many merchants share the installation (default 1)")
	flags.IntVar(&o.runs, "runs", 0, "how many runs to sum, with consecutive seeds (default 1)")
	flags.StringVar(&o.tally, "tally", "", "a `file` that keeps each run's result; the seeds in it are summed and not run again")
	flags.StringVar(&o.only, "only", "", "inject only the faults whose name has this `text`, such as refund")
	flags.BoolVar(&o.pgbouncer, "pgbouncer", false, "connect through PgBouncer in transaction mode")
	flags.Uint64Var(&o.seed, "seed", 0, "fixes the orders and the schedule of faults (default random)")
	flags.IntVar(&o.payments, "payments", 0, "how many orders are paid; the number of faults follows it (default 100000)")
	flags.DurationVar(&o.settle, "settle", 5*time.Minute, "how long a fault may take to strike, and the app to settle after the last webhook")
	_ = flags.Parse(args) // exits on an error
	if flags.NArg() > 0 {
		return o, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	if min(o.payments, o.merchants, o.runs) < 0 || o.settle <= 0 || o.merchants > mostMerchants {
		return o, fmt.Errorf("-payments, -merchants, -runs and -settle must be positive, and -merchants at most %d", mostMerchants)
	}
	if !slices.ContainsFunc(kinds, func(k kind) bool { return strings.Contains(k.name, o.only) }) {
		return o, fmt.Errorf("no fault has %q in its name", o.only)
	}
	o.thinning, o.perSecond, o.retries = 1, 250, 4
	payments := fullPayments
	if *long {
		payments, o.thinning, o.perSecond, o.inMemory = 50_000, 2, 400, true
		o.merchants, o.runs, o.seed = cmp.Or(o.merchants, 1000), cmp.Or(o.runs, 4), cmp.Or(o.seed, 1)
	}
	o.merchants, o.runs = cmp.Or(o.merchants, 1), cmp.Or(o.runs, 1)
	if *short {
		payments, o.perSecond, o.retries = 3000, 100, 2
	}
	o.payments, o.seed = cmp.Or(o.payments, payments), cmp.Or(o.seed, 1+rand.Uint64N(1_000_000))
	return o, nil
}
