package bench

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"time"
)

// side is payonce or the baseline.
type side struct {
	name             string
	receiver, worker role

	// tables creates those that its processes do not.
	tables []string

	// countSince selects a tally's audit rows and claims, by time and account.
	countSince string
}

// rig is one side's processes, and what they have been sent.
type rig struct {
	lab      *lab
	side     side
	db       *database
	sender   *sender
	since    time.Time
	receiver *process
	running  []*process

	// app is given to the processes that start from now on.
	app appConfig

	requests, payments int
}

// freshRig starts a receiver on empty tables.
func (l *lab) freshRig(ctx context.Context, s side, from *sender) (*rig, error) {
	reset := []string{`DROP SCHEMA IF EXISTS payonce, baseline CASCADE`, `DROP TABLE IF EXISTS credits`, creditsTable}
	if err := l.database.execAll(ctx, slices.Concat(reset, s.tables)...); err != nil {
		return nil, err
	}
	return l.startRig(ctx, s, from, l.database)
}

func (l *lab) startRig(ctx context.Context, s side, from *sender, db *database) (r *rig, err error) {
	if err := l.redis.FlushAll(ctx).Err(); err != nil {
		return nil, err
	}
	r = &rig{lab: l, side: s, db: db, sender: from, since: time.Now()}
	r.receiver, err = r.start(ctx, s.receiver)
	return r, err
}

func (r *rig) start(ctx context.Context, as role) (*process, error) {
	l := r.lab
	config := childConfig{Role: as, DatabaseURL: r.db.url, RedisURL: l.redisURL, ProviderURL: r.sender.URL(), BaselinePool: l.baselinePool, App: r.app}
	if l.profileDir != "" && r.side.name == payonceSide.name {
		l.profiles++
		config.ProfilePath = filepath.Join(l.profileDir, fmt.Sprintf("%s-%02d.pprof", as, l.profiles))
	}
	p, err := l.startProcess(ctx, config)
	if err == nil {
		r.running = append(r.running, p)
	}
	return p, err
}

// stop needs no error: a process that fails aborts the run.
func (r *rig) stop() {
	for _, p := range r.running {
		_ = p.stop()
	}
}

// send fails unless every webhook is answered 200.
func (r *rig) send(ctx context.Context, b batch, connections int) (outcome, error) {
	runtime.GC() // so that none starts while the clock runs
	o, err := load{requests: b.requests, connections: connections}.send(ctx, r.receiver.addr)
	if err != nil {
		return outcome{}, err
	}
	r.requests += len(b.requests)
	r.payments += b.payments
	return o, o.allAccepted(len(b.requests))
}

// settle returns the time from the first webhook to the last committed credit.
func (r *rig) settle(ctx context.Context, b batch, connections int) (time.Duration, error) {
	o, err := r.send(ctx, b, connections)
	if err != nil {
		return 0, err
	}
	err = r.awaitCredits(ctx)
	return time.Since(o.started), err
}

func (r *rig) awaitCredits(ctx context.Context) error { return r.awaitRows(ctx, `credits`, r.payments) }

// awaitRows waits until "table WHERE ..." has some number of rows.
func (r *rig) awaitRows(ctx context.Context, from string, want int) error {
	const fastestRow = 50 * time.Microsecond
	return r.await(ctx, `SELECT count(*) FROM `+from, want, fastestRow)
}

// await waits for a number to rise. It looks seldom while much is left, to stay out
// of the worker's way: no step takes less than fastestStep.
func (r *rig) await(ctx context.Context, query string, want int, fastestStep time.Duration) error {
	const patience = 2 * time.Minute
	for seen, progressAt := 0, time.Now(); ; {
		var got int
		if err := r.db.QueryRowContext(ctx, query).Scan(&got); err != nil || got >= want {
			return err
		}
		if got > seen {
			seen, progressAt = got, time.Now()
		} else if time.Since(progressAt) > patience {
			return fmt.Errorf("%s stayed at %d of %d for %s", query, got, want, patience)
		}
		if err := sleep(ctx, max(time.Duration(want-got)*fastestStep, 2*time.Millisecond)); err != nil {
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

// verify checks the tables against what was sent, and the number of payments
// that a worker was there to credit.
func (r *rig) verify(ctx context.Context, credited int) error {
	var got tally
	err := r.db.NewRaw(r.side.countSince+`, count(*) AS credits, count(DISTINCT transaction_id) AS credited_payments FROM credits`,
		r.since, r.sender.account).Scan(ctx, &got)
	if err != nil {
		return err
	}
	if want := (tally{AuditRows: r.requests, Claims: r.payments, Credits: credited, CreditedPayments: credited}); got != want {
		return fmt.Errorf("%s stored %+v, and should have stored %+v", r.side.name, got, want)
	}
	return nil
}
