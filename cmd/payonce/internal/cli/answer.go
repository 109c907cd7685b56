package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/payonce/payonce/sdk"
)

// The outcomes that are not a payment's state.
const (
	outcomeUnknown    = "unknown"
	outcomeUnreadable = "unreadable"
	outcomePending    = "pending"
	outcomeExpired    = "expired"
	outcomeUnpaid     = "unpaid"
	outcomeRestored   = "restored"
)

// answer is what support tells the customer, and what to do about it. Next quotes
// no outside text, since it gets pasted into a shell.
type answer struct {
	Outcome string `json:"outcome"`
	Text    string `json:"answer"`
	Next    string `json:"next"`

	// Order is null if the name leads to several orders.
	Order *orderStatusJSON `json:"order"`
}

// outcomes has those of the situations that are about no payment.
var outcomes = map[sdk.Situation]string{
	sdk.SituationAwaitingBuyer: outcomePending, sdk.SituationNoAnswer: outcomePending, sdk.SituationAnnounced: outcomePending,
	sdk.SituationExpired: outcomeExpired, sdk.SituationUnreadable: outcomeUnreadable,
	sdk.SituationPaidBefore: string(sdk.StateCredited), sdk.SituationDifference: string(sdk.StateUnconfirmed),
}

// answerFor words the SDK's answer about the timeline that id led to. It begins with
// the payment that id names, if that is one.
func (s *session) answerFor(t sdk.Timeline, id string) answer {
	if i := slices.IndexFunc(t.Cases, func(c sdk.Case) bool { return c.Reason == sdk.ReasonRestored }); i >= 0 {
		return answer{Outcome: outcomeRestored, Text: s.restoredText(t.Cases[i]), Next: stepFor(t.Cases[i])}
	}
	if t.Status == nil {
		return answer{Outcome: outcomeUnknown, Text: "This name leads to several orders.", Next: "payonce show <order reference>"}
	}
	order := *t.Status
	first := pointNamed(order.Answer.Points, id)
	opening := order.Answer.Points[first]
	sentences, steps := []string{s.opening(t, opening)}, []string{nextStep(opening)}
	for i, point := range order.Answer.Points {
		text := addition(order, point)
		if i == first || text == "" || (opening.Beside && !samePayment(point.Payment, opening.Payment)) {
			continue
		}
		sentences = append(sentences, text)
		switch next := order.Answer.Next; {
		case point.Situation == next.Situation && point.Case.ID == next.Case.ID:
			steps = slices.Insert(steps, 0, nextStep(point))
		case point.Beside && point.Case.ID != "":
			steps = append(steps, "for the held payment, see payonce show "+point.Case.ID)
		case point.Case.ID != "":
			steps = append(steps, nextStep(point))
		}
	}
	if opening.Beside {
		sentences = append(sentences, fmt.Sprintf("It is not counted for the order that it names, whose state is %s.", order.State))
	} else {
		sentences = append(sentences, sums(order)...)
	}
	if order.State == sdk.OrderPartlyPaid && opening.Situation != sdk.SituationPartlyPaid && !opening.Beside {
		sentences = append(sentences, fmt.Sprintf("Of the order's %s, %s remains.", order.Due, order.Remaining))
	}
	test := opening.Payment.Test
	if opening.Situation == sdk.SituationUnfinished {
		test = slices.ContainsFunc(order.Payments, func(p sdk.Payment) bool { return p.Part && p.Test })
	}
	a := answer{
		Outcome: outcomeOf(t, opening), Text: strings.Join(sentences, " ") + testNote(test),
		Next: joinNonEmpty("; also, ", slices.Compact(steps)...), Order: newOrderStatusJSON(order),
	}
	if a.Outcome == outcomeUnknown {
		a.Next = "check the spelling; " + a.Next
	}
	return a
}

// pointNamed returns the index of the point whose payment has id as its id, or else as its receipt, or else 0.
func pointNamed(points []sdk.Point, id string) int {
	i := slices.IndexFunc(points, func(p sdk.Point) bool { return p.Payment.TransactionID == id })
	if i < 0 {
		i = slices.IndexFunc(points, func(p sdk.Point) bool { return p.Payment.Receipt == id })
	}
	if i < 0 || points[i].Payment.Reference == id {
		return 0
	}
	return i
}

func outcomeOf(t sdk.Timeline, point sdk.Point) string {
	_, hasFailed := paymentIn(t, sdk.StateFailed)
	switch {
	// A script that ships on "credited" must not take a part for the order.
	case point.Situation == sdk.SituationPartlyPaid, point.Situation == sdk.SituationUnfinished:
		return string(sdk.OrderPartlyPaid)
	case point.Payment.State != "":
		return string(point.Payment.State)
	case hasFailed && (point.Situation == sdk.SituationUnpaid || point.Situation == sdk.SituationExpired):
		return string(sdk.StateFailed)
	case !isKnown(t):
		return outcomeUnknown
	default:
		return cmp.Or(outcomes[point.Situation], outcomeUnpaid)
	}
}

// sums words what an order's payments add up to, where one payment's amount does not say it.
func sums(order sdk.OrderStatus) (sentences []string) {
	payments := len(slices.DeleteFunc(slices.Clone(order.Payments), func(p sdk.Payment) bool { return !p.BroughtMoney() || onlyNames(order, p) }))
	inParts := payments > 1 && order.Received.Minor <= order.Due.Minor
	switch {
	case order.Refunded.Minor > 0 && (payments > 1 || order.Answer.Kept.Minor > 0):
		sentences = append(sentences, fmt.Sprintf("In all, %s was paid and %s went back, so %s is kept.", order.Received, order.Refunded, order.Answer.Kept))
	case inParts && order.Credited == order.Due:
		return []string{fmt.Sprintf("The order was paid in parts, and all %s is credited.", order.Due)}
	case inParts && order.State != sdk.OrderCancelled && order.State != sdk.OrderExpired:
		return []string{fmt.Sprintf("The order is being paid in parts: %s of %s has come, and %s is credited.", order.Received, order.Due, order.Credited)}
	}
	if order.Answer.Short.Minor > 0 && order.State == sdk.OrderPaid && order.Answer.Situation != sdk.SituationFlagged {
		sentences = append(sentences, fmt.Sprintf("The order was for %s.", order.Due))
	}
	return sentences
}

func samePayment(a, b sdk.Payment) bool {
	return a.State != "" && a.AccountKey == b.AccountKey && a.TransactionID == b.TransactionID
}

// onlyNames reports whether a payment is shown beside an order without being one of its payments.
func onlyNames(order sdk.OrderStatus, p sdk.Payment) bool {
	return slices.ContainsFunc(order.Answer.Points, func(point sdk.Point) bool { return point.Beside && samePayment(point.Payment, p) })
}

// paymentIn returns the newest payment in a state.
func paymentIn(t sdk.Timeline, state sdk.State) (sdk.Payment, bool) {
	for _, p := range t.Payments {
		if p.State == state {
			return p, true
		}
	}
	return sdk.Payment{}, false
}

// about keeps the events of one of the order's payments.
func about(t sdk.Timeline, p sdk.Payment) sdk.Timeline {
	t.Events = slices.DeleteFunc(slices.Clone(t.Events), func(e sdk.Event) bool { return e.TransactionID != p.TransactionID })
	return t
}

func lastEvent(t sdk.Timeline, kind sdk.EventKind, verdict sdk.Verdict) (sdk.Event, bool) {
	for _, event := range slices.Backward(t.Events) {
		if event.Kind == kind && event.Verdict == verdict {
			return event, true
		}
	}
	return sdk.Event{}, false
}
