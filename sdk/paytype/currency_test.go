package paytype_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/paytype"
)

func TestParseCurrency(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ unit, expected, want, complaint string }{
		{unit: " xof ", want: "XOF"},
		{unit: "EUR", expected: "XOF", want: "EUR"},
		{unit: "CFA", expected: "XOF", want: "XOF"},
		{unit: "F\u00a0cfa", expected: "XAF", want: "XAF"},
		{unit: "F", expected: "GNF", want: "GNF"},
		{unit: "CFA", complaint: "write XOF or XAF"},
		{unit: "FCFA", expected: "GNF", complaint: "write XOF or XAF"},
		{unit: "XFO", expected: "XOF", complaint: "not an ISO 4217 code"},
		{unit: "", expected: "XOF", complaint: "not an ISO 4217 code"},
	} {
		got, err := paytype.ParseCurrency(c.unit, c.expected)
		if c.complaint != "" {
			require.ErrorIs(t, err, paytype.ErrMalformed, c.unit)
			require.ErrorContains(t, err, c.complaint)
		}
		require.Equal(t, c.want, got, c.unit)
	}

	_, err := paytype.ParseMoney("25000", "CFA")
	require.ErrorIs(t, err, paytype.ErrMalformed, "CFA must not be given two decimals")
}
