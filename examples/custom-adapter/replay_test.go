package demopay_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/replay"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/examples/custom-adapter/demopaytest"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/sdktest"
)

// TestReplay is the test of "payonce simulate", on an app that takes DemoPay.
func TestReplay(t *testing.T) {
	player, err := replay.Start(demopaytest.Simulator(), simulator.Options{})
	require.NoError(t, err)
	defer player.Close()
	sim := player.Simulator()

	var credited []string
	app := sdktest.NewApp(t,
		sdk.Config{Accounts: []sdk.Account{{Name: "demopay", Provider: sim.Provider()}}},
		sdk.WorkerConfig{OnSuccess: func(_ context.Context, _ *sdk.Tx, p sdk.Payment) error {
			credited = append(credited, p.Reference)
			return nil
		}})

	payment, err := sim.Create(simulator.Order{Reference: "ORD-1", Amount: sdk.XOF(5000)})
	require.NoError(t, err)
	report, err := player.Run(t.Context(), payment.ID, replay.Config{Target: simulator.ToHandler(app.Client.Handler("/webhooks"), "/webhooks/demopay")})
	require.NoError(t, err)
	require.NoError(t, report.Err())

	app.Drain()
	require.Equal(t, []string{"ORD-1"}, credited)
}
