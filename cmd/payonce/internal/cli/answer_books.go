package cli

import (
	"fmt"
	"slices"

	"github.com/payonce/payonce/sdk"
)

// withBooks corrects an answer about money that only the provider's books tell of.
func withBooks(a answer, t sdk.Timeline, id string) answer {
	named := func(transactionID string) bool { return len(t.Payments) <= 1 || transactionID == id }
	i := slices.IndexFunc(t.Cases, func(c sdk.Case) bool {
		// The answer has these already.
		told := c.Reason == sdk.ReasonNeverConfirmed || c.Reason == sdk.ReasonSameMoney ||
			(t.Status != nil && id == t.Status.Reference && onlyNames(*t.Status, sdk.Payment{Reason: c.Reason}))
		return differenceWords[c.Reason] != "" && !told && (named(c.TransactionID) || c.Kind == sdk.CaseDifference)
	})
	announcement, announced := lastEvent(t, sdk.EventWebhook, sdk.VerdictAnnounced)
	switch {
	case i >= 0:
		return aboutCase(a, t.Cases[i], len(t.Payments) > 0)
	case announced && len(t.Payments) == 0:
		a.Outcome, a.Text = outcomePending, fmt.Sprintf("Announced through %s, and not credited: %s.", announcement.Account, announcement.Detail)
		a.Next = "payonce reconcile <account> --from <day> --to <day>"
	}
	return a
}

func aboutCase(a answer, c sdk.Case, hasPayment bool) answer {
	words := fmt.Sprintf("%s (%s).", differenceWords[c.Reason], joinNonEmpty(" through ", amountCell(c.Amount), c.Account))
	dismiss := fmt.Sprintf("payonce dismiss %s --why ...", c.ID)
	switch {
	case c.Reason == sdk.ReasonRefundNotRecorded:
		a.Text += " " + words
		a.Next = fmt.Sprintf("look in the provider's dashboard; if it went back, payonce refund %s --record --amount %s --why ...; if not, %s", c.TransactionID, c.Amount.Decimal(), dismiss)
	case c.Kind == sdk.CaseDifference && hasPayment:
		a.Text += " " + words
		a.Next = joinNonEmpty("; ", a.Next, "settle the difference with the provider, then: "+dismiss)
	case c.Kind == sdk.CaseDifference:
		a.Outcome, a.Text, a.Next = string(sdk.StateUnconfirmed), "Not credited. "+words, "look it up in the provider's dashboard, then: "+dismiss
	default:
		id := ""
		if c.TransactionID == "" {
			id = " --transaction-id <id>"
		}
		a.Text, a.Next = "Not credited. "+words, fmt.Sprintf("payonce assign %s --to <order>%s --why ..., or %s", c.ID, id, dismiss)
	}
	return a
}
