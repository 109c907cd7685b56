// Package clock carries the SDK's clock to an adapter's call, so that a test
// which moves that clock also ends the adapter's pauses.
package clock

import (
	"context"
	"time"
)

type key struct{}

// With returns a context whose time is read from now.
func With(ctx context.Context, now func() time.Time) context.Context {
	return context.WithValue(ctx, key{}, now)
}

// Now returns the context's time, by default the machine's.
func Now(ctx context.Context) time.Time {
	if now, ok := ctx.Value(key{}).(func() time.Time); ok {
		return now()
	}
	return time.Now()
}
