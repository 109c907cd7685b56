package main

import (
	"context"
	"fmt"
	"time"
	_ "time/tzdata" // the zones below, on any machine

	"github.com/uptrace/bun"
	"golang.org/x/sync/errgroup"

	"github.com/payonce/payonce/cmd/payonce/bench"
	"github.com/payonce/payonce/sdk"
)

const (
	// slowestTotals is in milliseconds.
	slowestTotals = 50

	yearDays = 365
)

// year is a year's history, three quarters of it archived.
type year struct {
	db     *bench.Database
	client *sdk.Client

	// payments is how many brought money.
	payments int

	// counting is how long a worker took to add up all of it, as after an upgrade.
	counting time.Duration
}

func (y year) close() {
	if y.client != nil {
		_ = y.client.Close()
	}
	_ = y.db.Close()
}

func shopName(n int) string { return fmt.Sprintf("shop-%d", n) }

// archiveDefaults lets the seed leave out the same columns in the archive as outside it.
const archiveDefaults = `DO $$ DECLARE c record; BEGIN
	FOR c IN SELECT * FROM information_schema.columns
		WHERE table_schema = 'payonce' AND table_name IN ('payments', 'audit_log') AND column_default IS NOT NULL
	LOOP
		EXECUTE format('ALTER TABLE payonce.archived_%s ALTER %I SET DEFAULT %s', c.table_name, c.column_name, c.column_default);
	END LOOP;
END $$`

// seedYear spreads the payments evenly over some shops, each with one account. They
// have no payloads or search terms, which nothing here reads.
func (l *lab) seedYear(ctx context.Context, name string, shops int) (y year, err error) {
	if y.db, err = l.createDatabase(ctx, name); err != nil {
		return year{}, err
	}
	defer func() {
		if err != nil {
			y.close()
		}
	}()
	l.Say("Seeding a year: %d payments of %d accounts", l.storedPayments, shops)
	const age = (yearDays - 1) * 24 * time.Hour
	rows := l.storedPayments + l.storedPayments/20
	if _, err := y.db.ExecContext(ctx, seedView, rows, time.Now().Add(-age), age.Seconds(), "", "", ""); err != nil {
		return y, err
	}
	if err := y.db.ExecAll(ctx, archiveDefaults); err != nil {
		return y, err
	}
	shop := fmt.Sprintf(`'shop-' || n * 7919 / 3 %% %d`, shops)
	inserts := map[string]string{
		"accounts":         fmt.Sprintf(`(key, name, merchant) SELECT shop, shop, shop FROM generate_series(0, %d) n, concat('shop-', n) shop`, shops-1),
		"processed_events": `(transaction_id, account_key, status, claimed_at) SELECT transaction_id, ` + shop + `, status, at FROM seed`,
	}
	for prefix, side := range map[string]string{"": ">=", "archived_": "<"} {
		rows := fmt.Sprintf(` FROM seed, concat(%s) shop WHERE n %s %d`, shop, side, rows*(yearDays-89)/yearDays+1)
		inserts[prefix+"payments"] = `(id, account_key, account, merchant, transaction_id, reference, status, state, reason, amount, currency, fee, source, claimed_at)
			SELECT n, shop, shop, shop, transaction_id, reference, status, state, CASE WHEN state IN ('held', 'dismissed') THEN 'amount_differs' ELSE '' END,
				500 * (1 + n % 100), 'XOF', 5 * (1 + n % 100), 'webhook', at` + rows
		inserts[prefix+"audit_log"] = `(id, at, account_key, account, transaction_id, reference, kind, verdict)
			SELECT n, at, shop, shop, transaction_id, reference, 'webhook', 'accepted'` + rows
	}
	tables, tablesCtx := errgroup.WithContext(ctx)
	for table, insert := range inserts {
		tables.Go(func() error {
			err := y.db.RunInTx(tablesCtx, nil, func(ctx context.Context, tx bun.Tx) error {
				return withoutIndexes(ctx, tx, table, func() error {
					_, err := tx.ExecContext(ctx, `SET LOCAL session_replication_role = replica; INSERT INTO payonce.`+table+insert)
					return err
				})
			})
			if err != nil {
				return fmt.Errorf("seed %s: %w", table, err)
			}
			return y.db.ExecAll(tablesCtx, `VACUUM ANALYZE payonce.`+table)
		})
	}
	if err := tables.Wait(); err != nil {
		return y, err
	}
	err = y.db.ExecAll(ctx, fmt.Sprintf(`SELECT setval('payonce.payments_id_seq', %d), setval('payonce.audit_log_id_seq', %[1]d)`, rows))
	if err != nil {
		return y, err
	}
	if y.payments, err = countSuccesses(ctx, y.db); err != nil {
		return y, err
	}
	if y.client, err = l.openMigrated(ctx, y.db); err != nil {
		return y, err
	}
	y.counting, err = l.countHistory(ctx, y.db)
	return y, err
}

// countHistory runs a worker until the stored sums have every payment and webhook.
func (l *lab) countHistory(ctx context.Context, db *bench.Database) (time.Duration, error) {
	// The periods that have not ended stay stale.
	const left = `(SELECT count(*) FROM payonce.changed_rows) + (SELECT count(*) FROM payonce.search_terms WHERE terms IS NULL)
		+ (SELECT count(*) FROM payonce.stale_periods WHERE starts_at < now() - CASE kind WHEN 'payment' THEN interval '15 min' ELSE '1 day' END)`
	var work int
	err := db.QueryRowContext(ctx, `SELECT `+left).Scan(&work)
	if err != nil {
		return 0, err
	}
	l.Say("A worker adds up the history")
	r, err := l.startWorker(ctx, db)
	if err != nil {
		return 0, err
	}
	defer r.Stop()
	started := time.Now()
	err = r.Await(ctx, fmt.Sprintf(`SELECT %d - (%s)`, work, left), work, 10*time.Microsecond)
	return time.Since(started), err
}

func measureTotals(ctx context.Context, l *lab) ([]bench.Section, error) {
	const shops = 3
	y, err := l.seedYear(ctx, "totals", shops)
	if err != nil {
		return nil, err
	}
	defer y.close()
	s := bench.Section{Title: fmt.Sprintf("A year of %d payments on %d accounts, archive included: median of %d calls", l.storedPayments, shops, queryRepeats)}
	for _, zone := range []struct{ short, name string }{{"utc", "UTC"}, {"benin", "Africa/Porto-Novo"}, {"nepal", "Asia/Kathmandu"}} {
		location, err := time.LoadLocation(zone.name)
		if err != nil {
			return nil, err
		}
		for _, q := range yearQueries(y.client, location) {
			took, err := q.median(ctx, y.payments)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", q.meaning, err)
			}
			s.Figures = append(s.Figures, bench.Single(q.name+"_"+zone.short+"_ms", q.meaning+" in "+zone.name+", ms", took).AtMost(slowestTotals))
		}
	}
	s.Figures = append(s.Figures, bench.Single("year_counting_s", "a worker adds it all up once, as after an upgrade, s", y.counting.Seconds()))
	return []bench.Section{s}, nil
}

// yearQueries each return the number of payments in the year that ends today.
func yearQueries(client *sdk.Client, zone *time.Location) []query {
	y, m, d := time.Now().In(zone).Date()
	year := sdk.PaymentQuery{From: time.Date(y, m, d-yearDays, 0, 0, 0, 0, zone), Until: time.Date(y, m, d+1, 0, 0, 0, 0, zone)}
	return []query{
		{name: "year_totals", meaning: "totals", run: func(ctx context.Context) (int, error) {
			totals, err := client.Totals(ctx, year)
			return totals.Payments, err
		}},
		{name: "year_merchants", meaning: "totals by merchant", run: func(ctx context.Context) (n int, err error) {
			merchants, err := client.TotalsByMerchant(ctx, year)
			for _, merchant := range merchants {
				n += merchant.Payments
			}
			return n, err
		}},
		{name: "year_days", meaning: "totals by day", run: func(ctx context.Context) (n int, err error) {
			days, err := client.TotalsByDay(ctx, year, zone)
			for _, day := range days {
				n += day.Payments
			}
			return n, err
		}},
		{name: "year_stats", meaning: "statistics by account and day", run: func(ctx context.Context) (n int, err error) {
			accounts, err := client.Stats(ctx, sdk.StatsQuery{Days: yearDays + 1, Location: zone})
			for _, account := range accounts {
				for _, day := range account.Days {
					n += day.Payments
				}
			}
			return n, err
		}},
	}
}

// median is in milliseconds. Every call must find want.
func (q query) median(ctx context.Context, want int) (float64, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	var took []float64
	for range queryRepeats {
		started := time.Now()
		found, err := q.run(ctx)
		if err != nil {
			return 0, err
		}
		if found != want {
			return 0, fmt.Errorf("found %d, and the seeded history has %d", found, want)
		}
		took = append(took, bench.Milliseconds(time.Since(started)))
	}
	return bench.Median(took), nil
}
