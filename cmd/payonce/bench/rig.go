package bench

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"time"
)

// Side is payonce or the baseline.
type Side struct {
	Name             string
	Receiver, Worker Role

	// tables creates those that its processes do not.
	tables []string

	// File is for its processes to read or run.
	File string

	// countSince selects a tally's audit rows and claims, by time and account.
	countSince string
}

// Rig is one side's processes, and what they have been sent.
type Rig struct {
	Lab      *Lab
	side     Side
	DB       *Database
	Sender   *Sender
	since    time.Time
	Receiver *Process
	running  []*Process

	// App is given to the processes that start from now on.
	App AppConfig

	requests, Payments int
}

// FreshRig starts a receiver on empty tables.
func (l *Lab) FreshRig(ctx context.Context, s Side, from *Sender) (*Rig, error) {
	reset := []string{`DROP SCHEMA IF EXISTS payonce, baseline CASCADE`, `DROP TABLE IF EXISTS credits`, CreditsTable}
	if err := l.Database.ExecAll(ctx, slices.Concat(reset, s.tables)...); err != nil {
		return nil, err
	}
	return l.StartRig(ctx, s, from, l.Database)
}

// StartRig starts a receiver on the tables as they are, and an empty Redis.
func (l *Lab) StartRig(ctx context.Context, s Side, from *Sender, db *Database) (r *Rig, err error) {
	if err := l.redis.FlushAll(ctx).Err(); err != nil {
		return nil, err
	}
	r = &Rig{Lab: l, side: s, DB: db, Sender: from, since: time.Now()}
	r.Receiver, err = r.Start(ctx, s.Receiver)
	return r, err
}

// Start adds a process, which [Rig.Stop] ends.
func (r *Rig) Start(ctx context.Context, as Role) (*Process, error) {
	l := r.Lab
	config := ChildConfig{Role: as, DatabaseURL: r.DB.URL, RedisURL: l.RedisURL, ProviderURL: r.Sender.URL(), BaselinePool: l.baselinePool, App: r.App, File: r.side.File}
	if l.profileDir != "" && r.side.Name == PayonceSide.Name {
		l.profiles++
		config.ProfilePath = filepath.Join(l.profileDir, fmt.Sprintf("%s-%02d.pprof", as, l.profiles))
	}
	p, err := l.StartProcess(ctx, config)
	if err == nil {
		r.running = append(r.running, p)
	}
	return p, err
}

// Stop needs no error: a process that fails aborts the run.
func (r *Rig) Stop() {
	for _, p := range r.running {
		_ = p.Stop()
	}
}

// Send fails unless every webhook is answered 200.
func (r *Rig) Send(ctx context.Context, b Batch, connections int) (Outcome, error) {
	runtime.GC() // so that none starts while the clock runs
	o, err := Load{Requests: b.Requests, Connections: connections}.Send(ctx, r.Receiver.Addr)
	if err != nil {
		return Outcome{}, err
	}
	r.requests += len(b.Requests)
	r.Payments += b.Payments
	return o, o.allAccepted(len(b.Requests))
}

// Settle returns the time from the first webhook to the last committed credit.
func (r *Rig) Settle(ctx context.Context, b Batch, connections int) (time.Duration, error) {
	o, err := r.Send(ctx, b, connections)
	if err != nil {
		return 0, err
	}
	err = r.AwaitCredits(ctx)
	return time.Since(o.Started), err
}

// AwaitCredits waits until every payment that was sent is credited.
func (r *Rig) AwaitCredits(ctx context.Context) error { return r.AwaitRows(ctx, `credits`, r.Payments) }

// AwaitRows waits until "table WHERE ..." has some number of rows.
func (r *Rig) AwaitRows(ctx context.Context, from string, want int) error {
	const fastestRow = 50 * time.Microsecond
	return r.Await(ctx, `SELECT count(*) FROM `+from, want, fastestRow)
}

// Await waits for a number to rise. It looks seldom while much is left, to stay out
// of the worker's way: no step takes less than fastestStep.
func (r *Rig) Await(ctx context.Context, query string, want int, fastestStep time.Duration) error {
	const patience = 2 * time.Minute
	for seen, progressAt := 0, time.Now(); ; {
		var got int
		if err := r.DB.QueryRowContext(ctx, query).Scan(&got); err != nil || got >= want {
			return err
		}
		if got > seen {
			seen, progressAt = got, time.Now()
		} else if time.Since(progressAt) > patience {
			return fmt.Errorf("%s stayed at %d of %d for %s", query, got, want, patience)
		}
		if err := Sleep(ctx, max(time.Duration(want-got)*fastestStep, 2*time.Millisecond)); err != nil {
			return err
		}
	}
}

// tally is what a side has stored.
type tally struct {
	AuditRows        int
	Claims           int
	Credits          int
	CreditedPayments int
}

// Verify checks the tables against what was sent, and the number of payments
// that a worker was there to credit.
func (r *Rig) Verify(ctx context.Context, credited int) error {
	var got tally
	err := r.DB.NewRaw(r.side.countSince+`, count(*) AS credits, count(DISTINCT transaction_id) AS credited_payments FROM credits`,
		r.since, r.Sender.Account).Scan(ctx, &got)
	if err != nil {
		return err
	}
	if want := (tally{AuditRows: r.requests, Claims: r.Payments, Credits: credited, CreditedPayments: credited}); got != want {
		return fmt.Errorf("%s stored %+v, and should have stored %+v", r.side.Name, got, want)
	}
	return nil
}
