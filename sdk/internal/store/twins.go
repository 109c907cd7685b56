package store

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// Twins returns the other payments that are probably the same money as p, oldest first.
func (q Queries) Twins(ctx context.Context, p Payment) ([]Payment, error) {
	namesakes, err := list[rules.Namesake](ctx, q.hot(`
		SELECT DISTINCT `+paymentColumns+`, account_key = ?4 OR (
			SELECT nullif(ours.aggregator, '') = nullif(theirs.aggregator, '')
			FROM payonce.accounts ours, payonce.accounts theirs WHERE ours.key = ?4 AND theirs.key = p.account_key
		) AS same_aggregator
		FROM payonce.namesakes(?0, ?1, ?2, ?3) p ORDER BY id`, p.ID, p.Merchant, p.TransactionID, p.Receipt, p.AccountKey))
	return rules.Twins(p, namesakes), err
}

// LockRow locks a payment without its order, and reports false if it is in the archive.
func (tx *Tx) LockRow(ctx context.Context, id int64) (Payment, bool, error) {
	return first[Payment](ctx, tx.raw(`SELECT `+paymentColumns+` FROM payonce.payments WHERE id = ? FOR UPDATE`, id))
}

// WithTwin returns a success that is not credited with the twin whose money it is, as a worker would find it.
func (q Queries) WithTwin(ctx context.Context, p Payment) (Payment, error) {
	if p.Status != paytype.StatusSucceeded || p.State == paytype.StateCredited || p.SameAs != "" {
		return p, nil
	}
	twins, err := q.Twins(ctx, p)
	return p.Among(twins), err
}
