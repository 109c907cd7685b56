//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/payonce/payonce/tools/faults/app"
	"github.com/payonce/payonce/tools/faults/checker"
)

const (
	progressEvery = 10 * time.Second

	// backlogSeconds is how many seconds of traffic the workers may fall behind.
	backlogSeconds = 12
)

// run keeps the processes' logs in dir.
func run(ctx context.Context, o options, dir string, result *outcome) (err error) {
	started := time.Now()
	s := newSchedule(o.seed, o.payments, o.thinning)
	s.faults = slices.DeleteFunc(s.faults, func(f fault) bool { return !strings.Contains(kinds[f.kind].name, o.only) })
	fmt.Printf("seed %d: %d payments, %d merchants, %d faults, PgBouncer %t\n", o.seed, o.payments, o.merchants, len(s.faults), o.pgbouncer)

	defer func() { result.Faults, result.Took = s.struck(), time.Since(started) }()

	w := &world{dir: dir, undoneCredits: map[string]bool{}}
	defer func() { err = errors.Join(err, w.close()) }()
	if err := w.start(ctx, o); err != nil {
		return err
	}
	defer showProgress(ctx, started, w, s)()

	flow, flowCtx := errgroup.WithContext(ctx)
	injected := make(chan struct{})
	flow.Go(func() error { return w.traffic.Run(flowCtx, injected) })
	flow.Go(func() error {
		defer close(injected)
		return s.inject(flowCtx, w, o.settle)
	})
	flow.Go(func() error {
		throttle(flowCtx, w, int(backlogSeconds*o.perSecond), injected)
		return nil
	})
	if err := flow.Wait(); err != nil {
		return err
	}

	ledger, answers := w.traffic.Evidence()
	judge, err := checker.New(ctx, w.db, ledger, answers)
	if err != nil {
		return err
	}
	if err := judge.SetRestores(ctx, w.restores); err != nil {
		return err
	}
	differences, unsettled := closeBooks(ctx, w, judge, started.Add(-time.Minute), o.settle)
	w.stopApp()
	if err := w.rereadLedger(ctx, judge); err != nil {
		return err
	}
	runs, err := w.journal().TaskRuns()
	if err != nil {
		return err
	}
	runs = slices.DeleteFunc(runs, func(run checker.TaskRun) bool { return w.undoneCredits[run.CreditID] })
	report, err := judge.Check(ctx, runs, differences)
	if err != nil {
		return err
	}
	result.take(report)
	printReport(os.Stdout, s, report, time.Since(started))
	if broken := report.Broken(); len(broken) > 0 {
		return errors.Join(unsettled, fmt.Errorf("broken rules: %s", strings.Join(broken, ", ")))
	}
	return unsettled
}

// rereadLedger is needed because providers make refunds while the app settles.
func (w *world) rereadLedger(ctx context.Context, judge *checker.Checker) error {
	ledger, _ := w.traffic.Evidence()
	return judge.SetLedger(ctx, ledger)
}

// throttle makes a slow machine take longer, where it would otherwise pile up more
// work than can settle in time.
func throttle(ctx context.Context, w *world, maxBacklog int, done <-chan struct{}) {
	defer w.traffic.Throttle(false)
	for sleep(ctx, time.Second) {
		select {
		case <-done:
			return
		default:
		}
		var backlog int
		if w.db.QueryRow(ctx, `SELECT (SELECT count(*) FROM payonce.jobs) + (SELECT count(*) FROM payonce.checks WHERE urgency > 0)`).Scan(&backlog) == nil {
			w.traffic.Throttle(backlog > maxBacklog)
		}
	}
}

// closeBooks reconciles twice, each time once the app has settled: the first finds
// refunds and payments that the app did not know, and the second is the verdict.
func closeBooks(ctx context.Context, w *world, judge *checker.Checker, since time.Time, limit time.Duration) (differences []checker.Difference, err error) {
	logs, err := os.Create(filepath.Join(w.dir, "reconcile.log"))
	if err != nil {
		return nil, err
	}
	defer logs.Close()
	config := w.config
	config.DatabaseURL = w.postgres.URL()
	client, err := app.Open(ctx, config, logs)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	for range 2 {
		if err := w.settle(ctx, judge, limit); err != nil {
			return nil, err
		}
		fmt.Println("reconciling")
		if differences, err = w.reconcile(ctx, client, since); err != nil {
			return nil, err
		}
	}
	return differences, w.settle(ctx, judge, limit)
}

func (w *world) settle(ctx context.Context, judge *checker.Checker, limit time.Duration) error {
	deadline := time.Now().Add(limit)
	for {
		payments, work, err := judge.Outstanding(ctx)
		if err != nil || payments+work == 0 {
			return err
		}
		if time.Now().After(deadline) {
			open, err := judge.OpenPayments(ctx)
			return errors.Join(fmt.Errorf("not settled after %s: %d payments and %d pieces of work are open: %q", limit, payments, work, open), err)
		}
		if work == 0 {
			if err := w.rereadLedger(ctx, judge); err != nil {
				return err
			}
		}
		sleep(ctx, time.Second)
	}
}

func showProgress(ctx context.Context, started time.Time, w *world, s *schedule) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for sleep(ctx, progressEvery) {
			state := "Postgres is down"
			var credits, jobs, checks int
			err := w.db.QueryRow(ctx, `SELECT (SELECT count(*) FROM credits), (SELECT count(*) FROM payonce.jobs WHERE state <> 'dead'),
				(SELECT count(*) FROM payonce.checks WHERE due_at <= now())`).Scan(&credits, &jobs, &checks)
			if err == nil {
				state = fmt.Sprintf("credited %6d  open jobs %5d  due checks %5d", credits, jobs, checks)
			}
			if ctx.Err() == nil {
				fmt.Printf("%6s  faults %3d/%d  paid %6d  %s\n", time.Since(started).Round(time.Second), s.struck(), len(s.faults), w.traffic.Paid(), state)
			}
		}
	}()
	return func() {
		cancel()
		<-stopped
	}
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// until polls, so it is for conditions that another process brings about.
func until(ctx context.Context, every time.Duration, done func() bool) error {
	for !done() {
		if !sleep(ctx, every) {
			return context.Cause(ctx)
		}
	}
	return nil
}
