package settle

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/loop"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
)

const publishEvery = 10 * time.Second

// KeepPublished tells other processes which rules this worker applies, until ctx
// ends. It repeats itself because the database may be restored.
func KeepPublished(ctx context.Context, pool *pg.Pool, policy rules.Policy) {
	for {
		bounded, cancel := context.WithTimeout(ctx, pg.Timeout)
		// An outage is reported by the engine.
		_ = PublishPolicy(bounded, pool, policy)
		cancel()
		if !loop.Sleep(ctx, publishEvery) {
			return
		}
	}
}

// PublishPolicy tells other processes which rules the workers apply.
func PublishPolicy(ctx context.Context, q pg.DB, p rules.Policy) error {
	return q.Query(`
		UPDATE payonce.installation SET hold_undeclared = @hold_undeclared, allow_several_payments = @allow_several_payments
		WHERE (hold_undeclared, allow_several_payments) <> (@hold_undeclared, @allow_several_payments)`,
		pg.Args{"hold_undeclared": p.Undeclared == rules.HoldUndeclared, "allow_several_payments": p.AllowSeveralPayments}).Run(ctx)
}
