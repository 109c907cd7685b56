package adapters

import (
	"cmp"
	"errors"
	"net/url"
	"strings"

	"github.com/payonce/payonce/sdk/paytype"
)

// Hosts are the host names of an aggregator's two environments.
type Hosts struct{ Live, Sandbox string }

// Origin returns the scheme and host to call, and the account's mode, for a config's
// Sandbox and BaseURL. It refuses a BaseURL that leads to the other environment.
func (h Hosts) Origin(sandbox bool, baseURL string) (string, paytype.Mode, error) {
	switch {
	case sandbox && leadsTo(baseURL, h.Live):
		return "", "", errors.New("BaseURL is the live API, but Sandbox is true: leave BaseURL out")
	case sandbox:
		return cmp.Or(baseURL, "https://"+h.Sandbox), paytype.ModeTest, nil
	case leadsTo(baseURL, h.Sandbox):
		return "", "", errors.New("BaseURL is the provider's sandbox, whose money is not real: leave it out and, to test, set Sandbox to true")
	default:
		return cmp.Or(baseURL, "https://"+h.Live), paytype.ModeLive, nil
	}
}

func leadsTo(address, host string) bool {
	u, err := url.Parse(address)
	return err == nil && strings.EqualFold(strings.TrimSuffix(u.Hostname(), "."), host)
}
