package sdk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/payonce/payonce/sdk/internal/loop"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/receive"
)

const readyTimeout = 2 * time.Second

// ReadyHandler is a readiness probe. It answers 200 while this process could
// commit a webhook, and 503 while Postgres is unreachable, read-only or has no
// connection for the receiver, and after [Client.Close]. Once a webhook has failed to
// commit, as on a full disk, it answers 503 until a write of its own succeeds.
// It does not depend on workers, Redis or providers, since
// webhooks are safely stored without them; [Client.Health] covers those.
//
// The answer reveals nothing else. The cause of a 503 is logged.
func (c *Client) ReadyHandler() http.Handler {
	return c.readyHandler("not ready to receive webhooks", func(ctx context.Context) error {
		if c.closed.Load() {
			return errors.New("the client is closed")
		}
		return c.receiver.Ready(ctx)
	})
}

// ReadyHandler is [Client.ReadyHandler] for a process that only works. It answers 200
// while [Worker.Run] runs and has committed a heartbeat in the last 15 s.
func (w *Worker) ReadyHandler() http.Handler {
	return w.client.readyHandler("the worker is not ready", func(ctx context.Context) error {
		// A worker that is just starting gets time for its first heartbeat.
		for engine := w.engine.Load(); engine == nil || !engine.Alive(); engine = w.engine.Load() {
			if !loop.Sleep(ctx, 20*time.Millisecond) {
				return errors.New("it is not running, or cannot write to Postgres")
			}
		}
		return nil
	})
}

func (c *Client) readyHandler(complaint string, check func(context.Context) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), readyTimeout)
		defer cancel()
		w.Header().Set("Cache-Control", "no-store")
		if err := check(ctx); err != nil {
			c.config.Logger.Warn(complaint, "error", err)
			w.Header().Set("Retry-After", "5")
			http.Error(w, "not ready", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
}

// CheckStorage makes a webhook's writes and rolls them back, so it fails on a full disk
// or a read-only database. It returns [ErrUnsupported] if this client's role may only read.
func (c *Client) CheckStorage(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pg.Timeout)
	defer cancel()
	err := receive.TryClaim(ctx, c.general, c.config.Now())
	if pg.Forbidden(err) {
		return fmt.Errorf("%w: this role may not write", ErrUnsupported)
	}
	return err
}
