package paytype_test

import (
	"math/big"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/paytype"
)

func TestParseMoney(t *testing.T) {
	t.Parallel()
	for amount, want := range map[[2]string]paytype.Money{
		{"7500", "XOF"}:     paytype.XOF(7500),
		{"7500.00", "xof"}:  paytype.XOF(7500),
		{" 07500 ", "XOF "}: paytype.XOF(7500),
		{"1.0E7", "XOF"}:    paytype.XOF(10_000_000),
		{"0", "XOF"}:        paytype.XOF(0),
		{"12.5", "USD"}:     {Minor: 1250, Currency: "USD"},
		{"100", "CDF"}:      {Minor: 10000, Currency: "CDF"},
		{"0.001", "TND"}:    {Minor: 1, Currency: "TND"},
	} {
		got, err := paytype.ParseMoney(amount[0], amount[1])
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	for amount, cause := range map[[2]string]string{
		{"7500.5", "XOF"}: "fraction", {"1e-3", "XOF"}: "fraction", {"1.005", "USD"}: "fraction",
		{"-1", "XOF"}: "unsigned", {"", "XOF"}: "unsigned", {"7,500", "XOF"}: "unsigned", {"NaN", "XOF"}: "unsigned",
		{"9223372036854775808", "XOF"}: "too large", {"1", "FCFA"}: "ISO 4217",
	} {
		_, err := paytype.ParseMoney(amount[0], amount[1])
		require.ErrorIs(t, err, paytype.ErrMalformed)
		require.ErrorContains(t, err, cause)
	}
}

func TestMoneyString(t *testing.T) {
	t.Parallel()
	require.Equal(t, "7500 XOF", paytype.XOF(7500).String())
	require.Equal(t, "-0.05 EUR", paytype.Money{Minor: -5, Currency: "EUR"}.String())
	require.Equal(t, "unknown", paytype.Money{}.String())
}

func FuzzParseMoneyNeverRounds(f *testing.F) {
	for _, seed := range []string{"7500", "7500.0", "7500.5", "1.25e2", "125e-2", "0.0", "92233720368547758.07", "x"} {
		f.Add(seed, "XOF")
		f.Add(seed, "EUR")
	}
	f.Fuzz(func(t *testing.T, amount, currency string) {
		money, err := paytype.ParseMoney(amount, currency)
		if err != nil {
			require.ErrorIs(t, err, paytype.ErrMalformed)
			return
		}
		written, ok := new(big.Rat).SetString(strings.TrimSpace(amount))
		require.True(t, ok)
		read, _ := new(big.Rat).SetString(money.Decimal())
		require.Zero(t, written.Cmp(read))
	})
}
