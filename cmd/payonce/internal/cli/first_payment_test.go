package cli_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/wave/wavetest"
)

func TestFirstPaymentIsRehearsedOnTheSimulator(t *testing.T) {
	t.Parallel()
	o := environment{}.run(t, 0, "first-payment", "cinetpay", "--sandbox")
	assert.Contains(t, o.stdout, "held       an authentic webhook names the payment")
	assert.Contains(t, environment{}.run(t, 2, "first-payment", "cinetpay", "--sandbox", "--amount", "5").stderr, "--amount must be at least 100 XOF")
	assert.Contains(t, environment{}.run(t, 2, "first-payment", "cinetpay-v2", "--sandbox").stderr, "cannot create payments")
	assert.Contains(t, environment{}.run(t, 2, "first-payment", "wave").stderr, "PAYONCE_LIVE_API_KEY")
}

func TestFirstPaymentKeepsWhatWentWrongAndOverwritesNothing(t *testing.T) {
	t.Parallel()
	sim, err := simulator.Start(wavetest.Signed(), simulator.Options{})
	require.NoError(t, err)
	defer sim.Close()
	env := environment{"PAYONCE_LIVE_BASE_URL": sim.URL(), "PAYONCE_LIVE_WEBHOOK_SECRETS": "a-hook", "PAYONCE_LIVE_API_KEY": "a-wrong-key"}
	file := filepath.Join(t.TempDir(), "testdata", "wave.json")

	assert.Contains(t, env.run(t, 2, "first-payment", "wave", "--save", file).stderr, "--return-url is required")
	assert.NoFileExists(t, file)

	line := []string{"first-payment", "wave", "--save", file, "--return-url", "https://shop.example/"}
	o := env.run(t, 6, line...)
	assert.Contains(t, o.stdout, "BROKEN     a payment of 1 XOF")
	assert.Contains(t, o.stdout, "held       the masked recording replays offline")
	saved, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Contains(t, string(saved), `"status_code": 401`)
	assert.NotContains(t, string(saved), "a-wrong-key")

	assert.Contains(t, env.run(t, 2, line...).stderr, "already exists")
	assert.Equal(t, 1, sim.Calls())
}
