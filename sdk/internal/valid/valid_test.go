package valid

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/paytype"
)

func TestAnErrorNamesTheFieldAndNeverItsValue(t *testing.T) {
	type config struct {
		Name     string `validate:"omitempty,route"`
		Schema   string `validate:"omitempty,schema"`
		Key      string `validate:"key"`
		Currency string `validate:"omitempty,currency"`
		By       string `validate:"omitempty,notblank"`
		Workers  int    `validate:"gte=0"`
	}
	require.NoError(t, Struct(config{Name: "wave.sn-1", Schema: "pay_once", Key: "é", Currency: "XOF", By: "support"}))
	for want, bad := range map[string]config{
		"config.Name must be 1 to 64":           {Name: "secret/1"},
		"config.Schema must be 1 to 63":         {Schema: "secret;"},
		"config.Key contains a NUL byte":        {Key: "secret\x00"},
		"config.Currency must be an upper-case": {Currency: "xof"},
		"config.By is required":                 {By: " \t"},
		"config.Workers must be at least 0":     {Workers: -1},
	} {
		err := Struct(bad)
		require.ErrorIs(t, err, paytype.ErrInvalid)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "secret")
	}
}

func TestAPatternHoldsForTheWholeValue(t *testing.T) {
	require.NoError(t, Matches("route", "Name", strings.Repeat("a", 64)))
	for _, name := range []string{"", "..", "wave\n", strings.Repeat("a", 65)} {
		require.ErrorIs(t, Matches("route", "Name", name), paytype.ErrInvalid, name)
	}
}

func TestANilInsideAnInterfaceIsNil(t *testing.T) {
	require.True(t, IsNil[error](nil))
	require.True(t, IsNil[error]((*paytype.FieldError)(nil)))
	require.True(t, IsNil[func()](nil))
	require.False(t, IsNil[error](&paytype.FieldError{}))
	require.False(t, IsNil(struct{}{}))
}
