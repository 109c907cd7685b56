package live_test

import (
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/catalogue"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
	"github.com/payonce/payonce/wave/wavetest"
)

// rehearse runs the trial against a simulator, and returns what was paid.
func rehearse(t *testing.T, protocol simulator.Protocol, visit simulator.Visit, within time.Duration) (broken []string, paid paytype.Money) {
	sim, err := simulator.Start(protocol, simulator.Options{})
	require.NoError(t, err)
	defer sim.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	tr := trial{
		protocol: protocol, provider: sim.Provider(), out: t.Output(), listener: listener, webhookURL: "http://" + listener.Addr().String() + "/",
		payer: paytype.Buyer{FirstName: "Test", LastName: "Buyer", Email: "buyer@shop.example"},
		pace:  time.Millisecond, payWithin: within, webhookWithin: within,
		onLink: func(link string) {
			visited, err := sim.Visit(t.Context(), link, visit)
			require.NoError(t, err)
			paid = visited.Payment.Amount
		},
	}
	sim.SetWebhookURL(tr.webhookURL)
	broken, err = tr.run(t.Context())
	require.NoError(t, err)
	return broken, paid
}

var pays = simulator.Visit{Action: simulator.ActionPay, Webhooks: 1}

func TestEveryAssumptionHoldsOfASimulator(t *testing.T) {
	for name, smallest := range map[string]int64{
		"wave": 1, "wave-bearer": 1, "sonatel": 10, "sonatel-key": 10, "webpay": 1, "cinetpay": 100, "paydunya": 200, "paydunya-test": 200,
	} {
		t.Run(name, func(t *testing.T) {
			protocol, err := catalogue.Find(name)
			require.NoError(t, err)
			broken, paid := rehearse(t, protocol.Simulator, pays, time.Minute)
			require.Empty(t, broken)
			require.Equal(t, paytype.XOF(smallest), paid)
		})
	}
}

func TestBrokenAssumptionsAreReported(t *testing.T) {
	const soon = 50 * time.Millisecond
	broken, _ := rehearse(t, wavetest.Signed(), simulator.Visit{Action: simulator.ActionAbandon}, soon)
	require.Equal(t, []string{"polling finds the payment once it is paid"}, broken)

	signsOtherwise := wavetest.Signed()
	signsOtherwise.Sign = wavetest.Bearer().Sign
	broken, _ = rehearse(t, signsOtherwise, pays, soon)
	require.Equal(t, []string{"an authentic webhook names the payment by the same id"}, broken)

	addsAFee := wavetest.Signed()
	addsAFee.Open = func(p *simulator.Payment) {
		wavetest.Signed().Open(p)
		p.WireAmount = "2"
	}
	broken, _ = rehearse(t, addsAFee, pays, time.Minute)
	require.Equal(t, []string{"the amount reported is the amount asked, with no fee added or taken"}, broken)
}
