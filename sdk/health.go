package sdk

import (
	"context"
	"fmt"
	"time"

	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/health"
	"github.com/payonce/payonce/sdk/internal/settle"
	"github.com/payonce/payonce/sdk/internal/telemetry"
)

// Health is the state of an installation, or of some merchants in it. Each list of
// accounts has the worst ten, and a count of all beside it.
type Health struct {
	SchemaVersion int

	// Durable means that fsync and synchronous_commit are on. Without them a
	// crash of Postgres can lose a payment that was answered 200.
	Durable bool

	// ClockSkew is how far this process's clock is ahead of the database's.
	ClockSkew time.Duration

	// Workers are those heard from in the last 15 s.
	Workers []WorkerHealth

	// Crediting means that one of them has a success handler.
	Crediting bool

	// Waiting counts the payments that wait for a worker: for the success handler, or
	// for the status check that a webhook asked for. WaitingFor is how overdue the oldest is.
	Waiting    int
	WaitingFor time.Duration

	// Backlogs are the queues that have due work.
	Backlogs []Backlog

	// Cases counts what awaits a person.
	Cases map[CaseKind]int

	// FailingAccounts are those whose status calls get no answer.
	FailingAccounts []FailingAccount
	FailingCount    int

	// WrongSecrets are the accounts whose webhooks are all being refused.
	WrongSecrets     []WrongSecret
	WrongSecretCount int

	// FailingLedgers are the accounts whose ledger cannot be read. Their Checks is zero.
	FailingLedgers     []FailingAccount
	FailingLedgerCount int

	// UnloadedAccounts are those that a process failed to load in the last 10 minutes.
	UnloadedAccounts []UnloadedAccount
	UnloadedCount    int

	// FailingTasks are the accounts' tasks that keep failing, by type.
	FailingTasks     []FailingTasks
	FailingTaskCount int

	// Diagnoses are what else fails, and then what has never been seen to work.
	Diagnoses      []Diagnosis
	DiagnosisCount int
}

// WrongSecret is an account whose latest webhooks were all refused as not authentic,
// most likely because its secret is not the one in the provider's dashboard. The
// next authentic webhook ends it.
type WrongSecret struct {
	Account  string
	Merchant string

	// Refused counts those in a row, in the last day, that have a line in [Client.RefusedWebhooks].
	Refused int
	Since   time.Time

	// LastCause is the adapter's own words.
	LastCause string
}

// UnloadedAccount is an account for which the [AccountSource] failed, or that has
// open work and is unknown to a worker.
type UnloadedAccount struct {
	Account string
	Error   string
}

// FailingTasks are an account's tasks of one type that have failed three times or
// more. They are no cases yet, since they are still being retried.
type FailingTasks struct {
	Account   string
	Type      string
	Count     int
	LastError string
}

// WorkerHealth is a live worker.
type WorkerHealth struct {
	Host string

	// Queues are the [Backlog] queues that it serves.
	Queues []string

	// ClockSkew is how far its clock is ahead of the database's.
	ClockSkew time.Duration

	SeenAt time.Time
}

// Backlog is work that is due and not yet running.
type Backlog struct {
	// Queue is "events" (the app's handlers), "checks" (status calls), or
	// "task:" and a task's type, or "queue:" and a [Task.Queue]. A worker lists
	// "queues" if it hands tasks to those.
	Queue string

	Size int

	// Age is how overdue the oldest is.
	Age time.Duration
}

// FailingAccount is an account whose status calls get no answer.
type FailingAccount struct {
	Account            string
	LastError          string
	CredentialsRefused bool

	// Checks is how many payments wait for an answer because of errors.
	Checks int
}

// Health reads the installation's state from Postgres.
func (c *Client) Health(ctx context.Context) (Health, error) { return c.HealthOf(ctx, Scope{}) }

// HealthOf is [Client.Health] as some merchants may see it: with their payments, cases
// and accounts only. Unless the scope reaches every merchant, it has no Workers or Backlogs.
func (c *Client) HealthOf(ctx context.Context, scope Scope) (Health, error) {
	if err := scope.check(); err != nil {
		return Health{}, err
	}
	r, err := (&health.Reader{Pool: c.general, Now: c.config.Now(), Merchants: scope.merchants}).Read(ctx)
	if err != nil {
		return Health{}, fmt.Errorf("read health: %w", err)
	}
	h := Health{
		SchemaVersion: r.SchemaVersion, Durable: r.Durable, ClockSkew: r.ClockSkew,
		Crediting: r.Crediting, Waiting: r.Waiting, WaitingFor: r.WaitingFor, Cases: r.Cases,
		FailingCount: r.Failing.Count, WrongSecretCount: r.WrongSecrets.Count, UnloadedCount: r.Unloaded.Count, FailingLedgerCount: r.Ledgers.Count,
		FailingTaskCount: r.Tasks.Count, DiagnosisCount: r.Diagnoses.Count,
	}
	for _, w := range r.Workers {
		h.Workers = append(h.Workers, WorkerHealth{Host: w.Host, Queues: w.Lanes, ClockSkew: w.ClockSkew, SeenAt: w.SeenAt})
	}
	for _, b := range r.Backlogs {
		h.Backlogs = append(h.Backlogs, Backlog{Queue: b.Name, Size: b.Size, Age: b.Age})
	}
	for _, f := range r.Failing.Few {
		h.FailingAccounts = append(h.FailingAccounts, newFailingAccount(f.Account.Name, f.Row))
	}
	for _, w := range r.WrongSecrets.Few {
		h.WrongSecrets = append(h.WrongSecrets, WrongSecret{
			Account: w.Account.Name, Merchant: w.Account.Merchant, Refused: w.Row.Refused, Since: w.Row.Since, LastCause: w.Row.LastCause,
		})
	}
	for _, f := range r.Ledgers.Few {
		h.FailingLedgers = append(h.FailingLedgers, FailingAccount{Account: f.Account.Name, LastError: f.Row.LastError, CredentialsRefused: f.Row.Refused})
	}
	for _, f := range r.Unloaded.Few {
		h.UnloadedAccounts = append(h.UnloadedAccounts, UnloadedAccount{Account: f.Account, Error: f.Error})
	}
	for _, u := range r.Tasks.Few {
		h.FailingTasks = append(h.FailingTasks, FailingTasks{Account: u.Account.Name, Type: u.Row.Type, Count: u.Row.Count, LastError: u.Row.LastError})
	}
	for _, d := range r.Diagnoses.Few {
		h.Diagnoses = append(h.Diagnoses, newDiagnosis(d))
	}
	return h, nil
}

func newFailingAccount(name string, row health.ProviderHealth) FailingAccount {
	return FailingAccount{Account: name, LastError: row.LastError, CredentialsRefused: row.CredentialsRefused, Checks: row.FailingChecks}
}

// Inspection is what [Client.Inspect] finds.
type Inspection struct {
	// Stranded counts the payments that wait for the success handler and have no job,
	// which only damage to the database brings about. Workers repair them.
	Stranded int

	// CaseMismatches counts the payments, jobs and refunds that wait for a person in
	// no case, and the cases of those that wait no more. Only damage leaves one.
	CaseMismatches int
}

// Inspect reads every payment outside the archive, so it is for a daily check, not for a page.
func (c *Client) Inspect(ctx context.Context) (found Inspection, err error) {
	if found.Stranded, err = settle.CountStranded(ctx, c.general); err == nil {
		found.CaseMismatches, err = cases.CountMismatches(ctx, c.general)
	}
	if err != nil {
		return Inspection{}, fmt.Errorf("inspect: %w", err)
	}
	return found, nil
}

func (w *Worker) gauges(ctx context.Context) (telemetry.Gauges, error) {
	return (&health.Reader{Pool: w.control, Now: w.client.config.Now()}).Gauges(ctx, w.taskLanes())
}
