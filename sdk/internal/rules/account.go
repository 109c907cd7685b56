package rules

import (
	"fmt"

	"github.com/payonce/payonce/sdk/paytype"
)

// Identity is what never changes under an account's key. An Aggregator or a Mode
// that is unknown contradicts nothing.
type Identity struct {
	Merchant   string
	Aggregator string
	Mode       paytype.Mode
}

// Contradicts returns how an identity differs from the one on record, or "".
func (wanted Identity) Contradicts(stored Identity) string {
	switch {
	case wanted.Merchant != stored.Merchant:
		return fmt.Sprintf("belongs to merchant %q, not %q", stored.Merchant, wanted.Merchant)
	case bothKnownAndDiffer(wanted.Aggregator, stored.Aggregator):
		return fmt.Sprintf("is an account at %s, not at %s", stored.Aggregator, wanted.Aggregator)
	case bothKnownAndDiffer(wanted.Mode, stored.Mode):
		return fmt.Sprintf("is in %s mode, not in %s mode", stored.Mode, wanted.Mode)
	default:
		return ""
	}
}

func bothKnownAndDiffer[T ~string](a, b T) bool { return a != "" && b != "" && a != b }
