package console

import (
	"cmp"
	"slices"

	"github.com/payonce/payonce/sdk"
)

// answer is what support tells a customer who says "I paid and got nothing".
type answer struct {
	Tone             tone
	Sentence, Advice string

	// caseID is the case to close next, if there is one.
	caseID string

	// worthChecking means that the provider may know more.
	worthChecking bool
}

func (l locale) answer(o order) answer {
	if p, ok := o.payment(sdk.StateCredited); ok {
		return l.creditedAnswer(o, p)
	}
	if a, ok := l.uncreditedAnswer(o); ok {
		return a
	}
	a := l.unpaidAnswer(o)
	a.worthChecking = true
	return a
}

func (l locale) amountOrUnknown(m sdk.Money) string {
	if m.Currency == "" {
		return l.say("answer.unknown_amount")
	}
	return l.money(m)
}

func (l locale) creditedAnswer(o order, p sdk.Payment) answer {
	amount, when := l.amountOrUnknown(p.Amount), l.moment(cmp.Or(p.CreditedAt, p.ReceivedAt))
	if other, ok := o.payment(sdk.StateDead); ok {
		return answer{Tone: toneBad, Sentence: l.say("answer.second_dead", amount, l.amountOrUnknown(other.Amount)), caseID: o.deadCredit(other)}
	}
	if other, ok := o.payment(sdk.StateReceived); ok {
		return answer{Tone: toneBusy, Sentence: l.say("answer.second_received", amount, l.amountOrUnknown(other.Amount)), Advice: l.say("answer.received.advice")}
	}
	if c, ok := o.openCase(sdk.CaseHeld); ok {
		return answer{Tone: toneWarning, Sentence: l.say("answer.paid_twice", amount, l.amountOrUnknown(c.Amount)), caseID: c.ID}
	}
	if c, ok := o.openCase(sdk.CaseDead); ok {
		return answer{Tone: toneBad, Sentence: l.say("answer.credited_dead", amount), caseID: c.ID}
	}
	if c, ok := o.openCase(sdk.CaseFlagged); ok {
		return answer{Tone: toneWarning, Sentence: l.say("answer.flagged", l.amountOrUnknown(c.Amount), l.because(c.Reason, c.DeclaredAmount)), caseID: c.ID}
	}
	if o.awaits(sdk.EventTask) {
		return answer{Tone: toneBusy, Sentence: l.say("answer.credited_waiting", amount), Advice: l.say("answer.credited_waiting.advice")}
	}
	a := answer{Tone: toneGood, Sentence: l.say("answer.credited", amount, when), Advice: l.say("answer.credited.advice")}
	if len(o.Payments) > 1 {
		a.Advice = l.say("answer.credited.others")
	}
	return a
}

// uncreditedAnswer is about money that came in, or may have, and was not credited.
func (l locale) uncreditedAnswer(o order) (answer, bool) {
	if p, ok := o.payment(sdk.StateDead); ok {
		return answer{Tone: toneBad, Sentence: l.say("answer.dead", l.amountOrUnknown(p.Amount)), caseID: o.deadCredit(p)}, true
	}
	if p, ok := o.payment(sdk.StateReceived); ok {
		return answer{Tone: toneBusy, Sentence: l.say("answer.received", l.amountOrUnknown(p.Amount)), Advice: l.say("answer.received.advice")}, true
	}
	if c, ok := o.openCase(sdk.CaseHeld); ok {
		return answer{Tone: toneWarning, Sentence: l.say("answer.held", l.amountOrUnknown(c.Amount), l.because(c.Reason, c.DeclaredAmount)), caseID: c.ID}, true
	}
	if c, ok := o.openCase(sdk.CaseUnconfirmed); ok {
		return answer{Tone: toneWarning, Sentence: l.say("answer.unconfirmed"), caseID: c.ID, worthChecking: true}, true
	}
	if c, ok := o.openCase(sdk.CaseUnreadable); ok {
		return answer{Tone: toneBad, Sentence: l.say("answer.unreadable"), caseID: c.ID, worthChecking: true}, true
	}
	if _, ok := o.payment(sdk.StateDismissed); ok {
		return answer{Tone: toneNeutral, Sentence: l.say("answer.dismissed"), Advice: l.say("answer.dismissed.advice"), worthChecking: true}, true
	}
	// A state that is newer than this page must not be called unpaid.
	if i := slices.IndexFunc(o.Payments, func(p sdk.Payment) bool { return p.State != sdk.StateFailed }); i >= 0 {
		return answer{Tone: toneNeutral, Sentence: l.say("answer.other", l.term("state", string(o.Payments[i].State)))}, true
	}
	return answer{}, false
}

func (l locale) unpaidAnswer(o order) answer {
	if len(o.Events) == 0 {
		return answer{Tone: toneNeutral, Sentence: l.say("answer.nothing"), Advice: l.say("answer.nothing.advice")}
	}
	advice := l.say("answer.unpaid.advice")
	latest, _ := o.last(sdk.VerdictDeclared, sdk.VerdictHint, sdk.VerdictStale, sdk.VerdictExpired)
	failure, failed := o.payment(sdk.StateFailed)
	_, forged := o.last(sdk.VerdictNotAuthentic)
	switch {
	case failed && (latest.Verdict == sdk.VerdictExpired || !latest.At.After(failure.ReceivedAt)):
		return answer{Tone: toneNeutral, Sentence: l.say("answer.failed", l.moment(failure.ReceivedAt)), Advice: advice}
	case latest.Verdict == sdk.VerdictExpired:
		return answer{Tone: toneNeutral, Sentence: l.say("answer.expired", l.moment(latest.At)), Advice: advice}
	case o.awaits(sdk.EventCheck):
		return answer{Tone: toneBusy, Sentence: l.say("answer.pending"), Advice: l.say("answer.pending.advice")}
	case forged:
		return answer{Tone: toneWarning, Sentence: l.say("answer.refused"), Advice: l.say("answer.refused.advice")}
	default:
		return answer{Tone: toneNeutral, Sentence: l.say("answer.unpaid"), Advice: advice}
	}
}

// because ends a sentence with the reason for a hold.
func (l locale) because(reason sdk.Reason, declared sdk.Money) string {
	if _, ok := l.lookup("because." + string(reason)); ok {
		return l.say("because."+string(reason), l.money(declared))
	}
	return l.term("reason", string(reason))
}
