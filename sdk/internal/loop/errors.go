package loop

import (
	"context"
	"log/slog"
	"time"
)

// ErrorLogger logs a loop's errors without repeating them on every turn. One
// goroutine uses it.
type ErrorLogger struct {
	Logger *slog.Logger

	// Doing completes "cannot ...".
	Doing string

	loggedAt time.Time
}

// Observe logs err at most twice a minute, and the recovery once.
func (t *ErrorLogger) Observe(ctx context.Context, err error) {
	switch {
	case ctx.Err() != nil:
	case err != nil && time.Since(t.loggedAt) > 30*time.Second:
		t.loggedAt = time.Now()
		t.Logger.Warn("cannot "+t.Doing+"; trying again", "error", err)
	case err == nil && !t.loggedAt.IsZero():
		t.loggedAt = time.Time{}
		t.Logger.Info("can " + t.Doing + " again")
	}
}
