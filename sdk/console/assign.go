package console

import (
	"github.com/payonce/payonce/sdk"
)

// assignmentFacts adds the order, and the transaction id if the case lacks it. An
// order that nothing is known of is confirmed, since a slip would credit nobody's.
func (f *form) assignmentFacts(c sdk.Case) (facts, error) {
	v := f.visit
	given := facts{Reference: f.required("order", "").Value}
	if c.TransactionID == "" {
		given.TransactionID = f.required("transaction_id", "").Value
	}
	if given.Reference == "" {
		return given, nil
	}
	order, err := v.client.OrderStatus(v.r.Context(), sdk.OrderRef{Merchant: c.Merchant, Reference: given.Reference})
	if err == nil && order.State == sdk.OrderUnknown {
		f.confirm(given.Reference, v.say("confirm.order", given.Reference))
	}
	if isRefusal(err) {
		return given, nil // The assignment names the fault.
	}
	return given, err
}
