package accounts

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/payonce/payonce/sdk/internal/guard"
	"github.com/payonce/payonce/sdk/internal/store"
	"github.com/payonce/payonce/sdk/internal/valid"
	"github.com/payonce/payonce/sdk/paytype"
)

// Source looks accounts up at run time.
type Source struct {
	ByName, ByKey func(context.Context, string) (Account, error)
}

// Book resolves accounts, and registers each in the database before
// anything about it is stored.
type Book struct {
	byName, byKey map[string]Account
	fixed         []Account
	source        *Source
	pool          *store.Pool
	registered    sync.Map
}

// NewBook registers the fixed accounts. source may be nil.
func NewBook(ctx context.Context, fixed []Account, source *Source, pool *store.Pool) (*Book, error) {
	book := &Book{byName: map[string]Account{}, byKey: map[string]Account{}, fixed: fixed, source: source, pool: pool}
	for _, account := range fixed {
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

// Named returns the account that has a name.
func (b *Book) Named(ctx context.Context, name string) (Account, error) {
	if account, ok := b.byName[name]; ok {
		return account, nil
	}
	if b.source == nil || valid.Matches("route", "", name) != nil {
		return Account{}, fmt.Errorf("%w %.64q", paytype.ErrUnknownAccount, name)
	}
	return b.lookUp(ctx, name, b.source.ByName, func(a Account) string { return a.Name })
}

// Keyed returns the account that has a key.
func (b *Book) Keyed(ctx context.Context, key string) (Account, error) {
	if account, ok := b.byKey[key]; ok {
		return account, nil
	}
	if b.source == nil {
		return Account{}, fmt.Errorf("%w with key %q", paytype.ErrUnknownAccount, key)
	}
	return b.lookUp(ctx, key, b.source.ByKey, func(a Account) string { return a.Key })
}

func (b *Book) lookUp(
	ctx context.Context, wanted string, find func(context.Context, string) (Account, error), identity func(Account) string,
) (Account, error) {
	account, err := guard.Value(ctx, func() (Account, error) { return find(ctx, wanted) })
	if err != nil {
		return Account{}, fmt.Errorf("look up account %q: %w", wanted, err)
	}
	merchant := account.Merchant
	account = account.WithDefaults()
	switch {
	case merchant == "":
		err = valid.Error("Account.Merchant", "is required from an AccountSource, or tenants would share their orders")
	case valid.IsNil(account.Provider):
		err = valid.Error("Account.Provider", "is required")
	case identity(account) != wanted:
		err = errors.New("the source returned another account")
	default:
		err = valid.Struct(account)
	}
	if err != nil {
		return Account{}, fmt.Errorf("look up account %q: %w", wanted, err)
	}
	return account, b.register(ctx, account)
}

func (b *Book) register(ctx context.Context, account Account) error {
	row := store.Account{Key: account.Key, Name: account.Name, Merchant: account.Merchant}
	if strict, done := b.registered.Load(row); done && strict == account.HoldUndeclared {
		return nil
	}
	if err := errors.Join(b.pool.SetStrict(ctx, account.Key, account.HoldUndeclared), b.pool.RegisterAccount(ctx, row)); err != nil {
		return fmt.Errorf("register account %q: %w", account.Name, err)
	}
	b.registered.Store(row, account.HoldUndeclared)
	return nil
}

// Fixed returns the accounts that the config lists.
func (b *Book) Fixed() []Account { return b.fixed }

// Dynamic reports whether there may be others.
func (b *Book) Dynamic() bool { return b.source != nil }
