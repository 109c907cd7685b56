package acceptance_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/sdktest"
)

func TestAProbeTellsGoodKeysFromBadAtEveryProvider(t *testing.T) {
	t.Parallel()
	routes := http.NewServeMux()
	public := httptest.NewServer(routes)
	t.Cleanup(public.Close)
	config := sdk.Config{DatabaseURL: sdktest.NewServers(t).DatabaseURL, Logger: slog.New(slog.DiscardHandler)}
	var sims []*simulator.Simulator
	for _, protocol := range protocols() {
		sim, err := simulator.Start(protocol, simulator.Options{})
		require.NoError(t, err)
		t.Cleanup(func() { _ = sim.Close() })
		sims = append(sims, sim)
		config.Accounts = append(config.Accounts, sdk.Account{Name: protocol.Name, Merchant: protocol.Name, Provider: sim.Provider()})
	}
	open := func(publicURL string) *sdk.Client {
		config.PublicURL = publicURL
		client, err := sdk.Open(t.Context(), config)
		require.NoError(t, err)
		t.Cleanup(func() { _ = client.Close() })
		return client
	}
	// Only the web process is told the public URL.
	web := open(public.URL + "/webhooks")
	routes.Handle("/webhooks/", web.Handler("/webhooks"))
	worker, err := open("").NewWorker(sdk.WorkerConfig{OnSuccess: func(context.Context, *sdk.Tx, sdk.Payment) error { return nil }})
	require.NoError(t, err)
	routes.Handle("/healthz", worker.ReadyHandler())
	ready := func() int {
		answer := httptest.NewRecorder()
		routes.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/healthz", nil))
		return answer.Code
	}
	_, err = web.Probe(t.Context(), sdk.Scope{})
	require.ErrorIs(t, err, sdk.ErrNoWorker)

	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { assert.NoError(t, worker.Run(ctx)) })
	for ready() != http.StatusOK {
		require.NoError(t, t.Context().Err())
	}

	for _, round := range []struct {
		faults simulator.Faults
		keys   sdk.Verdict
	}{
		{simulator.Faults{RefuseCredentials: true}, sdk.VerdictCredentialsRefused},
		{simulator.Faults{Down: true}, sdk.VerdictUnavailable},
		{simulator.Faults{}, sdk.VerdictDone},
	} {
		for _, sim := range sims {
			sim.SetFaults(round.faults)
		}
		results, err := web.Probe(t.Context(), sdk.Scope{})
		require.NoError(t, err)
		require.Len(t, results, 2*len(sims))
		for _, d := range results {
			assert.Equal(t, map[sdk.Topic]sdk.Verdict{sdk.TopicKeys: round.keys, sdk.TopicPublicURL: sdk.VerdictDone}[d.Topic], d.Verdict, "%+v", d)
		}
	}
	for _, sim := range sims {
		assert.Zero(t, sim.Creations())
	}

	calls := sims[1].Calls()
	hers, err := web.Probe(t.Context(), sdk.OnlyMerchants(config.Accounts[0].Merchant))
	require.NoError(t, err)
	assert.Len(t, hers, 2)
	assert.Equal(t, calls, sims[1].Calls(), "another merchant's provider is not called")

	stop()
	running.Wait()
	assert.Equal(t, http.StatusServiceUnavailable, ready())
}
