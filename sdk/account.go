package sdk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/payonce/payonce/sdk/internal/guard"
	"github.com/payonce/payonce/sdk/internal/store"
)

// DefaultMerchant is the merchant of an [Account] that names none.
const DefaultMerchant = "default"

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
}

func (a Account) withDefaults() Account {
	a.Key = cmp.Or(a.Key, a.Name)
	a.Merchant = cmp.Or(a.Merchant, DefaultMerchant)
	a.ChecksPerSecond = cmp.Or(a.ChecksPerSecond, 20)
	a.CheckConcurrency = cmp.Or(a.CheckConcurrency, 8)
	return a
}

func (a Account) subject(ref Ref) store.Subject {
	return store.Subject{AccountKey: a.Key, Account: a.Name, TransactionID: ref.TransactionID, Reference: ref.Reference}
}

// AccountSource looks accounts up at run time, as a platform does for its
// tenants. It is called concurrently and for every request, so it should cache;
// a Provider that is built anew each time also logs in each time.
//
// Both methods return [ErrUnknownAccount] if there is no such account. Any other
// error is temporary: a webhook is answered 503, and work waits.
type AccountSource interface {
	AccountByName(ctx context.Context, name string) (Account, error)
	AccountByKey(ctx context.Context, key string) (Account, error)
}

// accountBook resolves accounts, and registers each in the database before
// anything about it is stored.
type accountBook struct {
	byName, byKey map[string]Account
	source        AccountSource
	pool          *store.Pool
	registered    sync.Map
}

func newAccountBook(ctx context.Context, config Config, pool *store.Pool) (*accountBook, error) {
	book := &accountBook{byName: map[string]Account{}, byKey: map[string]Account{}, source: config.AccountSource, pool: pool}
	for _, account := range config.Accounts {
		book.byName[account.Name] = account
		if _, taken := book.byKey[account.Key]; !taken {
			book.byKey[account.Key] = account
		}
		if err := book.register(ctx, account); err != nil {
			return nil, err
		}
	}
	return book, nil
}

func (b *accountBook) named(ctx context.Context, name string) (Account, error) {
	if account, ok := b.byName[name]; ok {
		return account, nil
	}
	if b.source == nil || !patternRules["route"].pattern.MatchString(name) {
		return Account{}, fmt.Errorf("%w %.64q", ErrUnknownAccount, name)
	}
	return b.lookUp(ctx, name, b.source.AccountByName, func(a Account) string { return a.Name })
}

func (b *accountBook) keyed(ctx context.Context, key string) (Account, error) {
	if account, ok := b.byKey[key]; ok {
		return account, nil
	}
	if b.source == nil {
		return Account{}, fmt.Errorf("%w with key %q", ErrUnknownAccount, key)
	}
	return b.lookUp(ctx, key, b.source.AccountByKey, func(a Account) string { return a.Key })
}

func (b *accountBook) lookUp(
	ctx context.Context, wanted string, find func(context.Context, string) (Account, error), identity func(Account) string,
) (Account, error) {
	account, err := guard.Value(ctx, func() (Account, error) { return find(ctx, wanted) })
	if err != nil {
		return Account{}, fmt.Errorf("look up account %q: %w", wanted, err)
	}
	merchant := account.Merchant
	account = account.withDefaults()
	switch {
	case merchant == "":
		err = invalid("Account.Merchant", "is required from an AccountSource, or tenants would share their orders")
	case isNil(account.Provider):
		err = invalid("Account.Provider", "is required")
	case identity(account) != wanted:
		err = errors.New("the source returned another account")
	default:
		err = validate(account)
	}
	if err != nil {
		return Account{}, fmt.Errorf("look up account %q: %w", wanted, err)
	}
	return account, b.register(ctx, account)
}

func (b *accountBook) register(ctx context.Context, account Account) error {
	row := store.Account{Key: account.Key, Name: account.Name, Merchant: account.Merchant}
	if _, done := b.registered.Load(row); done {
		return nil
	}
	if err := b.pool.RegisterAccount(ctx, row); err != nil {
		return fmt.Errorf("register account %q: %w", account.Name, err)
	}
	b.registered.Store(row, true)
	return nil
}
