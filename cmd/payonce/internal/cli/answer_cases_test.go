package cli_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/internal/scratch"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
)

type answered struct {
	Outcome, Answer, Next string
	Order                 struct{ State string }
}

func (s *shop) answer(id string) answered {
	s.t.Helper()
	return decode[answered](s.t, s.run(s.t, 0, "show", id, "--json"))
}

func TestAStrangersPaymentIsShownBesideTheOrderThatItNames(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.declare("ours", "1042", 25000)
	s.pay("theirs", "1042", 100)

	order, stranger := s.answer("1042"), s.answer("theirs")
	assert.Equal(t, []string{"pending", "pending", "held"}, []string{order.Outcome, order.Order.State, stranger.Outcome})
	assert.Regexp(t, `^No payment seen yet.*not counted for this order, 100 XOF through test is held`, order.Answer)
	assert.Contains(t, order.Next, "payonce show "+s.cases()[0].ID)
	assert.Regexp(t, `100 XOF through test is held.*not counted for the order that it names, whose state is pending`, stranger.Answer)
	assert.Equal(t, stranger, s.answer(s.cases()[0].ID))
	assert.Contains(t, s.run(t, 4, "refund", "1042", "--record", "--why", "x").stderr, "no payment of its own")

	s.pay("ours", "1042", 25000)
	order = s.answer("1042")
	assert.Equal(t, "credited", order.Outcome)
	assert.Regexp(t, `^Paid and credited: 25000 XOF.*100 XOF through test is held`, order.Answer)
}

func TestTheSameMoneyIsNeverOfferedForARefund(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.pay("T1", "ORD-1", 5000)
	s.Notify(sdk.Transaction{Ref: sdk.Ref{TransactionID: "R-T1", Reference: "ORD-1"}, Status: sdk.StatusSucceeded, Amount: new(sdk.XOF(5000))})
	s.Drain()
	held := s.cases()[0].ID

	assert.Equal(t, "credited", s.answer("ORD-1").Outcome)
	twin := s.answer(held)
	assert.Contains(t, twin.Answer, "has the id or the receipt of T1")
	assert.NotContains(t, twin.Next, "payonce refund")
	assert.Contains(t, s.run(t, 0, "list", "cases").stderr, "For same_money: do not refund it")
	assert.Contains(t, s.run(t, 3, "refund", held, "--record", "--why", "paid twice").stderr, "probably the same money")

	assert.Contains(t, s.run(t, 0, "release", held, "--why", "two rows in the dashboard").stdout, "counts as other money")
	s.Drain()
	assert.Equal(t, sdk.ReasonOrderAlreadyPaid, s.cases()[0].Reason)
}

// testProvider is in test mode, and its status API answers in a word that it does not know.
type testProvider struct{ plainProvider }

func (*testProvider) Describe() paytype.Description {
	return paytype.Description{Mode: paytype.ModeTest}
}

func (*testProvider) FetchStatus(_ context.Context, q sdk.StatusQuery) (sdk.Transaction, error) {
	return sdk.Transaction{Ref: q.Ref, Status: sdk.StatusPending, ProviderStatus: "frozen", UnknownStatus: true}, nil
}

func TestTestMoneyIsSaidToBe(t *testing.T) {
	t.Parallel()
	s := newShop(t, sdk.Account{Name: "trial", Provider: &testProvider{}})
	s.pay("real", "ORD-1", 5000)
	s.notify("trial", paid("first", "ORD-2", sdk.XOF(5000)))
	s.notify("trial", paid("second", "ORD-2", sdk.XOF(5000)))
	s.Drain()

	assert.NotRegexp(t, `test money|\(test\)`, s.run(t, 0, "show", "real").stdout)
	assert.Contains(t, s.answer("first").Answer, "It is test money.")
	assert.Contains(t, s.run(t, 0, "refund", "first", "--record", "--amount", "100", "--why", "x").stdout, "It is test money.")
	for _, list := range []string{"payments", "cases", "refunds"} {
		assert.Contains(t, s.run(t, 0, "list", list).stdout, "XOF (test)")
		assert.Contains(t, s.run(t, 0, "list", list, "--json").stdout, `"test": true`)
	}
}

func TestAnUnknownStatusIsNeverCalledUnpaid(t *testing.T) {
	t.Parallel()
	s := newShop(t, sdk.Account{Name: "trial", Provider: &testProvider{}, ChecksPerSecond: 1e6})
	require.NoError(t, s.Client.Expect(t.Context(), sdk.Declaration{Account: "trial", TransactionID: "T1", Reference: "ORD-1", Amount: sdk.XOF(5000)}))
	s.Clock.Add(25 * time.Hour)
	s.Drain()

	order := s.answer("ORD-1")
	assert.Contains(t, order.Answer, "Perhaps paid: the attempt through trial ended in a status that the adapter does not know")
	assert.Contains(t, order.Next, "payonce release "+s.cases()[0].ID)
	s.run(t, 0, "release", "ORD-1", "--amount", "5000", "--why", "paid, says the dashboard")
	s.Drain()
	assert.Equal(t, []int64{5000}, s.credits("T1"))
}

func TestTheInstallationsCaseOfARestoreNeedsNoAccount(t *testing.T) {
	t.Parallel()
	s := newShop(t, sdk.Account{Name: "plain", Merchant: "another", Provider: &plainProvider{}})
	require.NoError(t, scratch.BackUp(t.Context(), s.servers.DatabaseURL))
	require.NoError(t, scratch.Restore(t.Context(), s.servers.DatabaseURL))

	assert.Regexp(t, `The database was restored, and may lack what happened from .* Next: before any release or refund`, s.run(t, 0, "list", "cases").stderr)
	restore := s.cases()[0]
	require.Empty(t, restore.Account)
	assert.Equal(t, "restored", s.answer(restore.ID).Outcome)
	s.run(t, 3, "release", restore.ID, "--why", "x")
	s.run(t, 0, "dismiss", restore.ID, "--why", "reconciled")
	assert.Empty(t, s.cases())
	s.run(t, 0, "reopen", restore.ID, "--why", "not all of it")
	assert.Len(t, s.cases(), 3)
}

func TestNothingIsCreditedOrRefundedAfterARestoreWithoutAWord(t *testing.T) {
	t.Parallel()
	s := newShop(t, sdk.Account{Name: "plain", Merchant: "another", Provider: &plainProvider{}})
	s.declare("T1", "ORD-1", 5000)
	s.pay("T1", "ORD-1", 7000)
	require.NoError(t, scratch.BackUp(t.Context(), s.servers.DatabaseURL))
	require.NoError(t, scratch.Restore(t.Context(), s.servers.DatabaseURL))
	s.pay("T2", "ORD-2-GBTJ5M44TP", 5000)

	const period = "may lack what happened from"
	assert.Contains(t, s.run(t, 0, "list", "cases", "--merchant", "another").stderr, period)
	assert.Contains(t, s.answer("ORD-1").Answer, period)
	assert.Regexp(t, `^first reconcile.*payonce assign`, s.answer("T2").Next)
	assert.NotContains(t, s.answer("T2").Next, "release")
	lost := s.run(t, 3, "show", "ORD-2").stdout
	assert.Contains(t, lost, period)
	assert.NotContains(t, lost, "spelling")

	for _, command := range [][]string{{"release", "T1"}, {"assign", "T2", "--to", "ORD-2"}, {"refund", "T1"}, {"refund", "T1", "--record", "--key", "new"}} {
		assert.Regexp(t, period+".*--despite-restore", s.run(t, 2, append(command, "--why", "x")...).stderr)
	}
	s.Drain()
	assert.Empty(t, s.credits("T1"))
	assert.Contains(t, s.run(t, 0, "release", "T1", "--why", "not refunded", "--despite-restore").stderr, period)
	s.Drain()
	assert.Equal(t, []int64{7000}, s.credits("T1"))
}

func TestShowGoesByAnAccountsKeyAndNotItsName(t *testing.T) {
	t.Parallel()
	s := newShop(t, sdk.Account{Name: "wave", Provider: &plainProvider{}})
	s.declare("T0", "ORD-1", 5000)
	require.NoError(t, s.Client.Expect(t.Context(), sdk.Declaration{Account: "wave", TransactionID: "T1", Reference: "ORD-1", Amount: sdk.XOF(5000)}))
	s.notify("wave", paid("T1", "ORD-1", sdk.XOF(5000)))
	s.Drain()
	other, err := sdk.Open(t.Context(), sdk.Config{DatabaseURL: s.servers.DatabaseURL, Logger: quiet, Accounts: []sdk.Account{
		{Name: "wave", Key: "wave-2", Merchant: "newcomer", Provider: &plainProvider{}},
	}})
	require.NoError(t, err)
	require.NoError(t, other.Close())

	assert.Equal(t, []string{"credited", "credited"}, []string{s.answer("ORD-1").Outcome, s.answer("T1").Outcome})
}

func TestAnIDThatWasDeclaredOnAnotherAccountIsNotOfferedForARefund(t *testing.T) {
	t.Parallel()
	s := newShop(t, sdk.Account{Name: "renamed", Provider: &plainProvider{}})
	s.declare("T1", "ORD-1", 5000)
	s.notify("renamed", paid("T1", "ORD-1", sdk.XOF(5000)))
	s.Drain()

	held := s.answer(s.cases()[0].ID)
	assert.Contains(t, held.Answer, "its id was declared on another account, test")
	assert.NotContains(t, held.Next, "payonce refund")
}
