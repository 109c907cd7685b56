package sdk

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/accounts"
)

// DefaultMerchant is the merchant of an [Account] that names none.
const DefaultMerchant = accounts.DefaultMerchant

// Account is one configured adapter.
type Account struct {
	// Name is the account's route, {prefix}/{Name}.
	Name string `validate:"route"`

	// Key is part of every claim and must never change. It defaults to Name. To
	// rename an account, or to add a second route to the same wallet, set Key to
	// the old name: with a new key, old webhooks would credit again.
	Key string `validate:"required,key"`

	// Merchant scopes order references and must never change either: orders are
	// marked paid under it. In [Config.Accounts] the default is [DefaultMerchant];
	// an [AccountSource] must set it.
	Merchant string `validate:"required,key"`

	Provider Provider `validate:"-"`

	// ChecksPerSecond bounds status calls across all processes. The default is 20.
	ChecksPerSecond float64 `validate:"gte=0.001,lte=1000000"`

	// CheckConcurrency bounds the status calls in flight across all processes.
	// Above 1, one of them is kept for hints. The default is 8.
	CheckConcurrency int `validate:"gt=0"`

	// HoldUndeclared is [WorkerConfig.HoldUndeclared] for this account alone.
	HoldUndeclared bool

	// ConfirmWithProvider treats even a signed outcome as a hint, so that only the
	// status API can confirm a payment. Set it where the account's owner is not
	// trusted: a seller knows its own webhook secret.
	ConfirmWithProvider bool

	// ReadLedger has workers read the provider's list of transactions, from the
	// moment it is turned on. The Provider must be a [LedgerReader].
	ReadLedger bool
}

// AccountSource looks accounts up at run time, as a platform does for its
// tenants. It is called concurrently and, unless [Config.AccountCacheLifetime] is
// set, for every request.
//
// Both methods return [ErrUnknownAccount] if there is no such account. Any other
// error is temporary: a webhook is answered 503, and work waits.
type AccountSource interface {
	AccountByName(ctx context.Context, name string) (Account, error)
	AccountByKey(ctx context.Context, key string) (Account, error)
}

func (c Config) fixedAccounts() []accounts.Account {
	fixed := make([]accounts.Account, len(c.Accounts))
	for i, account := range c.Accounts {
		fixed[i] = accounts.Account(account)
	}
	return fixed
}

func (c Config) accountSource() *accounts.Source {
	if c.AccountSource == nil {
		return nil
	}
	convert := func(find func(context.Context, string) (Account, error)) func(context.Context, string) (accounts.Account, error) {
		return func(ctx context.Context, wanted string) (accounts.Account, error) {
			account, err := find(ctx, wanted)
			return accounts.Account(account), err
		}
	}
	return &accounts.Source{ByName: convert(c.AccountSource.AccountByName), ByKey: convert(c.AccountSource.AccountByKey)}
}
