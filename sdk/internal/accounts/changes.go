package accounts

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
)

// change is the latest reload of an account's name or key. Each has a new Version.
type change struct {
	Account string
	Version string
}

// recordChange covers the name or key, and all that was registered with it.
func recordChange(ctx context.Context, q pg.DB, account string) error {
	return q.Query(`
		INSERT INTO payonce.account_changes
		SELECT account, gen_random_uuid()::text, now() FROM (
			SELECT unnest(names || key) FROM payonce.accounts WHERE key = @account OR names && ARRAY[@account]
			UNION SELECT @account
		) named (account) ORDER BY account
		ON CONFLICT (account) DO UPDATE SET mark = excluded.mark, changed_at = excluded.changed_at`, pg.Args{"account": account}).Run(ctx)
}

// recentChanges returns the changes that are no older than within.
func recentChanges(ctx context.Context, q pg.DB, within time.Duration) ([]change, error) {
	return pg.List[change](ctx, q.Query(`
		SELECT account, mark AS version FROM payonce.account_changes WHERE changed_at > now() - make_interval(secs => @within)`,
		pg.Args{"within": within.Seconds()}))
}
