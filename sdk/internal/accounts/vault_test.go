package accounts

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/pgtest"
)

func TestOneLoginAtATimeChangesAToken(t *testing.T) {
	t.Parallel()
	// With one connection, the updates within others show that a login holds none.
	ctx, vault := t.Context(), Vault{Pool: pgtest.NewPool(t, 1, pg.ForSDK)}
	update := func(ctx context.Context, name, token string, during func()) error {
		return vault.Update(ctx, name, func(context.Context, []byte) ([]byte, error) {
			during()
			return []byte(token), nil
		})
	}
	// read is a login that fails, which must keep the token and free the lease.
	read := func() (token string) {
		refused := errors.New("refused")
		require.ErrorIs(t, vault.Update(ctx, "a", func(_ context.Context, sealed []byte) ([]byte, error) {
			token = string(sealed)
			return nil, refused
		}), refused)
		return token
	}

	caller, leave := context.WithCancel(ctx)
	require.NoError(t, update(caller, "a", "first", func() {
		require.NoError(t, update(ctx, "b", "unrelated", func() {}))
		waiting, cancel := context.WithTimeout(ctx, 120*time.Millisecond)
		defer cancel()
		require.Error(t, update(waiting, "a", "second", func() { t.Error("two logins ran at once") }))
		leave()
	}))
	require.Equal(t, "first", read(), "a login is kept though its caller has left")
	require.Equal(t, "first", read())

	require.NoError(t, update(ctx, "a", "late", func() {
		pgtest.Exec(t, vault.Pool, `UPDATE payonce.tokens SET leased_until = now() - interval '1 second'`)
		require.NoError(t, update(ctx, "a", "newer", func() {}))
	}))
	require.Equal(t, "newer", read(), "a login that outlived its lease changes nothing")
}
