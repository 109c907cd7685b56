package settle

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/engine"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/store"
)

const publishEvery = 10 * time.Second

// KeepPublished tells other processes which rules this worker applies, until ctx
// ends. It repeats itself because the database may be restored.
func KeepPublished(ctx context.Context, pool *store.Pool, policy rules.Policy) {
	for {
		bounded, cancel := context.WithTimeout(ctx, store.Timeout)
		// An outage is reported by the engine.
		_ = pool.PublishPolicy(bounded, policy)
		cancel()
		if !engine.Sleep(ctx, publishEvery) {
			return
		}
	}
}
