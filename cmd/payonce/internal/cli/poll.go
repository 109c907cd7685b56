package cli

import (
	"context"
	"time"
)

const pollInterval = 200 * time.Millisecond

// poll calls done until it reports true or an error, or the time is up.
func poll(ctx context.Context, wait time.Duration, done func() (bool, error)) error {
	for deadline := time.Now().Add(wait); ; {
		if ok, err := done(); ok || err != nil || !time.Now().Before(deadline) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}
