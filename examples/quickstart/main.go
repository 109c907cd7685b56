// Quickstart sells one thing, and credits each payment once however often its webhook comes.
package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"net/http"
	"net/url"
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
	provider := must(wave.New(wave.Config{
		WebhookSecrets: []string{os.Getenv("WAVE_WEBHOOK_SECRET")}, APIKey: os.Getenv("WAVE_API_KEY"), BaseURL: os.Getenv("WAVE_BASE_URL"),
	}))
	site := cmp.Or(os.Getenv("PUBLIC_URL"), "http://127.0.0.1:8080")
	client := must(sdk.Open(context.Background(), sdk.Config{
		DatabaseURL: os.Getenv("DATABASE_URL"), PublicURL: site + "/webhooks", Accounts: []sdk.Account{{Name: "wave", Provider: provider}},
	}))
	worker := must(client.NewWorker(sdk.WorkerConfig{OnSuccess: credit}))
	go func() { log.Fatal(worker.Run(context.Background())) }()

	http.Handle("/webhooks/", client.Handler("/webhooks"))
	http.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><form method=post action=/pay/ORD-%.10s><input name=first placeholder="First name">
			<input name=last placeholder="Last name"> <input name=email placeholder=Email> <button>Pay 2500 XOF</button></form>`, rand.Text())
	})
	http.HandleFunc("POST /pay/{order}", func(w http.ResponseWriter, r *http.Request) {
		link, err := client.Start(r.Context(), sdk.Checkout{
			Account: "wave", Reference: r.PathValue("order"), Amount: sdk.XOF(2500), ReturnURL: site + "/orders/" + url.PathEscape(r.PathValue("order")),
			Payer: sdk.Buyer{FirstName: r.FormValue("first"), LastName: r.FormValue("last"), Email: r.FormValue("email")},
		})
		if !failed(w, err) {
			http.Redirect(w, r, link.URL, http.StatusSeeOther)
		}
	})
	http.HandleFunc("/orders/{order}", func(w http.ResponseWriter, r *http.Request) {
		if order, err := client.CheckOrder(r.Context(), sdk.OrderRef{Reference: r.PathValue("order")}); !failed(w, err) {
			fmt.Fprintln(w, "Your order is", order.State)
		}
	})
	log.Fatal(http.ListenAndServe(cmp.Or(os.Getenv("LISTEN_ADDR"), "127.0.0.1:8080"), nil))
}

func failed(w http.ResponseWriter, err error) bool {
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
	return err != nil
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
