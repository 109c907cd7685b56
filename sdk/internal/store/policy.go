package store

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/rules"
)

// PublishPolicy tells other processes which rules the workers apply.
func (q Queries) PublishPolicy(ctx context.Context, p rules.Policy) error {
	_, err := q.exec(ctx, `
		UPDATE payonce.installation SET hold_undeclared = ?0, allow_several_payments = ?1
		WHERE (hold_undeclared, allow_several_payments) <> (?0, ?1)`, p.HoldUndeclared, p.AllowSeveralPayments)
	return err
}

// PublishedPolicy returns the rules of the worker that started last, or the defaults.
func (q Queries) PublishedPolicy(ctx context.Context) (rules.Policy, error) {
	policy, _, err := first[rules.Policy](ctx, q.raw(`SELECT hold_undeclared, allow_several_payments FROM payonce.installation`))
	return policy, err
}

// SetStrict records whether an account holds undeclared payments.
func (q Queries) SetStrict(ctx context.Context, accountKey string, strict bool) error {
	query := `DELETE FROM payonce.strict_accounts WHERE account_key = ?`
	if strict {
		query = `INSERT INTO payonce.strict_accounts VALUES (?) ON CONFLICT DO NOTHING`
	}
	_, err := q.exec(ctx, query, accountKey)
	return err
}

// PolicyFor returns the workers' policy with the settings of these payments' accounts.
func (q Queries) PolicyFor(ctx context.Context, workers rules.Policy, payments ...Payment) (rules.Policy, error) {
	if workers.HoldUndeclared || len(payments) == 0 {
		return workers, nil
	}
	var err error
	workers.StrictAccounts, err = list[string](ctx, q.raw(`SELECT account_key FROM payonce.strict_accounts WHERE account_key = ANY (?)`,
		array(column(payments, func(p Payment) string { return p.AccountKey }))))
	return workers, err
}
