package console

import (
	"slices"
	"strings"

	"github.com/payonce/payonce/sdk"
)

// answer tells an order's state, and then what that leaves out. An order with
// anything of the kind gets no green tick.
func (l locale) answer(o order) answer {
	if c := o.caseOfReason(sdk.ReasonContradicted); c.ID != "" {
		return answer{Tone: toneBad, Sentence: l.say("answer.contradicted", l.amount(c.Amount)), about: c}
	}
	a := l.withStrays(o, l.stateAnswer(o))
	if c := o.caseOfReason(sdk.ReasonRefundUnhandled); c.ID != "" {
		a = answer{Tone: toneWarning, Sentence: a.Sentence + " " + l.say("answer.refund_unhandled", l.amount(c.Amount)), about: c}
	}
	return l.withRefund(o, a)
}

// withStrays adds a payment that waits beside the order. The buttons stay the order's.
func (l locale) withStrays(o order, a answer) answer {
	var key, payment string
	switch {
	case len(o.strays) > 0 && o.caseOf(o.strays[0]).DeclaredOn != "":
		key, payment = "answer.stray_elsewhere", l.through(o.strays[0])
	case len(o.strays) > 0:
		key, payment = "answer.stray_"+string(o.strays[0].Reason), l.through(o.strays[0])
	case o.State != sdk.OrderAttention && len(o.payments(sdk.StateUnconfirmed)) > 0:
		key = "answer.stray_unconfirmed"
	default:
		return a
	}
	if a.Sentence += " " + l.say(key, payment); a.Tone != toneBad {
		a.Tone = toneWarning
	}
	// Nobody is about to pay a paid order again.
	if a.about.ID == "" && (o.State != sdk.OrderPaid || key == "answer.stray_same_money") {
		a.Advice = strings.TrimSpace(a.Advice + " " + l.say(key+".advice"))
	}
	return a
}

// withRefund adds a refund that was asked for and has not gone back. It comes
// before whatever else is to be done.
func (l locale) withRefund(o order, a answer) answer {
	for _, r := range slices.Backward(o.timeline.Refunds) {
		open := refundCase(o.timeline, r.AccountKey, r.TransactionID)
		if r.Source != sdk.RefundRequested || r.State == sdk.RefundDone || (r.State == sdk.RefundRefused && open.ID == "") {
			continue
		}
		key := "answer.refund_" + string(r.State)
		advice, _ := l.lookup(key + ".advice")
		return answer{Tone: refundTones[r.State], Sentence: a.Sentence + " " + l.say(key, l.money(r.Amount)), Advice: advice, about: open}
	}
	return a
}
