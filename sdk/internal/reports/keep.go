package reports

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/loop"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/stage"
)

const reportsInterval = 10 * time.Second

// Reports keeps totals and the search quick. They are right without it.
type Reports struct {
	stage.Env
	Pool *pg.Pool
}

// Run works until ctx ends.
func (r Reports) Run(ctx context.Context) {
	loop.Repeat(ctx, r.Logger, "refresh totals and the search", reportsInterval, func(ctx context.Context) error {
		return Refresh(ctx, r.Pool, r.Now())
	})
}
