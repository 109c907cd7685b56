package catalogue_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/catalogue"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
)

// No test here makes a call.
const loopback = "http://127.0.0.1:1"

var ownKeys = simulator.Credentials{WebhookSecret: "own-hook", ClientID: "own-id", APIKey: "own-key", APISecret: "own-secret"}

func describe(provider paytype.Provider) paytype.Description {
	return provider.(paytype.Describer).Describe()
}

func TestEveryProtocolNamesItsAggregatorAndMode(t *testing.T) {
	got := map[string]string{}
	for _, p := range catalogue.All() {
		provider, err := p.Simulator.NewProvider(loopback, p.Simulator.Credentials)
		require.NoError(t, err)
		got[p.Name] = describe(provider).Aggregator + " " + string(describe(provider).Mode)
	}
	require.Equal(t, map[string]string{
		"wave": "wave live", "wave-bearer": "wave live", "sonatel": "sonatel live", "sonatel-key": "sonatel live", "webpay": "webpay test",
		"cinetpay": "cinetpay test", "cinetpay-v2": "cinetpay-v2 live", "paydunya": "paydunya live", "paydunya-test": "paydunya test",
	}, got)
}

func TestOnePublishedSecretNeedsLoopback(t *testing.T) {
	for _, p := range catalogue.All() {
		for _, baseURL := range []string{"", loopback} {
			provider, err := p.Simulator.NewProvider(baseURL, ownKeys)
			require.NoError(t, err)
			require.False(t, describe(provider).Simulated, p.Name)
		}
		hook, key, secret := ownKeys, ownKeys, ownKeys
		public := p.Simulator.Credentials
		hook.WebhookSecret, key.APIKey, secret.APISecret = public.WebhookSecret, public.APIKey, public.APISecret
		for kept, keys := range map[string]simulator.Credentials{public.WebhookSecret: hook, public.APIKey: key, public.APISecret: secret} {
			if kept == "" {
				continue
			}
			for _, baseURL := range []string{"", "https://proxy.example", "http://127.0.0.1.proxy.example"} {
				_, err := p.Simulator.NewProvider(baseURL, keys)
				require.ErrorContains(t, err, "holds a simulator's secret", p.Name)
				require.NotContains(t, err.Error(), kept)
			}
			provider, err := p.Simulator.NewProvider(loopback, keys)
			require.NoError(t, err)
			require.True(t, describe(provider).Simulated, p.Name)
		}
	}
	_, err := find(t, "wave").Open(catalogue.Values{"webhook_secrets": {"own-hook", find(t, "sonatel").Simulator.Credentials.WebhookSecret}})
	require.ErrorContains(t, err, "webhook_secrets holds a simulator's secret")
}

func TestNothingMayContradictTheMode(t *testing.T) {
	type values = catalogue.Values
	testKey, liveKey, yes, no := []string{"sk_test_hunter2"}, []string{"sk_live_hunter2"}, []string{"true"}, []string{"false"}
	for _, test := range []struct {
		protocol string
		values   values
		mode     paytype.Mode
		refusal  string
	}{
		{"cinetpay", values{"api_key": liveKey}, paytype.ModeLive, ""},
		{"cinetpay", values{"api_key": liveKey, "sandbox": no, "base_url": {loopback}}, paytype.ModeLive, ""},
		{"cinetpay", values{"api_key": testKey, "sandbox": yes}, paytype.ModeTest, ""},
		{"cinetpay", values{"api_key": testKey, "base_url": {loopback}}, paytype.ModeTest, ""},
		{"cinetpay", values{"api_key": testKey}, "", "api_key is a test key"},
		{"cinetpay", values{"api_key": testKey, "base_url": {"https://proxy.example"}}, "", "set sandbox to true"},
		{"cinetpay", values{"api_key": testKey, "sandbox": no}, "", "set sandbox to true"},
		{"cinetpay", values{"api_key": testKey, "sandbox": no, "base_url": {loopback}}, "", "sandbox is false"},
		{"cinetpay", values{"api_key": liveKey, "sandbox": yes, "base_url": {loopback}}, "", "api_key is a live key"},
		{"cinetpay", values{"base_url": {"https://API.cinetpay.net:443/"}}, "", "base_url is the provider's sandbox"},
		{"cinetpay", values{"sandbox": yes, "base_url": {"https://api.cinetpay.co"}}, "", "base_url is the live API"},
		{"sonatel-key", values{"sandbox": yes}, paytype.ModeTest, ""},
		{"sonatel-key", values{"base_url": {"https://api.sandbox.orange-sonatel.com"}}, "", "set sandbox to true"},
		{"sonatel-key", values{"sandbox": yes, "base_url": {"https://api.orange-sonatel.com"}}, "", "base_url is the live API"},
		{"paydunya", values{"private_key": {"test_private_hunter2"}, "base_url": {loopback}}, "", "private_key is a test key, but mode is live"},
		{"paydunya-test", values{"private_key": {"live_private_hunter2"}}, "", "private_key is a live key, but mode is test"},
	} {
		all := settings(ownKeys)[test.protocol]
		maps.Copy(all, test.values)
		provider, err := find(t, test.protocol).Open(all)
		if test.refusal == "" {
			require.NoError(t, err, test)
			require.Equal(t, test.mode, describe(provider).Mode, test)
		} else {
			require.ErrorContains(t, err, test.refusal, test)
			require.NotContains(t, err.Error(), "hunter2")
		}
	}
}

// The SDK holds a payment that has another's id or receipt.
func TestSimulatorsRepeatNoIDOrReceipt(t *testing.T) {
	now, seen := time.Now(), map[string]bool{}
	for _, p := range slices.Repeat(catalogue.All(), 2) {
		sim, err := simulator.Start(p.Simulator, simulator.Options{Now: func() time.Time { return now }})
		require.NoError(t, err)
		for range 2000 {
			payment, err := sim.Create(simulator.Order{Amount: paytype.XOF(5000)})
			require.NoError(t, err)
			require.False(t, seen[payment.ID] || seen[payment.Receipt], "%s repeated %s or %s", p.Name, payment.ID, payment.Receipt)
			seen[payment.ID], seen[payment.Receipt] = true, payment.Receipt != ""
		}
		require.NoError(t, sim.Close())
	}
}
