package store

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// Twins returns the other payments that are probably the same money as p, oldest first.
func (q Queries) Twins(ctx context.Context, p Payment) ([]Payment, error) {
	namesakes, err := List[rules.Namesake](ctx, q.Hot(`
		SELECT DISTINCT `+paymentColumns+`, account_key = @account_key OR (
			SELECT nullif(ours.aggregator, '') = nullif(theirs.aggregator, '')
			FROM payonce.accounts ours, payonce.accounts theirs WHERE ours.key = @account_key AND theirs.key = p.account_key
		) AS same_aggregator
		FROM payonce.namesakes(@id, @merchant, @transaction_id, @receipt) p ORDER BY id`, Fields(p)))
	return rules.Twins(p, namesakes), err
}

// LockRow locks a payment without its order, and reports false if it is in the archive.
func (tx *Tx) LockRow(ctx context.Context, id int64) (Payment, bool, error) {
	return First[Payment](ctx, tx.Query(`SELECT `+paymentColumns+` FROM payonce.payments WHERE id = @id FOR UPDATE`, Args{"id": id}))
}

// WithTwin returns a success that is not credited with the twin whose money it is, as a worker would find it.
func (q Queries) WithTwin(ctx context.Context, p Payment) (Payment, error) {
	if p.Status != paytype.StatusSucceeded || p.State == paytype.StateCredited || p.SameAs != "" {
		return p, nil
	}
	twins, err := q.Twins(ctx, p)
	return p.Among(twins), err
}
