// Package loop holds what a worker's standing loops have in common.
package loop

import (
	"context"
	"log/slog"
	"time"
)

// Sleep reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// Await reports false if ctx ended before a wake-up came.
func Await(ctx context.Context, woken <-chan struct{}) bool {
	select {
	case <-woken:
		return true
	case <-ctx.Done():
		return false
	}
}

// A chore that has grown slow rests this many times as long as it worked.
const restFactor = 20

// Repeat does a chore now and after each pause, until ctx ends. doing completes "cannot ...".
func Repeat(ctx context.Context, logger *slog.Logger, doing string, pause time.Duration, chore func(context.Context) error) {
	errorLog := ErrorLogger{Logger: logger, Doing: doing}
	for {
		started := time.Now()
		errorLog.Observe(ctx, chore(ctx))
		if !Sleep(ctx, max(pause, min(restFactor*time.Since(started), 30*time.Second))) {
			return
		}
	}
}
