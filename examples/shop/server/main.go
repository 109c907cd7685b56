// Server takes the shop's orders and receives its webhooks. It needs no Redis.
package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/payonce/payonce/examples/shop/internal/shop"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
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
		config.PublicURL = publicURL + "/webhooks"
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
	ready.Store(routes(till{s, publicURL, slices.DeleteFunc(slices.Clone(config.Accounts), cannotStart)}))

	<-ctx.Done()
	stop()
	s.Close()
	return nil
}

func cannotStart(account sdk.Account) bool {
	_, creates := account.Provider.(paytype.Creator)
	return !creates
}

func routes(t till) *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("/webhooks/", t.Payments.Handler("/webhooks"))
	mux.Handle("GET /healthz", t.Payments.ReadyHandler())

	mux.HandleFunc("GET /{$}", t.showBuyPage)
	mux.HandleFunc("POST /buy", t.buy)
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
