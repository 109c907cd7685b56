// Quickstart credits each Wave payment once, however often its webhook comes.
package main

import (
	"cmp"
	"context"
	"log"
	"net/http"
	"os"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/wave"
)

// credit writes to your own table: CREATE TABLE credits (reference text, amount bigint).
// What goes through tx commits exactly once. An error rolls it back, to be retried.
func credit(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO credits VALUES (?, ?)`, p.Reference, p.Amount.Minor)
	return err
}

func main() {
	provider, err := wave.New(wave.Config{WebhookSecrets: []string{os.Getenv("WAVE_WEBHOOK_SECRET")}})
	check(err)
	client, err := sdk.Open(context.Background(), sdk.Config{
		DatabaseURL: os.Getenv("DATABASE_URL"),
		Accounts:    []sdk.Account{{Name: "wave", Provider: provider}},
	})
	check(err)
	worker, err := client.NewWorker(sdk.WorkerConfig{RedisURL: os.Getenv("REDIS_URL"), OnSuccess: credit})
	check(err)
	go func() { check(worker.Run(context.Background())) }()

	http.Handle("/webhooks/", client.Handler("/webhooks")) // Wave posts to /webhooks/wave
	check(http.ListenAndServe(cmp.Or(os.Getenv("LISTEN_ADDR"), "127.0.0.1:8080"), nil))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
