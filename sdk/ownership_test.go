package sdk_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
)

func TestWhoseAnUndeclaredPaymentIs(t *testing.T) {
	t.Parallel()
	publicURL := func(c *sdk.Config) { c.PublicURL = "https://shop.example/webhooks" }
	for name, test := range map[string]struct {
		config func(*sdk.Config)
		before func(*rig)
		want   sdk.State
	}{
		"only webhooks":                       {want: sdk.StateCredited},
		"a PublicURL":                         {config: publicURL, want: sdk.StateHeld},
		"a declaration":                       {before: func(r *rig) { r.expect("other", "P", 5000) }, want: sdk.StateHeld},
		"another process has had a PublicURL": {before: func(r *rig) { r.open(publicURL) }, want: sdk.StateHeld},
		"HoldUndeclared":                      {config: func(c *sdk.Config) { c.Accounts[0].HoldUndeclared = true }, want: sdk.StateHeld},
		"CreditUndeclared": {config: func(c *sdk.Config) {
			publicURL(c)
			c.Accounts[0].CreditUndeclared = true
		}, want: sdk.StateCredited},
		"CreditUndeclared, for an order that has attempts": {
			config: func(c *sdk.Config) { c.Accounts[0].CreditUndeclared = true }, before: func(r *rig) { r.expect("mine", "O", 5000) }, want: sdk.StateHeld,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, byDefault, func(r *rig) {
				if test.config != nil {
					test.config(&r.config)
				}
			})
			if test.before != nil {
				test.before(r)
			}
			r.deliver(paid("T1", "O"))
			foreseen, err := r.Client.Check(t.Context(), "a", sdk.Ref{TransactionID: "T1"})
			require.NoError(t, err)
			require.Equal(t, test.want == sdk.StateHeld, foreseen.State == sdk.StateHeld)
			r.Drain()
			require.Equal(t, test.want, r.payment("T1").State)
			if test.want == sdk.StateHeld {
				require.Contains(t, r.onlyCase(sdk.CaseHeld, sdk.ReasonUndeclared).Detail, "CreditUndeclared")
			}
		})
	}
}

func TestAnotherSitesPaymentIsShownBesideTheOrderAndBlocksNothing(t *testing.T) {
	t.Parallel()
	r, _ := newTill(t, byDefault)
	r.settle(part("theirs", "100"), failed("theirs too", "O"))
	require.Equal(t, []string{"held undeclared"}, r.told(), "their failure is not the app's news")

	r.start(checkoutOf(25000))
	status := r.stands(sdk.OrderPending, sdk.WaitingForWorker)
	require.Equal(t, []sdk.Money{sdk.XOF(25000), sdk.XOF(0)}, []sdk.Money{status.Due, status.Received})
	require.Len(t, status.Attempts, 1)
	require.Len(t, status.Cases, 1)
	require.Equal(t, sdk.StateHeld, status.Payments[0].State)

	r.jump(time.Hour)
	r.stands(sdk.OrderExpired, "")
	r.start(checkoutOf(25000))
	require.NoError(t, r.Client.Cancel(t.Context(), orderO))

	link := r.start(checkoutOf(5000))
	r.settle(paid(link.TransactionID, link.Reference))
	require.Equal(t, sdk.XOF(5000), r.stands(sdk.OrderPaid, "").Received)
	require.Equal(t, []string{link.TransactionID}, r.credited())

	require.NoError(t, r.Client.Release(t.Context(), r.onlyCase(sdk.CaseHeld, sdk.ReasonUndeclared).ID, sdk.Release{Decision: support}))
	r.Drain()
	r.onlyCase(sdk.CaseHeld, sdk.ReasonOrderAlreadyPaid)
}

func TestNoProcessLoosensAnothersRules(t *testing.T) {
	t.Parallel()
	with := func(hold, credit bool) func(*sdk.Config) {
		return func(c *sdk.Config) {
			c.Accounts = slices.Clone(c.Accounts)
			c.Accounts[0].HoldUndeclared, c.Accounts[0].CreditUndeclared = hold, credit
		}
	}
	r := newRig(t)
	strict := r.open(with(true, false))
	require.NoError(t, r.open(with(false, true)).Close())

	require.Equal(t, 200, send(strict, "a", paid("strict receiver", "")))
	r.Drain()
	r.deliver(paid("strict worker", ""))
	require.NoError(t, r.newWorker(strict, r.worker).Drain(t.Context()))

	r.expect("T0", "ORD-0", 5000)
	r.deliver(paid("default worker", ""))
	require.NoError(t, r.newWorker(r.open(with(false, false)), r.worker).Drain(t.Context()))

	r.deliver(paid("worker without the account", ""))
	_ = r.newWorker(r.open(func(c *sdk.Config) { c.Accounts = nil }), r.worker).Drain(t.Context()) // it cannot poll T0
	require.Equal(t, []string{"worker without the account"}, r.credited())
	require.Len(t, r.cases(), 3)
}

func TestASellersOwnSignatureIsConfirmedUnlessItIsTrusted(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		account  sdk.Account
		credited bool
	}{
		"by default":     {sdk.Account{Provider: &stub{}}, false},
		"TrustSignature": {sdk.Account{Provider: &stub{}, TrustSignature: true}, true},
		"no status API":  {sdk.Account{Provider: describedAs(&stub{}, paytype.Description{NoStatusAPI: "no key"})}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test.account.Name, test.account.Merchant = "seller", "seller"
			r := newRig(t, func(r *rig) { r.config.AccountSource = oneAccount(test.account) })
			require.Equal(t, 200, send(r.Client, "seller", paid("T1", "O")))
			r.Drain()
			require.Equal(t, test.credited, len(r.credited()) == 1)
		})
	}
}

// unaskable has no status API.
type unaskable struct{ *stub }

func (unaskable) Describe() paytype.Description {
	return paytype.Description{NoStatusAPI: "set APIKey"}
}

func (unaskable) FetchStatus(context.Context, sdk.StatusQuery) (sdk.Transaction, error) {
	return sdk.Transaction{}, sdk.ErrUnsupported
}

func TestASellerThatCannotBeAskedAboutIsCreditedOnlyByAPerson(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) {
		r.config.AccountSource = oneAccount{Name: "seller", Merchant: "seller", Provider: unaskable{&stub{}}}
	})
	for _, h := range []hook{paid("T1", "O"), failed("T2", "P")} {
		require.NoError(t, r.Client.Expect(t.Context(), sdk.Declaration{Account: "seller", TransactionID: h.id, Reference: h.ref, Amount: sdk.XOF(5000)}))
		require.Equal(t, 200, send(r.Client, "seller", h))
	}
	r.Drain()
	require.Empty(t, r.credited())
	require.Contains(t, r.told(), "failure T2")
	open := r.onlyCase(sdk.CaseUnconfirmed, sdk.ReasonNeverConfirmed)
	require.Contains(t, open.Detail, "TrustSignature")

	require.NoError(t, r.Client.Release(t.Context(), open.ID, sdk.Release{Decision: support, Amount: new(sdk.XOF(5000))}))
	r.Drain()
	require.Equal(t, []string{"T1"}, r.credited())
}

func TestAProviderThatContradictsASettledPaymentOpensACase(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.settle(paid("T1", "O"))
	check := func() {
		require.NoError(t, r.Client.RequestCheck(t.Context(), "a", sdk.Ref{TransactionID: "T1"}, support))
		r.jump(time.Minute)
	}
	r.a.fail(sdk.ErrUnavailable)
	check()
	require.Empty(t, r.cases(), "no answer contradicts nothing")

	r.a.fail(nil)
	check()
	require.Contains(t, r.onlyCase(sdk.CaseDifference, sdk.ReasonContradicted).Detail, "not found")
	r.a.set("T1", "O", sdk.StatusSucceeded, 100)
	check()
	require.Contains(t, r.onlyCase(sdk.CaseDifference, sdk.ReasonContradicted).Detail, "100 XOF")
	r.a.set("T1", "O", sdk.StatusSucceeded, 5000)
	check()
	require.Empty(t, r.cases())
	require.Equal(t, []string{"T1"}, r.credited())
}
