package rules

import (
	"slices"

	"github.com/payonce/payonce/sdk/paytype"
)

// Namesake is another success of a payment's merchant, whose id or receipt is one of the payment's.
type Namesake struct {
	Payment

	// SameAggregator is nil if that of either account is unknown.
	SameAggregator *bool
}

// Repeats reports whether the payment is taken for the money of another.
func (p Payment) Repeats() bool { return p.SameAs != "" && !p.OtherMoney }

// Twins returns the namesakes that are probably the same money as p. Where the
// aggregator is unknown, their amounts and references must not differ either.
func Twins(p Payment, namesakes []Namesake) []Payment {
	var twins []Payment
	for _, other := range namesakes {
		same := !bothKnownAndDiffer(p.asProviderKnows().Reference, other.asProviderKnows().Reference) &&
			(p.Currency == "" || other.Currency == "" || (p.Amount == other.Amount && p.Currency == other.Currency))
		if other.SameAggregator != nil {
			same = *other.SameAggregator
		}
		// A later copy has been ruled on, and so has one that gave way to p.
		ruledOn := ((other.Repeats() || other.OtherMoney) && p.ID != 0 && other.ID > p.ID) || (other.Repeats() && other.SameAs == p.TransactionID)
		if same && !ruledOn && !p.OtherMoney {
			twins = append(twins, other.Payment)
		}
	}
	return twins
}

// follows reports whether the money counts under twin, and not under p. That is the
// earlier claim, unless a worker has come to the later one first.
func (p Payment) follows(twin Payment) bool {
	return !p.Displaces(twin) && (p.ID == 0 || twin.ID < p.ID || twin.State != paytype.StateReceived)
}

// Displaces reports whether twin is only a ledger's row, of which p says whose it is.
func (p Payment) Displaces(twin Payment) bool {
	waits := twin.State == paytype.StateHeld || twin.State == paytype.StateDismissed
	return waits && twin.Reason == paytype.ReasonNoOrder && twin.Refunded == 0 && p.Source != paytype.SourceLedger
}

// Among returns p with the twin whose money it is, if there is one.
func (p Payment) Among(twins []Payment) Payment {
	if i := slices.IndexFunc(twins, p.follows); i >= 0 {
		p.SameAs = twins[i].TransactionID
	}
	return p
}

// Displaced returns a twin that has given way to p.
func Displaced(twin, p Payment) Payment {
	twin.Reason, twin.SameAs = paytype.ReasonSameMoney, p.TransactionID
	return twin
}
