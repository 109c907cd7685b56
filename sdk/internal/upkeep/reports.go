package upkeep

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/reports"
	"github.com/payonce/payonce/sdk/internal/stage"
	"github.com/payonce/payonce/sdk/internal/store"
)

const reportsInterval = 10 * time.Second

// Reports keeps totals and the search quick. They are right without it.
type Reports struct {
	stage.Env
	Pool *store.Pool
}

// Run works until ctx ends.
func (r Reports) Run(ctx context.Context) {
	repeat(ctx, r.Logger, "refresh totals and the search", reportsInterval, func(ctx context.Context) error {
		return reports.Refresh(ctx, r.Pool, r.Now())
	})
}
