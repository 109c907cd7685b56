package adapters_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/sdk/paytype"
)

func TestHundredths(t *testing.T) {
	read := func(written, currency string) (*paytype.Money, error) {
		var body struct{ Amount adapters.Value }
		require.NoError(t, adapters.DecodeJSON([]byte(`{"amount":`+written+`}`), &body))
		return body.Amount.Hundredths(currency)
	}
	for written, want := range map[string]*paytype.Money{
		`750000`: new(paytype.XOF(7500)), `" 750000 "`: new(paytype.XOF(7500)), `750000.0`: new(paytype.XOF(7500)),
		`1.0E7`: new(paytype.XOF(100_000)), `0`: new(paytype.XOF(0)), `1250`: {Minor: 1250, Currency: "EUR"},
	} {
		got, err := read(written, want.Currency)
		require.NoError(t, err, written)
		require.Equal(t, want, got, written)
	}
	for _, written := range []string{`750050`, `5`, `-100`, `""`, `"1e"`, `"100e2e2"`, `1e999`, `"7 500"`, `true`, `[100]`} {
		_, err := read(written, "XOF")
		require.ErrorIs(t, err, paytype.ErrMalformed, written)
	}
	absent, err := read(`null`, "XOF")
	require.NoError(t, err)
	require.Nil(t, absent)
}
