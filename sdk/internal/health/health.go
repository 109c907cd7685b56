// Package health reads how an installation is doing.
package health

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/reconcile"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/telemetry"
	"github.com/payonce/payonce/sdk/paytype"
)

// maxNamed is how many accounts with one sort of trouble a report names.
const maxNamed = 10

// Worst is the worst few of something, and how many there are in all.
type Worst[T any] struct {
	Few   []T
	Count int
}

func worst[T any](all []T, worseFirst func(a, b T) int) Worst[T] {
	slices.SortStableFunc(all, worseFirst)
	return Worst[T]{Few: all[:min(len(all), maxNamed)], Count: len(all)}
}

// Of is a row about an account.
type Of[Row any] struct {
	Account accounts.Record
	Row     Row
}

// Report is the state of some accounts, and of the installation that serves them.
type Report struct {
	SchemaVersion int
	Durable       bool
	ClockSkew     time.Duration

	// A worker's Lanes are the backlogs that it serves.
	Workers   []jobs.Worker
	Crediting bool
	Backlogs  []telemetry.QueueGauge

	Cases      map[paytype.CaseKind]int
	Waiting    int
	WaitingFor time.Duration

	Failing      Worst[Of[ProviderHealth]]
	WrongSecrets Worst[Of[RefusalRun]]
	Ledgers      Worst[Of[reconcile.LedgerRead]]
	Unloaded     Worst[accounts.Failure]
	Tasks        Worst[Of[FailingTasks]]
	Diagnoses    Worst[Diagnosis]
}

// Reader reads one report.
type Reader struct {
	Pool *pg.Pool
	Now  time.Time

	// Merchants is nil for all. Otherwise the report tells nothing of the others,
	// so it has no workers or backlogs.
	Merchants []string

	accounts    map[string]accounts.Record
	wrongSecret map[string]bool
	report      Report
}

// Read returns the whole report.
func (r *Reader) Read(ctx context.Context) (Report, error) {
	return r.read(ctx, r.server, r.workers, r.backlogs, r.cases, r.waiting, r.failing, r.wrongSecrets, r.ledgers, r.failingTasks, r.unloaded, r.diagnoses)
}

// Gauges reports zeros too, for lanes and every kind of case, so that an alert can
// tell "none" from "not measured".
func (r *Reader) Gauges(ctx context.Context, lanes []string) (telemetry.Gauges, error) {
	ctx, cancel := context.WithTimeout(ctx, pg.Timeout)
	defer cancel()
	report, err := r.read(ctx, r.backlogs, r.cases, r.wrongSecrets, r.failingTasks, r.diagnoses)
	if err != nil {
		return telemetry.Gauges{}, err
	}
	gauges := telemetry.Gauges{Queues: report.Backlogs, Cases: map[string]int{}, WrongSecrets: map[string]int{}}
	for _, kind := range rules.CaseKinds() {
		gauges.Cases[string(kind)] = report.Cases[kind]
	}
	for _, lane := range append([]string{jobs.LaneEvents, laneChecks}, lanes...) {
		if !slices.ContainsFunc(gauges.Queues, func(q telemetry.QueueGauge) bool { return q.Name == lane }) {
			gauges.Queues = append(gauges.Queues, telemetry.QueueGauge{Name: lane})
		}
	}
	for _, run := range report.WrongSecrets.Few {
		gauges.WrongSecrets[run.Account.Name] = run.Row.Refused
	}
	for _, tasks := range report.Tasks.Few {
		gauges.FailingTasks = append(gauges.FailingTasks, telemetry.Failing{Account: tasks.Account.Name, What: tasks.Row.Type, Count: tasks.Row.Count})
	}
	for _, d := range report.Diagnoses.Few {
		if d.Row.Topic == accounts.TopicCheckouts || d.Row.Topic == TopicWebhooks {
			gauges.Failing = append(gauges.Failing, telemetry.Failing{Account: d.Account.Name, What: d.Row.Topic, Count: d.Row.Failures})
		}
	}
	return gauges, nil
}

func (r *Reader) read(ctx context.Context, parts ...func(context.Context) error) (Report, error) {
	records, err := accounts.List(ctx, r.Pool, accounts.Scope{Merchants: r.Merchants})
	if err != nil {
		return Report{}, err
	}
	r.accounts = make(map[string]accounts.Record, len(records))
	for _, account := range records {
		r.accounts[account.Key] = account
	}
	for _, part := range parts {
		if err := part(ctx); err != nil {
			return Report{}, err
		}
	}
	return r.report, nil
}

func (r *Reader) covers(accountKey string) bool {
	_, found := r.accounts[accountKey]
	return found || r.Merchants == nil
}

// alerting keeps the rows of the reader's accounts that are not retired, by name.
func alerting[Row any](r *Reader, rows []Row, key func(Row) string) []Of[Row] {
	var kept []Of[Row]
	for _, row := range rows {
		if account, found := r.accounts[key(row)]; found && !account.Retired {
			kept = append(kept, Of[Row]{account, row})
		}
	}
	slices.SortFunc(kept, func(a, b Of[Row]) int { return cmp.Compare(a.Account.Name, b.Account.Name) })
	return kept
}

func (r *Reader) server(ctx context.Context) (err error) {
	if r.report.SchemaVersion, err = r.Pool.SchemaVersion(ctx); err != nil {
		return err
	}
	asked := time.Now()
	server, err := readServer(ctx, r.Pool)
	r.report.Durable, r.report.ClockSkew = server.Durable, asked.Add(time.Since(asked)/2).Sub(server.Now)
	return err
}

func (r *Reader) workers(ctx context.Context) error {
	workers, err := jobs.LiveWorkers(ctx, r.Pool, jobs.DefaultLease)
	for _, w := range workers {
		// Every worker with handlers also runs the status checks.
		if slices.Contains(w.Lanes, jobs.LaneEvents) {
			r.report.Crediting = true
			w.Lanes = append(w.Lanes, laneChecks)
		}
		if r.Merchants == nil {
			r.report.Workers = append(r.report.Workers, w)
		}
	}
	return err
}

func (r *Reader) backlogs(ctx context.Context) error {
	if r.Merchants != nil {
		return nil
	}
	rows, err := backlogs(ctx, r.Pool, r.Now)
	for _, row := range rows {
		r.report.Backlogs = append(r.report.Backlogs, telemetry.QueueGauge{Name: row.Lane, Size: row.Count, Age: r.Now.Sub(row.OldestDue)})
	}
	return err
}

func (r *Reader) cases(ctx context.Context) error {
	counts, err := cases.Counts(ctx, r.Pool)
	r.report.Cases = make(map[paytype.CaseKind]int)
	for _, count := range counts {
		if r.covers(count.AccountKey) {
			r.report.Cases[count.Kind] += count.Count
		}
	}
	return err
}

func (r *Reader) waiting(ctx context.Context) error {
	rows, err := waitingPayments(ctx, r.Pool, r.Now)
	for _, row := range rows {
		if r.covers(row.AccountKey) {
			r.report.Waiting += row.Count
			r.report.WaitingFor = max(r.report.WaitingFor, r.Now.Sub(row.OldestDue))
		}
	}
	return err
}

func (r *Reader) failing(ctx context.Context) error {
	rows, err := FailingProviders(ctx, r.Pool)
	// Refused keys come first, since they need a person.
	r.report.Failing = worst(alerting(r, rows, func(row ProviderHealth) string { return row.AccountKey }), func(a, b Of[ProviderHealth]) int {
		switch {
		case a.Row.CredentialsRefused == b.Row.CredentialsRefused:
			return cmp.Compare(b.Row.FailingChecks, a.Row.FailingChecks)
		case a.Row.CredentialsRefused:
			return -1
		default:
			return 1
		}
	})
	return err
}

func (r *Reader) wrongSecrets(ctx context.Context) error {
	runs, err := refusalRuns(ctx, r.Pool, r.Now.Add(-rules.RefusalMemory))
	runs = slices.DeleteFunc(runs, func(run RefusalRun) bool { return !run.WrongSecret(r.Now) })
	r.wrongSecret = make(map[string]bool, len(runs))
	for _, run := range runs {
		r.wrongSecret[run.AccountKey] = true
	}
	r.report.WrongSecrets = worst(alerting(r, runs, func(run RefusalRun) string { return run.AccountKey }),
		func(a, b Of[RefusalRun]) int { return cmp.Compare(b.Row.Refused, a.Row.Refused) })
	return err
}

func (r *Reader) ledgers(ctx context.Context) error {
	tails, err := reconcile.FailingLedgers(ctx, r.Pool)
	r.report.Ledgers = worst(alerting(r, tails, func(tail reconcile.LedgerRead) string { return tail.AccountKey }),
		func(a, b Of[reconcile.LedgerRead]) int { return cmp.Compare(b.Row.Errors, a.Row.Errors) })
	return err
}

func (r *Reader) failingTasks(ctx context.Context) error {
	const failures = 3 // more than a restart of what they call causes
	rows, err := readFailingTasks(ctx, r.Pool, failures)
	r.report.Tasks = worst(alerting(r, rows, func(t FailingTasks) string { return t.AccountKey }),
		func(a, b Of[FailingTasks]) int { return cmp.Compare(b.Row.Count, a.Row.Count) })
	return err
}

func (r *Reader) unloaded(ctx context.Context) error {
	failures, err := accounts.RecentFailures(ctx, r.Pool)
	failures = slices.DeleteFunc(failures, func(f accounts.Failure) bool {
		return r.Merchants != nil && !slices.Contains(r.Merchants, f.Merchant)
	})
	r.report.Unloaded = worst(failures, func(a, b accounts.Failure) int { return b.FailedAt.Compare(a.FailedAt) })
	return err
}
