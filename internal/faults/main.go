//go:build unix

// Command faults runs the fault suite: it sends payments through real processes
// and servers while it breaks them, then checks that no money was lost or doubled.
// docs/fault-suite.md describes it.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/payonce/payonce/internal/faults/app"
)

const fullPayments = 100_000

type options struct {
	seed      uint64
	pgbouncer bool
	payments  int
	perSecond float64
	settle    time.Duration

	// retries is how often a handler is tried again. One that kills its worker
	// takes a lease of 15 s for each.
	retries int
}

func main() {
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

	dir, err := os.MkdirTemp("", "payonce-faults-")
	if err != nil {
		return err
	}
	if err := run(ctx, o, dir); err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return fmt.Errorf("%w\nseed %d; the logs are in %s", err, o.seed, dir)
	}
	fmt.Println("PASS")
	return os.RemoveAll(dir)
}

func parseOptions(args []string) (options, error) {
	var o options
	flags := flag.NewFlagSet("faults", flag.ExitOnError)
	short := flags.Bool("short", false, "make 3,000 payments and inject each kind of fault once")
	flags.BoolVar(&o.pgbouncer, "pgbouncer", false, "connect through PgBouncer in transaction mode")
	flags.Uint64Var(&o.seed, "seed", 0, "fixes the orders and the schedule of faults (default random)")
	flags.IntVar(&o.payments, "payments", 0, "how many orders are paid; the number of faults follows it (default 100000)")
	flags.DurationVar(&o.settle, "settle", 5*time.Minute, "how long a fault may take to strike, and the app to settle after the last webhook")
	_ = flags.Parse(args) // exits on an error
	if flags.NArg() > 0 {
		return o, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	if o.payments < 0 || o.settle <= 0 {
		return o, errors.New("-payments and -settle must be positive")
	}

	payments := fullPayments
	o.perSecond, o.retries = 250, 4
	if *short {
		payments, o.perSecond, o.retries = 3000, 100, 2
	}
	o.payments, o.seed = cmp.Or(o.payments, payments), cmp.Or(o.seed, 1+rand.Uint64N(1_000_000))
	return o, nil
}
