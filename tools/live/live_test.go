//go:build live

package live_test

import (
	"cmp"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/catalogue"
	"github.com/payonce/payonce/sdk/paytype"
)

const prefix = "PAYONCE_LIVE_"

func TestFirstPayment(t *testing.T) {
	name := os.Getenv("PAYONCE_LIVE")
	if name == "" {
		t.Skip("set PAYONCE_LIVE to one of: " + strings.Join(catalogue.Names(), ", "))
	}
	protocol, err := catalogue.Find(name)
	require.NoError(t, err)
	values, variables := catalogue.Values{}, []string{}
	for _, setting := range protocol.Settings {
		variable := prefix + strings.ToUpper(setting.Key)
		if variables = append(variables, variable); os.Getenv(variable) != "" {
			values[setting.Key] = []string{os.Getenv(variable)}
		}
	}
	if len(values) == 0 {
		t.Skip("set the account's keys, among: " + strings.Join(variables, ", "))
	}
	provider, err := protocol.Open(values)
	require.NoError(t, err, "each setting is read from %s and its name in capitals", prefix)

	tr := trial{
		protocol: protocol.Simulator, provider: provider, out: os.Stdout,
		amount: os.Getenv(prefix + "AMOUNT"), currency: os.Getenv(prefix + "CURRENCY"),
		payer:      paytype.Buyer{FirstName: os.Getenv(prefix + "FIRST_NAME"), LastName: os.Getenv(prefix + "LAST_NAME"), Email: os.Getenv(prefix + "EMAIL")},
		webhookURL: os.Getenv(prefix + "WEBHOOK_URL"), returnURL: os.Getenv(prefix + "RETURN_URL"),
		pace: 5 * time.Second, payWithin: 7 * time.Minute, webhookWithin: time.Minute,
	}
	if tr.webhookURL != "" {
		tr.listener, err = net.Listen("tcp", cmp.Or(os.Getenv(prefix+"LISTEN_ADDR"), "127.0.0.1:8080"))
		require.NoError(t, err)
	}
	require.NotEmpty(t, cmp.Or(tr.returnURL, tr.webhookURL), "set %sWEBHOOK_URL or, to do without the webhook, %[1]sRETURN_URL", prefix)

	broken, err := tr.run(t.Context())
	require.NoError(t, err)
	require.Empty(t, broken, "these assumptions did not hold")
}
