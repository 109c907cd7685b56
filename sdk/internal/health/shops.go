package health

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/pg"
)

// UntoldShop is an account's events that keep failing, and are still being retried.
type UntoldShop struct {
	AccountKey string
	Events     int
	LastError  string
}

// untoldShops counts, for each account, the events that have failed so many times.
func untoldShops(ctx context.Context, q pg.DB, failures int) ([]UntoldShop, error) {
	return pg.List[UntoldShop](ctx, q.Query(`
		SELECT account_key, count(*) AS events, (array_agg(last_error ORDER BY id DESC))[1] AS last_error FROM (
			SELECT id, account_key, replace(last_error, substr(lane, 6) || ': ', '') AS last_error FROM payonce.jobs
			WHERE state IN ('waiting', 'queued', 'running') AND lane LIKE 'task:' || @shop_event_prefix || '%' AND attempts >= @failures
		) failing GROUP BY 1`, pg.Args{"shop_event_prefix": jobs.ShopEventPrefix, "failures": failures}))
}
