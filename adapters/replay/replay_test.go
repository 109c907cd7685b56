package replay_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/replay"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
	"github.com/payonce/payonce/wave/wavetest"
)

func start(t *testing.T, protocol simulator.Protocol) (*replay.Player, func(replay.Config) (replay.Report, error)) {
	player, err := replay.Start(protocol, simulator.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, player.Close()) })
	return player, func(config replay.Config) (replay.Report, error) {
		payment, err := player.Simulator().Create(simulator.Order{Reference: "ORD-1", Amount: paytype.XOF(5000)})
		require.NoError(t, err)
		return player.Run(t.Context(), payment.ID, config)
	}
}

func TestEachRunWaitsForItsOwnStatusCall(t *testing.T) {
	player, run := start(t, wavetest.Bearer())
	sim := player.Simulator()
	app := func(asks bool) simulator.Target {
		return func(ctx context.Context, w simulator.Webhook) (statusCode int, err error) {
			if authentic := sim.Provider().Verify(ctx, sim.Request(w)) == nil; !authentic {
				return http.StatusUnauthorized, nil
			}
			if asks {
				_, err = sim.Provider().FetchStatus(ctx, paytype.StatusQuery{Ref: paytype.Ref{TransactionID: w.TransactionID}})
			}
			return http.StatusOK, err
		}
	}
	report, err := run(replay.Config{Target: app(true), Copies: 2, Wait: time.Minute})
	require.NoError(t, err)
	require.NoError(t, report.Err())
	require.Len(t, report, 5)

	report, err = run(replay.Config{Target: app(false), Wait: time.Millisecond})
	require.NoError(t, err)
	require.ErrorContains(t, report.Err(), "status-call: expected answered, got none")
}

func TestAProviderWithASubPathThatAnnouncesOnlySuccesses(t *testing.T) {
	protocol := wavetest.Bearer()
	protocol.Compose = func(p simulator.Payment, _ simulator.Credentials) (simulator.Webhook, error) {
		if p.Status != paytype.StatusSucceeded {
			return simulator.Webhook{}, simulator.ErrNoWebhook
		}
		return simulator.Webhook{SubPath: "paid/a b?"}, nil
	}
	_, run := start(t, protocol)
	var addresses []string
	naive := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { addresses = append(addresses, r.RequestURI) })
	report, err := run(replay.Config{Target: simulator.ToHandler(naive, "/webhooks/shop/?site=1"), Copies: 1})
	require.NoError(t, err)
	require.ErrorContains(t, report.Err(), "forged: expected 401, got 200 x1: the app accepted a forgery")
	require.Len(t, addresses, 3)
	require.Equal(t, "/webhooks/shop/paid/a%20b%3F?site=1", addresses[0])
}

func TestRunSaysWhyItCannot(t *testing.T) {
	_, err := replay.Start(simulator.Protocol{}, simulator.Options{})
	require.ErrorContains(t, err, "a Protocol needs")
	_, run := start(t, wavetest.Bearer())
	for want, steps := range map[string][]replay.Step{"needs a Target": nil, `no step "forge"`: {"forge"}, "signs no time": {replay.Stale}} {
		_, err := run(replay.Config{Steps: steps})
		require.ErrorContains(t, err, want)
	}
}
