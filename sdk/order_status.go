package sdk

import (
	"time"

	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/orders"
)

// OrderRef names an order.
type OrderRef struct {
	// Merchant may be left out where all of the client's accounts are listed in
	// [Config.Accounts] and have the same one.
	Merchant string `validate:"key"`

	Reference string `validate:"required,key"`
}

// OrderStatus is where an order stands. Every part of payonce gives this answer.
type OrderStatus struct {
	OrderRef
	State OrderState

	// Waiting is set under [OrderPending], and under [OrderPartlyPaid] while an attempt is open.
	Waiting Waiting

	// Answer is what to tell the customer, and what to do next.
	Answer OrderAnswer

	// Due is the order's price, if one was declared. Received is the sum of all
	// its successful payments, of which some may be Credited and some Refunded.
	// Credited is what the success handler was given, so only a refund that came
	// before the credit lowers it. The sums leave out a payment in another currency.
	Due, Received, Credited, Refunded Money

	// Remaining is what is still to pay of Due. No refund raises it.
	Remaining Money

	// Metadata is what the app last gave for the order's link, or else for one of its attempts.
	Metadata map[string]string

	// Attempts and Payments are oldest first. A payment that the workers are
	// certain to hold is shown as held, a moment before it has a case.
	Attempts []Attempt
	Payments []Payment

	// Cases are what awaits a person, also on a paid order.
	Cases []Case

	// Refunds are those of the payments, and Tasks those that have not run to their
	// end. Both are oldest first.
	Refunds []Refund
	Tasks   []OpenTask

	// HandlerDue means that the workers have more to do for the order, which may add tasks.
	HandlerDue bool
}

// Attempt is one attempt to pay an order.
type Attempt struct {
	Account    string
	AccountKey string

	// TransactionID is empty if the provider knows the attempt by its Reference
	// alone. That is not the order's if [Client.Start] made the attempt.
	TransactionID string
	Reference     string

	// These are zero for an attempt that only its provider has told of.
	Amount     Money
	DeclaredAt time.Time
	ExpiresAt  time.Time

	State AttemptState

	// Waiting is set under [AttemptOpen].
	Waiting Waiting

	// Answer is the latest [EventCheck], or nil. Polls that only repeat it are left out.
	Answer *Event

	// Asking means that a call which someone asked for is still to be answered.
	Asking bool
}

func newOrderStatus(order OrderRef, d orders.Snapshot) OrderStatus {
	return newOrderStatusAmid(order, d, d.Cases, nil)
}

// newOrderStatusAmid answers in the light of a timeline's cases and events, which reach further than the order's.
func newOrderStatusAmid(order OrderRef, d orders.Snapshot, open []cases.Case, events []Event) OrderStatus {
	s := d.Status()
	status := OrderStatus{OrderRef: order, State: s.State, Waiting: s.Waiting, Due: s.Due, Received: s.Received, Credited: s.Credited, Refunded: s.Refunded}
	status.Remaining, status.HandlerDue = s.Remaining, d.HandlerDue
	status.Metadata = withMetadata(nil, d.Metadata())
	status.Answer = newOrderAnswer(d, s.Payments, open, events)
	for _, a := range s.Attempts {
		attempt := Attempt{
			Account: a.Account, AccountKey: a.AccountKey, TransactionID: a.TransactionID, Reference: a.Reference, Amount: a.Money(),
			DeclaredAt: a.DeclaredAt, ExpiresAt: a.ExpiresAt, State: a.State, Waiting: a.Waiting, Asking: a.Asked,
		}
		if a.Answer.Verdict != "" {
			attempt.Answer = new(newEvent(a.Subject, a.Answer.At, EventCheck, a.Answer.Verdict, a.Answer.Detail))
		}
		status.Attempts = append(status.Attempts, attempt)
	}
	for _, row := range s.Payments {
		status.Payments = append(status.Payments, newPayment(row))
	}
	for _, row := range d.Cases {
		status.Cases = append(status.Cases, newCase(row))
	}
	for _, row := range d.Refunds {
		status.Refunds = append(status.Refunds, newRefund(row))
	}
	for _, row := range d.Tasks {
		status.Tasks = append(status.Tasks, newOpenTask(row, d.Cases))
	}
	return status
}
