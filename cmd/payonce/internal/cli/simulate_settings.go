package cli

import (
	"net/url"

	"github.com/payonce/payonce/adapters/simulator"
)

type settingsJSON struct {
	Protocol      string `json:"protocol"`
	BaseURL       string `json:"base_url"`
	WebhookSecret string `json:"webhook_secret"`
	ClientID      string `json:"client_id"`
	APIKey        string `json:"api_key"`
	APISecret     string `json:"api_secret"`

	// Env is the same as NAME=value pairs.
	Env []string `json:"env"`

	NeedsDeclaration bool `json:"needs_declaration"`
}

func newSettings(protocol simulator.Protocol, api *url.URL) settingsJSON {
	keys := protocol.Credentials
	settings := settingsJSON{
		Protocol: protocol.Name, BaseURL: "http://" + api.Host, NeedsDeclaration: hasToken(protocol),
		WebhookSecret: keys.WebhookSecret, ClientID: keys.ClientID, APIKey: keys.APIKey, APISecret: keys.APISecret,
	}
	if protocol.Env != nil {
		settings.Env = protocol.Env(settings.BaseURL, keys)
		return settings
	}
	for _, pair := range [][2]string{
		{"WEBHOOK_SECRET", keys.WebhookSecret}, {"CLIENT_ID", keys.ClientID}, {"API_KEY", keys.APIKey}, {"API_SECRET", keys.APISecret}, {"BASE_URL", settings.BaseURL},
	} {
		if pair[1] != "" {
			settings.Env = append(settings.Env, pair[0]+"="+pair[1])
		}
	}
	return settings
}

// printSettings keeps standard output fit for a shell or an env file.
func (s *session) printSettings(protocol simulator.Protocol, api *url.URL) {
	settings := newSettings(protocol, api)
	if s.json {
		printJSON(s.stdout, settings)
		return
	}
	for _, pair := range settings.Env {
		s.stdout.line("%s", pair)
	}
	if protocol.Env == nil {
		s.stderr.line("The shop example has no %s account: give these values to the adapter in your own app.", protocol.Name)
	}
	if settings.NeedsDeclaration {
		s.stderr.line("%s needs the payment declared first: see --declare and --token.", protocol.Name)
	}
}
