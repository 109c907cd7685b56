package cli

import (
	"cmp"
	"fmt"

	"github.com/payonce/payonce/sdk"
)

const askProvider = "if the customer has a receipt, ask the provider: payonce check <account> <transaction id>"

var waitingWords = map[sdk.Waiting]string{
	sdk.WaitingForBuyer:    "the buyer has not paid yet",
	sdk.WaitingForProvider: "the provider has not answered",
	sdk.WaitingForKeys:     "the provider refuses the account's keys",
	sdk.WaitingForWorker:   "no worker runs to ask the provider",
	sdk.WaitingForWebhook:  "the account has no status API, so only a webhook can tell",
}

// opening words the point that an answer begins with.
func (s *session) opening(t sdk.Timeline, point sdk.Point) string {
	p, c := point.Payment, point.Case
	if isFromBooks(c) {
		return "Not credited. " + difference(c)
	}
	switch point.Situation {
	case sdk.SituationPaid, sdk.SituationWorkFailed, sdk.SituationFlagged:
		return s.creditedText(point)
	case sdk.SituationPartlyPaid:
		return fmt.Sprintf("Partly paid: %s is credited, and %s of %s remains.", describe(p), t.Status.Remaining, t.Status.Due)
	case sdk.SituationUnfinished:
		return addition(*t.Status, point)
	case sdk.SituationPaidBefore:
		return "Paid and credited, before payonce was adopted."
	case sdk.SituationCrediting:
		if failure, failed := lastEvent(about(t, p), sdk.EventAttempt, sdk.VerdictFailed); failed {
			return fmt.Sprintf("Paid, and not credited yet: the app's handler failed on %s and will run again (%s).", describe(p), shorten(failure.Detail))
		}
		return fmt.Sprintf("Paid, and not credited yet: %s waits for a worker.", describe(p))
	case sdk.SituationCreditFailed:
		return fmt.Sprintf("Paid, but not credited: the app's handler gave up on %s (%s).", describe(p), shorten(c.Detail))
	case sdk.SituationHeld, sdk.SituationPaidTwice, sdk.SituationUndeclared:
		if c.ID == "" {
			return fmt.Sprintf("Paid, but not credited: a worker will hold %s, because %s.", describe(p), explainHold(point))
		}
		return fmt.Sprintf("Paid, but not credited: %s is held, because %s.", describe(p), explainHold(point))
	case sdk.SituationSameMoney:
		return fmt.Sprintf("Probably not new money: %s is held and in no sum, because it has the id or the receipt of %s.", describe(p), cmp.Or(c.SameAs, "another"))
	case sdk.SituationUnconfirmed:
		return unconfirmedText(about(t, p), point)
	case sdk.SituationRefunding:
		return fmt.Sprintf("Being refunded: %s was never credited.", describe(p))
	case sdk.SituationRefunded:
		if p.State == sdk.StateCredited {
			return fmt.Sprintf("Refunded: %s was credited, and all of it went back.", describe(p))
		}
		return fmt.Sprintf("Refunded: %s went back, and was never credited.", describe(p))
	case sdk.SituationDismissed:
		decision, _ := lastEvent(about(t, p), sdk.EventDecision, sdk.VerdictDismissed)
		verdict := "Not credited"
		if p.BroughtMoney() {
			verdict = "Money came, and was not credited"
		}
		return fmt.Sprintf("%s: %s was dismissed (%s).", verdict, describe(p), joinNonEmpty(": ", decision.By, shorten(decision.Detail)))
	case sdk.SituationUnreadable:
		return fmt.Sprintf("Perhaps paid: a webhook came through %s and could not be read (%s).", c.Account, shorten(c.Detail))
	case sdk.SituationDifference:
		return "Not credited. " + difference(c)
	case sdk.SituationAnnounced:
		announcement, _ := lastEvent(t, sdk.EventWebhook, sdk.VerdictAnnounced)
		return fmt.Sprintf("Announced through %s, and not credited: %s.", announcement.Account, announcement.Detail)
	case sdk.SituationContradicted:
		return addition(*t.Status, point)
	default:
		return unpaidText(t, point.Situation) + uncountedWebhooks(t)
	}
}

// addition words a point that follows another, or returns "" for one that goes without saying.
func addition(order sdk.OrderStatus, point sdk.Point) string {
	p, c := point.Payment, point.Case
	switch point.Situation {
	case sdk.SituationAwaitingBuyer:
		return "Another attempt is open: " + waitingWords[sdk.WaitingForBuyer] + "."
	case sdk.SituationUnfinished:
		return fmt.Sprintf("The order ended with only some parts paid: %s of %s is kept.", point.Amount, order.Due)
	case sdk.SituationNoAnswer:
		return "It is not known whether another attempt was paid: " + waitingWords[order.Answer.Unanswered] + "."
	case sdk.SituationContradicted:
		return fmt.Sprintf("The provider contradicts the payment through %s, and a case is open (%s).", c.Account, shorten(c.Detail))
	case sdk.SituationDifference:
		return difference(c)
	case sdk.SituationUnreadable:
		return fmt.Sprintf("A webhook through %s could not be read.", c.Account)
	case sdk.SituationRefundPending:
		return fmt.Sprintf("A refund of %s waits for a worker.", point.Amount)
	case sdk.SituationRefundUnanswered:
		return fmt.Sprintf("The provider has not answered a refund of %s, which may have been paid.", point.Amount)
	case sdk.SituationRefundRefused:
		return fmt.Sprintf("A refund did not go through (%s).", shorten(point.Refund.Detail))
	case sdk.SituationRefundUnhandled:
		return fmt.Sprintf("The app has no OnRefund, so it still has the credit for the %s that went back.", point.Amount)
	}
	switch {
	case p.State == "", point.Beside && p.State != sdk.StateHeld:
		return ""
	case point.Beside || point.Situation == sdk.SituationSameMoney:
		return fmt.Sprintf("Beside it, and not counted for this order, %s is held, because %s.", describe(p), explainHold(point))
	case point.Situation == sdk.SituationRefunded:
		return fmt.Sprintf("Another payment was refunded: %s.", describe(p))
	case p.State == sdk.StateCredited || p.State == sdk.StateDismissed:
		return fmt.Sprintf("Another payment was %s: %s.", p.State, describe(p))
	default:
		return fmt.Sprintf("Another payment is %s: %s.", p.State, describe(p))
	}
}

func unpaidText(t sdk.Timeline, situation sdk.Situation) string {
	order := *t.Status
	switch situation {
	case sdk.SituationAwaitingBuyer:
		return pendingText(order, sdk.WaitingForBuyer)
	case sdk.SituationNoAnswer:
		return pendingText(order, order.Answer.Unanswered)
	case sdk.SituationCancelled:
		return "Not paid: the order was cancelled. Money that still comes is held."
	case sdk.SituationCheckoutRefused:
		return "Not paid: the provider made no checkout, so the buyer had no way to pay."
	}
	failed, hasFailed := paymentIn(t, sdk.StateFailed)
	switch {
	case hasFailed:
		return fmt.Sprintf("Not paid: the provider reports that the attempt through %s failed (%s).", failed.Account, cmp.Or(failed.ProviderStatus, "no reason given"))
	case situation == sdk.SituationExpired:
		return "Not paid: the payment window closed, and the provider confirmed the order unpaid."
	case isKnown(t):
		return "No payment seen: the provider has confirmed none."
	default:
		return "No trace: no order, transaction or receipt has this name."
	}
}

func pendingText(order sdk.OrderStatus, waiting sdk.Waiting) string {
	for _, a := range order.Attempts {
		if a.Waiting != waiting {
			continue
		}
		last := "none"
		if a.Answer != nil {
			last = shorten(a.Answer.Detail)
		}
		return fmt.Sprintf("No payment seen yet through %s: %s (last answer: %s).", a.Account, waitingWords[waiting], last)
	}
	if waiting == sdk.WaitingForBuyer {
		return fmt.Sprintf("No payment seen yet: the order's link for %s is open, and nobody is paying it.", order.Due)
	}
	return fmt.Sprintf("No payment seen yet: the last question got no answer, as %s.", waitingWords[waiting])
}

func uncountedWebhooks(t sdk.Timeline) (text string) {
	if left, found := lastEvent(t, sdk.EventWebhook, sdk.VerdictNotPayment); found {
		text += fmt.Sprintf(" A webhook through %s was not counted (%s).", left.Account, shorten(left.Detail))
	}
	if _, found := lastEvent(t, sdk.EventWebhook, sdk.VerdictNotAuthentic); found {
		text += " A webhook was refused as not authentic: a forgery, or a wrong secret in the app."
	}
	return text
}

func unconfirmedText(t sdk.Timeline, point sdk.Point) string {
	p, c := point.Payment, point.Case
	if p.Reason == sdk.ReasonUnknownStatus {
		return fmt.Sprintf("Perhaps paid: the attempt through %s ended in a status that the adapter does not know.", p.Account)
	}
	text := fmt.Sprintf("Not confirmed: no webhook came through %s, and the provider never said whether the buyer paid.", p.Account)
	for _, e := range t.Events {
		if e.Kind == sdk.EventWebhook {
			text = fmt.Sprintf("Not confirmed: a webhook came through %s, but the provider never confirmed a payment.", p.Account)
		}
	}
	if c.Reason == sdk.ReasonNeverConfirmed && c.Detail != "" && !c.Unreadable {
		text += fmt.Sprintf(" The cause: %s.", c.Detail)
	}
	return text
}

func (s *session) creditedText(point sdk.Point) string {
	p := point.Payment
	credited := "Paid and credited: " + describe(p)
	if !p.CreditedAt.IsZero() {
		credited += fmt.Sprintf(" on %s %s", s.timeCell(p.CreditedAt), s.zone)
	}
	switch {
	case point.Case.Reason == sdk.ReasonHandlerCommitted:
		return credited + ", but a handler committed its own transaction, so its writes may be incomplete."
	case point.Situation == sdk.SituationWorkFailed:
		return fmt.Sprintf("%s, but work that goes with it gave up (%s).", credited, shorten(point.Case.Detail))
	case point.Situation == sdk.SituationFlagged:
		return fmt.Sprintf("%s, but flagged, because %s.", credited, explainHold(point))
	case point.Step == sdk.StepWait:
		return credited + "; a task that follows is still to run."
	default:
		return credited + "."
	}
}

// isFromBooks reports whether a case is of a payment that only the provider's books tell of.
func isFromBooks(c sdk.Case) bool {
	return c.Kind != sdk.CaseDifference && differenceWords[c.Reason] != "" && c.Reason != sdk.ReasonNeverConfirmed && c.Reason != sdk.ReasonSameMoney
}

func difference(c sdk.Case) string {
	return fmt.Sprintf("%s (%s).", cmp.Or(differenceWords[c.Reason], "The provider's books differ"), joinNonEmpty(" through ", amountCell(c.Amount), c.Account))
}

func describe(p sdk.Payment) string {
	return fmt.Sprintf("%s through %s", cmp.Or(amountCell(p.Amount), "a payment"), p.Account)
}

func explainHold(point sdk.Point) string {
	switch c := point.Case; {
	case c.DeclaredOn != "":
		return fmt.Sprintf("its id was declared on another account, %s. One was probably renamed without its Key", c.DeclaredOn)
	case c.LostAttempt:
		return "its reference is no order's. It looks like that of an attempt which a restore has erased"
	default:
		return explainReason(point.Payment)
	}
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
	case sdk.ReasonExceedsRemaining:
		return "it is more than what remains of the order"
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
