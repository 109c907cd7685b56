package rules

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/paytype"
)

func success(id string, amount paytype.Money) paytype.Transaction {
	return paytype.Transaction{Ref: paytype.Ref{TransactionID: id, Reference: orderRef}, Status: paytype.StatusSucceeded, Amount: &amount}
}

func TestWhichTransactionsCanBeUsed(t *testing.T) {
	require.NoError(t, CheckTransaction(success("T1", xof(0))))
	for cause, bad := range map[string]paytype.Transaction{
		"no transaction id": success("", xof(1)),
		"NUL":               success("T\x00", xof(1)),
		"negative":          success("T1", xof(-1)),
		"ISO 4217":          success("T1", paytype.Money{Minor: 1, Currency: "francs"}),
		"neither":           {Status: paytype.StatusPending},
	} {
		require.ErrorContains(t, CheckTransaction(bad), cause)
	}
}

func TestALocalCurrencyNameIsReadAsTheExpectedCode(t *testing.T) {
	check(t, []row[paytype.Money]{
		{"FCFA", InCurrency(paytype.Money{Minor: 1, Currency: "FCFA"}, "XOF"), xof(1)},
		{"another code stays", InCurrency(xof(1), "XAF"), xof(1)},
	})
}

func TestWhenAProviderContradictsASettledPayment(t *testing.T) {
	contradicts := func(p Payment, answer ...paytype.Transaction) bool {
		return Contradiction(p, answer, "not found") != ""
	}
	check(t, []row[bool]{
		{"it agrees", contradicts(pay(1), success("T1", xof(price))), false},
		{"another amount", contradicts(pay(1), success("T1", xof(1))), true},
		{"it does not call it paid", contradicts(pay(1)), true},
		{"a refunded payment may read as anything", contradicts(pay(1, refunded(price))), false},
		{"a row's id may be unknown to it", contradicts(pay(1, fromLedger)), false},
	})
}
