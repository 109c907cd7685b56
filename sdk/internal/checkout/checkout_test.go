package checkout

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/payonce/payonce/sdk/internal/stage"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/pgtest"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/stage/stagetest"
	"github.com/payonce/payonce/sdk/paytype"
)

// creator is a provider whose creations end as during says.
type creator struct {
	paytype.Provider
	during func() error
}

func (*creator) CheckCreation(paytype.CreationRequest) error { return nil }

func (c *creator) CreatePayment(_ context.Context, r paytype.CreationRequest) (paytype.Creation, error) {
	return paytype.Creation{TransactionID: "T-" + r.Reference, URL: "https://pay.example/" + r.Reference}, c.during()
}

func TestALinkIsGivenOutOnlyWhileItsAttemptStands(t *testing.T) {
	t.Parallel()
	provider := new(creator)
	ctx, in := t.Context(), stagetest.New(t, accounts.Account{Name: "shop", Merchant: "m", Provider: provider})
	counter := Counter{Env: in.Env, Pool: in.Pool}
	start := func(amount int64, during func() error) (Link, error) {
		provider.during = during
		return counter.Start(ctx, in.Account("shop"), Request{CreationRequest: paytype.CreationRequest{
			Reference: "R", Amount: paytype.Money{Minor: amount, Currency: "XOF"}, Lifetime: time.Hour,
		}})
	}
	succeed, fail := func() error { return nil }, func() error { return errors.New("reset") }

	require.ErrorIs(t, pgtest.Err(start(5000, fail)), paytype.ErrUnavailable)
	first, err := start(5000, succeed)
	require.NoError(t, err)
	again, err := start(5000, fail)
	require.NoError(t, err, "the provider is not called again")
	require.Equal(t, first, again)

	// The attempt is on record before its call, so a cancellation during the call finds it.
	link, err := start(9000, func() error { return counter.Cancel(ctx, "m", "R", stage.Decision{}) })
	require.ErrorIs(t, err, paytype.ErrWithdrawn)
	require.Zero(t, link)
	require.Empty(t, pgtest.Strings(t, in.Pool, `SELECT reference FROM payonce.declarations WHERE withdrawn_at IS NULL`))
	require.Equal(t, []string{"5000", "9000"}, pgtest.Strings(t, in.Pool,
		`SELECT amount::text FROM payonce.jobs j JOIN payonce.declarations d ON d.id = target_id WHERE kind = 'close' AND j.transaction_id <> '' ORDER BY 1`))
	require.Equal(t, []string{first.TransactionID}, pgtest.Strings(t, in.Pool, `SELECT transaction_id FROM payonce.check_requests`))
}

func TestDeclaringAgainReturnsWhatWasStoredAndKeepsTheAppsTransaction(t *testing.T) {
	t.Parallel()
	ctx, pool, now := t.Context(), pgtest.NewPool(t, 1, pg.ForApp), time.Now()
	first := rules.Attempt{
		Subject: rules.Subject{AccountKey: "k", TransactionID: "T1", Reference: `l'été \ ? $1`},
		Amount:  5000, Currency: "XOF", DeclaredAt: now, ExpiresAt: now,
	}
	other := first
	other.Reference, other.Amount = "other", 9000
	require.NoError(t, pool.InTx(ctx, func(tx *pg.Tx) error {
		for _, attempt := range []rules.Attempt{first, other} {
			stored, err := Declare(ctx, pool, func(ctx context.Context, statement string, dest ...any) error {
				return tx.Bun.Tx.QueryRowContext(ctx, statement).Scan(dest...)
			}, attempt, now, "")
			require.NoError(t, err)
			require.Equal(t, first, stored)
		}
		return nil
	}))
	require.Equal(t, []string{first.Reference}, pgtest.Strings(t, pool, `SELECT reference FROM payonce.check_requests`))
}
