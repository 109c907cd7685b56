package adapters_test

import (
	"encoding/json"
	"log"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/sdk/paytype"
)

func value(t *testing.T, raw string) adapters.Value {
	var v adapters.Value
	require.NoError(t, json.Unmarshal([]byte(raw), &v))
	return v
}

func TestIDIsExactOrRefused(t *testing.T) {
	for raw, want := range map[string]string{
		`"a?\"\\"`: `a?"\`, `12345678901234567890`: "12345678901234567890", `null`: "", `" a "`: " a ",
		`"\ud83d\ude00"`: "😀", `"\ufffd"`: "\uFFFD", `"\\ud800"`: `\ud800`, `"a\u0000"`: "a\x00",
	} {
		id, err := value(t, raw).ID("id")
		require.NoError(t, err, raw)
		require.Equal(t, want, id)
	}
	for _, raw := range []string{"\"a\xff\"", `"\ud800"`, `"\udc00\ud800"`, `"\ud800\u0041"`, `"\ud83d\ude00\ude00"`, `true`, `{}`, `[1]`} {
		_, err := value(t, raw).ID("id")
		require.ErrorIs(t, err, paytype.ErrMalformed, raw)
	}
}

func TestMoney(t *testing.T) {
	for _, raw := range []string{`7500`, `"7500"`, `7500.0`, `"7500.00"`, `7.5E3`} {
		money, err := value(t, raw).Money("XOF")
		require.NoError(t, err)
		require.Equal(t, paytype.XOF(7500), *money)
	}
	for _, raw := range []string{`7500.5`, `-1`, `""`, `{}`, `true`} {
		_, err := value(t, raw).Money("XOF")
		require.ErrorIs(t, err, paytype.ErrMalformed, raw)
	}
	money, err := value(t, `null`).Money("")
	require.NoError(t, err)
	require.Nil(t, money)
}

func TestALocalNameIsTheAccountsOrTheOrdersCurrency(t *testing.T) {
	for _, c := range []struct{ unit, account, order, want string }{
		{"FCFA", "XOF", "", "XOF"}, {"cfa", "", "XAF", "XAF"}, {"F", "XOF", "GNF", "XOF"}, {"GNF", "XOF", "XOF", "GNF"},
		{"CFA", "", "", ""}, {"CFA", "", "EUR", ""}, {"ABC", "XOF", "XOF", ""}, {"", "XOF", "XOF", ""},
	} {
		var declared *paytype.Money
		if c.order != "" {
			declared = &paytype.Money{Minor: 1, Currency: c.order}
		}
		got, err := value(t, "25000").MoneyIn(c.unit, c.account, declared)
		if c.want == "" {
			require.ErrorIs(t, err, paytype.ErrMalformed, c)
		} else {
			require.Equal(t, &paytype.Money{Minor: 25000, Currency: c.want}, got, c)
		}
	}
}

func TestATimeIsReadOrReported(t *testing.T) {
	var logged strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)
	for _, text := range []string{
		"2026-03-02T09:14:05Z", "2026-03-02T09:14:05+0000", "2026-03-02T10:14:05.000+0100", "2026-03-02T10:14:05+01",
		"2026-03-02T09:14:05", "2026-03-02 09:14:05", "2026-03-02 10:14:05+01:00", "02/03/2026 09:14:05",
	} {
		require.Equal(t, time.Date(2026, 3, 2, 9, 14, 5, 0, time.UTC), value(t, `"`+text+`"`).Time("02/01/2006 15:04:05"), text)
	}
	require.Zero(t, value(t, `" "`).Time())
	require.Zero(t, value(t, `null`).Time())
	require.Empty(t, logged.String())
	require.Zero(t, value(t, `"soon"`).Time())
	require.Regexp(t, "WARN .* time=soon", logged.String())
}

func TestOptionalValuesNeverFail(t *testing.T) {
	require.Equal(t, time.Hour, value(t, `"3600"`).Seconds())
	require.Zero(t, value(t, `null`).Seconds())
	require.Nil(t, value(t, `[]`).Map())
	require.Equal(t, map[string]string{"a": "1", "b": `{"c":2}`, "e": "\uFFFD"}, value(t, `{"a":1,"b":{"c":2},"d":null,"e":"\u0000"}`).Map())
}

func FuzzValue(f *testing.F) {
	for _, seed := range []string{`"a"`, `"\ud800"`, `"\ud83d\ude00"`, "\"\xff\"", `1e3`, `{"a":"\u0000"}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		var v adapters.Value
		if json.Unmarshal([]byte(raw), &v) != nil {
			return
		}
		require.True(t, utf8.ValidString(v.Text()))
		require.NotContains(t, v.Text(), "\x00")
		var want string
		if id, err := v.ID("id"); err == nil && json.Unmarshal([]byte(raw), &want) == nil {
			require.Equal(t, want, id)
		}
	})
}
