package settle

import (
	"context"
	"errors"

	"github.com/payonce/payonce/sdk/internal/engine"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/store"
	"github.com/payonce/payonce/sdk/paytype"
)

// accountPolicy returns the worker's policy with its own setting for an account.
// A worker that lacks the account goes by the payment's stamp.
func (s *Settler) accountPolicy(ctx context.Context, accountKey string) (rules.Policy, error) {
	ctx, cancel := context.WithTimeout(ctx, store.Timeout)
	defer cancel()
	policy := s.Policy
	account, err := s.Accounts.Keyed(ctx, accountKey)
	if errors.Is(err, paytype.ErrUnknownAccount) {
		return policy, nil
	}
	if err == nil && policy.Undeclared != rules.HoldUndeclared {
		policy.Undeclared = account.Stamp().Undeclared
	}
	return policy, err
}

// quickPolicy asks no AccountSource, so it leaves such an account's undeclared payments to policyFor.
func (s *Settler) quickPolicy(ctx context.Context, accountKey string) rules.Policy {
	if s.Accounts.IsFixed(accountKey) {
		if policy, err := s.accountPolicy(ctx, accountKey); err == nil {
			return policy
		}
	}
	return rules.Policy{Undeclared: rules.HoldUndeclared, AllowSeveralPayments: s.Policy.AllowSeveralPayments}
}

// policyFor looks settings up only where they can change what becomes of the payment.
func (s *Settler) policyFor(ctx context.Context, tx *engine.Tx, locked store.LockedPayment) (rules.Policy, error) {
	if locked.Order.Vouches(locked.Payment) || !s.Policy.Owns(locked.Order, locked.Payment) {
		return s.Policy, nil
	}
	published, err := tx.PublishedPolicy(ctx)
	if err != nil {
		return published, err
	}
	policy, err := s.accountPolicy(ctx, locked.AccountKey)
	policy.Declares = published.Declares
	return policy, err
}
