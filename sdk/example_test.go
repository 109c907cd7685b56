package sdk_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"time"

	"github.com/hibiken/asynq"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/sdktest"
	"github.com/payonce/payonce/wave/wavetest"
)

// demo is what the examples run on: scratch servers, and a simulator in Wave's place.
type demo struct {
	client  *sdk.Client
	servers *sdktest.Servers
	wave    *simulator.Simulator
	clock   *sdktest.Clock
}

func newDemo() *demo {
	d := &demo{servers: must(sdktest.StartServers(context.Background())), clock: sdktest.NewClock(time.Now())}
	d.wave = must(simulator.Start(wavetest.Signed(), simulator.Options{}))
	d.client = must(sdk.Open(context.Background(), sdk.Config{
		DatabaseURL: d.servers.DatabaseURL,
		Accounts:    []sdk.Account{{Name: "wave", Provider: d.wave.Provider()}},
		Logger:      slog.New(slog.DiscardHandler),
		Now:         d.clock.Now,
	}))
	return d
}

func (d *demo) close() {
	check(d.client.Close())
	check(d.wave.Close())
	check(d.servers.Close())
}

// pay has a customer pay ORD-1, and returns Wave's webhook without sending it.
func (d *demo) pay(francs int64) simulator.Webhook {
	must(d.wave.Create(simulator.Order{ID: "cos-1", Reference: "ORD-1", Amount: sdk.XOF(francs)}))
	must(d.wave.Pay("cos-1"))
	return must(d.wave.Webhook("cos-1", simulator.WebhookOptions{}))
}

func (d *demo) send(webhook simulator.Webhook) {
	must(simulator.ToHandler(d.client.AccountHandler("wave"), "/")(context.Background(), webhook))
}

// work does what a running worker would have done by now.
func (d *demo) work() {
	check(must(d.client.NewWorker(sdk.WorkerConfig{
		RedisURL: d.servers.RedisURL,
		OnSuccess: func(_ context.Context, _ *sdk.Tx, p sdk.Payment) error {
			fmt.Println("credit", p.Reference, p.Amount, "from", p.Source)
			return nil
		},
	})).Drain(context.Background()))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func ExampleOpen() {
	ctx := context.Background()
	servers := must(sdktest.StartServers(ctx))
	defer servers.Close()

	client, err := sdk.Open(ctx, sdk.Config{DatabaseURL: servers.DatabaseURL})
	check(err)
	defer client.Close()

	fmt.Println("migrated:", must(client.Health(ctx)).SchemaVersion > 0)
	// Output: migrated: true
}

func ExampleClient_Handler() {
	d := newDemo()
	defer d.close()

	mux := http.NewServeMux()
	mux.Handle("/webhooks/", d.client.Handler("/webhooks"))

	webhook := d.pay(5000)
	for range 3 {
		fmt.Println(must(simulator.ToHandler(mux, "/webhooks/wave")(context.Background(), webhook)))
	}
	d.work()
	// Output:
	// 200
	// 200
	// 200
	// credit ORD-1 5000 XOF from webhook
}

func ExampleClient_NewWorker() {
	d := newDemo()
	defer d.close()
	d.send(d.pay(5000))
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	worker, err := d.client.NewWorker(sdk.WorkerConfig{
		RedisURL: d.servers.RedisURL,
		OnSuccess: func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
			// Update the order through tx here. The task exists only if that commits.
			return tx.Enqueue(ctx, sdk.Task{Type: "receipt", Payload: []byte(p.Reference)})
		},
		Tasks: map[string]asynq.Handler{
			"receipt": asynq.HandlerFunc(func(_ context.Context, task *asynq.Task) error {
				fmt.Printf("send the receipt of %s\n", task.Payload())
				stop()
				return nil
			}),
		},
	})
	check(err)
	check(worker.Run(ctx))
	// Output: send the receipt of ORD-1
}

func ExampleClient_Expect() {
	d := newDemo()
	defer d.close()

	check(d.client.Expect(context.Background(), sdk.Declaration{
		Account: "wave", Reference: "ORD-1", Amount: sdk.XOF(5000), TransactionID: "cos-1",
	}))

	d.pay(5000) // The webhook is lost.
	d.clock.Add(10 * time.Second)
	d.work()
	// Output: credit ORD-1 5000 XOF from poll
}

func ExampleClient_Check() {
	d := newDemo()
	defer d.close()
	d.pay(5000) // The customer is back before the webhook.

	payment, err := d.client.Check(context.Background(), "wave", sdk.Ref{TransactionID: "cos-1"})
	check(err)

	fmt.Println(payment.Reference, payment.State)
	// Output: ORD-1 received
}

func ExampleClient_Release() {
	d, ctx := newDemo(), context.Background()
	defer d.close()
	check(d.client.Expect(ctx, sdk.Declaration{Account: "wave", Reference: "ORD-1", Amount: sdk.XOF(5000), TransactionID: "cos-1"}))
	d.send(d.pay(4500))
	d.work()

	for _, c := range must(d.client.Cases(ctx, sdk.CaseQuery{Kind: sdk.CaseHeld})).Items {
		fmt.Println(c.Reason, c.Amount, "of", c.DeclaredAmount)
		check(d.client.Release(ctx, c.ID, sdk.Release{Decision: sdk.Decision{By: "support-1", Why: "the rest was paid in cash"}}))
	}
	d.work()
	// Output:
	// amount_differs 4500 XOF of 5000 XOF
	// credit ORD-1 4500 XOF from webhook
}

func ExampleClient_Timeline() {
	d := newDemo()
	defer d.close()
	webhook := d.pay(5000)
	d.send(webhook)
	d.send(webhook)

	timeline, err := d.client.Timeline(context.Background(), sdk.TimelineQuery{Search: "ORD-1"})
	check(err)

	for _, event := range timeline.Events {
		fmt.Println(event.Kind, event.Verdict)
	}
	// Output:
	// webhook accepted
	// webhook duplicate
	// attempt waiting
}

func ExampleClient_MarkSettled() {
	d := newDemo()
	defer d.close()

	marked, err := d.client.MarkSettled(context.Background(), []sdk.PastPayment{
		{Account: "wave", TransactionID: "cos-1", Reference: "ORD-1"},
	})
	check(err)
	fmt.Println("marked", marked)

	d.send(d.pay(5000)) // An old webhook credits nothing.
	d.work()
	// Output: marked 1
}
