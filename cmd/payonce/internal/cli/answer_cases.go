package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/payonce/payonce/sdk"
)

const anyCase = "<case>"

// reasonSteps say what to do where the kind of case does not.
var reasonSteps = map[sdk.Reason]string{
	sdk.ReasonSameMoney:       "do not refund it; if the provider's dashboard shows one payment, payonce dismiss <case> --why ...; if two, payonce release <case> --why ...",
	sdk.ReasonUnknownStatus:   "if the provider's dashboard shows it paid, payonce release <case> --amount ... --why ...; if not, payonce dismiss <case> --why ...",
	sdk.ReasonContradicted:    "look it up in the provider's dashboard, and take back any credit for money that is not there; then payonce dismiss <case> --why ...",
	sdk.ReasonRefundRefused:   "have the provider asked again with payonce retry <case>; or pay it back another way, then payonce refund <case> --record --outside --why ...; or keep the money, with payonce dismiss <case> --why ...",
	sdk.ReasonRefundUnhandled: "take the credit back in the app, then payonce dismiss <case> --why ...",
	sdk.ReasonRestored:        "before any release or refund, reconcile that period and record its refunds again, oldest first; then payonce dismiss <case> --why ...",
}

func stepFor(c sdk.Case) string { return strings.ReplaceAll(reasonSteps[c.Reason], anyCase, c.ID) }

// noteSteps says once what each reason in a list calls for.
func (s *session) noteSteps(cases []sdk.Case) {
	var said []sdk.Reason
	var restores []sdk.Case
	for _, c := range cases {
		switch {
		case c.Reason == sdk.ReasonRestored && hasRestore(restores, c):
		case c.Reason == sdk.ReasonRestored:
			restores = append(restores, c)
			s.stderr.line("%s Next: %s", s.restoredText(c), stepFor(c))
		case reasonSteps[c.Reason] != "" && !slices.Contains(said, c.Reason):
			said = append(said, c.Reason)
			s.stderr.line("For %s: %s", c.Reason, reasonSteps[c.Reason])
		}
	}
}

// withDoubts adds the cases that a payment's state does not show. An order's answer
// has those of all its payments.
func withDoubts(a answer, t sdk.Timeline, p sdk.Payment, id string) answer {
	for _, c := range t.Cases {
		switch {
		case id != t.Status.Reference && (c.AccountKey != p.AccountKey || c.TransactionID != p.TransactionID):
			continue
		case c.Reason == sdk.ReasonContradicted:
			a.Text += fmt.Sprintf(" The provider contradicts the payment through %s, and a case is open (%s).", c.Account, shorten(c.Detail))
		case c.Reason == sdk.ReasonRefundUnhandled:
			a.Text += fmt.Sprintf(" The app has no OnRefund, so it still has the credit for the %s that went back.", c.Amount)
		default:
			continue
		}
		a.Next = joinNonEmpty("; also, ", stepFor(c), a.Next)
	}
	return a
}

// onlyNames reports whether a payment is shown beside an order without being one of
// its payments: it is another's money over again, or fits none of the order's attempts.
func onlyNames(order sdk.OrderStatus, p sdk.Payment) bool {
	declared := slices.ContainsFunc(order.Attempts, func(a sdk.Attempt) bool { return !a.DeclaredAt.IsZero() })
	switch {
	case p.Reason == sdk.ReasonSameMoney:
		return declared || len(order.Payments) > 1
	case p.State == sdk.StateFailed:
		return declared && !slices.ContainsFunc(order.Attempts, func(a sdk.Attempt) bool { return a.TransactionID == p.TransactionID || a.TransactionID == "" })
	default:
		return declared && (p.Reason == sdk.ReasonUndeclared || p.Reason == sdk.ReasonNoOrder) && !hasDeclaredCopy(order, p)
	}
}

// hasDeclaredCopy reports whether a payment came again on the account that declared its id.
func hasDeclaredCopy(order sdk.OrderStatus, p sdk.Payment) bool {
	return slices.ContainsFunc(order.Payments, func(other sdk.Payment) bool {
		return other.Reason == sdk.ReasonSameMoney && other.TransactionID == p.TransactionID && slices.ContainsFunc(order.Attempts, func(a sdk.Attempt) bool {
			return a.AccountKey == other.AccountKey && a.TransactionID == other.TransactionID && !a.DeclaredAt.IsZero()
		})
	})
}

// withStrays adds the held payments that only name the order.
func withStrays(a answer, t sdk.Timeline) answer {
	for _, p := range t.Status.Payments {
		if p.State != sdk.StateHeld || !onlyNames(*t.Status, p) {
			continue
		}
		c := caseOf(t, p, sdk.CaseHeld)
		why := explainReason(p)
		if c.DeclaredOn != "" {
			why = "its id was declared on another account, " + c.DeclaredOn
		}
		a.Text += fmt.Sprintf(" Beside it, and not counted for this order, %s is held, because %s.", describe(p), why)
		if c.ID != "" {
			a.Next = joinNonEmpty("; ", a.Next, "for the held payment, see payonce show "+c.ID)
		}
	}
	return a
}
