//go:build long

package bench

import (
	"encoding/json"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The seed is written against the SDK's tables, so this fails when they change.
func TestOtherScenariosGiveTheirFigures(t *testing.T) {
	output, _, err := execute(t, "--json", "--serve", "--idle", "--stored", "--memory", "--flood", "--reconcile", "--ledger-rows=1000", "--polling",
		"--rounds=1", "--requests=100", "--stored-payments=200", "--backlog=100", "--declared=100", "--samples=1", "--duration=200ms")
	require.NoError(t, err)
	var top map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(output, &top))
	assert.NotContains(t, top, "ack_ratio")
	for _, name := range []string{
		"serve_ack_ratio", "idle_p95_ms", "reconcile_time_ratio", "stored_ack_ratio", "stored_settle_ratio", "search_receipt_ms", "payments_held_ms",
		"backlog_credits_per_second", "overload_slowest_ms", "flood_token_growth_mib", "poll_busiest_second",
	} {
		var value float64
		require.NoError(t, json.Unmarshal(top[name], &value), name)
		assert.Positive(t, value, name)
	}
	if runtime.GOOS == "linux" {
		assert.NotContains(t, string(output), "null")
	}
}

func TestScaleScenariosGiveTheirFigures(t *testing.T) {
	output, _, err := execute(t, "--json", "--tuned", "--started", "--copies", "--neighbours", "--long-transaction", "--totals", "--accounts",
		"--rounds=1", "--requests=100", "--stored-payments=200", "--backlog=100", "--account-count=60", "--copy-count=100", "--samples=1", "--duration=1s")
	require.NoError(t, err)
	var top map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(output, &top))
	for _, name := range []string{
		"tuned_settle_ratio", "started_settle_ratio", "copies_rows", "behind_queue_ms", "behind_hang_timeouts", "long_tx_p95_ms",
		"year_stats_nepal_ms", "accounts_overview_kib", "accounts_doctor_lines", "accounts_series",
	} {
		var value float64
		require.NoError(t, json.Unmarshal(top[name], &value), name)
		assert.Positive(t, value, name)
	}
}

// These mostly wait for a first poll, so they run side by side.
func TestCheckScenariosGiveTheirFigures(t *testing.T) {
	for flag, name := range map[string]string{
		"abandoned": "abandoned_credit_seconds", "ledger": "ledger_credit_seconds", "cart": "cart_calls_with_ledger",
		"replays": "burst_credit_seconds", "tenants": "tenants_time_ratio", "tick": "tick_long_transaction_ratio",
	} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			output, _, err := execute(t, "--json", "--"+flag, "--open-attempts=200", "--unknown-hints=10", "--hanging-tenants=2",
				"--tenant-count=2", "--window=10s", "--transaction-age=1m", "--duration=1s")
			require.NoError(t, err)
			var top map[string]json.RawMessage
			require.NoError(t, json.Unmarshal(output, &top))
			var value float64
			require.NoError(t, json.Unmarshal(top[name], &value))
			assert.Positive(t, value)
		})
	}
}
