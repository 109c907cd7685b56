package cli

import (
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
	sdk.ReasonPartlyPaid:      "give each part back with payonce refund <transaction id> --why ..., or keep them with payonce dismiss <case> --why ...",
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
