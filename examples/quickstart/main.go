// Quickstart sells one thing, and credits each payment once however often its webhook comes.
package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"net/http"
	"os"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paypage"
	"github.com/payonce/payonce/wave"
)

// credit writes to your own table: CREATE TABLE credits (reference text, amount bigint).
// What goes through tx commits exactly once. An error rolls it back, to be retried.
func credit(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO credits VALUES (?, ?)`, p.Reference, p.Amount.Minor)
	return err
}

func main() {
	provider := must(wave.New(wave.Config{
		WebhookSecrets: []string{os.Getenv("WAVE_WEBHOOK_SECRET")}, APIKey: os.Getenv("WAVE_API_KEY"), BaseURL: os.Getenv("WAVE_BASE_URL"),
	}))
	site := cmp.Or(os.Getenv("PUBLIC_URL"), "http://127.0.0.1:8080")
	client := must(sdk.Open(context.Background(), sdk.Config{
		DatabaseURL: os.Getenv("DATABASE_URL"), Accounts: []sdk.Account{{Name: "wave", Provider: provider}},
		PublicURL: site + "/webhooks", Links: sdk.LinkSettings{URL: site + "/pay"},
	}))
	worker := must(client.NewWorker(sdk.WorkerConfig{OnSuccess: credit}))
	go func() { log.Fatal(worker.Run(context.Background())) }()

	http.Handle("/webhooks/", client.Handler("/webhooks"))
	http.Handle("/pay/", must(paypage.New(client, paypage.Config{})))
	// The order is named in the address, so Back, reload and a double click stay on one order.
	http.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "/orders/ORD-"+rand.Text()[:12], http.StatusSeeOther)
	})
	http.HandleFunc("GET /orders/{order}", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<!doctype html><form method=post><button>Buy for 2,500 FCFA</button></form>`)
	})
	http.HandleFunc("POST /orders/{order}", func(w http.ResponseWriter, r *http.Request) {
		link, err := client.CreateLink(r.Context(), sdk.LinkRequest{Reference: r.PathValue("order"), Amount: sdk.XOF(2500), ReturnURL: site})
		if err != nil {
			log.Print(err)
			http.Error(w, "We cannot take this order now. Please try again later.", http.StatusServiceUnavailable)
			return
		}
		http.Redirect(w, r, link.URL, http.StatusSeeOther)
	})
	log.Fatal(http.ListenAndServe(cmp.Or(os.Getenv("LISTEN_ADDR"), "127.0.0.1:8080"), nil))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
