package cli_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/catalogue"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/cmd/payonce/internal/cli"
	"github.com/payonce/payonce/examples"
	"github.com/payonce/payonce/examples/custom-adapter/demopaytest"
	"github.com/payonce/payonce/wave/wavetest"
)

func TestFirstPaymentIsRehearsedOnTheSimulator(t *testing.T) {
	t.Parallel()
	o := environment{}.run(t, 0, "first-payment", "cinetpay", "--sandbox")
	assert.Contains(t, o.stdout, "held       an authentic webhook names the payment")
	for _, protocol := range []string{"wave", "sonatel", "webpay", "cinetpay", "paydunya"} {
		assert.Contains(t, environment{}.run(t, 0, "first-payment", protocol, "--sandbox").stdout, "held       the masked recording replays offline")
	}
	assert.Contains(t, environment{}.run(t, 2, "first-payment", "cinetpay", "--sandbox", "--amount", "5").stderr, "--amount must be at least 100 XOF")
	assert.Contains(t, environment{}.run(t, 2, "first-payment", "cinetpay-v2", "--sandbox").stderr, "cannot create payments")
	assert.Contains(t, environment{}.run(t, 2, "first-payment", "wave").stderr, "PAYONCE_LIVE_WAVE_API_KEY")
}

func TestFirstPaymentReadsOnlyItsOwnVariables(t *testing.T) {
	t.Parallel()
	env := environment{"PAYONCE_LIVE_WAVE_API_KEY": "waves-key"}
	assert.Contains(t, env.run(t, 2, "first-payment", "sonatel").stderr, "set the account's settings, among: PAYONCE_LIVE_SONATEL_")
	for _, name := range []string{"PAYONCE_LIVE_SANDBOX", "PAYONCE_LIVE_API_KEY", "PAYONCE_LIVE_WAVE_BASEURL"} {
		assert.Contains(t, environment{name: "x"}.run(t, 2, "first-payment", "wave").stderr, name+" is no protocol's setting")
	}
}

func TestFirstPaymentSavesOnlyAPaymentAndOverwritesNothing(t *testing.T) {
	t.Parallel()
	sim, err := simulator.Start(wavetest.Signed(), simulator.Options{})
	require.NoError(t, err)
	defer sim.Close()
	env := environment{
		"PAYONCE_LIVE_WAVE_BASE_URL": sim.URL(), "PAYONCE_LIVE_WAVE_WEBHOOK_SECRETS": "a-hook", "PAYONCE_LIVE_WAVE_API_KEY": "a-wrong-key",
	}
	if secret := sim.Credentials().APISecret; secret != "" {
		env["PAYONCE_LIVE_WAVE_REQUEST_SIGNING_SECRET"] = secret
	}
	file := filepath.Join(t.TempDir(), "testdata", "wave.json")
	assert.Contains(t, env.run(t, 2, "first-payment", "wave", "--save", file).stderr, "--return-url is required")

	line := []string{"first-payment", "wave", "--save", file, "--return-url", "https://shop.example/", "--wait", "1ns"}
	o := env.run(t, 6, line...)
	assert.Regexp(t, "not tried  a payment of 1 XOF.*PAYONCE_LIVE_WAVE_API_KEY", o.stdout)
	assert.Contains(t, o.stdout, "not tried  the reference comes back whole")
	assert.NoFileExists(t, file)

	env["PAYONCE_LIVE_WAVE_API_KEY"] = sim.Credentials().APIKey
	o = env.run(t, 6, line...)
	assert.Contains(t, o.stderr, "Mode: simulated. Host: "+strings.TrimPrefix(sim.URL(), "http://")+".\nPay ")
	assert.Regexp(t, "not tried  polling.*nobody paid.*the link is now closed", o.stdout)
	assert.NotContains(t, o.stdout, "BROKEN")
	assert.Contains(t, env.run(t, 2, line...).stderr, "already exists")

	require.NoError(t, errors.Join(os.Remove(file), sim.Close()))
	assert.Regexp(t, "not tried  a payment.*PAYONCE_LIVE_WAVE_BASE_URL", env.run(t, 6, line...).stdout)
	assert.NoFileExists(t, file)
}

func TestFirstPaymentKeepsAnAnswerThatTheAdapterCannotUse(t *testing.T) {
	t.Parallel()
	for status, want := range map[int]string{http.StatusOK: "unrecognised answer", http.StatusBadRequest: "give --amount"} {
		api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			_, _ = io.WriteString(w, map[int]string{http.StatusOK: `{"new_field":"cos-1"}`, http.StatusBadRequest: `{"code":"too-small","new_field":1}`}[status])
		}))
		t.Cleanup(api.Close)
		env := environment{"PAYONCE_LIVE_WAVE_BASE_URL": api.URL, "PAYONCE_LIVE_WAVE_WEBHOOK_SECRETS": "a-hook", "PAYONCE_LIVE_WAVE_API_KEY": "a-key"}
		file := filepath.Join(t.TempDir(), "wave.json")
		assert.Regexp(t, "BROKEN     a payment of 1 XOF.*"+want, env.run(t, 6, "first-payment", "wave", "--save", file, "--return-url", "https://shop.example/").stdout)
		saved, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.Contains(t, string(saved), "new_field")
	}
}

func TestTheServerFileInANewAdaptersReadmeIsValid(t *testing.T) {
	t.Parallel()
	readme, err := examples.CustomAdapter.ReadFile("custom-adapter/README.md")
	require.NoError(t, err)
	_, file, _ := strings.Cut(string(readme), "```yaml\n")
	file, _, _ = strings.Cut(file, "```")
	process := environment{
		"DATABASE_URL": "postgres://127.0.0.1:1/shop", "SHOP_API_KEY": "0123456789abcdef0123456789abcdef", "DEMOPAY_WEBHOOK_SECRET": "a-hook", "DEMOPAY_API_KEY": "a-key",
	}.process([]string{"serve", "--check", "--config", writeConfig(t, file)})
	process.Catalogue, err = catalogue.New(demopaytest.Protocols()...)
	require.NoError(t, err)
	var out strings.Builder
	process.Stdout, process.Stderr = &out, &out
	require.Zero(t, cli.Run(t.Context(), process), out.String())
}
