// Bench is "payonce bench" with this project's further scenarios. See docs/performance.md.
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/cmd/payonce/bench"
)

// lab adds the sizes that only these scenarios have.
type lab struct {
	*bench.Lab
	*sizes
}

var scenarios = []struct {
	flag, usage string
	measure     func(context.Context, *lab) ([]bench.Section, error)
}{
	{"serve", "measure acknowledgements through payonce serve against the library's", measureServe},
	{"checkout", "measure what Start adds to a bare creation call", measureCheckout},
	{"stored", "measure throughput, search and lists with many payments stored", measureStored},
	{"memory", "measure memory at ten times the connections and with a backlog, and overload", measureMemory},
	{"flood", "measure real webhooks and the database's growth among forged requests", measureFlood},
	{"neighbours", "measure one account's payment behind another's slow or hanging handlers", measureNeighbours},
	{"long-transaction", "measure credits and Postgres's load while a transaction stays open", measureLongTransaction},
	{"totals", "measure a year's totals and statistics in three time zones", measureTotals},
	{"accounts", "measure totals, lists, the overview, doctor and metrics with many accounts", measureAccounts},
	{"migration", "measure the migration from schema 2 with many payments stored", measureMigration},
	{"polling", "measure status calls and hints while many payments are polled", measurePolling},
	{"reconcile", "measure the memory and time of reconciling a statement, and one a tenth its size", measureReconcile},
	{"abandoned", "measure lost webhooks of fresh payments behind many abandoned ones", measureAbandoned},
	{"ledger", "measure lost webhooks and calls on an account whose ledger is read", measureLedger},
	{"cart", "count the status calls for one abandoned cart", measureCart},
	{"replays", "measure lost webhooks among replayed and unknown hints", measureReplays},
	{"tenants", "measure a tenant's hints among hanging tenants, and among many healthy ones", measureTenants},
	{"tick", "measure the scheduler's cost with a backlog, and under a long transaction", measureTick},
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := command().ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

func command() *cobra.Command {
	var chosen sizes
	more := bench.Extension{Roles: map[bench.Role]bench.RoleFunc{
		serveReceiver: runServeReceiver, reconciler: runReconciler, platformReceiver: runPlatformReceiver, platformWorker: runPlatformWorker,
	}}
	for _, s := range scenarios {
		more.Scenarios = append(more.Scenarios, bench.Scenario{Flag: s.flag, Usage: s.usage, Measure: func(ctx context.Context, l *bench.Lab) ([]bench.Section, error) {
			return s.measure(ctx, &lab{l, &chosen})
		}})
	}
	cmd := bench.Command(more)
	chosen.addFlags(cmd.Flags())
	check := cmd.PreRunE
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error { return errors.Join(check(cmd, args), chosen.check()) }
	return cmd
}
