package console

import (
	"cmp"
	"slices"

	"github.com/payonce/payonce/sdk"
)

// answer is an order's status in the words that support tells a customer.
type answer struct {
	Tone             tone
	Sentence, Advice string

	// about is the case to close next, if there is one.
	about sdk.Case
}

// order is a timeline that has a status. Only the status says where the order
// stands; the rest supplies times and names.
type order struct {
	sdk.OrderStatus
	timeline sdk.Timeline

	// strays are the held payments that only name the order. Payments leaves them out.
	strays []sdk.Payment
}

func newOrder(timeline sdk.Timeline) order {
	o := order{OrderStatus: *timeline.Status, timeline: timeline}
	o.Payments = nil
	for _, p := range timeline.Status.Payments {
		switch stray := p.Reason == sdk.ReasonUndeclared || p.Reason == sdk.ReasonSameMoney; {
		case stray && p.State == sdk.StateHeld:
			o.strays = append(o.strays, p)
		// Of a reference that was never declared, such a payment is all there is to tell.
		case !stray || o.Due.Currency == "":
			o.Payments = append(o.Payments, p)
		}
	}
	return o
}

// payments returns those in a state, oldest first.
func (o order) payments(state sdk.State) []sdk.Payment {
	return slices.DeleteFunc(slices.Clone(o.Payments), func(p sdk.Payment) bool { return p.State != state })
}

// caseOf returns the case that stands in the way of a payment, if it has opened.
func (o order) caseOf(p sdk.Payment) sdk.Case {
	return o.firstCase(func(c sdk.Case) bool {
		return c.AccountKey == p.AccountKey && c.TransactionID == p.TransactionID && c.Reason == p.Reason
	})
}

func (o order) caseOfKind(kind sdk.CaseKind) sdk.Case {
	return o.firstCase(func(c sdk.Case) bool { return c.Kind == kind })
}

func (o order) caseOfReason(reason sdk.Reason) sdk.Case {
	return o.firstCase(func(c sdk.Case) bool { return c.Reason == reason })
}

func (o order) firstCase(fits func(sdk.Case) bool) sdk.Case {
	if i := slices.IndexFunc(o.timeline.Cases, fits); i >= 0 {
		return o.timeline.Cases[i]
	}
	return sdk.Case{}
}

func (l locale) stateAnswer(o order) answer {
	switch o.State {
	case sdk.OrderPaid:
		return l.paidAnswer(o)
	case sdk.OrderAttention:
		return l.attentionAnswer(o)
	case sdk.OrderPending:
		a := answer{Tone: toneWarning, Sentence: l.say("answer.pending", l.term("waiting", string(o.Waiting)))}
		if a.Advice, _ = l.lookup("waiting." + string(o.Waiting) + ".advice"); o.Waiting == sdk.WaitingForBuyer {
			a.Tone = toneBusy
		}
		return a
	case sdk.OrderRefunded:
		if len(o.payments(sdk.StateRefunding)) > 0 {
			return answer{Tone: toneBusy, Sentence: l.say("answer.refunding", l.amount(o.Received))}
		}
		return answer{Tone: toneNeutral, Sentence: l.say("answer.refunded", l.amount(o.Received))}
	case sdk.OrderCancelled:
		if len(o.payments(sdk.StateDismissed)) > 0 {
			return answer{Tone: toneNeutral, Sentence: l.say("answer.dismissed"), Advice: l.say("answer.dismissed.advice")}
		}
		return answer{Tone: toneNeutral, Sentence: l.say("answer.cancelled"), Advice: l.say("answer.unpaid.advice")}
	case sdk.OrderExpired, sdk.OrderUnpaid:
		return answer{Tone: toneNeutral, Sentence: l.say("answer." + string(o.State)), Advice: l.say("answer.unpaid.advice")}
	case sdk.OrderUnknown:
		if c := o.caseOfKind(sdk.CaseDifference); c.ID != "" {
			return answer{Tone: toneWarning, Sentence: l.say("answer.difference", l.term("reason", string(c.Reason)), l.amount(c.Amount)), about: c}
		}
		return answer{Tone: toneNeutral, Sentence: l.say("answer.unknown"), Advice: l.say("answer.unknown.advice")}
	default:
		return answer{Tone: toneNeutral, Sentence: l.say("answer.other", l.term("order", string(o.State)))}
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

func (l locale) paidAnswer(o order) answer {
	credited, received := o.payments(sdk.StateCredited), o.payments(sdk.StateReceived)
	switch {
	case len(credited) > 0:
		if a, found := l.secondPayment(o, credited[0]); found {
			return a
		}
		return l.creditedAnswer(o, credited[len(credited)-1])
	case len(received) > 0:
		return answer{Tone: toneBusy, Sentence: l.say("answer.received", l.amount(received[0].Amount)), Advice: l.say("answer.received.advice")}
	default:
		return answer{Tone: toneGood, Sentence: l.say("answer.paid_before")}
	}
}

// secondPayment is about money that came beside a credit, and is not credited.
func (l locale) secondPayment(o order, credited sdk.Payment) (answer, bool) {
	first := l.through(credited)
	if dead := o.payments(sdk.StateDead); len(dead) > 0 {
		return answer{Tone: toneBad, Sentence: l.say("answer.second_dead", first, l.through(dead[0])), about: o.caseOf(dead[0])}, true
	}
	if received := o.payments(sdk.StateReceived); len(received) > 0 {
		return answer{Tone: toneBusy, Sentence: l.say("answer.second_received", first, l.through(received[0])), Advice: l.say("answer.received.advice")}, true
	}
	held := o.payments(sdk.StateHeld)
	if len(held) == 0 {
		return answer{}, false
	}
	p := held[0]
	a := answer{Tone: toneWarning, Sentence: l.say("answer.second_held", first, l.through(p), l.because(p.Reason, p.DeclaredAmount)), about: o.caseOf(p)}
	if p.Reason == sdk.ReasonOrderAlreadyPaid {
		a.Sentence, a.Advice = l.say("answer.paid_twice", first, l.through(p)), l.say("answer.paid_twice.advice", l.through(p), p.TransactionID)
	}
	return a, true
}

func (l locale) creditedAnswer(o order, last sdk.Payment) answer {
	amount := l.amount(last.Amount)
	if o.Credited.Minor > 0 {
		amount = l.money(o.Credited)
	}
	a := answer{Tone: toneGood, Sentence: l.say("answer.credited", amount, l.moment(cmp.Or(last.CreditedAt, last.ReceivedAt))), Advice: l.say("answer.credited.advice")}
	flagged := o.firstCase(func(c sdk.Case) bool { return c.Kind == sdk.CaseFlagged && c.Reason != sdk.ReasonRefundUnhandled })
	switch dead := o.caseOfKind(sdk.CaseDead); {
	case last.Source == sdk.SourceImport:
		a.Sentence = l.say("answer.paid_before")
	case dead.ID != "":
		a = answer{Tone: toneBad, Sentence: l.say("answer.credited_dead", amount), about: dead}
	case flagged.ID != "":
		a = answer{Tone: toneWarning, Sentence: l.say("answer.flagged", l.amount(flagged.Amount), l.because(flagged.Reason, flagged.DeclaredAmount)), about: flagged}
	case len(o.timeline.Tasks) > 0:
		a = answer{Tone: toneBusy, Sentence: l.say("answer.credited_waiting", amount), Advice: l.say("answer.credited_waiting.advice")}
	case len(o.Payments) > 1:
		a.Advice = l.say("answer.credited.others")
	}
	if short := o.Due.Minor - o.Credited.Minor; short > 0 && o.Credited.Minor > 0 {
		a.Sentence += " " + l.say("answer.shortfall", l.money(sdk.Money{Minor: short, Currency: o.Due.Currency}), l.money(o.Due))
	}
	if o.Refunded.Minor > 0 {
		a.Sentence += " " + l.say("answer.part_refunded", l.money(o.Refunded))
	}
	return a
}

func (l locale) attentionAnswer(o order) answer {
	dead, held, unconfirmed := o.payments(sdk.StateDead), o.payments(sdk.StateHeld), o.payments(sdk.StateUnconfirmed)
	switch unreadable := o.caseOfKind(sdk.CaseUnreadable); {
	case len(dead) > 0:
		return answer{Tone: toneBad, Sentence: l.say("answer.dead", l.amount(dead[0].Amount)), about: o.caseOf(dead[0])}
	case len(held) > 1 && o.Due.Currency != "" && o.Received == o.Due && len(held) == len(o.Payments)-len(o.payments(sdk.StateFailed)):
		return answer{Tone: toneWarning, Sentence: l.say("answer.in_parts", l.money(o.Due), l.number(len(held))), Advice: l.say("answer.in_parts.advice"), about: o.caseOf(held[0])}
	case len(held) > 0:
		p := held[0]
		return answer{Tone: toneWarning, Sentence: l.say("answer.held", l.amount(p.Amount), l.because(p.Reason, p.DeclaredAmount)), about: o.caseOf(p)}
	case len(unconfirmed) > 0 && unconfirmed[0].Reason == sdk.ReasonUnknownStatus:
		return answer{Tone: toneWarning, Sentence: l.say("answer.unknown_status"), about: o.caseOf(unconfirmed[0])}
	case len(unconfirmed) > 0:
		return answer{Tone: toneWarning, Sentence: l.say("answer.unconfirmed"), about: o.caseOf(unconfirmed[0])}
	case unreadable.ID != "":
		return answer{Tone: toneBad, Sentence: l.say("answer.unreadable"), about: unreadable}
	case len(o.payments(sdk.StateRefunding)) > 0:
		return answer{Tone: toneBusy, Sentence: l.say("answer.refunding", l.amount(o.Received))}
	case len(o.strays) > 0:
		return answer{Tone: toneWarning, Sentence: l.say("answer.nothing_credited"), about: o.caseOf(o.strays[0])}
	default:
		return answer{Tone: toneWarning, Sentence: l.say("answer.attention"), about: o.firstCase(func(sdk.Case) bool { return true })}
	}
}

// because ends a sentence with the reason for a hold.
func (l locale) because(reason sdk.Reason, declared sdk.Money) string {
	if _, ok := l.lookup("because." + string(reason)); ok {
		return l.say("because."+string(reason), l.money(declared))
	}
	return l.term("reason", string(reason))
}
