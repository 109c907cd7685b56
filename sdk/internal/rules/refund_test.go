package rules

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/paytype"
)

// refundStep is one way to learn of a refund.
type refundStep func(Refundable) (Refund, error)

var errExceeds = errors.New("the row is for more than is left")

func requests(key string) refundStep {
	return func(b Refundable) (Refund, error) { return b.Request(key, "first", "why", noon) }
}

// records takes zero for all that is left.
func records(minor int64, edits ...func(*Record)) refundStep {
	word := Record{Key: DefaultKey, By: "first"}
	if minor != 0 {
		word.Amount = new(xof(minor))
	}
	return func(b Refundable) (Refund, error) { return b.Record(edited(word, edits...), noon) }
}

func underKey(r *Record)  { r.Key = "item-2" }
func inCash(r *Record)    { r.Outside = true }
func byAnother(r *Record) { r.By = "second" }

func lists(rowID string, minor int64) refundStep {
	return func(b Refundable) (Refund, error) {
		if r, reason := b.Listed(ListedRefund{RowID: rowID, Gross: xof(minor), At: noon, Now: noon}); reason == "" {
			return r, nil
		}
		return Refund{}, errExceeds
	}
}

func answers(answer error) refundStep {
	return func(b Refundable) (Refund, error) {
		r, _ := b.Requested()
		r, _ = b.Answered(r.Calling(), answer, noon)
		return r, nil
	}
}

// refundOf applies steps in turn, up to the first that is refused.
func refundOf(p Payment, steps ...refundStep) (Refundable, error) {
	b := Refundable{Payment: p}
	for _, step := range steps {
		r, err := step(b)
		if err != nil {
			return b, err
		}
		b.Payment, r = Apply(b.Payment, r)
		b.Keep(r)
	}
	return b, nil
}

func TestRefundsTakeEffectOnceAndNeverExceedThePayment(t *testing.T) {
	after := func(p Payment, steps ...refundStep) string {
		b, err := refundOf(p, steps...)
		s := fmt.Sprintf("%s, %d back", standing(b.Payment), b.Payment.Refunded)
		for _, r := range b.Refunds {
			s += ", " + string(r.State)
		}
		if errors.Is(err, paytype.ErrNotRefundable) || errors.Is(err, errExceeds) {
			return s + ": no"
		}
		return s + message(err)
	}
	paid, hold, flag := pay(1, credited), pay(1, held(paytype.ReasonWithdrawn)), pay(1, flagged)
	ask, yes, no, timeout := requests(""), answers(nil), answers(paytype.ErrRefused), answers(paytype.ErrUnavailable)
	check(t, []row[string]{
		{"a credit stays", after(paid, ask, yes), "credited, 25000 back, done"},
		{"a whole refund closes a flag", after(flag, records(0)), "credited, 25000 back, done"},
		{"a part leaves the flag", after(flag, records(1)), "credited amount_differs, 1 back, done"},
		{"a hold during the call", after(hold, ask), "refunding withdrawn, 0 back, pending"},
		{"a hold after the call", after(hold, ask, yes), "refunded withdrawn, 25000 back, done"},
		{"a hold after a refusal", after(hold, ask, no), "held withdrawn, 0 back, refused"},
		{"a part leaves the hold", after(hold, records(1)), "held withdrawn, 1 back, done"},
		{"a dismissed payment", after(pay(1, dismissed), records(0)), "refunded, 25000 back, done"},
		{"a received payment makes it wait", after(pay(1), records(0)), "received, 0 back, pending"},
		{"a failure", after(pay(1, failure), ask), "failed, 0 back: no"},
		{"an unconfirmed payment", after(pay(1, unconfirmed), records(0)), "unconfirmed never_confirmed, 0 back: no"},
		{"a copy, requested", after(pay(2, aCopy), ask), "held same_money, 0 back: no"},
		{"a copy, listed", after(pay(2, aCopy), lists("R1", 1)), "held same_money, 0 back: no"},
		{"a dismissed copy, recorded", after(pay(2, aCopy, dismissed), records(0)), "dismissed same_money, 0 back: no"},
		{"an unknown amount is taken from the record", after(pay(1, noAmount, credited), records(7), records(1, underKey)), "credited, 7 back, done: no"},
		{"requested twice", after(paid, ask, ask, yes, ask), "credited, 25000 back, done"},
		{"requested after a part", after(paid, records(1), ask), "credited, 1 back, done: no"},
		{"a key repeats its refusal", after(paid, requests("a"), no, requests("a")), "credited, 0 back, refused"},
		{"a new key asks again", after(paid, requests("a"), no, requests("b")), "credited, 0 back, pending"},
		{"an older key repeats it too", after(paid, requests("a"), no, requests("b"), no, requests("a")), "credited, 0 back, refused"},
		{"cash while the call may have paid", after(paid, ask, timeout, records(0, inCash)), "credited, 0 back, unanswered: no"},
		{"a record settles an unanswered call", after(paid, ask, timeout, records(0)), "credited, 25000 back, done"},
		{"so does a row", after(paid, ask, timeout, lists("R1", price)), "credited, 25000 back, done"},
		{"cash after a refusal", after(paid, ask, no, records(0, inCash)), "credited, 25000 back, refused, done"},
		{"a late yes after a refusal", after(paid, ask, no, yes), "credited, 25000 back, done"},
		{"one person repeats a record", after(paid, records(5), records(5)), "credited, 5 back, done"},
		{"a second person needs a key", after(paid, records(5), records(5, byAnother)), "credited, 5 back, done: no"},
		{"so does another amount", after(paid, records(5), records(6)), "credited, 5 back, done: no"},
		{"a second person needs one after a first with a key", after(paid, records(5, underKey), records(5, byAnother)), "credited, 5 back, done: no"},
		{"one person repeats it without its key", after(paid, records(5, underKey), records(5)), "credited, 5 back, done"},
		{"cash after a row needs a key", after(paid, lists("R1", 5), records(5, inCash)), "credited, 5 back, done: no"},
		{"a request's key records nothing", after(paid, requests("item-2"), no, records(0, underKey)), "credited, 0 back, refused: no"},
		{"a record's key requests nothing", after(paid, ask, timeout, records(0, underKey), requests("item-2")), "credited, 25000 back, done: no"},
		{"a key makes a second refund", after(paid, records(5), records(5, underKey)), "credited, 10 back, done, done"},
		{"a key names one refund", after(paid, records(5, underKey), records(6, underKey)), "credited, 5 back, done: no"},
		{"all that is left", after(paid, records(5), records(0, underKey)), "credited, 25000 back, done, done"},
		{"more than is left", after(paid, records(5), records(price-4, underKey)), "credited, 5 back, done: no"},
		{"another currency", after(pay(1, credited, inEuros), records(5)), "credited, 0 back: no"},
		{"recorded, then listed", after(paid, records(5), lists("R1", 5)), "credited, 5 back, done"},
		{"listed, then recorded", after(paid, lists("R1", 5), records(5)), "credited, 5 back, done"},
		{"one row twice", after(paid, lists("R1", 5), lists("R1", 5)), "credited, 5 back, done"},
		{"two rows", after(paid, lists("R1", 5), lists("R2", 5)), "credited, 10 back, done, done"},
		{"a row is not the cash refund", after(paid, records(5, inCash), lists("R1", 5)), "credited, 10 back, done, done"},
		{"a row for more than is left", after(paid, records(5), lists("R1", price)), "credited, 5 back, done: no"},
	})
}

func TestARefundsIDComesFromTheFactsAlone(t *testing.T) {
	id := func(p Payment, steps ...refundStep) string {
		b, err := refundOf(p, steps...)
		require.NoError(t, err)
		return b.Refunds[len(b.Refunds)-1].PublicID
	}
	paid, ask, no := pay(1, credited), requests(""), answers(paytype.ErrRefused)
	whole, part := id(paid, ask), id(paid, records(5))
	check(t, []row[bool]{
		{"recorded", id(paid, records(0)) == whole, true},
		{"listed", id(paid, lists("R1", price)) == whole, true},
		{"refused, then asked again", id(paid, ask, no, ask) == whole, true},
		{"refused, then listed", id(paid, ask, no, lists("R1", price)) == whole, true},
		{"its payment has another row after a restore", id(pay(1, credited, func(p *Payment) { p.ID = 7 }), ask) == whole, true},
		{"after a refund of another amount", id(paid, records(6), lists("R1", 5)) == part, true},
		{"after a cash refund", id(paid, records(5, inCash), lists("R1", 5)) == part, true},
		{"a second one just like it differs", id(paid, records(5), records(5, underKey)) == part, false},
		{"cash differs", id(paid, records(5, inCash)) == part, false},
		{"another amount differs", part == whole, false},
		{"another transaction differs", id(pay(2, credited), ask) == whole, false},
		{"another account differs", id(pay(1, credited, otherAccount), ask) == whole, false},
	})
}

func TestTheAppHearsOnlyOfMoneyThatItWasGiven(t *testing.T) {
	told := func(p Payment) bool {
		b, err := refundOf(p, records(5))
		require.NoError(t, err)
		return b.Refunds[0].AfterCredit
	}
	check(t, []row[bool]{
		{"credited", told(pay(1, credited)), true},
		{"dead", told(pay(1, in(paytype.StateDead))), false},
		{"adopted", told(pay(1, imported)), false},
	})
	require.Equal(t, pay(1, of(20_000)), ToCredit(pay(1, refunded(5_000))))
}
