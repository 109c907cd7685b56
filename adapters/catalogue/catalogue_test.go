package catalogue_test

import (
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/adaptertest"
	"github.com/payonce/payonce/adapters/catalogue"
	"github.com/payonce/payonce/adapters/layout"
	"github.com/payonce/payonce/adapters/plugin"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
)

func find(t *testing.T, name string) catalogue.Protocol {
	t.Helper()
	p, err := catalogue.Find(name)
	require.NoError(t, err)
	return p
}

// settings are what an operator would write, by protocol.
func settings(c simulator.Credentials) map[string]catalogue.Values {
	return map[string]catalogue.Values{
		"wave":          {"webhook_secrets": {"the-old-one", c.WebhookSecret}, "api_key": {c.APIKey}, "timeout": {"20s"}},
		"wave-bearer":   {"webhook_secrets": {c.WebhookSecret}, "api_key": {c.APIKey}},
		"sonatel":       {"signing_secrets": {c.WebhookSecret}, "client_id": {c.ClientID}, "client_secret": {c.APISecret}, "sandbox": {"false"}},
		"sonatel-key":   {"callback_key": {c.WebhookSecret}, "client_id": {c.ClientID}, "client_secret": {c.APISecret}},
		"cinetpay":      {"api_key": {c.APIKey}, "api_password": {c.APISecret}},
		"cinetpay-v2":   {"api_key": {c.APIKey}, "site_id": {c.ClientID}, "secret_key": {c.WebhookSecret}},
		"paydunya":      {"master_key": {c.WebhookSecret}, "private_key": {c.APIKey}, "token": {c.APISecret}, "mode": {"live"}},
		"paydunya-test": {"master_key": {c.WebhookSecret}, "private_key": {c.APIKey}, "token": {c.APISecret}},
	}
}

func TestAnOpenedAdapterTalksToItsSimulator(t *testing.T) {
	for name := range settings(simulator.Credentials{}) {
		t.Run(name, func(t *testing.T) {
			p := find(t, name)
			sim, err := simulator.Start(p.Simulator, simulator.Options{})
			require.NoError(t, err)
			defer sim.Close()
			values := settings(sim.Credentials())[name]
			values["base_url"] = []string{sim.URL()}
			provider, err := p.Open(values)
			require.NoError(t, err)

			payment, err := sim.Create(simulator.Order{Reference: "ORD-1", Amount: paytype.XOF(5000)})
			require.NoError(t, err)
			_, err = sim.Pay(payment.ID)
			require.NoError(t, err)
			webhook, err := sim.Webhook(payment.ID, simulator.WebhookOptions{})
			require.NoError(t, err)
			require.NoError(t, provider.Verify(t.Context(), sim.Request(webhook)))
			got, err := provider.FetchStatus(t.Context(), paytype.StatusQuery{Ref: paytype.Ref{TransactionID: payment.ID, Reference: "ORD-1"}})
			require.NoError(t, err)
			require.Equal(t, paytype.StatusSucceeded, got.Status)
		})
	}
}

func TestAddedProtocols(t *testing.T) {
	own := func(edit func(*catalogue.Protocol)) catalogue.Protocol {
		p := find(t, "wave")
		p.Name, p.Layouts = "own", []layout.Layout{{Name: "own-a"}}
		edit(&p)
		return p
	}
	sound := own(func(*catalogue.Protocol) {})
	c, err := catalogue.New(sound)
	require.NoError(t, err)
	require.Equal(t, append(catalogue.Names(), "own"), c.Names())
	require.Contains(t, c.Layouts(), sound.Layouts[0])
	require.NotContains(t, catalogue.Names(), "own")

	byPointer := plugin.New(sound.Simulator, func(*struct{}) (paytype.Provider, error) { return nil, nil })
	for want, added := range map[string][]catalogue.Protocol{
		`two protocols are named "own"`:  {sound, sound},
		`two protocols are named "wave"`: {find(t, "wave")},
		"two statement layouts":          {own(func(p *catalogue.Protocol) { p.Layouts[0].Name = catalogue.Layouts()[0].Name })},
		"must come before it":            {own(func(p *catalogue.Protocol) { p.ModeOf = "other" })},
		"lower-case":                     {own(func(p *catalogue.Protocol) { p.Name = "Own Pay" })},
		"needs NewID":                    {own(func(p *catalogue.Protocol) { p.Simulator.API = nil })},
		"plugin.New":                     {{Name: "own"}},
		"by value":                       {byPointer},
	} {
		_, err := catalogue.New(added...)
		require.ErrorContains(t, err, want)
	}
}

// A file from "payonce first-payment" goes in testdata.
func TestRecordedPayments(t *testing.T) {
	files, err := filepath.Glob("testdata/*.json")
	require.NoError(t, err)
	if len(files) == 0 {
		t.Skip("no real payment has been recorded yet")
	}
	for _, file := range files {
		require.NoError(t, adaptertest.Replay(t.Context(), catalogue.All(), file))
	}
}

func TestErrorsNameTheKey(t *testing.T) {
	for _, test := range []struct {
		protocol string
		values   catalogue.Values
		want     string
	}{
		{"wave", nil, " webhook_secrets must"},
		{"wave", catalogue.Values{"apikey": {"k"}}, `"apikey" is not a setting of wave, which has: webhook_secrets, `},
		{"wave", catalogue.Values{"http_client": {"k"}}, `"http_client" is not a setting`},
		{"wave", catalogue.Values{"api_key": {"a", "b"}}, "api_key takes one value"},
		{"wave", catalogue.Values{"api_key": nil}, "api_key takes one value"},
		{"wave", catalogue.Values{"timeout": {"10"}}, "timeout must be a duration"},
		{"wave", catalogue.Values{"request_signing_secret": {"s"}}, " api_key is required with request_signing_secret"},
		{"wave-bearer", catalogue.Values{"mode": {"signed"}}, "mode is set by the protocol wave-bearer"},
		{"cinetpay", catalogue.Values{"sandbox": {"oui"}}, "sandbox must be true or false"},
		{"webpay", catalogue.Values{"client_id": {"a"}, "client_secret": {"b"}}, " country is required"},
	} {
		provider, err := find(t, test.protocol).Open(test.values)
		require.ErrorContains(t, err, test.want)
		require.True(t, provider == nil)
	}
	_, err := catalogue.Find("Wave")
	require.ErrorContains(t, err, "wave, wave-bearer")
}

func TestNoErrorQuotesAValue(t *testing.T) {
	for _, p := range catalogue.All() {
		for _, s := range p.Settings {
			for _, bad := range []string{"hunter2", " hunter2\n", "https://u:hunter2@a.example/"} {
				values := catalogue.Values{}
				maps.Copy(values, settings(p.Simulator.Credentials)[p.Name])
				values[s.Key] = []string{bad}
				_, err := p.Open(values)
				require.NotContains(t, fmt.Sprint(err), "hunter2", "%s of %s", s.Key, p.Name)
			}
		}
	}
}

func TestSecretsAreMarked(t *testing.T) {
	for _, p := range catalogue.All() {
		for _, s := range p.Settings {
			if s.Key == "base_url" || s.Key == "reference_key" {
				require.False(t, s.Secret, "%s of %s", s.Key, p.Name)
			} else if !s.Secret {
				require.NotRegexp(t, `secret|password|token|_key`, s.Key, p.Name)
			}
		}
	}
}

func TestMainModesFitInOneEnvironment(t *testing.T) {
	seen := map[string]bool{}
	for _, p := range catalogue.All() {
		if p.ModeOf != "" {
			require.Empty(t, find(t, p.ModeOf).ModeOf)
			continue
		}
		require.NotNil(t, p.Simulator.Env, p.Name)
		for _, pair := range p.Simulator.Env("http://127.0.0.1:1", p.Simulator.Credentials) {
			variable, _, _ := strings.Cut(pair, "=")
			require.False(t, seen[variable], variable)
			seen[variable] = true
		}
	}
}

func TestAnAppDoesNotCompileTheCatalogue(t *testing.T) {
	deps, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "../../sdk", "../../wave", "../../orangemoney", "../../cinetpay", "../../paydunya").Output()
	require.NoError(t, err)
	require.Contains(t, string(deps), "payonce/adapters\n")
	require.NotContains(t, string(deps), "payonce/adapters/catalogue")
	require.NotContains(t, string(deps), "payonce/adapters/simulator")
}
