package main

import (
	"errors"
	"time"

	"github.com/spf13/pflag"

	"github.com/payonce/payonce/cmd/payonce/bench"
)

type sizes struct {
	storedPayments, backlog, declared, accounts, ledgerRows int
	openAttempts, unknownHints, hangingTenants, tenants     int
	window, transactionAge                                  time.Duration
}

func (s *sizes) addFlags(flags *pflag.FlagSet) {
	flags.IntVar(&s.storedPayments, "stored-payments", 1_000_000, "settled payments for --stored, --totals, --accounts and --migration")
	flags.IntVar(&s.backlog, "backlog", 100_000, "waiting payments for --memory, and finished ones for --long-transaction")
	flags.IntVar(&s.accounts, "account-count", 10_000, "accounts for --accounts")
	flags.IntVar(&s.declared, "declared", 10_000, "declared payments for --polling")
	flags.IntVar(&s.ledgerRows, "ledger-rows", 1_000_000, "rows of the larger statement for --reconcile")
	flags.IntVar(&s.openAttempts, "open-attempts", 50_000, "unpaid payments for --abandoned, --ledger and --tick")
	flags.IntVar(&s.unknownHints, "unknown-hints", 1000, "hints in the burst of --replays")
	flags.IntVar(&s.hangingTenants, "hanging-tenants", 1000, "tenants whose providers hang, for --tenants")
	flags.IntVar(&s.tenants, "tenant-count", 10_000, "healthy tenants for --tenants")
	flags.DurationVar(&s.window, "window", 30*time.Minute, "payment window for --cart")
	flags.DurationVar(&s.transactionAge, "transaction-age", time.Hour, "age of the long transaction of --tick")
}

func (s *sizes) check() error {
	return errors.Join(
		bench.Within("stored-payments", s.storedPayments, 100, 20_000_000),
		bench.Within("backlog", s.backlog, 100, 500_000),
		bench.Within("account-count", s.accounts, 1, 100_000),
		bench.Within("declared", s.declared, 100, 100_000),
		bench.Within("ledger-rows", s.ledgerRows, 100, 1_500_000),
		bench.Within("open-attempts", s.openAttempts, 10, 500_000),
		bench.Within("unknown-hints", s.unknownHints, replayedWebhooks, 100_000),
		bench.Within("hanging-tenants", s.hangingTenants, 1, 10_000),
		bench.Within("tenant-count", s.tenants, 1, 100_000),
		bench.Within("window", s.window, 10*time.Second, 2*time.Hour),
		bench.Within("transaction-age", s.transactionAge, time.Second, 24*time.Hour))
}
