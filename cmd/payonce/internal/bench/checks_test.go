package bench

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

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
