package main

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/payonce/payonce/cmd/payonce/bench"
)

const (
	// smallBacklog is just more than the default rate can poll.
	smallBacklog = 200

	// callsPerHour is what an account at the default rate makes.
	callsPerHour = bench.ChecksPerSecond * 3600
)

// measureTick compares what Postgres spends on a status call of a busy account. At
// the default rate, each call takes one tick of the scheduler.
func measureTick(ctx context.Context, l *lab) ([]bench.Section, error) {
	l.Say("Tick: with %d open payments, then under a transaction that has been open for %s", smallBacklog, l.transactionAge)
	small, err := onPlatform(ctx, l, shopAccount, func(p *platform) (costs [2]float64, err error) {
		if costs[0], err = p.costPerCall(ctx, smallBacklog, l.Duration); err != nil {
			return costs, err
		}
		long, err := p.DB.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead})
		if err != nil {
			return costs, err
		}
		defer func() { _ = long.Rollback() }()
		if _, err := long.ExecContext(ctx, `SELECT FROM payonce.installation`); err != nil {
			return costs, err
		}
		if err := p.DB.ExecAll(ctx, deadRows(l.transactionAge)...); err != nil {
			return costs, err
		}
		costs[1], err = p.costPerCall(ctx, 0, l.Duration)
		return costs, err
	})
	if err != nil {
		return nil, err
	}
	l.Say("Tick: with %d open payments", l.openAttempts)
	large, err := onPlatform(ctx, l, shopAccount, func(p *platform) (float64, error) { return p.costPerCall(ctx, l.openAttempts, l.Duration) })
	return []bench.Section{{
		Title: "Postgres's time for each status call of an account at its full rate, sweeps included",
		Sides: []string{"loaded", fmt.Sprint(smallBacklog, " open")},
		Figures: []bench.Figure{
			bench.Ratio("tick_backlog_ratio", fmt.Sprintf("with %d open payments, ms", l.openAttempts), large, small[0]).AtMost(1.5),
			bench.Ratio("tick_long_transaction_ratio", fmt.Sprintf("under a transaction %s old, ms", l.transactionAge), small[1], small[0]).AtMost(2),
		},
	}}, err
}

// deadRows leaves the row versions that polling at the full rate would have left
// by now: for each call a request, two of a check, and one of the account's gate.
func deadRows(age time.Duration) []string {
	calls := int(age.Hours() * callsPerHour)
	past := fmt.Sprintf(`FROM generate_series(1, %d) n, LATERAL (SELECT now() - (%[1]d - n) * interval '1 s' / %d AS at) t`, calls, bench.ChecksPerSecond)
	return []string{
		`INSERT INTO payonce.check_requests (account_key, account, transaction_id, reference, cause, due_at)
			SELECT 'shop', 'shop', 'dead-' || n, '', 'declaration', at ` + past,
		`DELETE FROM payonce.check_requests WHERE transaction_id LIKE 'dead-%'`,
		`INSERT INTO payonce.checks (account_key, account, transaction_id, reference, asked, polling, due_at, since)
			SELECT 'shop', 'shop', 'dead-' || n, '', false, true, at, at - interval '15 min' ` + past,
		`UPDATE payonce.checks SET lease = 'dead', leased_until = due_at WHERE transaction_id LIKE 'dead-%'`,
		`DELETE FROM payonce.checks WHERE transaction_id LIKE 'dead-%'`,
		fmt.Sprintf(`DO $$ DECLARE place tid := (SELECT ctid FROM payonce.check_gates WHERE account_key = 'shop'); BEGIN
			SET LOCAL enable_seqscan = off;
			FOR n IN 1..%d LOOP UPDATE payonce.check_gates SET turn = turn WHERE ctid = place RETURNING ctid INTO place; END LOOP; END $$`, calls),
	}
}

// costPerCall declares payments, starts a worker, and returns the milliseconds that
// Postgres is then busy for each call.
func (p *platform) costPerCall(ctx context.Context, declare int, period time.Duration) (float64, error) {
	worker, err := p.Start(ctx, platformWorker)
	if err != nil {
		return 0, err
	}
	defer func() { _ = worker.Stop() }() // a process that fails aborts the run
	if _, err := p.declare(ctx, declare, p.ownAccount); err != nil {
		return 0, err
	}
	// Postgres may publish the time spent on declaring up to ten seconds late.
	if err := p.awaitCalls(ctx, int(1.2*bench.ChecksPerSecond*period.Seconds())); err != nil {
		return 0, err
	}
	var busy [2]float64
	var calls [2]int
	for i := range busy {
		if err := bench.Sleep(ctx, time.Duration(i)*2*period); err != nil {
			return 0, err
		}
		if err := p.DB.QueryRowContext(ctx, `SELECT active_time FROM pg_stat_database WHERE datname = current_database()`).Scan(&busy[i]); err != nil {
			return 0, err
		}
		calls[i] = p.Sender.Calls()
	}
	return (busy[1] - busy[0]) / float64(calls[1]-calls[0]), nil
}
