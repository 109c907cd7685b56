package api_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/tools/compat/api"
)

const (
	definitions = `
type State string
const Paid State = "paid"
type Reason string
type Ref struct{ ID string }
type Money struct { Minor int64; Currency string }
func (Money) String() string { return "" }
type Payment struct { Ref; Amount Money; State State; Extra detail }
type detail struct{ Note string }
type Provider interface{ Fetch(Ref) (Payment, error) }
type Page[T any] struct{ Items []T }
type Option interface{ apply() }
type Fast struct{}
func (Fast) apply() {}
`
	functions = `
const Limit = 10
var Default Provider
func List(state State, refs ...Ref) Page[Payment] { panic(0) }
func Close() {}
func Show[T Ref | Money](T) {}
`
	aliases = `
import "example.com/m/internal/core"
type (
	State = core.State
	Reason = core.Reason
	Ref = core.Ref
	Money = core.Money
	Payment = core.Payment
	Provider = core.Provider
	Page[T any] = core.Page[T]
	Option = core.Option
	Fast = core.Fast
)
const Paid = core.Paid
`
)

func load(t *testing.T, sources map[string]string) api.Module {
	t.Helper()
	files := fstest.MapFS{"go.mod": {Data: []byte("module example.com/m\ngo 1.26\n")}}
	for dir, source := range sources {
		files[dir+"/source.go"] = &fstest.MapFile{Data: []byte("package " + filepath.Base(dir) + "\n" + source)}
	}
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, files))
	module, err := api.Load(t.Context(), dir)
	require.NoError(t, err)
	return module
}

func everything(string) bool { return true }

// In every case the types have also moved to an internal package, behind aliases.
func TestBreaksAreFoundThroughAliases(t *testing.T) {
	t.Parallel()
	released := load(t, map[string]string{"sdk": definitions + functions})
	for name, change := range map[string]struct{ from, to, want string }{
		"only the move":           {},
		"added field":             {"Minor int64;", "Minor int64; Scale int;", ""},
		"added function":          {"func Close() {}", "func Close() {}; func Open() {}", ""},
		"renamed parameter":       {"state State,", "s State,", ""},
		"renamed hidden type":     {"detail", "particulars", ""},
		"removed function":        {"func Close() {}", "", "sdk.Close: removed"},
		"function to variable":    {"func Close() {}", "var Close func()", "sdk.Close: is another kind"},
		"removed alias":           {"Reason = core.Reason", "", "sdk.Reason: removed"},
		"removed field":           {"; Currency string", "", "sdk.Money.Currency: removed"},
		"removed promoted field":  {"struct { Ref;", "struct { Ref Ref;", "sdk.Payment.ID: removed"},
		"field of a hidden type":  {"Note string", "Note int", "sdk.detail.Note: changed from string to int"},
		"field now embedded":      {"struct{ Note string }", "struct{ inner }; type inner struct{ Note string }", "sdk.detail.Note: moved"},
		"JSON name":               {"Minor int64", "Minor int64 `json:\"minor\"`", "sdk.Money.Minor: its JSON tag"},
		"typed constant's value":  {`"paid"`, `"credited"`, `sdk.Paid: value changed from "paid" to "credited"`},
		"constant's value":        {"Limit = 10", "Limit = 11", "sdk.Limit: value changed"},
		"constant's type":         {"Limit = 10", "Limit int = 10", "sdk.Limit: changed"},
		"variable's type":         {"Default Provider", "Default Option", "sdk.Default: changed"},
		"parameter's type":        {"state State,", "state Reason,", "sdk.List: changed"},
		"no longer variadic":      {"...Ref", "[]Ref", "sdk.List: changed"},
		"added variadic":          {"func Close()", "func Close(...Option)", "sdk.Close: changed"},
		"type argument":           {"Page[Payment]", "Page[Money]", "sdk.List: changed"},
		"constraint":              {"[T any]", "[T comparable]", "sdk.Page: type parameters changed"},
		"longer list of types":    {"Ref | Money", "Ref | Money | State", ""},
		"another list of types":   {"Ref | Money", "Ref | State | Reason", "sdk.Show: changed"},
		"underlying type":         {"Reason string", "Reason int", "sdk.Reason: changed from string to int"},
		"merged types":            {"Reason = core.Reason", "Reason = core.State", "sdk.State: changed"},
		"copy in place of alias":  {"Money = core.Money", "Money core.Money", "sdk.Payment.Amount: changed"},
		"lost comparability":      {"Minor int64;", "Minor int64; parts []int;", "sdk.Money: is no longer comparable"},
		"method's signature":      {`String() string { return "" }`, "String() {}", "sdk.Money.String: changed"},
		"pointer receiver":        {"func (Money)", "func (*Money)", "sdk.Money.String: removed, or now needs a pointer"},
		"interface gains method":  {"interface{ Fetch", "interface{ Refund(); Fetch", "sdk.Provider: users implement it, and it gained Refund"},
		"interface is sealed":     {"interface{ Fetch", "interface{ seal(); Fetch", "sdk.Provider: users implement it, and it gained seal"},
		"interface loses method":  {"Fetch(Ref) (Payment, error)", "", "sdk.Provider.Fetch: removed"},
		"sealed interface's type": {"func (Fast) apply() {}", "", "sdk.Fast: no longer implements sdk.Option"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			require.Contains(t, definitions+aliases+functions, change.from)
			breaks := api.Breaks(released, load(t, map[string]string{
				"internal/core": strings.ReplaceAll(definitions, change.from, change.to),
				"sdk":           strings.ReplaceAll(aliases+functions, change.from, change.to),
			}), everything)
			if change.want == "" {
				require.Empty(t, breaks)
			} else {
				require.Contains(t, strings.Join(breaks, "\n"), change.want)
			}
		})
	}
}

func TestOnlyPackagesThatUsersCanImportCount(t *testing.T) {
	t.Parallel()
	const source = "func F() {}"
	before := load(t, map[string]string{"sdk": source, "wave": source, "sdk/internal/pg": source})
	require.Equal(t, []string{"wave.F: its package was removed"}, api.Breaks(before, load(t, map[string]string{"sdk": source}), everything))
}

func TestOnlyHeldNamesCount(t *testing.T) {
	t.Parallel()
	before := load(t, map[string]string{"sdk": "func Shown() {}; func Unsung() {}; type T struct{ Shown, Unsung int }"})
	after := load(t, map[string]string{"sdk": "type T struct{}"})
	require.ElementsMatch(t, []string{"sdk.Shown: removed", "sdk.T.Shown: removed"},
		api.Breaks(before, after, func(name string) bool { return name == "Shown" }))
}
