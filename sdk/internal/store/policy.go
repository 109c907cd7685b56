package store

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/rules"
)

// PublishPolicy tells other processes which rules the workers apply.
func (q Queries) PublishPolicy(ctx context.Context, p rules.Policy) error {
	_, err := q.exec(ctx, `
		UPDATE payonce.installation SET hold_undeclared = ?0, allow_several_payments = ?1
		WHERE (hold_undeclared, allow_several_payments) <> (?0, ?1)`, p.Undeclared == rules.HoldUndeclared, p.AllowSeveralPayments)
	return err
}

// MarkDeclaring records that the installation does more than receive webhooks.
func (q Queries) MarkDeclaring(ctx context.Context) error {
	_, err := q.exec(ctx, `UPDATE payonce.installation SET declares = true WHERE NOT declares`)
	return err
}
