package main

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/payonce/payonce/adapters/statement"
	"github.com/payonce/payonce/cmd/payonce/bench"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/wave"
)

const (
	reconciler bench.Role = "reconciler"

	// One row in so many has another amount than its payment.
	plantedEvery = 1000
)

var statementMonth = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// seedMonth takes the number of payments, the account and the month's start. Ids are random.
const seedMonth = `INSERT INTO payonce.payments (account_key, account, merchant, transaction_id, reference, status, state,
		amount, currency, receipt, source, paid_at, claimed_at, credited_at)
	SELECT ?1, ?1, '` + sdk.DefaultMerchant + `', 'cos-' || left(md5(n::text), 13), 'ORD-' || n, 'succeeded', 'credited',
		500 * (1 + n % 100), 'XOF', 'T_' || upper(right(md5(n::text), 16)), 'webhook', at, at, at
	FROM generate_series(1, ?0::bigint) n, LATERAL (SELECT ?2::timestamptz + floor(n * 30 * 86400 / ?0) * interval '1 second' AS at) t`

const (
	statementHeader = "Horodatage,Identifiant de transaction,Type de transaction,Montant net,Montant brut,Frais,Devise," +
		"Nom de contrepartie,Numéro de téléphone de contrepartie,Référence client,Identifiant de session API"
	statementLines = `SELECT concat_ws(',', paid_at AT TIME ZONE 'UTC', receipt, 'api_checkout', gross - amount / 100, gross, amount / 100, 'XOF',
			'Payer ' || id % 5003, 221770000000 + id % 300007, reference, transaction_id)
		FROM payonce.payments, LATERAL (SELECT amount + (id % ? = 0)::int AS gross) g ORDER BY id`
)

type reconciled struct{ seconds, peakMiB float64 }

func measureReconcile(ctx context.Context, l *lab) ([]bench.Section, error) {
	small, err := l.reconcile(ctx, l.ledgerRows/10)
	if err != nil {
		return nil, err
	}
	large, err := l.reconcile(ctx, l.ledgerRows)
	if err != nil {
		return nil, err
	}
	return []bench.Section{{
		Title: fmt.Sprintf("Reconciling a statement of %d rows, and one of %d, with as many payments", l.ledgerRows, l.ledgerRows/10),
		Sides: []string{"large", "small"},
		Figures: []bench.Figure{
			bench.Ratio("reconcile_time_ratio", "seconds", large.seconds, small.seconds).AtMost(12),
			bench.Single("reconcile_rows_per_second", "rows of the larger per second", float64(l.ledgerRows)/large.seconds),
			bench.Single("reconcile_peak_mib", "peak resident memory with the larger, MiB (Linux only)", large.peakMiB).AtMost(150),
		},
	}}, nil
}

// reconcile runs in a process of its own, on a database of its own.
func (l *lab) reconcile(ctx context.Context, rows int) (result reconciled, err error) {
	l.Say("Reconcile: seeding %d payments", rows)
	db, err := l.createDatabase(ctx, fmt.Sprint("reconcile_", rows))
	if err != nil {
		return result, err
	}
	defer db.Close()
	if err := seedBooks(ctx, db, rows); err != nil {
		return result, err
	}
	file, err := os.CreateTemp("", "payonce-statement-*.csv")
	if err != nil {
		return result, err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(writeStatement(ctx, db, file), file.Close()); err != nil {
		return result, err
	}

	client, err := l.openMigrated(ctx, db)
	if err != nil {
		return result, err
	}
	if err := client.Close(); err != nil {
		return result, err
	}

	l.Say("Reconcile: comparing %d rows", rows)
	child, err := l.StartProcess(ctx, bench.ChildConfig{Role: reconciler, DatabaseURL: db.URL, File: file.Name()})
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, child.Stop()) }()
	var matched, differences, withFee int
	for err = sql.ErrNoRows; errors.Is(err, sql.ErrNoRows); {
		if err = bench.Sleep(ctx, 200*time.Millisecond); err == nil {
			err = db.QueryRowContext(ctx, `SELECT *, (SELECT count(fee) FROM payonce.payments) FROM reconciled`).Scan(&result.seconds, &matched, &differences, &withFee)
		}
	}
	if planted := rows / plantedEvery; err == nil && (differences != planted || matched != rows-planted || withFee != matched) {
		err = fmt.Errorf("of %d rows with %d differences, %d matched, %d differed and %d gave a fee", rows, planted, matched, differences, withFee)
	}
	result.peakMiB = child.PeakMiB()
	return result, err
}

func seedBooks(ctx context.Context, db *bench.Database, rows int) error {
	if _, err := db.ExecContext(ctx, seedMonth, rows, bench.SignedAccount, statementMonth); err != nil {
		return err
	}
	return db.ExecAll(ctx, seedAccounts, `CREATE TABLE reconciled (seconds float8, matched int, differences int)`)
}

func writeStatement(ctx context.Context, db *bench.Database, file *os.File) error {
	lines, err := db.QueryContext(ctx, statementLines, plantedEvery)
	if err != nil {
		return err
	}
	defer lines.Close()
	out := bufio.NewWriter(file)
	fmt.Fprintln(out, statementHeader)
	for lines.Next() {
		var line string
		if err := lines.Scan(&line); err != nil {
			return err
		}
		fmt.Fprintln(out, line)
	}
	return errors.Join(lines.Err(), out.Flush())
}

// runReconciler stays until it is stopped, so that its memory can be read.
func runReconciler(ctx context.Context, config bench.ChildConfig, ready bench.ReadyFunc) error {
	client, err := sdk.Open(ctx, sdk.Config{DatabaseURL: config.DatabaseURL})
	if err != nil {
		return err
	}
	defer client.Close()
	ready("")
	started := time.Now()
	file, err := statement.Open(config.File, statement.Options{Layouts: wave.StatementLayouts()})
	if err != nil {
		return err
	}
	defer file.Close()
	report, err := client.Reconcile(ctx, sdk.Reconciliation{
		Account: bench.SignedAccount, From: statementMonth, Until: statementMonth.AddDate(0, 1, 0), Statement: file.Rows(),
	})
	if err != nil {
		return err
	}
	db, err := bench.OpenDatabase(config.DatabaseURL, 1)
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.ExecContext(ctx, `INSERT INTO reconciled VALUES (?, ?, ?)`, time.Since(started).Seconds(), report.Matched, report.Differences()); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}
