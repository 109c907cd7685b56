// Package shop is what the shop's server and worker share: their start-up, their
// accounts and their tables.
package shop

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib" // the "pgx" driver

	"github.com/payonce/payonce/sdk"
)

// stopTimeout is above the 8 s that a worker gives its running work.
const stopTimeout = 12 * time.Second

// Main runs a program until SIGTERM or Ctrl-C, and exits with 1 if it fails.
func Main(run func(context.Context, sdk.Config) error) {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	// Whatever is unfinished stays in Postgres, so a hung connection need not be waited for.
	context.AfterFunc(ctx, func() {
		time.Sleep(stopTimeout)
		slog.Warn("stopping without waiting any longer")
		os.Exit(0)
	})
	err := configureAndRun(ctx, run)
	stop()
	// Being stopped while waiting for Postgres is no failure.
	if err != nil && !errors.Is(err, context.Canceled) {
		slog.Error("cannot go on", "error", err)
		os.Exit(1)
	}
}

func configureAndRun(ctx context.Context, run func(context.Context, sdk.Config) error) error {
	var env Env
	config := sdk.Config{DatabaseURL: env.Required("DATABASE_URL"), Accounts: accounts(&env)}
	if env.Err != nil {
		return env.Err
	}
	if addr := env.Optional("METRICS_ADDR"); addr != "" {
		meters, stop, err := serveMetrics(addr)
		if err != nil {
			return err
		}
		defer stop()
		config.MeterProvider = meters
	}
	return run(ctx, config)
}

// Shop is the SDK's client and the shop's own connections.
type Shop struct {
	Payments *sdk.Client
	DB       *sql.DB
}

// Open waits for Postgres and creates the tables that are missing.
func Open(ctx context.Context, config sdk.Config) (*Shop, error) {
	payments, err := sdk.Open(ctx, config)
	if err != nil {
		return nil, err
	}
	db, err := sql.Open("pgx", config.DatabaseURL)
	if err != nil {
		return nil, errors.Join(err, payments.Close())
	}
	db.SetMaxOpenConns(8)
	db.SetMaxIdleConns(8)

	s := &Shop{Payments: payments, DB: db}
	if err := createTables(ctx, db); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close frees the connections. Some may be broken by an outage, which loses nothing.
func (s *Shop) Close() {
	if err := errors.Join(s.Payments.Close(), s.DB.Close()); err != nil {
		slog.Warn("cannot close every connection", "error", err)
	}
}
