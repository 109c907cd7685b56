package rules

import (
	"testing"

	"github.com/payonce/payonce/sdk/paytype"
)

func TestAnAccountKeepsItsIdentity(t *testing.T) {
	stored := Identity{Merchant: "a", Aggregator: "wave", Mode: paytype.ModeLive}
	check(t, []row[string]{
		{"the same", stored.Contradicts(stored), ""},
		{"another merchant", Identity{Merchant: "b"}.Contradicts(stored), `belongs to merchant "a", not "b"`},
		{"no merchant is a merchant too", Identity{}.Contradicts(stored), `belongs to merchant "a", not ""`},
		{"another aggregator", Identity{Merchant: "a", Aggregator: "paydunya"}.Contradicts(stored), "is an account at wave, not at paydunya"},
		{"another mode", Identity{Merchant: "a", Mode: paytype.ModeTest}.Contradicts(stored), "is in live mode, not in test mode"},
		{"what the adapter does not tell refuses nothing", Identity{Merchant: "a"}.Contradicts(stored), ""},
		{"nor does what was never stored", stored.Contradicts(Identity{Merchant: "a"}), ""},
	})
}
