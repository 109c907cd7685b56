package simulator_test

import (
	"context"
	"fmt"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
	"github.com/payonce/payonce/wave/wavetest"
)

// A customer pays, and the adapter refuses a forged webhook and finds the payment
// through the status API. To send webhooks to an app, use [simulator.Simulator.Deliver].
func ExampleStart() {
	sim, err := simulator.Start(wavetest.Signed(), simulator.Options{})
	check(err)
	defer sim.Close()

	payment, err := sim.Create(simulator.Order{Reference: "ORD-1", Amount: paytype.XOF(5000)})
	check(err)
	_, err = sim.Pay(payment.ID)
	check(err)

	ctx, provider := context.Background(), sim.Provider()
	forged, err := sim.Webhook(payment.ID, simulator.WebhookOptions{Forged: true})
	check(err)
	fmt.Println("forgery accepted:", provider.Verify(ctx, sim.Request(forged)) == nil)

	paid, err := provider.FetchStatus(ctx, paytype.StatusQuery{Ref: paytype.Ref{TransactionID: payment.ID}})
	check(err)
	fmt.Println(paid.Reference, paid.Status, paid.Amount)
	// Output:
	// forgery accepted: false
	// ORD-1 succeeded 5000 XOF
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
