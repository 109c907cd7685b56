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

	// Key is part of every claim. It defaults to Name. To rename an account, or to
	// add a second route to the same wallet, set Key to the old name. A key's
	// merchant, aggregator and mode are fixed when it is first used: an account
	// that contradicts them is refused with [ErrInvalid].
	Key string `validate:"required,key"`

	// Merchant scopes order references. In [Config.Accounts] the default is
	// [DefaultMerchant]; an [AccountSource] must set it.
	Merchant string `validate:"required,key"`

	Provider Provider `validate:"-"`

	// Label is the account's name on the buyer's page. The default is its provider's brand.
	Label string `validate:"key"`

	// ChecksPerSecond bounds status calls across all processes. The default is 20.
	ChecksPerSecond float64 `validate:"gte=0.001,lte=1000000"`

	// CheckConcurrency bounds the status calls in flight across all processes.
	// Above 1, one of them is kept for hints. The default is 8.
	CheckConcurrency int `validate:"gt=0"`

	// HoldUndeclared holds a payment that was never declared, also in an installation
	// that only receives webhooks. Any other holds it anyway. It overrules CreditUndeclared.
	HoldUndeclared bool

	// CreditUndeclared credits a payment that was never declared, unless it names an
	// order that has attempts. It is for an app that declares only some of its
	// payments, on a wallet that no other site uses.
	CreditUndeclared bool

	// ConfirmWithProvider treats even a signed outcome as a hint, so that only the
	// status API can confirm a payment. It overrules TrustSignature.
	ConfirmWithProvider bool

	// TrustSignature believes a signed outcome on an account from an [AccountSource].
	// Without it the provider is asked, since a seller knows its own webhook secret.
	// Where it cannot be asked, each payment is a case.
	TrustSignature bool

	// ReadLedger has workers read the provider's list of transactions, from the
	// moment it is turned on. The Provider must be a [LedgerReader].
	ReadLedger bool
}

// differsFrom names a field in which two routes to one wallet disagree, if any.
func (a Account) differsFrom(other Account) string {
	switch {
	case a.Merchant != other.Merchant:
		return "Merchant"
	case a.HoldUndeclared != other.HoldUndeclared:
		return "HoldUndeclared"
	case a.CreditUndeclared != other.CreditUndeclared:
		return "CreditUndeclared"
	case a.ReadLedger != other.ReadLedger:
		return "ReadLedger"
	default:
		return ""
	}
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
