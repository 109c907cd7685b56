package main

import (
	"database/sql"
	"net"
	"net/http"
	"os"
	"os/exec"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/sdktest"
	"github.com/payonce/payonce/wave/wavetest"
)

// TestMain lets the test binary stand in for the app's.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_QUICKSTART") != "" {
		main()
		return
	}
	m.Run()
}

func app(t *testing.T, env ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append([]string{"RUN_QUICKSTART=1"}, env...)
	return cmd
}

func TestRepeatedWebhookCreditsOnceAndForgedOneNever(t *testing.T) {
	servers := sdktest.NewServers(t)
	db, err := sql.Open("pgx", servers.DatabaseURL)
	require.NoError(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), `CREATE TABLE credits (reference text, amount bigint)`)
	require.NoError(t, err)
	sim, err := simulator.Start(wavetest.Signed(), simulator.Options{})
	require.NoError(t, err)
	defer sim.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	addr := listener.Addr().String()
	require.NoError(t, listener.Close())

	cmd := app(t, "DATABASE_URL="+servers.DatabaseURL, "REDIS_URL="+servers.RedisURL, "LISTEN_ADDR="+addr,
		"WAVE_WEBHOOK_SECRET="+sim.Credentials().WebhookSecret)
	cmd.Stderr = t.Output()
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // killed with the test's context

	webhook := func(reference string, options simulator.WebhookOptions) simulator.Webhook {
		payment, err := sim.Create(simulator.Order{Reference: reference, Amount: sdk.XOF(7500)})
		require.NoError(t, err)
		options.Status = sdk.StatusSucceeded
		w, err := sim.Webhook(payment.ID, options)
		require.NoError(t, err)
		return w
	}
	target := simulator.ToURL("http://" + addr + "/webhooks/wave")
	forged := webhook("ORD-FORGED", simulator.WebhookOptions{Forged: true})
	require.Eventually(t, func() bool {
		code, _ := target(t.Context(), forged)
		return code == http.StatusUnauthorized
	}, time.Minute, 20*time.Millisecond)

	for _, delivery := range sim.Deliver(t.Context(), target, simulator.Plan{Copies: 10, Concurrency: 10}, webhook("ORD-1", simulator.WebhookOptions{})) {
		require.Equal(t, []int{http.StatusOK}, delivery.StatusCodes)
	}
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var credits string
		require.NoError(c, db.QueryRowContext(t.Context(), `
			SELECT string_agg(reference || ' ' || amount, ', ') FROM credits`).Scan(&credits))
		require.Equal(c, "ORD-1 7500", credits)
	}, time.Minute, 20*time.Millisecond)
}

func TestRefusesToStartWithoutASecret(t *testing.T) {
	output, err := app(t).CombinedOutput()
	require.EqualError(t, err, "exit status 1")
	require.Contains(t, string(output), "WebhookSecrets")
}
