package sdk

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/payonce/payonce/sdk/internal/receive"
)

const readyTimeout = 2 * time.Second

// ReadyHandler is a readiness probe. It answers 200 while this process could
// commit a webhook, and 503 while Postgres is unreachable, read-only or has no
// connection for the receiver, and after
// [Client.Close]. It does not depend on workers, Redis or providers, since
// webhooks are safely stored without them; [Client.Health] covers those.
//
// The answer reveals nothing else. The cause of a 503 is logged.
func (c *Client) ReadyHandler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), readyTimeout)
		defer cancel()
		w.Header().Set("Cache-Control", "no-store")
		if err := c.probeReceiver(ctx); err != nil {
			c.config.Logger.Warn("not ready to receive webhooks", "error", err)
			w.Header().Set("Retry-After", "5")
			http.Error(w, "not ready", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
}

// probeReceiver uses one of the very connections that commit webhooks.
func (c *Client) probeReceiver(ctx context.Context) error {
	if c.closed.Load() {
		return errors.New("the client is closed")
	}
	return receive.ProbeWrite(ctx, c.lookups)
}
