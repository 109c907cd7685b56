package rules

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/paytype"
)

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// randomOrder lets the rules decide each payment as it comes, and people and providers do the rest at random.
func randomOrder(r *rand.Rand) (OrderSnapshot, Circumstances) {
	d := snapshot(order())
	d.WorkerAlive = r.IntN(4) > 0
	amounts := []int64{price}
	if kind := r.IntN(24); kind == 0 {
		adopted(&d.Order)
	} else if kind <= 8 {
		d.Total, d.Currency, amounts = price, "XOF", []int64{5_000, 10_000, 15_000, price}
		d.Link = Link{ID: int64(kind % 2), Amount: price, Currency: "XOF"}
	}
	var asked [5]int64
	for i := range asked {
		asked[i] = oneOf(r, amounts...)
	}
	for n := range int64(r.IntN(5)) {
		a := try(n+1, asking(asked[n]))
		if r.IntN(6) > 0 {
			d.Attempts = append(d.Attempts, edited(a, oneOf(r, lapsed, lapsed, withdrawn, started, closed, closed)))
		}
		if r.IntN(3) == 0 {
			verdict := oneOf(r, paytype.VerdictPending, paytype.VerdictUnavailable, paytype.VerdictCredentialsRefused, paytype.VerdictUnsupported)
			d.Answers = append(d.Answers, Answer{Subject: a.Subject, Verdict: verdict})
		}
		if r.IntN(4) == 0 {
			d.Checks = append(d.Checks, OpenCheck{Subject: a.Subject, Asked: true})
		}
	}
	for n := range int64(r.IntN(5)) {
		p := pay(n+1, oneOf(r, of(asked[n]), of(asked[n]), of(asked[n]), of(asked[n]), of(20_000), of(5_000), of(30_000), inEuros, failure, failure, unconfirmed, aCopy))
		if p.State == paytype.StateReceived && r.IntN(8) > 0 {
			p = d.Policy.Decide(d.Order, p)
		}
		switch {
		case p.State == paytype.StateCredited && r.IntN(8) == 0:
			p.State, p.Reason, p.Part, p.Remaining = paytype.StateDead, paytype.ReasonHandlerFailed, false, 0
		case (p.State == paytype.StateHeld || p.State == paytype.StateUnconfirmed) && r.IntN(4) == 0:
			p = Dismissed(p)
		case p.State == paytype.StateHeld && !p.Repeats() && r.IntN(5) == 0:
			p = d.Policy.Decide(d.Order, Released(p))
		}
		d.Payments = append(d.Payments, p)
		if p.Completes() && !d.MarkedPaid {
			d.MarkedPaid, d.PaidBy = true, p.ID
		}
	}
	if d.InParts() && !d.MarkedPaid && r.IntN(3) == 0 {
		cancelledAt(noon)(&d.Order)
		d.Link.CancelledAt = noon
	}
	d.Link.ExpiresAt = noon
	d.MarkedExpired = d.Expires(noon) && r.IntN(2) == 0

	var around Circumstances
	for i := range d.Payments {
		p := &d.Payments[i]
		if BroughtMoney(p.State, p.Reason) && p.State != paytype.StateReceived && r.IntN(3) == 0 {
			d.Refunds = append(d.Refunds, refundAtRandom(r, p))
		}
		kind := CaseOf(*p)
		if p.State == paytype.StateDead {
			kind = paytype.CaseDead
		}
		if kind != "" {
			around.Cases = append(around.Cases, OpenCase{ID: fmt.Sprint("case-", p.ID), Subject: p.Subject, Kind: kind, Reason: p.Reason})
		}
	}
	if _, kept := d.Unfinished(); kept.Minor > 0 {
		around.Cases = append(around.Cases, OpenCase{ID: "case-parts", Subject: subject(""), Kind: paytype.CaseFlagged, Reason: paytype.ReasonPartlyPaid})
	}
	return d, around
}

func refundAtRandom(r *rand.Rand, p *Payment) Refund {
	refund := Refund{ID: p.ID, PaymentID: p.ID, Source: paytype.RefundRequested, State: paytype.RefundDone, Amount: p.Amount, Currency: p.Currency}
	refund.AfterCredit = p.State == paytype.StateCredited
	uncredited := paytype.StateRefunded
	switch r.IntN(4) {
	case 0:
		refund.State, uncredited = oneOf(r, paytype.RefundPending, paytype.RefundUnanswered), paytype.StateRefunding
	case 1, 2:
		p.Refunded = p.Amount
	default:
		refund.Amount, uncredited = p.Amount*2/5, p.State
		p.Refunded = refund.Amount
	}
	if !refund.AfterCredit {
		p.State = uncredited
	}
	return refund
}

func TestEveryOrderGetsATrueAnswer(t *testing.T) {
	seen := make(map[string]int)
	for seed := range uint64(20_000) {
		d, around := randomOrder(rand.New(rand.NewPCG(seed, 0)))
		answer := d.Answer(around)
		if fault := faultOf(d, around, answer); fault != "" {
			t.Fatalf("seed %d: %s\norder: %+v\nanswer: %+v", seed, fault, d, answer)
		}
		seen[string(answer.Points[0].Situation)]++
		seen[string(answer.Next.Step)]++
	}
	for _, want := range []string{
		"unknown", "awaiting_buyer", "no_answer", "unpaid", "expired", "cancelled", "unconfirmed", "paid", "paid_before", "crediting", "credit_failed",
		"paid_twice", "held", "undeclared", "same_money", "dismissed", "refunding", "refunded", "release", "give_back", "decide",
		"partly_paid", "unfinished",
	} {
		require.Greater(t, seen[want], 10, "too few random orders came to %s", want)
	}
}

// faultOf returns the first promise that an answer breaks, or "".
func faultOf(d OrderSnapshot, around Circumstances, a OrderAnswer) string {
	s := d.Status()
	is := func(situations ...paytype.Situation) bool { return slices.Contains(situations, a.Points[0].Situation) }
	tells := func(fits func(Point) bool) bool { return slices.ContainsFunc(a.Points, fits) }

	// staying is the order's money that is accepted or that the answer says to keep, once its advice is followed.
	var kept, accepted, staying, released int64
	var moneyIsHere, givesBack, foreignCredit bool
	for _, p := range s.Payments {
		i := slices.IndexFunc(a.Points, func(point Point) bool { return point.PaymentID == p.ID })
		if (i < 0) != (p.State == paytype.StateFailed) {
			return "a payment is not told of, or a failure is"
		}
		if i < 0 || !s.owns(p) || p.Status != paytype.StatusSucceeded || p.Repeats() {
			continue
		}
		point, left := a.Points[i], p.Amount-p.Refunded
		moneyIsHere = moneyIsHere || left > 0
		isAccepted := p.State == paytype.StateCredited || p.State == paytype.StateReceived || p.State == paytype.StateDead
		if point.Step == paytype.StepGiveBack && (point.Amount.Minor <= 0 || point.Amount.Minor > left) {
			return "it gives back nothing, or more than is left"
		}
		if p.Currency != s.Received.Currency {
			foreignCredit = foreignCredit || isAccepted
			continue
		}
		kept += left
		if slices.ContainsFunc(d.Refunds, func(r Refund) bool { return r.PaymentID == p.ID && r.Open() }) {
			left = 0
		}
		switch {
		case isAccepted:
			accepted, staying = accepted+p.Amount, staying+left
		case point.Step == paytype.StepRelease:
			staying, released = staying+left, released+left
		case point.Step == paytype.StepGiveBack:
			staying, givesBack = staying+left-point.Amount.Minor, true
		}
	}
	unheard := slices.ContainsFunc(s.Attempts, func(at AttemptStatus) bool {
		silent := at.Answer.Verdict == paytype.VerdictUnavailable || at.Answer.Verdict == paytype.VerdictCredentialsRefused
		return at.State != paytype.AttemptPaid && (silent || (at.Asked && !d.WorkerAlive && at.Answer.Verdict != paytype.VerdictUnsupported))
	})
	priced := s.Due.Minor > 0 && !foreignCredit && (!d.MarkedPaid || d.PaidBy != 0)
	saysUnpaid := is(paytype.SituationUnknown, paytype.SituationAwaitingBuyer, paytype.SituationUnpaid, paytype.SituationExpired)

	switch {
	case a.Kept.Minor != kept:
		return "what is kept is not what came less what went back"
	case moneyIsHere && (saysUnpaid || is(paytype.SituationCancelled, paytype.SituationNoAnswer, paytype.SituationRefunded)):
		return "money came and is still here, and the answer does not begin with it"
	case unheard && saysUnpaid:
		return "it says unpaid, though a question got no answer"
	case (a.Unanswered != "") != tells(func(p Point) bool { return p.Situation == paytype.SituationNoAnswer }):
		return "no answer, and no why; or the reverse"
	case is(paytype.SituationPaid, paytype.SituationPaidBefore) && s.State != paytype.OrderPaid:
		return "it says paid of an order that is not"
	case s.State == paytype.OrderPaid && (saysUnpaid || is(paytype.SituationDismissed, paytype.SituationRefunded, paytype.SituationUnconfirmed)):
		return "it hides that the order is paid"
	case is(paytype.SituationPartlyPaid) && (s.State != paytype.OrderPartlyPaid || a.Short != s.Remaining):
		return "it asks for more of an order that takes none, or not for what remains"
	case a.Points[0].Beside:
		return "it begins with a payment that is not the order's"
	case priced && givesBack && staying < min(s.Due.Minor, accepted):
		return "it gives back money that the order needs"
	case priced && released > 0 && staying > s.Due.Minor:
		return "it keeps more than the price"
	case !slices.Contains(a.Points, a.Next):
		return "the next step is about nothing that is told"
	case slices.ContainsFunc(around.Cases, func(c OpenCase) bool { return !tells(func(p Point) bool { return p.CaseID == c.ID }) }):
		return "a payment's case is left out"
	default:
		return ""
	}
}
