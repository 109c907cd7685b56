package cli_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

// twoSellers is a platform's source, with an account that loads and one that does not.
type twoSellers struct{}

func (twoSellers) AccountByName(_ context.Context, name string) (sdk.Account, error) {
	switch name {
	case "new-seller":
		return sdk.Account{Name: name, Merchant: name, Provider: &plainProvider{statusErr: sdk.ErrNotFound}}, nil
	case "broken-seller":
		return sdk.Account{}, errors.New("its key cannot be decrypted")
	default:
		return sdk.Account{}, sdk.ErrUnknownAccount
	}
}

func (s twoSellers) AccountByKey(ctx context.Context, key string) (sdk.Account, error) {
	return s.AccountByName(ctx, key)
}

func TestAPlatformsAccountsFromFirstUseToRetirement(t *testing.T) {
	t.Parallel()
	s := newShop(t, sdk.Account{Name: "gone", Provider: &plainProvider{}})
	require.NoError(t, s.Client.RequestCheck(t.Context(), "gone", sdk.Ref{TransactionID: "tx-1"}, sdk.Decision{By: "support-1", Why: "a ticket"}))
	platform, err := sdk.Open(t.Context(), sdk.Config{DatabaseURL: s.servers.DatabaseURL, AccountSource: twoSellers{}, Logger: quiet})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, platform.Close()) })
	s.startWorker(platform, s.worker)
	doctor := func() string { return s.try(t.Context(), "doctor").stdout }

	require.Contains(t, s.run(t, 0, "check", "new-seller", "tx-2", "--wait", "1m").stdout, "not found")
	s.run(t, 3, "check", "typo", "tx-2")
	require.Contains(t, s.run(t, 1, "check", "broken-seller", "tx-2").stderr, "its key cannot be decrypted")
	require.Contains(t, doctor(), "broken-seller cannot be loaded")
	require.Contains(t, doctor(), "gone cannot be loaded")

	s.run(t, 2, "retire", "gone")
	s.run(t, 3, "retire", "typo", "--why", "left")
	s.run(t, 0, "retire", "gone", "--why", "left")
	require.NotContains(t, doctor(), "gone cannot be loaded")
}
