package receive

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/pg"
)

// ProbeWrite changes nothing, but fails wherever a write would.
func ProbeWrite(ctx context.Context, q pg.DB) error {
	return q.Query(`DELETE FROM payonce.account_failures WHERE false`).Run(ctx)
}
