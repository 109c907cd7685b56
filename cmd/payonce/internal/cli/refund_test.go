package cli_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
)

// refundingProvider answers a refund as the transaction's id says.
type refundingProvider struct{ plainProvider }

func (*refundingProvider) RefundPayment(_ context.Context, payment sdk.Ref) error {
	return map[string]error{"refused": fmt.Errorf("%w: the wallet is short", paytype.ErrRefused), "silent": sdk.ErrUnavailable}[payment.TransactionID]
}

func TestRefundAtTheProvider(t *testing.T) {
	t.Parallel()
	s := newShop(t, sdk.Account{Name: "wallet", Provider: &refundingProvider{}}, sdk.Account{Name: "plain", Provider: &plainProvider{}})
	for _, payment := range [][2]string{{"first", "ORD-1"}, {"second", "ORD-1"}, {"refused", "ORD-2"}, {"silent", "ORD-3"}} {
		s.notify("wallet", paid(payment[0], payment[1], sdk.XOF(5000)))
		s.Drain()
	}
	s.notify("plain", paid("other", "ORD-4", sdk.XOF(5000)))
	s.Drain()

	require.Contains(t, s.run(t, 1, "refund", "ORD-4", "--why", "x").stderr, "no refund call")
	require.Contains(t, s.run(t, 7, "refund", s.cases()[0].ID, "--why", "paid twice").stderr, "no worker")
	require.Contains(t, s.run(t, 0, "show", "second").firstLine(), "Being refunded")
	client, err := sdk.Open(t.Context(), sdk.Config{DatabaseURL: s.servers.DatabaseURL, Logger: quiet, Accounts: []sdk.Account{
		{Name: "wallet", Provider: &refundingProvider{}}, {Name: "plain", Provider: &plainProvider{}},
	}})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, client.Close()) })
	s.startWorker(client, s.worker)

	require.Contains(t, s.run(t, 0, "refund", "second", "--why", "paid twice", "--wait", "1m").stdout, "5000 XOF of second went back")
	require.Contains(t, s.run(t, 0, "refund", "R-second", "--why", "paid twice").stdout, "Known already")
	require.Contains(t, s.run(t, 0, "show", "second").firstLine(), "Refunded")
	require.Contains(t, s.run(t, 4, "refund", "ORD-1", "--why", "which one?").stderr, "names 2 payments")
	require.Contains(t, s.run(t, 1, "refund", "ORD-2", "--why", "x", "--wait", "1m", "--key", "a").stderr, "the wallet is short")
	require.Contains(t, s.run(t, 1, "refund", "ORD-2", "--why", "x", "--key", "a").stderr, "is not sent again")
	require.Regexp(t, `did not go through.*\nNext: .*payonce retry case-`, s.run(t, 0, "show", "ORD-2").stdout)
	require.Contains(t, s.run(t, 0, "list", "cases").stderr, "For refund_refused: ")
	require.Contains(t, s.run(t, 0, "retry", "refused").stdout, "ask the provider again to send the money back")
	s.run(t, 7, "refund", "ORD-3", "--why", "x", "--wait", "0s")
	s.run(t, 3, "refund", "ORD-5", "--why", "x")
	require.Empty(t, s.credits("second"))
}

func TestRecordARefund(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.pay("T1", "ORD-1", 5000)
	record := func(code int, flags ...string) outcome {
		t.Helper()
		return s.run(t, code, append([]string{"refund", "ORD-1", "--record", "--why", "damaged"}, flags...)...)
	}

	s.run(t, 2, "refund", "ORD-1", "--amount", "1000", "--why", "a part must never become the whole")
	record(2, "--amount", "")
	record(2, "--amount", "0")
	record(2, "--amount", "1.000")
	require.Contains(t, record(0, "--amount", "1000").stdout, "4000 XOF is kept")
	require.True(t, decode[struct{ Repeated bool }](t, record(0, "--amount", "1000", "--json")).Repeated)
	require.Regexp(t, `repeat is not counted again.*recorded by \S+\.\n.*a new --key`, record(0, "--amount", "1000").stdout)
	require.Regexp(t, `recorded a refund of 1000 XOF.*give it a --key`, record(1, "--amount", "1000", "--by", "cashier-2").stderr)
	s.Drain()
	require.Regexp(t, `no OnRefund, so it still has the credit for the 1000 XOF.*\nNext: take the credit back`, s.run(t, 0, "show", "ORD-1").stdout)
	require.Contains(t, record(1, "--amount", "4001", "--key", "second").stderr, "4000 XOF is left")
	require.Contains(t, s.run(t, 0, "show", "ORD-1").firstLine(), "1000 XOF")
	record(0, "--key", "second", "--outside")

	listed := decode[struct {
		Refunds []struct {
			Amount  struct{ Minor int64 }
			Outside bool `json:"outside_provider"`
		}
	}](t, s.run(t, 0, "list", "refunds", "--json"))
	require.Equal(t, "[{{4000} true} {{1000} false}]", fmt.Sprint(listed.Refunds))
}

func TestARecordWithoutAKeyIsShownOneThatHadAKey(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.pay("T1", "ORD-1", 20000)
	record := []string{"refund", "T1", "--record", "--amount", "5000", "--outside", "--why", "cash"}
	s.run(t, 0, append(record, "--by", "cashier-1", "--key", "console-1")...)
	require.Regexp(t, `cashier-1 recorded a refund of 5000 XOF.*give it a --key`, s.run(t, 1, append(record, "--by", "cashier-2")...).stderr)
}
