//go:build long

package main

import (
	"bytes"
	"encoding/json"
	"os"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestMain lets the test binary play the benchmark's child processes.
func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "child" {
		main()
		return
	}
	m.Run()
}

// Each scenario checks its own results, at any size. Most wait for a first poll, so they run side by side.
func TestScenariosGiveTheirFigures(t *testing.T) {
	figures := map[string][]string{
		"serve":            {"serve_ack_ratio"},
		"checkout":         {"start_commits"},
		"stored":           {"stored_ack_ratio", "stored_settle_ratio", "search_receipt_ms", "payments_held_ms"},
		"memory":           {"backlog_credits_per_second", "overload_slowest_ms"},
		"flood":            {"flood_token_growth_mib"},
		"neighbours":       {"behind_queue_ms", "behind_hang_timeouts"},
		"long-transaction": {"long_tx_p95_ms"},
		"totals":           {"year_stats_nepal_ms"},
		"accounts":         {"accounts_overview_kib", "accounts_doctor_lines", "accounts_series"},
		"migration":        {"migration_seconds"},
		"polling":          {"poll_busiest_second"},
		"reconcile":        {"reconcile_time_ratio"},
		"abandoned":        {"abandoned_credit_seconds"},
		"ledger":           {"ledger_credit_seconds"},
		"cart":             {"cart_calls_with_ledger"},
		"replays":          {"burst_credit_seconds"},
		"tenants":          {"tenants_time_ratio"},
		"tick":             {"tick_long_transaction_ratio"},
	}
	for _, s := range scenarios {
		t.Run(s.flag, func(t *testing.T) {
			t.Parallel()
			var output bytes.Buffer
			cmd := command()
			cmd.SetArgs([]string{
				"--json", "--" + s.flag, "--rounds=1", "--requests=100", "--samples=1", "--duration=1s",
				"--stored-payments=200", "--backlog=100", "--declared=100", "--ledger-rows=1000", "--account-count=60",
				"--open-attempts=200", "--unknown-hints=10", "--hanging-tenants=2", "--tenant-count=2", "--window=10s", "--transaction-age=1m",
			})
			cmd.SetOut(&output)
			cmd.SetErr(t.Output())
			require.NoError(t, cmd.ExecuteContext(t.Context()))

			var top map[string]json.RawMessage
			require.NoError(t, json.Unmarshal(output.Bytes(), &top))
			assert.NotContains(t, top, "ack_ratio")
			require.NotEmpty(t, figures[s.flag])
			for _, name := range figures[s.flag] {
				var value float64
				require.NoError(t, json.Unmarshal(top[name], &value), name)
				assert.Positive(t, value, name)
				if name == "start_commits" {
					assert.EqualValues(t, 2, value)
				}
			}
			if runtime.GOOS == "linux" {
				assert.NotContains(t, output.String(), "null")
			}
		})
	}
}
