// Package sdk makes payment webhooks take effect exactly once.
//
// Aggregators repeat, reorder and drop webhooks. A [Client] verifies each one,
// claims its transaction id in Postgres and answers at once. A [Worker] then
// runs the app's handler in a transaction that commits once per payment, runs
// heavy tasks on asynq, and polls for the webhooks that never come.
//
// # Apps
//
// [Open] a client, mount [Client.Handler], and run [Client.NewWorker] in the same
// process or another. Declare payments with [Client.Expect] to have their amounts
// checked and lost webhooks made up for. [Client.Check] serves the customer's
// return page.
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
