// Package upkeep is a worker's standing chores.
package upkeep

import (
	"context"
	"log/slog"
	"time"

	"github.com/payonce/payonce/sdk/internal/engine"
)

// A chore that has grown slow rests this many times as long as it worked.
const restFactor = 20

// repeat does a chore now and after each pause, until ctx ends. doing completes "cannot ...".
func repeat(ctx context.Context, logger *slog.Logger, doing string, pause time.Duration, chore func(context.Context) error) {
	report := engine.Trouble{Logger: logger, Doing: doing}
	for {
		started := time.Now()
		report.Observe(ctx, chore(ctx))
		if !engine.Sleep(ctx, max(pause, min(restFactor*time.Since(started), 30*time.Second))) {
			return
		}
	}
}
