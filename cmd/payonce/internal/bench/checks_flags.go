package bench

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"
)

// checkSizes are the sizes of the scenarios about status checks.
type checkSizes struct {
	openAttempts, unknownHints, hangingTenants, tenants int
	window, transactionAge                              time.Duration
}

func (s *checkSizes) addFlags(flags *pflag.FlagSet) {
	flags.IntVar(&s.openAttempts, "open-attempts", 50_000, "unpaid payments for --abandoned, --ledger and --tick")
	flags.IntVar(&s.unknownHints, "unknown-hints", 1000, "hints in the burst of --replays")
	flags.IntVar(&s.hangingTenants, "hanging-tenants", 1000, "tenants whose providers hang, for --tenants")
	flags.IntVar(&s.tenants, "tenant-count", 10_000, "healthy tenants for --tenants")
	flags.DurationVar(&s.window, "window", 30*time.Minute, "payment window for --cart")
	flags.DurationVar(&s.transactionAge, "transaction-age", time.Hour, "age of the long transaction of --tick")
}

func (s checkSizes) check() error {
	return errors.Join(
		within("open-attempts", s.openAttempts, 10, 500_000), within("unknown-hints", s.unknownHints, replayedWebhooks, 100_000),
		within("hanging-tenants", s.hangingTenants, 1, 10_000), within("tenant-count", s.tenants, 1, 100_000),
		within("window", s.window, 10*time.Second, 2*time.Hour), within("transaction-age", s.transactionAge, time.Second, 24*time.Hour))
}

func within[T int | time.Duration](flag string, value, least, most T) error {
	if value < least || value > most {
		return fmt.Errorf("--%s must be from %v to %v", flag, least, most)
	}
	return nil
}
