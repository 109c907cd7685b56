package store

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/rules"
)

// PublishPolicy tells other processes which rules the workers apply.
func (q Queries) PublishPolicy(ctx context.Context, p rules.Policy) error {
	return q.Query(`
		UPDATE payonce.installation SET hold_undeclared = @hold_undeclared, allow_several_payments = @allow_several_payments
		WHERE (hold_undeclared, allow_several_payments) <> (@hold_undeclared, @allow_several_payments)`,
		Args{"hold_undeclared": p.Undeclared == rules.HoldUndeclared, "allow_several_payments": p.AllowSeveralPayments}).Run(ctx)
}

// MarkDeclaring records that the installation does more than receive webhooks.
func (q Queries) MarkDeclaring(ctx context.Context) error {
	return q.Query(`UPDATE payonce.installation SET declares = true WHERE NOT declares`).Run(ctx)
}
