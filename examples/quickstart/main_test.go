package main

import (
	"net/http"
	"os"
	"os/exec"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
)

// TestMain lets the test binary stand in for the app's.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_QUICKSTART") != "" {
		main()
		return
	}
	m.Run()
}

func TestRepeatedWebhookCreditsOnceAndForgedOneNever(t *testing.T) {
	s := openSite(t, os.Args[0], "wave")
	sim := s.sandbox.Simulator("wave")

	order := s.start("ORD-1")
	_, err := sim.Pay(order.ID)
	require.NoError(t, err)
	target := simulator.ToURL(s.url + "/webhooks/wave")
	forged := s.webhook(s.start("ORD-FORGED"), simulator.WebhookOptions{Status: sdk.StatusSucceeded, Forged: true})
	code, err := target(t.Context(), forged)
	require.NoError(t, err)
	require.Equal(t, http.StatusUnauthorized, code)

	for _, delivery := range sim.Deliver(t.Context(), target, simulator.Plan{Copies: 10, Concurrency: 10}, s.webhook(order, simulator.WebhookOptions{})) {
		require.Equal(t, []int{http.StatusOK}, delivery.StatusCodes)
	}
	s.requireCredits("ORD-1 2500")
}

func TestRefusesToStartWithoutASecret(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = []string{"RUN_QUICKSTART=1"}
	output, err := cmd.CombinedOutput()
	require.EqualError(t, err, "exit status 1")
	require.Contains(t, string(output), "WebhookSecrets")
}
