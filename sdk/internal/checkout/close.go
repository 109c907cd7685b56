package checkout

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/payonce/payonce/sdk/internal/guard"
	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/orders"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/paytype"
)

// Close stops a job's attempt from being paid, where the provider has a call for
// that. Failing is no case for a person, since money that still comes is held.
func (c Counter) Close(ctx context.Context, job jobs.Job, mayRetry bool) error {
	err := c.closeAtProvider(ctx, job)
	switch {
	case err == nil, errors.Is(err, paytype.ErrUnsupported), errors.Is(err, paytype.ErrNotFound):
	case mayRetry:
		return err
	default:
		c.Logger.Warn("could not close an attempt at its provider; money that comes on it will be held",
			"account", job.Account, "transaction_id", job.TransactionID, "reference", job.Reference, "error", err)
	}
	return jobs.Transact(ctx, c.Pool, job, pg.Timeout, func(ctx context.Context, tx *jobs.Tx) (jobs.Step, error) {
		_, err := tx.Take(ctx)
		return jobs.Step{}, err
	})
}

func (c Counter) closeAtProvider(ctx context.Context, job jobs.Job) error {
	ctx, cancel := context.WithTimeout(c.ForProvider(ctx), callTimeout)
	defer cancel()
	account, err := c.Accounts.ForWork(ctx, job.AccountKey)
	if err != nil {
		return err
	}
	closer, ok := account.Provider.(paytype.Closer)
	if !ok {
		return nil
	}
	attempt, err := orders.Attempt(ctx, c.Pool, job.TargetID)
	// After a restore the id may be another attempt's.
	if err != nil || attempt.ClosedAt.IsZero() {
		return err
	}
	query := paytype.StatusQuery{Ref: paytype.Ref{TransactionID: attempt.TransactionID, Reference: attempt.Reference}, Amount: new(attempt.Money())}
	if err := json.Unmarshal([]byte(attempt.Data), &query.Data); err != nil {
		return err
	}
	_, err = guard.Value(ctx, func() (struct{}, error) { return struct{}{}, closer.ClosePayment(ctx, query) })
	return err
}
