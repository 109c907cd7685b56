// Package sdk makes payments take effect exactly once.
//
// Aggregators repeat, reorder and drop webhooks. A [Client] verifies each one,
// claims its transaction id in Postgres and answers at once. A [Worker] then
// runs the app's handler in a transaction that commits once per payment, runs
// heavy tasks on asynq, and polls for the webhooks that never come.
//
// # Apps
//
// With error handling left out, a shop receives webhooks like this:
//
//	provider, err := wave.New(wave.Config{APIKey: key, WebhookSecrets: []string{secret}})
//	client, err := sdk.Open(ctx, sdk.Config{
//		DatabaseURL: databaseURL,
//		PublicURL:   "https://shop.example/webhooks",
//		Accounts:    []sdk.Account{{Name: "wave", Provider: provider}},
//	})
//	http.Handle("/webhooks/", client.Handler("/webhooks"))
//
// It credits orders in a worker, in the same process or another:
//
//	worker, err := client.NewWorker(sdk.WorkerConfig{
//		OnSuccess: func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
//			_, err := tx.ExecContext(ctx, `UPDATE orders SET received = received + ?
//				WHERE merchant = ? AND reference = ? AND currency = ?`,
//				p.Amount.Minor, p.Merchant, p.Reference, p.Amount.Currency)
//			return err
//		},
//	})
//	go worker.Run(ctx)
//
// It sends the buyer to the URL from [Client.CreateLink], whose page package paypage serves.
// An app with its own page sends the buyer to link.URL, and shows order.State on the return page:
//
//	link, err := client.Start(ctx, sdk.Checkout{Account: "wave", Reference: "ORD-1", Amount: sdk.XOF(25_000), ReturnURL: back})
//	order, err := client.CheckOrder(ctx, sdk.OrderRef{Reference: "ORD-1"})
//
// An app that creates payments itself declares them with [Client.Expect], to have
// their amounts checked and lost webhooks made up for.
//
// # Operators
//
// [Client.Timeline] tells a payment's story. [Client.Cases] lists what awaits a
// person, who answers with [Client.Release], [Client.Retry], [Client.Reprocess]
// or [Client.Dismiss].
//
// # Adapters
//
// An aggregator's protocol is a [Provider]. This package names none of them.
//
// States, reasons, kinds and verdicts are open sets: later releases may add values.
package sdk
