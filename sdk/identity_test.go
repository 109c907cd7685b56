package sdk_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
)

type describedStub struct {
	*stub
	description paytype.Description
}

func (d describedStub) Describe() paytype.Description { return d.description }

func describedAs(s *stub, description paytype.Description) sdk.Provider {
	return describedStub{s, description}
}

func at(aggregator string, mode paytype.Mode) sdk.Provider {
	return describedAs(&stub{}, paytype.Description{Aggregator: aggregator, Mode: mode})
}

// oneAccount is an AccountSource.
type oneAccount sdk.Account

func (a oneAccount) AccountByName(_ context.Context, name string) (sdk.Account, error) {
	if name != a.Name && name != a.Key {
		return sdk.Account{}, sdk.ErrUnknownAccount
	}
	return sdk.Account(a), nil
}

func (a oneAccount) AccountByKey(ctx context.Context, key string) (sdk.Account, error) {
	return a.AccountByName(ctx, key)
}

func TestWhatNeverChangesUnderAKeyIsRefused(t *testing.T) {
	t.Parallel()
	live := at("wave", paytype.ModeLive)
	r := newRig(t, func(r *rig) { r.config.Accounts = []sdk.Account{{Name: "wave", Merchant: "A", Provider: live}} })
	open := func(accounts ...sdk.Account) error {
		config := r.config
		config.Accounts = accounts
		return openAndClose(t.Context(), config)
	}
	for cause, account := range map[string]sdk.Account{
		`belongs to merchant "A", not "B"`:    {Name: "wave", Merchant: "B", Provider: live},
		"is an account at wave, not at other": {Name: "wave", Merchant: "A", Provider: at("other", paytype.ModeLive)},
		"is in live mode, not in test mode":   {Name: "wave", Merchant: "A", Provider: at("wave", paytype.ModeTest)},
		"its old webhooks would be new again": {Name: "wave", Key: "changed", Merchant: "A", Provider: live},
	} {
		err := open(sdk.Account{Name: "beside", Provider: live}, account)
		require.ErrorIs(t, err, sdk.ErrInvalid)
		require.ErrorContains(t, err, cause)

		platform := r.open(func(c *sdk.Config) { c.Accounts, c.AccountSource = nil, oneAccount(account) })
		require.Equal(t, 503, send(platform, "wave", paid("T1", "O")))
		require.Contains(t, r.unloaded()[0].Error, cause)
	}
	accounts, err := r.Client.Accounts(t.Context(), sdk.Scope{})
	require.NoError(t, err)
	require.Equal(t, []sdk.AccountInfo{{Name: "wave", Key: "wave", Merchant: "A"}, {Name: "test", Key: "test", Merchant: "default"}}, accounts, "a refused config leaves nothing")

	require.NoError(t, open(sdk.Account{Name: "wave", Merchant: "A", Provider: &stub{}}), "what is unknown refuses nothing")
	require.Error(t, open(sdk.Account{Name: "wave", Merchant: "A", Provider: at("other", "")}), "nor does it make the record forget")
	require.NoError(t, open(sdk.Account{Name: "wave", Key: "of-b", Merchant: "B", Provider: live}), "a free name, with a key of its own")
	require.NoError(t, open(
		sdk.Account{Name: "wave", Key: "new", Merchant: "A", Provider: live}, sdk.Account{Name: "old", Key: "wave", Merchant: "A", Provider: live},
	), "the old wallet has moved to another name")
}

func TestTestMoneySaysSo(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		description paytype.Description
		want        bool
	}{
		"live":      {paytype.Description{Mode: paytype.ModeLive}, false},
		"test":      {paytype.Description{Mode: paytype.ModeTest}, true},
		"simulated": {paytype.Description{Mode: paytype.ModeLive, Simulated: true}, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, func(r *rig) { r.config.Accounts[0].Provider = describedAs(r.a, test.description) })
			r.settle(paid("T1", "O"))
			require.NoError(t, refundRig{rig: r}.record("T1", "", 0))
			r.Drain()
			account, err := r.Client.FindAccount(t.Context(), sdk.Scope{}, "a")
			require.NoError(t, err)
			require.Equal(t, slices.Repeat([]bool{test.want}, 4), []bool{r.payment("T1").Test, r.timeline("T1").Refunds[0].Test, r.cases()[0].Test, account.Test})
		})
	}
}
