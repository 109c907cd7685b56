package cli

import (
	"cmp"
	"fmt"
	"slices"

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

// unpaidAnswer words the status of an order that no money is known to have come for.
func (s *session) unpaidAnswer(t sdk.Timeline) answer {
	a := answer{Outcome: outcomeUnpaid, Text: "No payment seen: the provider has confirmed none.", Next: askProvider}
	failed, hasFailed := paymentIn(t, sdk.StateFailed)
	unreadable := slices.IndexFunc(t.Status.Cases, func(c sdk.Case) bool { return c.Kind == sdk.CaseUnreadable })
	switch state := t.Status.State; {
	case unreadable >= 0:
		c := t.Status.Cases[unreadable]
		return answer{
			Outcome: outcomeUnreadable, Next: "once the adapter is fixed: payonce reprocess " + c.ID,
			Text: fmt.Sprintf("Perhaps paid: a webhook came through %s and could not be read (%s).", c.Account, shorten(c.Detail)),
		}
	case !isKnown(t):
		return answer{Outcome: outcomeUnknown, Text: "No trace: no order, transaction or receipt has this name.", Next: "check the spelling; " + askProvider}
	case state == sdk.OrderPaid:
		return answer{Outcome: string(sdk.StateCredited), Text: "Paid and credited, before payonce was adopted."}
	case state == sdk.OrderPending:
		a = pendingAnswer(*t.Status)
	case state == sdk.OrderCancelled:
		a.Text = "Not paid: the app cancelled the order. Money that still comes is held."
	case hasFailed:
		a.Outcome = string(sdk.StateFailed)
		a.Text = fmt.Sprintf("Not paid: the provider reports that the attempt through %s failed (%s).", failed.Account, cmp.Or(failed.ProviderStatus, "no reason given"))
	case state == sdk.OrderExpired:
		a.Outcome, a.Text = outcomeExpired, "Not paid: the payment window closed, and the provider confirmed the order unpaid."
	}
	if left, found := lastEvent(t, sdk.EventWebhook, sdk.VerdictNotPayment); found {
		a.Text += fmt.Sprintf(" A webhook through %s was not counted (%s).", left.Account, shorten(left.Detail))
	}
	if _, found := lastEvent(t, sdk.EventWebhook, sdk.VerdictNotAuthentic); found {
		a.Text += " A webhook was refused as not authentic: a forgery, or a wrong secret in the app."
	}
	return a
}

func pendingAnswer(order sdk.OrderStatus) answer {
	open := order.Attempts[slices.IndexFunc(order.Attempts, func(a sdk.Attempt) bool { return a.Waiting == order.Waiting })]
	last := "none"
	if open.Answer != nil {
		last = shorten(open.Answer.Detail)
	}
	a := answer{
		Outcome: outcomePending, Next: askProvider,
		Text: fmt.Sprintf("No payment seen yet through %s: %s (last answer: %s).", open.Account, waitingWords[order.Waiting], last),
	}
	if order.Waiting != sdk.WaitingForBuyer {
		a.Next = "the customer may have paid; payonce doctor says what to fix"
	}
	return a
}
