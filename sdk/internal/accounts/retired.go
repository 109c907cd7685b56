package accounts

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/paytype"
)

// Retire marks an account until a process registers it again.
func Retire(ctx context.Context, q pg.DB, key string) error {
	return q.Query(`UPDATE payonce.accounts SET retired_at = coalesce(retired_at, now()) WHERE key = @key`, pg.Args{"key": key}).Run(ctx)
}

// ForWork is [Registry.Keyed] for a worker that has work for the account, which is
// therefore missed if it is unknown. A retired one gets a provider that can be
// asked nothing, so that its waits end by the usual rules.
func (r *Registry) ForWork(ctx context.Context, key string) (Account, error) {
	account, unknown := r.Keyed(ctx, key)
	if !errors.Is(unknown, paytype.ErrUnknownAccount) {
		return account, unknown
	}
	rows, err := List(ctx, r.Pool, Scope{Accounts: []string{key}})
	if err != nil {
		return Account{}, fmt.Errorf("look up account %q: %w", key, err)
	}
	i := slices.IndexFunc(rows, func(row Record) bool { return row.Key == key })
	if i < 0 || !rows[i].Retired {
		r.reportFailure(ctx, key, unknown)
		return Account{}, unknown
	}
	return Account{Name: rows[i].Name, Key: key, Merchant: rows[i].Merchant, Provider: retired{}, ChecksPerSecond: 1000}.WithDefaults(), nil
}

// ErrRetired is every answer of a retired account's provider.
var ErrRetired = fmt.Errorf("%w: the account is retired", paytype.ErrUnsupported)

type retired struct{}

func (retired) Verify(context.Context, *paytype.Request) error { return ErrRetired }

func (retired) ParseTransactionID(*paytype.Request) (paytype.Ref, error) {
	return paytype.Ref{}, ErrRetired
}

func (retired) FetchStatus(context.Context, paytype.StatusQuery) (paytype.Transaction, error) {
	return paytype.Transaction{}, ErrRetired
}
