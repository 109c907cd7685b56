package settle

import (
	"context"
	"math"
	"time"

	"github.com/payonce/payonce/sdk/internal/loop"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/stage"
)

const (
	sweepInterval = 15 * time.Second

	// sweepSpan is how many ids one statement looks at. No index leads to a
	// payment's state, since that would slow every credit.
	sweepSpan = 20_000
)

// Sweep finds payments that nothing is working on and nobody is shown, and gives
// them their job back.
type Sweep struct {
	stage.Env
	Pool *pg.Pool

	// older is the id at which the walk through older payments goes on.
	older int64
}

// Run works until ctx ends.
func (s *Sweep) Run(ctx context.Context) {
	loop.Repeat(ctx, s.Logger, "look for payments without a job", sweepInterval, s.turn)
}

// turn looks at the newest payments, and at the next span of the older ones.
func (s *Sweep) turn(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	rest, err := s.repair(ctx, math.MaxInt64)
	if err != nil {
		return err
	}
	if s.older <= 0 || s.older > rest {
		s.older = rest
	}
	if s.older > 0 {
		s.older, err = s.repair(ctx, s.older)
	}
	return err
}

// repair looks at one span of ids up to limit, and returns the limit of the next.
func (s *Sweep) repair(ctx context.Context, limit int64) (int64, error) {
	last, err := paymentIDUpTo(ctx, s.Pool, limit)
	if err != nil {
		return limit, err
	}
	repaired, err := repairStranded(ctx, s.Pool, last-sweepSpan, last, s.Now())
	if err == nil && len(repaired) > 0 {
		s.Logger.Warn("payments had lost their job, and have been given a new one", "payments", len(repaired),
			"account", repaired[0].Account, "transaction_id", repaired[0].TransactionID)
	}
	return last - sweepSpan, err
}
