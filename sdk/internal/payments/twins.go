package payments

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/tables"
	"github.com/payonce/payonce/sdk/paytype"
)

// Twins returns the other payments that are probably the same money as p, oldest first.
func Twins(ctx context.Context, q pg.DB, p rules.Payment) ([]rules.Payment, error) {
	namesakes, err := pg.List[rules.Namesake](ctx, q.Hot(`
		SELECT DISTINCT `+tables.PaymentColumns+`, account_key = @account_key OR (
			SELECT nullif(ours.aggregator, '') = nullif(theirs.aggregator, '')
			FROM payonce.accounts ours, payonce.accounts theirs WHERE ours.key = @account_key AND theirs.key = p.account_key
		) AS same_aggregator
		FROM payonce.namesakes(@id, @merchant, @transaction_id, @receipt) p ORDER BY id`, pg.Fields(p)))
	return rules.Twins(p, namesakes), err
}

// WithTwin returns a success that is not credited with the twin whose money it is, as a worker would find it.
func WithTwin(ctx context.Context, q pg.DB, p rules.Payment) (rules.Payment, error) {
	if p.Status != paytype.StatusSucceeded || p.State == paytype.StateCredited || p.SameAs != "" {
		return p, nil
	}
	twins, err := Twins(ctx, q, p)
	return p.Among(twins), err
}
