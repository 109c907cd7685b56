package sdk

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk/internal/engine"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/store"
	"github.com/payonce/payonce/sdk/internal/telemetry"
)

// Health is the state of a whole installation.
type Health struct {
	SchemaVersion int

	// Durable means that fsync and synchronous_commit are on. Without them a
	// crash of Postgres can lose a payment that was answered 200.
	Durable bool

	// ClockSkew is how far this process's clock is ahead of the database's.
	ClockSkew time.Duration

	// Workers are those heard from in the last 15 s.
	Workers []WorkerHealth

	// Backlogs are the queues that have due work.
	Backlogs []Backlog

	// Cases counts what awaits a person.
	Cases map[CaseKind]int

	// FailingAccounts are those whose status calls get no answer.
	FailingAccounts []FailingAccount

	// UnloadedAccounts are those that a process failed to load in the last 10 minutes.
	UnloadedAccounts []UnloadedAccount
}

// UnloadedAccount is an account for which the [AccountSource] failed, or that has
// open work and is unknown to a worker.
type UnloadedAccount struct {
	Account string
	Error   string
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
	// "task:" and a task's type.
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
func (c *Client) Health(ctx context.Context) (Health, error) {
	h, err := c.readHealth(ctx)
	if err != nil {
		return Health{}, fmt.Errorf("read health: %w", err)
	}
	return h, nil
}

func (c *Client) readHealth(ctx context.Context) (h Health, err error) {
	if h.SchemaVersion, err = c.general.SchemaVersion(ctx); err != nil {
		return h, err
	}
	asked := time.Now()
	server, err := c.general.Server(ctx)
	if err != nil {
		return h, err
	}
	h.Durable, h.ClockSkew = server.Durable, asked.Add(time.Since(asked)/2).Sub(server.Now)

	workers, err := c.general.LiveWorkers(ctx, engine.DefaultLease)
	if err != nil {
		return h, err
	}
	for _, w := range workers {
		h.Workers = append(h.Workers, WorkerHealth{Host: w.Host, Queues: servedQueues(w.Lanes), ClockSkew: w.ClockSkew, SeenAt: w.SeenAt})
	}
	if h.Backlogs, h.Cases, err = c.readLoad(ctx, c.general); err != nil {
		return h, err
	}

	accounts, err := c.general.Accounts(ctx, store.Scope{})
	if err != nil {
		return h, err
	}
	unloaded, err := c.general.AccountFailures(ctx)
	if err != nil {
		return h, err
	}
	for _, f := range unloaded {
		h.UnloadedAccounts = append(h.UnloadedAccounts, UnloadedAccount{Account: f.Account, Error: f.Error})
	}
	failing, err := c.failingAccounts(ctx, accounts)
	for _, account := range accounts {
		if f, ok := failing[account.Key]; ok && !account.Retired {
			h.FailingAccounts = append(h.FailingAccounts, f)
		}
	}
	return h, err
}

// servedQueues adds the status checks, which every worker with handlers runs.
func servedQueues(lanes []string) []string {
	if slices.Contains(lanes, store.LaneEvents) {
		handlers := slices.DeleteFunc(slices.Clone(lanes), func(lane string) bool { return lane == store.LaneFollowUps })
		return append(handlers, store.LaneChecks)
	}
	return lanes
}

func (c *Client) readLoad(ctx context.Context, pool *store.Pool) ([]Backlog, map[CaseKind]int, error) {
	now := c.config.Now()
	rows, err := pool.Backlogs(ctx, now)
	if err != nil {
		return nil, nil, err
	}
	var backlogs []Backlog
	for _, row := range rows {
		backlogs = append(backlogs, Backlog{Queue: row.Lane, Size: row.Count, Age: now.Sub(row.OldestDue)})
	}
	counts, err := pool.CountCases(ctx)
	cases := make(map[CaseKind]int)
	for _, count := range counts {
		cases[count.Kind] += count.Count
	}
	return backlogs, cases, err
}

// failingAccounts returns them by key.
func (c *Client) failingAccounts(ctx context.Context, accounts []store.Account) (map[string]FailingAccount, error) {
	rows, err := c.general.ProviderHealth(ctx)
	failing := make(map[string]FailingAccount)
	for _, row := range rows {
		if i := slices.IndexFunc(accounts, func(a store.Account) bool { return a.Key == row.AccountKey }); i >= 0 {
			failing[row.AccountKey] = FailingAccount{
				Account: accounts[i].Name, LastError: row.LastError, CredentialsRefused: row.CredentialsRefused, Checks: row.FailingChecks,
			}
		}
	}
	return failing, err
}

// gauges reports zeros too, so that an alert can tell "none" from "not measured".
func (w *Worker) gauges(ctx context.Context) (telemetry.Gauges, error) {
	ctx, cancel := context.WithTimeout(ctx, store.Timeout)
	defer cancel()
	backlogs, cases, err := w.client.readLoad(ctx, w.control)
	if err != nil {
		return telemetry.Gauges{}, err
	}
	gauges := telemetry.Gauges{Cases: make(map[string]int)}
	for _, kind := range rules.CaseKinds() {
		gauges.Cases[string(kind)] = cases[kind]
	}
	for _, lane := range append([]store.Lane{{Name: store.LaneEvents}, {Name: store.LaneChecks}}, w.taskLanes...) {
		if !slices.ContainsFunc(backlogs, func(b Backlog) bool { return b.Queue == lane.Name }) {
			backlogs = append(backlogs, Backlog{Queue: lane.Name})
		}
	}
	for _, b := range backlogs {
		gauges.Queues = append(gauges.Queues, telemetry.QueueGauge{Name: b.Queue, Size: b.Size, Age: b.Age})
	}
	return gauges, nil
}
