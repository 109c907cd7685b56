package trial_test

import (
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/adaptertest"
	"github.com/payonce/payonce/adapters/catalogue"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/cmd/payonce/internal/trial"
	"github.com/payonce/payonce/paydunya/paydunyatest"
	"github.com/payonce/payonce/sdk/paytype"
	"github.com/payonce/payonce/wave/wavetest"
)

var keys = simulator.Credentials{WebhookSecret: "own-hook-0001", ClientID: "own-client-0002", APIKey: "own-key-0003", APISecret: "own-secret-0004"}

var settings = map[string]catalogue.Values{
	"wave":          {"webhook_secrets": {keys.WebhookSecret}, "api_key": {keys.APIKey}, "request_signing_secret": {keys.APISecret}, "signature_tolerance": {"1m"}},
	"wave-bearer":   {"webhook_secrets": {keys.WebhookSecret}, "api_key": {keys.APIKey}, "request_signing_secret": {keys.APISecret}},
	"sonatel":       {"signing_secrets": {keys.WebhookSecret}, "client_id": {keys.ClientID}, "client_secret": {keys.APISecret}, "merchant_code": {"123456"}},
	"sonatel-key":   {"callback_key": {keys.WebhookSecret}, "client_id": {keys.ClientID}, "client_secret": {keys.APISecret}, "merchant_code": {"123456"}},
	"webpay":        {"client_id": {keys.ClientID}, "client_secret": {keys.APISecret}, "merchant_key": {keys.APIKey}, "country": {"dev"}},
	"cinetpay":      {"api_key": {keys.APIKey}, "api_password": {keys.APISecret}},
	"paydunya":      {"master_key": {keys.WebhookSecret}, "private_key": {keys.APIKey}, "token": {keys.APISecret}, "mode": {"live"}},
	"paydunya-test": {"master_key": {keys.WebhookSecret}, "private_key": {keys.APIKey}, "token": {keys.APISecret}},
}

type rehearsal struct {
	broken   []string
	notTried string
	paid     simulator.Payment
	recorded string
}

// rehearse runs the trial against a simulator, which may differ from the protocol's own.
func rehearse(t *testing.T, name string, edit func(*simulator.Protocol), visit simulator.Visit, within time.Duration) (r rehearsal) {
	protocol, err := catalogue.Find(name)
	require.NoError(t, err)
	provider := protocol.Simulator
	edit(&provider)
	sim, err := simulator.Start(provider, simulator.Options{Credentials: keys})
	require.NoError(t, err)
	defer sim.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	config := trial.Config{
		Protocol: protocol, Provider: sim.Provider(), Settings: settings[name], Listener: listener, WebhookURL: "http://" + listener.Addr().String() + "/",
		Payer:    paytype.Buyer{FirstName: "Aminata", LastName: "Traore", Email: "aminata@shop.example"},
		Variable: strings.ToUpper,
		Pace:     time.Millisecond, PayWithin: within, WebhookWithin: within,
		OnLink: func(link string, _ paytype.Money, _ string) {
			visited, err := sim.Visit(t.Context(), link, visit)
			require.NoError(t, err)
			r.paid = visited.Payment
		},
		OnFinding: func(f trial.Finding) {
			switch f.Verdict {
			case trial.Held:
			case trial.NotTried:
				r.notTried += f.Seen + "\n"
			case trial.Broken:
				r.broken = append(r.broken, f.Assumption)
			}
		},
	}
	sim.SetWebhookURL(config.WebhookURL)
	recorded, err := trial.Run(t.Context(), config)
	require.NoError(t, err)
	encoded, err := json.Marshal(recorded)
	require.NoError(t, err)
	r.recorded = string(encoded)
	return r
}

func replay(t *testing.T, recorded string) error {
	file := filepath.Join(t.TempDir(), "payment.json")
	require.NoError(t, os.WriteFile(file, []byte(recorded), 0o600))
	return adaptertest.Replay(t.Context(), catalogue.All(), file)
}

var pays = simulator.Visit{Action: simulator.ActionPay, Webhooks: 1}

func asItIs(*simulator.Protocol) {}

func TestEveryAssumptionHoldsOfASimulatorAndItsRecordingReplays(t *testing.T) {
	for name, smallest := range map[string]int64{
		"wave": 1, "wave-bearer": 1, "sonatel": 10, "sonatel-key": 10, "webpay": 1, "cinetpay": 100, "paydunya": 200, "paydunya-test": 200,
	} {
		t.Run(name, func(t *testing.T) {
			r := rehearse(t, name, asItIs, pays, time.Minute)
			require.Empty(t, r.broken)
			require.Empty(t, r.notTried)
			require.Equal(t, paytype.XOF(smallest), r.paid.Amount)
			require.Contains(t, r.recorded, `"webhook":`)
			require.NoError(t, replay(t, r.recorded))

			private := []string{"own-", `"123456`, paydunyatest.Hash(keys)[:16], "Aminata", "aminata", "Traore", "Test Payer", "Test+Payer", "example.com", "700000001", "0700000000", "127.0.0.1"}
			if token := r.paid.Creation.Token; token != "" {
				private = append(private, token)
			}
			for _, text := range private {
				require.NotContains(t, r.recorded, text)
			}
		})
	}
}

func TestAReplayFailsWhenTheAdapterReadsOtherwise(t *testing.T) {
	recorded := rehearse(t, "wave", asItIs, pays, time.Minute).recorded
	require.ErrorContains(t, replay(t, strings.ReplaceAll(recorded, `\"payment_status\"`, `\"state\"`)), "and now read as")
	require.ErrorContains(t, replay(t, strings.ReplaceAll(recorded, "/v1/", "/v2/")), "which was not recorded")
	require.ErrorContains(t, replay(t, strings.Replace(recorded, `"wave"`, `"other"`, 1)), "not among those given")
	require.ErrorContains(t, replay(t, "{}"), "no steps")
}

func TestBrokenAssumptionsAreReported(t *testing.T) {
	const soon = 50 * time.Millisecond
	r := rehearse(t, "wave", asItIs, simulator.Visit{Action: simulator.ActionAbandon}, soon)
	require.Empty(t, r.broken)
	require.Contains(t, r.notTried, "nobody paid")

	r = rehearse(t, "wave", func(p *simulator.Protocol) { p.Sign = wavetest.Bearer().Sign }, pays, soon)
	require.Empty(t, r.broken)
	require.Contains(t, r.notTried, "WEBHOOK_SECRETS")

	addsAFee := func(protocol *simulator.Protocol) {
		protocol.Open = func(p *simulator.Payment) {
			wavetest.Signed().Open(p)
			p.WireAmount = "2"
		}
	}
	r = rehearse(t, "wave", addsAFee, pays, time.Minute)
	require.Equal(t, []string{"the amount reported is the amount asked, with no fee added or taken"}, r.broken)
}
