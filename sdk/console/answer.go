package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/payonce/payonce/sdk"
)

// answer is the SDK's answer about an order, in the words that support tells a customer.
type answer struct {
	Tone             tone
	Sentence, Advice string

	// about is the case to close next, if there is one.
	about sdk.Case
}

// situationTones leaves out those that are warnings.
var situationTones = map[sdk.Situation]tone{
	sdk.SituationPaid: toneGood, sdk.SituationPaidBefore: toneGood,

	sdk.SituationAwaitingBuyer: toneBusy, sdk.SituationPartlyPaid: toneBusy,
	sdk.SituationCrediting: toneBusy, sdk.SituationRefunding: toneBusy, sdk.SituationRefundPending: toneBusy,

	sdk.SituationUnknown: toneNeutral, sdk.SituationUnpaid: toneNeutral, sdk.SituationExpired: toneNeutral, sdk.SituationCancelled: toneNeutral,
	sdk.SituationDismissed: toneNeutral, sdk.SituationRefunded: toneNeutral,

	sdk.SituationContradicted: toneBad, sdk.SituationCreditFailed: toneBad, sdk.SituationWorkFailed: toneBad,
	sdk.SituationUnreadable: toneBad, sdk.SituationRefundRefused: toneBad,
}

func toneOf(p sdk.Point) tone {
	if p.Situation == sdk.SituationPaid && p.Step == sdk.StepWait {
		return toneBusy
	}
	return cmp.Or(situationTones[p.Situation], toneWarning)
}

func (l locale) answer(o sdk.OrderStatus) answer {
	first, next := o.Answer.Points[0], o.Answer.Next
	a := answer{Tone: toneOf(next), Advice: l.advice(o, next), about: next.Case}
	sentences := append([]string{l.opening(o, first)}, l.sums(o)...)
	for _, point := range o.Answer.Points[1:] {
		sentence := l.addition(o, point)
		if sentence == "" || slices.Contains(sentences, sentence) {
			continue
		}
		sentences = append(sentences, sentence)
		// An order with anything left to decide gets no green tick.
		if added := toneOf(point); a.Tone != toneBad && (added == toneWarning || added == toneBad) {
			a.Tone = toneWarning
		}
		// Nobody is about to pay a paid order again.
		if key := strayKey(point); key != "" && a.about.ID == "" && (o.State != sdk.OrderPaid || point.Situation == sdk.SituationSameMoney) {
			a.Advice = strings.TrimSpace(a.Advice + " " + l.say(key+".advice"))
		}
	}
	a.Sentence = strings.Join(sentences, " ")
	return a
}

// opening words the point that an answer begins with.
func (l locale) opening(o sdk.OrderStatus, point sdk.Point) string {
	p, amount := point.Payment, l.amount(point.Amount)
	switch point.Situation {
	case sdk.SituationPaid:
		if point.Step == sdk.StepWait {
			return l.say("answer.credited_waiting", l.paid(o, point))
		}
		return l.say("answer.credited", l.paid(o, point), l.moment(cmp.Or(p.CreditedAt, p.ReceivedAt)))
	case sdk.SituationPartlyPaid:
		return l.say("answer.partly_paid", l.paid(o, point), l.money(o.Remaining), l.money(o.Due))
	case sdk.SituationUnfinished:
		return l.addition(o, point)
	case sdk.SituationWorkFailed:
		return l.say("answer.credited_dead", l.paid(o, point))
	case sdk.SituationFlagged:
		return l.say("answer.flagged", amount, l.because(point.Case.Reason, point.Case.DeclaredAmount))
	case sdk.SituationCrediting, sdk.SituationCreditFailed, sdk.SituationHeld, sdk.SituationPaidTwice:
		return l.uncredited(o, point)
	case sdk.SituationUndeclared, sdk.SituationSameMoney:
		return l.say("answer.nothing_credited") + " " + l.addition(o, point)
	case sdk.SituationUnconfirmed:
		if p.Reason == sdk.ReasonUnknownStatus {
			return l.say("answer.unknown_status")
		}
	case sdk.SituationDismissed:
		if !p.BroughtMoney() {
			return l.say("answer.dismissed_unpaid")
		}
	case sdk.SituationRefunded, sdk.SituationRefunding:
		amount = l.paid(o, point)
	case sdk.SituationAwaitingBuyer:
		return l.say("answer.pending", l.term("waiting", string(sdk.WaitingForBuyer)))
	case sdk.SituationNoAnswer:
		if why := o.Answer.Unanswered; why != sdk.WaitingForWebhook {
			return l.say("answer.no_answer", l.term("waiting", string(why)))
		}
		return l.say("answer.pending", l.term("waiting", string(sdk.WaitingForWebhook)))
	case sdk.SituationDifference:
		return l.addition(o, point)
	}
	if _, known := l.lookup("answer." + string(point.Situation)); !known {
		return l.say("answer.other", l.term("order", string(o.State)))
	}
	return l.say("answer."+string(point.Situation), amount)
}

// uncredited words money that is not credited, beside the order's credit if it has one.
func (l locale) uncredited(o sdk.OrderStatus, point sdk.Point) string {
	p := point.Payment
	because := l.because(p.Reason, p.DeclaredAmount)
	keys := map[sdk.Situation][2]string{
		sdk.SituationCrediting: {"answer.received", "answer.second_received"}, sdk.SituationCreditFailed: {"answer.dead", "answer.second_dead"},
		sdk.SituationHeld: {"answer.held", "answer.second_held"}, sdk.SituationPaidTwice: {"answer.held", "answer.paid_twice"},
	}[point.Situation]
	parts := 0
	for _, other := range o.Answer.Points {
		switch other.Situation {
		case sdk.SituationPaid, sdk.SituationPartlyPaid, sdk.SituationPaidBefore, sdk.SituationFlagged, sdk.SituationWorkFailed:
			if other.Payment.State == sdk.StateCredited {
				return l.say(keys[1], l.through(other.Payment), l.through(p), because)
			}
		case sdk.SituationHeld:
			if other.Step == sdk.StepRelease {
				parts++
			}
		}
	}
	if parts > 1 && point.Step == sdk.StepRelease {
		return l.say("answer.in_parts", l.money(o.Due), l.number(parts))
	}
	return l.say(keys[0], l.amount(p.Amount), because)
}

// addition words a point that follows another, or returns "" for one that the page's cards tell.
func (l locale) addition(o sdk.OrderStatus, point sdk.Point) string {
	if key := strayKey(point); key != "" {
		return l.say(key, l.through(point.Payment))
	}
	switch point.Situation {
	case sdk.SituationAwaitingBuyer:
		return l.say("answer.also_awaiting_buyer")
	case sdk.SituationUnfinished:
		return l.say("answer.unfinished", l.amount(point.Amount), l.money(o.Due))
	case sdk.SituationNoAnswer:
		return l.say("answer.also_no_answer", l.term("waiting", string(o.Answer.Unanswered)))
	case sdk.SituationDifference:
		return l.say("answer.difference", l.term("reason", string(point.Case.Reason)), l.amount(point.Amount))
	case sdk.SituationDismissed:
		if point.Payment.BroughtMoney() && !point.Beside {
			return l.say("answer.also_dismissed", l.through(point.Payment))
		}
	case sdk.SituationContradicted, sdk.SituationRefundPending, sdk.SituationRefundUnanswered, sdk.SituationRefundRefused, sdk.SituationRefundUnhandled:
		return l.say("answer."+string(point.Situation), l.amount(point.Amount))
	}
	return ""
}

// strayKey is that of the message for a payment which may not be the order's, or "".
func strayKey(point sdk.Point) string {
	switch {
	case point.Case.DeclaredOn != "":
		return "answer.stray_elsewhere"
	case point.Situation == sdk.SituationUndeclared, point.Situation == sdk.SituationSameMoney, point.Situation == sdk.SituationUnconfirmed:
		return "answer.stray_" + string(point.Situation)
	default:
		return ""
	}
}

// paid is all that the customer paid for the order, where that can be added up.
func (l locale) paid(o sdk.OrderStatus, point sdk.Point) string {
	if o.Received.Minor > 0 {
		return l.money(o.Received)
	}
	return l.amount(point.Amount)
}

// sums words what the opening leaves out of the order's sums.
func (l locale) sums(o sdk.OrderStatus) (sentences []string) {
	first := o.Answer.Points[0]
	if short := o.Answer.Short; short.Minor > 0 && first.Payment.State == sdk.StateCredited &&
		first.Situation != sdk.SituationRefunded && first.Situation != sdk.SituationPartlyPaid {
		sentences = append(sentences, l.say("answer.shortfall", l.money(short), l.money(o.Due)))
	}
	if o.Refunded.Minor == 0 || (first.Situation == sdk.SituationRefunded && o.Answer.Kept.Minor == 0) {
		return sentences
	}
	saidTotal := slices.Contains([]sdk.Situation{sdk.SituationPaid, sdk.SituationPartlyPaid, sdk.SituationWorkFailed, sdk.SituationRefunding}, first.Situation)
	if !saidTotal && first.Payment.Amount != o.Received {
		sentences = append(sentences, l.say("answer.sums", l.money(o.Received)))
	}
	return append(sentences, l.say("answer.kept", l.money(o.Refunded), l.money(o.Answer.Kept)))
}

// advice words a point's step. Where it returns "", the advice is that of the point's case.
func (l locale) advice(o sdk.OrderStatus, point sdk.Point) string {
	key := "answer." + string(point.Situation)
	switch point.Situation {
	case sdk.SituationPaid:
		key = "answer.credited"
		if point.Step == sdk.StepWait {
			key = "answer.credited_waiting"
		}
	case sdk.SituationCrediting:
		key = "answer.received"
	case sdk.SituationAwaitingBuyer:
		key = "waiting.buyer"
	case sdk.SituationNoAnswer:
		key = "waiting." + string(o.Answer.Unanswered)
	case sdk.SituationCancelled, sdk.SituationExpired:
		key = "answer.unpaid"
	}
	advice, _ := l.lookup(key + ".advice")
	return cmp.Or(l.moneyAdvice(point), advice)
}

// moneyAdvice words the steps that depend on the order's other payments, and returns "" for the rest.
func (l locale) moneyAdvice(point sdk.Point) string {
	switch p := point.Payment; {
	case point.Step == sdk.StepRelease && point.Situation == sdk.SituationHeld:
		return l.say("answer.keep.advice")
	case point.Step == sdk.StepDecide && point.Situation == sdk.SituationUnfinished:
		return l.say("answer.keep_parts.advice")
	case point.Step != sdk.StepGiveBack:
		return ""
	case point.Amount == p.Amount:
		return l.say("answer.give_back.advice", l.through(p), p.TransactionID)
	default:
		return l.say("answer.give_back_part.advice", l.amount(point.Amount), p.TransactionID)
	}
}

func (l locale) amount(m sdk.Money) string {
	if m.Currency == "" {
		return l.say("answer.unknown_amount")
	}
	return l.money(m)
}

// through names a payment among others: "5 000 FCFA through wave-sn".
func (l locale) through(p sdk.Payment) string {
	return l.say("answer.through", l.amount(p.Amount), p.Account)
}

// because ends a sentence with the reason for a hold.
func (l locale) because(reason sdk.Reason, declared sdk.Money) string {
	if _, ok := l.lookup("because." + string(reason)); ok {
		return l.say("because."+string(reason), l.money(declared))
	}
	return l.term("reason", string(reason))
}
