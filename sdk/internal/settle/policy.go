package settle

import (
	"context"
	"errors"

	"github.com/payonce/payonce/sdk/internal/orders"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// policyFor returns the worker's policy with its own setting for a payment's account.
// A worker that lacks the account goes by the payment's stamp. The account is looked
// up only where it can change what becomes of the payment.
func (s *Settler) policyFor(ctx context.Context, locked orders.LockedPayment) (rules.Policy, error) {
	policy := s.Policy
	policy.Declares = locked.Declares
	if locked.Order.Vouches(locked.Payment) || !policy.Owns(locked.Order, locked.Payment) {
		return policy, nil
	}
	ctx, cancel := context.WithTimeout(ctx, pg.Timeout)
	defer cancel()
	account, err := s.Accounts.Keyed(ctx, locked.AccountKey)
	if errors.Is(err, paytype.ErrUnknownAccount) {
		return policy, nil
	}
	if err == nil {
		policy.Undeclared = account.Stamp().Undeclared
	}
	return policy, err
}
