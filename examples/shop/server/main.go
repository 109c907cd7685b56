// Server takes the shop's orders and receives its webhooks. It needs no Redis.
package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/payonce/payonce/examples/shop/internal/shop"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paypage"
)

// databaseTimeout is how long a request waits for Postgres.
const databaseTimeout = 2500 * time.Millisecond

func main() { shop.Main(run) }

func run(ctx context.Context, config sdk.Config) error {
	addr := cmp.Or(os.Getenv("LISTEN_ADDR"), "127.0.0.1:8080")
	var env shop.Env
	publicURL := env.Address("PUBLIC_URL")
	if env.Err != nil {
		return env.Err
	}
	if publicURL != "" {
		config.PublicURL, config.Links.URL = publicURL+"/webhooks", publicURL+"/pay"
	}
	// Until Postgres is there the answer is 503, which aggregators retry.
	var ready atomic.Pointer[http.ServeMux]
	stop, err := shop.Serve("the shop", addr, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if mux := ready.Load(); mux != nil {
			mux.ServeHTTP(w, r)
		} else {
			unavailable(w)
		}
	}))
	if err != nil {
		return fmt.Errorf("LISTEN_ADDR: %w", err)
	}
	s, err := shop.Open(ctx, config)
	if err != nil {
		stop()
		return err
	}
	defer s.Close()
	defer stop()
	page, err := paypage.New(s.Payments, paypage.Config{Shop: paypage.Shop{Name: shopName}})
	if err != nil {
		return err
	}
	ready.Store(routes(till{s, publicURL}, page))
	<-ctx.Done()
	return nil
}

func routes(t till, page http.Handler) *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("/webhooks/", t.Payments.Handler("/webhooks"))
	mux.Handle("GET /healthz", t.Payments.ReadyHandler())

	mux.HandleFunc("GET /{$}", t.showBuyPage)
	mux.HandleFunc("POST /buy", t.buy)
	mux.HandleFunc("/pay/", func(w http.ResponseWriter, r *http.Request) {
		// The page may wait out a silent provider, and must still get to say so.
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(time.Minute)) // net/http's writers all can
		page.ServeHTTP(w, r)
	})
	mux.HandleFunc("/return/{reference}", t.showReturnPage) // a provider may come back with a POST

	mux.HandleFunc("POST /checkout", t.postCheckout)
	mux.HandleFunc("GET /orders/{reference}", t.getOrder)
	mux.HandleFunc("DELETE /orders/{reference}", t.deleteOrder)
	mux.Handle("POST /orders", orders{t.Shop})
	return mux
}

func unavailable(w http.ResponseWriter) {
	w.Header().Set("Retry-After", "5")
	http.Error(w, "the database is unavailable", http.StatusServiceUnavailable)
}
