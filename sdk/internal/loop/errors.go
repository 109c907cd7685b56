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
func (l *ErrorLogger) Observe(ctx context.Context, err error) {
	switch {
	case ctx.Err() != nil:
	case err != nil && time.Since(l.loggedAt) > 30*time.Second:
		l.loggedAt = time.Now()
		l.Logger.Warn("cannot "+l.Doing+"; trying again", "error", err)
	case err == nil && !l.loggedAt.IsZero():
		l.loggedAt = time.Time{}
		l.Logger.Info("can " + l.Doing + " again")
	}
}
