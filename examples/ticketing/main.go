// Ticketing plays a concert night: 1,200 Orange Money payments arrive at once as
// 1,356 signed webhooks, and exactly 1,200 tickets go out.
//
// It needs no set-up. It starts a throwaway Postgres and Redis, and a simulator
// plays the aggregator, all on loopback.
//
//	go run ./examples/ticketing [-console]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/orangemoney/orangemoneytest"
	"github.com/payonce/payonce/sdk/sdktest"
)

const (
	fans    = 1200
	repeats = 156
	price   = 5000

	// patience is how long the figures may stand still before the night is lost.
	patience = 45 * time.Second
)

func main() {
	keepOpen := flag.Bool("console", false, "afterwards, leave the operator's console open on loopback")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "ticketing: unexpected argument %q\n", flag.Arg(0))
		flag.Usage()
		os.Exit(2)
	}
	slog.SetLogLoggerLevel(slog.LevelWarn)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, newScreen(os.Stdout), *keepOpen)
	interrupted := ctx.Err() != nil
	stop()
	switch {
	case err != nil && interrupted:
		fmt.Fprintln(os.Stderr, "ticketing: interrupted")
		os.Exit(130)
	case err != nil:
		fmt.Fprintln(os.Stderr, "ticketing:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out *screen, keepOpen bool) (err error) {
	out.say("Concert night: %d fans pay %d FCFA by Orange Money, and %d webhooks are repeats.", fans, price, repeats)
	out.say("Starting a throwaway Postgres and Redis...")
	servers, err := sdktest.StartServers(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, servers.Close()) }()

	orange, err := simulator.Start(orangemoneytest.SonatelSigned(), simulator.Options{})
	if err != nil {
		return err
	}
	defer orange.Close()

	office, err := openBoxOffice(ctx, servers, orange.Provider())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, office.close()) }()

	if err := playNight(ctx, out, orange, office); err != nil || !keepOpen {
		return err
	}
	return showConsole(ctx, out, office)
}

// playNight lets the crowd in, waits for the last ticket and checks the figures.
func playNight(ctx context.Context, out *screen, orange *simulator.Simulator, office *boxOffice) error {
	started := time.Now()
	var slowest time.Duration
	night, nightCtx := errgroup.WithContext(ctx)
	night.Go(func() (err error) {
		slowest, err = rush(nightCtx, orange, office.url+"/webhooks/"+account)
		return err
	})
	night.Go(func() error { return watch(nightCtx, out, office) })
	if err := night.Wait(); err != nil {
		return err
	}

	final, err := office.count(ctx)
	if err != nil {
		return err
	}
	out.report(final, slowest)
	if err := final.check(); err != nil {
		return err
	}
	out.say("Every fan has exactly one ticket, after %.1f s.", time.Since(started).Seconds())
	return nil
}

// watch shows progress until the night is over or has stalled.
func watch(ctx context.Context, out *screen, office *boxOffice) error {
	var last figures
	for changedAt := time.Now(); time.Since(changedAt) < patience; {
		now, err := office.count(ctx)
		if err != nil {
			return err
		}
		out.progress(now)
		if now.complete() {
			break
		}
		if now != last {
			last, changedAt = now, time.Now()
		}
		if err := pause(ctx, 150*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
