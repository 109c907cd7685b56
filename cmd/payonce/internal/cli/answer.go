package cli

import (
	"cmp"
	"fmt"
	"slices"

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

// urgency orders an order's payments: money that the customer has paid and not
// been credited for comes first.
var urgency = []sdk.State{sdk.StateDead, sdk.StateHeld, sdk.StateReceived, sdk.StateCredited, sdk.StateUnconfirmed, sdk.StateRefunding, sdk.StateDismissed, sdk.StateRefunded}

// answerFor answers about the timeline that id led to.
func (s *session) answerFor(t sdk.Timeline, id string) answer {
	if i := slices.IndexFunc(t.Cases, func(c sdk.Case) bool { return c.Reason == sdk.ReasonRestored }); i >= 0 {
		return answer{Outcome: outcomeRestored, Text: s.restoredText(t.Cases[i]), Next: stepFor(t.Cases[i])}
	}
	if t.Status == nil {
		return answer{Outcome: outcomeUnknown, Text: "This name leads to several orders.", Next: "payonce show <order reference>"}
	}
	// The status also knows which payments the workers are about to hold.
	t.Payments = slices.DeleteFunc(slices.Clone(t.Status.Payments), func(p sdk.Payment) bool { return onlyNames(*t.Status, p) && !isNamed(p, id) })
	slices.Reverse(t.Payments)
	a := s.unpaidAnswer(t)
	p, found := mostRelevant(t, id)
	if found {
		a = withDoubts(withRefunds(s.paymentAnswer(t, p), t, p), t, p, id)
		a.Outcome = string(p.State)
		a.Text += besides(*t.Status, p)
	}
	if !found || !onlyNames(*t.Status, p) {
		a = withStrays(a, t)
	}
	a.Text += testNote(p.Test)
	a.Order = newOrderStatusJSON(*t.Status)
	return a
}

// besides says what else a payment's order has come to.
func besides(order sdk.OrderStatus, p sdk.Payment) string {
	others := slices.DeleteFunc(slices.Clone(order.Payments), func(other sdk.Payment) bool {
		return other.State == sdk.StateFailed || onlyNames(order, other) || (other.AccountKey == p.AccountKey && other.TransactionID == p.TransactionID)
	})
	credited := slices.IndexFunc(others, func(other sdk.Payment) bool { return other.State == sdk.StateCredited })
	inParts := len(others) > 0 && order.Received.Minor <= order.Due.Minor && order.Refunded.Minor == 0 && order.Received.Minor > p.Amount.Minor
	switch {
	case onlyNames(order, p):
		return fmt.Sprintf(" It is not counted for the order that it names, whose state is %s.", order.State)
	case inParts && order.Credited == order.Due:
		return fmt.Sprintf(" The order was paid in parts, and all %s is credited.", order.Due)
	case inParts:
		return fmt.Sprintf(" The order is being paid in parts: %s of %s has come, and %s is credited.", order.Received, order.Due, order.Credited)
	case credited >= 0:
		return fmt.Sprintf(" Another payment was credited: %s.", describe(others[credited]))
	case p.State == sdk.StateCredited && p.Reason == "" && order.Received.Minor < order.Due.Minor:
		return fmt.Sprintf(" The order was for %s.", order.Due)
	case order.State == sdk.OrderPending:
		return " Another attempt is open: " + waitingWords[order.Waiting] + "."
	default:
		return ""
	}
}

func isNamed(p sdk.Payment, id string) bool {
	return (id == p.TransactionID || id == p.Receipt) && id != p.Reference
}

// mostRelevant prefers the payment that id names to the others of its order.
func mostRelevant(t sdk.Timeline, id string) (sdk.Payment, bool) {
	for _, p := range t.Payments {
		if isNamed(p, id) && slices.Contains(urgency, p.State) {
			return p, true
		}
	}
	for _, state := range urgency {
		// Of several credited payments, an older one may be the one in trouble.
		for _, p := range t.Payments {
			if p.State == state && (p.Reason != "" || caseOf(t, p, sdk.CaseDead).ID != "") {
				return p, true
			}
		}
		if p, found := paymentIn(t, state); found {
			return p, true
		}
	}
	return sdk.Payment{}, false
}

func (s *session) paymentAnswer(t sdk.Timeline, p sdk.Payment) answer {
	switch p.State {
	case sdk.StateDead:
		c := caseOf(t, p, sdk.CaseDead)
		return answer{
			Text: fmt.Sprintf("Paid, but not credited: the app's handler gave up on %s (%s).", describe(p), shorten(c.Detail)),
			Next: "fix the cause, then: payonce retry " + c.ID,
		}
	case sdk.StateHeld:
		held := caseOf(t, p, sdk.CaseHeld)
		id := held.ID
		if id == "" {
			return answer{Text: fmt.Sprintf("Paid, but not credited: a worker will hold %s, because %s.", describe(p), explainReason(p)), Next: "if this lasts, run payonce doctor"}
		}
		if p.Reason == sdk.ReasonSameMoney {
			return answer{Text: fmt.Sprintf("Probably not new money: %s is held and in no sum, because it has the id or the receipt of %s.", describe(p), held.SameAs), Next: stepFor(held)}
		}
		if held.DeclaredOn != "" {
			return answer{
				Text: fmt.Sprintf("Paid, but not credited: %s is held, because its id was declared on another account, %s. One was probably renamed without its Key.", describe(p), held.DeclaredOn),
				Next: fmt.Sprintf("do not refund it; if the amount is the order's, credit it with payonce release %s --why ...", id),
			}
		}
		if held.LostAttempt {
			return answer{
				Text: fmt.Sprintf("Paid, but not credited: %s is held, because its reference is no order's. It looks like that of an attempt which a restore has erased.", describe(p)),
				Next: fmt.Sprintf("credit its order with payonce assign %s --to <order reference> --why ...", id),
			}
		}
		if order := t.Status; len(order.Payments) > 1 && order.Received == order.Due && p.Reason != sdk.ReasonUndeclared {
			return answer{
				Text: fmt.Sprintf("Paid, but not credited: %s is held, because %s.", describe(p), explainReason(p)),
				Next: fmt.Sprintf("the parts add up, so credit it with payonce release %s --why ...", id),
			}
		}
		next := fmt.Sprintf("credit it with payonce release %s --why ..., or give it back with payonce refund %s --why ...", id, id)
		if p.Reason == sdk.ReasonUndeclared {
			next += fmt.Sprintf("; if it is another site's on the same wallet, payonce dismiss %s --why ...", id)
		}
		return answer{Text: fmt.Sprintf("Paid, but not credited: %s is held, because %s.", describe(p), explainReason(p)), Next: next}
	case sdk.StateReceived:
		if failure, failed := lastEvent(about(t, p), sdk.EventAttempt, sdk.VerdictFailed); failed {
			return answer{Text: fmt.Sprintf("Paid, and not credited yet: the app's handler failed on %s and will run again (%s).", describe(p), shorten(failure.Detail))}
		}
		return answer{Text: fmt.Sprintf("Paid, and not credited yet: %s waits for a worker.", describe(p)), Next: "if this lasts, run payonce doctor"}
	case sdk.StateUnconfirmed:
		if p.Reason == sdk.ReasonUnknownStatus {
			return answer{
				Text: fmt.Sprintf("Perhaps paid: the attempt through %s ended in a status that the adapter does not know.", p.Account),
				Next: stepFor(caseOf(t, p, sdk.CaseUnconfirmed)),
			}
		}
		c := caseOf(t, p, sdk.CaseUnconfirmed)
		text := unconfirmedText(about(t, p), p)
		if c.Reason == sdk.ReasonNeverConfirmed && c.Detail != "" && !c.Unreadable {
			text += fmt.Sprintf(" The cause: %s.", c.Detail)
		}
		return answer{
			Text: text,
			Next: fmt.Sprintf("if the provider's dashboard shows it paid: payonce release %s --amount ... --why ...", c.ID),
		}
	case sdk.StateRefunding:
		return answer{Text: fmt.Sprintf("Being refunded: %s was never credited.", describe(p))}
	case sdk.StateRefunded:
		return answer{Text: fmt.Sprintf("Refunded: %s went back, and was never credited.", describe(p))}
	case sdk.StateDismissed:
		decision, _ := lastEvent(about(t, p), sdk.EventDecision, sdk.VerdictDismissed)
		return answer{
			Text: fmt.Sprintf("Not credited: %s was dismissed (%s).", describe(p), joinNonEmpty(": ", decision.By, shorten(decision.Detail))),
			Next: "if that was a mistake: payonce reopen <transaction id or reference> --why ...",
		}
	default:
		return s.creditedAnswer(t, p)
	}
}

func unconfirmedText(t sdk.Timeline, p sdk.Payment) string {
	if slices.ContainsFunc(t.Events, func(e sdk.Event) bool { return e.Kind == sdk.EventWebhook }) {
		return fmt.Sprintf("Not confirmed: a webhook came through %s, but the provider never confirmed a payment.", p.Account)
	}
	return fmt.Sprintf("Not confirmed: no webhook came through %s, and the provider never said whether the buyer paid.", p.Account)
}

func (s *session) creditedAnswer(t sdk.Timeline, p sdk.Payment) answer {
	credited := "Paid and credited: " + describe(p)
	if !p.CreditedAt.IsZero() {
		credited += fmt.Sprintf(" on %s %s", s.timeCell(p.CreditedAt), s.zone)
	}
	if p.Refunded.Minor > 0 && p.Refunded == p.Amount {
		credited = fmt.Sprintf("Refunded: %s was credited, and all of it went back", describe(p))
	}
	_, taskWaits := lastEvent(t, sdk.EventTask, sdk.VerdictWaiting)
	switch dead, flagged := caseOf(t, p, sdk.CaseDead), caseOf(t, p, sdk.CaseFlagged); {
	case flagged.Reason == sdk.ReasonHandlerCommitted:
		return answer{
			Text: credited + ", but a handler committed its own transaction, so its writes may be incomplete.",
			Next: fmt.Sprintf("check the app's records, then: payonce dismiss %s --why ...", flagged.ID),
		}
	case dead.ID != "":
		return answer{
			Text: fmt.Sprintf("%s, but work that goes with it gave up (%s).", credited, shorten(dead.Detail)),
			Next: "fix the cause, then: payonce retry " + dead.ID,
		}
	case p.Reason != "":
		return answer{
			Text: fmt.Sprintf("%s, but flagged, because %s.", credited, explainReason(p)),
			Next: fmt.Sprintf("settle it with the customer, then: payonce dismiss %s --why ...", flagged.ID),
		}
	case taskWaits:
		return answer{Text: credited + "; a task that follows is still to run."}
	default:
		return answer{Text: credited + "."}
	}
}

func describe(p sdk.Payment) string {
	return fmt.Sprintf("%s through %s", cmp.Or(amountCell(p.Amount), "a payment"), p.Account)
}

func explainReason(p sdk.Payment) string {
	switch p.Reason {
	case sdk.ReasonOrderAlreadyPaid:
		return "the order was already paid"
	case sdk.ReasonAmountDiffers:
		return "the order was for " + p.DeclaredAmount.String()
	case sdk.ReasonNoAmount:
		return "its amount is unknown"
	case sdk.ReasonUndeclared:
		return "the app never declared it"
	case sdk.ReasonSameMoney:
		return "it is probably the same money as an earlier payment"
	case sdk.ReasonNoOrder:
		return "it came without an order"
	case sdk.ReasonBalance:
		return "it pays the balance of an order that was credited in part"
	case sdk.ReasonHandlerHeld:
		return fmt.Sprintf("the app said %q", p.HoldReason)
	case sdk.ReasonWithdrawn:
		return "the order had been cancelled or repriced"
	case sdk.ReasonReferenceDiffers:
		return "it was declared later for another order"
	default:
		return "of " + string(p.Reason)
	}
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

// caseOf returns the payment's newest case of a kind, or the zero Case.
func caseOf(t sdk.Timeline, p sdk.Payment, kind sdk.CaseKind) sdk.Case {
	for _, c := range slices.Backward(t.Cases) {
		// OnHeld or OnFailure may be dead too.
		otherHandler := p.State == sdk.StateDead && c.Reason != sdk.ReasonHandlerFailed
		if c.Kind == kind && c.AccountKey == p.AccountKey && c.TransactionID == p.TransactionID && !otherHandler && c.Reason != sdk.ReasonRefundUnhandled {
			return c
		}
	}
	return sdk.Case{}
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
