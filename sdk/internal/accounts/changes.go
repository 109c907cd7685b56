package accounts

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
)

// Change is the latest announcement about an account's name or key.
type Change struct {
	Account string
	Mark    string
}

// announceAccountChange covers the name or key, and all that was registered with it.
func announceAccountChange(ctx context.Context, q pg.DB, account string) error {
	return q.Query(`
		INSERT INTO payonce.account_changes
		SELECT account, gen_random_uuid()::text, now() FROM (
			SELECT unnest(names || key) FROM payonce.accounts WHERE key = @account OR names && ARRAY[@account]
			UNION SELECT @account
		) named (account) ORDER BY account
		ON CONFLICT (account) DO UPDATE SET mark = excluded.mark, changed_at = excluded.changed_at`, pg.Args{"account": account}).Run(ctx)
}

// accountChanges returns those of the last while.
func accountChanges(ctx context.Context, q pg.DB, within time.Duration) ([]Change, error) {
	return pg.List[Change](ctx, q.Query(`
		SELECT account, mark FROM payonce.account_changes WHERE changed_at > now() - make_interval(secs => @within)`, pg.Args{"within": within.Seconds()}))
}
