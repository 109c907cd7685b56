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
)

// databaseTimeout is how long a request waits for Postgres.
const databaseTimeout = 2500 * time.Millisecond

func main() { shop.Main(run) }

func run(ctx context.Context, config sdk.Config) error {
	addr := cmp.Or(os.Getenv("LISTEN_ADDR"), "127.0.0.1:8080")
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
	ready.Store(routes(s))

	<-ctx.Done()
	stop()
	s.Close()
	return nil
}

func routes(s *shop.Shop) *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("/webhooks/", s.Payments.Handler("/webhooks"))
	mux.Handle("POST /orders", orders{s})
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), databaseTimeout)
		defer cancel()
		if s.DB.PingContext(ctx) != nil {
			unavailable(w)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return mux
}

func unavailable(w http.ResponseWriter) {
	w.Header().Set("Retry-After", "5")
	http.Error(w, "the database is unavailable", http.StatusServiceUnavailable)
}
