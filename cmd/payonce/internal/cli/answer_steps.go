package cli

import (
	"fmt"
	"strings"

	"github.com/payonce/payonce/sdk"
)

// stepCommands are the commands for each step, where the case's reason has none of its own.
var stepCommands = map[sdk.Step]string{
	sdk.StepAskProvider: askProvider,
	sdk.StepRepair:      "the customer may have paid; payonce doctor says what to fix",
	sdk.StepLookUp:      "look it up in the provider's dashboard, then: payonce dismiss <case> --why ...",
	sdk.StepRelease:     "keep it, as the order needs this money: payonce release <case> --why ...",
	sdk.StepDecide:      "credit it with payonce release <case> --why ..., or give it back with payonce refund <case> --why ...",
	sdk.StepAssign:      "payonce assign <case> --to <order> --why ..., or payonce dismiss <case> --why ...",
	sdk.StepRetry:       "fix the cause, then: payonce retry <case>",
	sdk.StepReprocess:   "once the adapter is fixed: payonce reprocess <case>",
	sdk.StepCorrectApp:  "check the app's records and settle it with the customer, then: payonce dismiss <case> --why ...",
	sdk.StepReconcile:   "payonce reconcile <account> --from <day> --to <day>",
	sdk.StepReview:      "if that was a mistake: payonce reopen <transaction id or reference> --why ...",
}

// nextStep words a point's step as commands.
func nextStep(point sdk.Point) string {
	c := point.Case
	if c.ID == "" && (point.Payment.State == sdk.StateHeld || point.Situation == sdk.SituationCrediting) {
		return "if this lasts, run payonce doctor"
	}
	return strings.ReplaceAll(stepTemplate(point), anyCase, c.ID)
}

func stepTemplate(point sdk.Point) string {
	c, words := point.Case, stepCommands[point.Step]
	switch {
	case reasonSteps[c.Reason] != "":
		return reasonSteps[c.Reason]
	case point.Step == sdk.StepGiveBack:
		return giveBack(point)
	case point.Step == sdk.StepAssign && c.TransactionID == "":
		return strings.Replace(words, "<order>", "<order> --transaction-id <id>", 1)
	case c.DeclaredOn != "":
		return "do not refund it; if the amount is the order's, credit it with payonce release <case> --why ..."
	case c.Reason == sdk.ReasonRefundNotRecorded:
		return fmt.Sprintf("look in the provider's dashboard; if it went back, payonce refund <transaction id> --record --amount %s --key <case> --why ...; if not, payonce dismiss <case> --why ...", c.Amount.Decimal())
	case point.Step == sdk.StepDecide && point.Situation == sdk.SituationUndeclared:
		return words + "; if it is another site's on the same wallet, payonce dismiss <case> --why ..."
	case point.Step == sdk.StepLookUp && point.Situation == sdk.SituationUnconfirmed:
		return "if the provider's dashboard shows it paid: payonce release <case> --amount ... --why ..."
	case point.Situation == sdk.SituationRefundUnanswered:
		return "look in the provider's portal; if it went back, payonce refund <case> --record --why ...; if not, payonce retry <case>"
	case point.Situation == sdk.SituationAwaitingBuyer:
		return askProvider
	case point.Situation == sdk.SituationNoAnswer && point.Step == sdk.StepLookUp:
		return "the customer may have paid; look it up in the provider's dashboard"
	case point.Situation == sdk.SituationCheckoutRefused:
		return "the checkout's event gives the provider's reason; if other orders fail too, run payonce doctor --probe"
	default:
		return words
	}
}

// giveBack takes into account that a provider's refund call sends only a whole payment back.
func giveBack(point sdk.Point) string {
	p := point.Payment
	if point.Amount == p.Amount {
		return "give it back with payonce refund <case> --why ..., or credit the order again with payonce release <case> --why ..."
	}
	// Without a key of its own, a further refund is refused, or taken for a repeat of the first.
	words := fmt.Sprintf("give back %s, and record that with payonce refund <case> --record --amount %s --key <case>-%d --why ...",
		point.Amount, point.Amount.Decimal(), p.Refunded.Minor)
	if point.Amount.Minor < p.Amount.Minor-p.Refunded.Minor {
		words += "; then credit the rest with payonce release <case> --why ..."
	}
	return words
}
