package rules

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/paytype"
)

func TestStartAndCancelAreRefusedOnceMoneyCame(t *testing.T) {
	with := order(try(1)).with
	for _, c := range []struct {
		name          string
		order         Order
		start, cancel error
	}{
		{"unpaid", with(pay(1, failure)), nil, nil},
		{"never declared", order(), nil, paytype.ErrUnknownOrder},
		{"credited", with(pay(1, credited)), paytype.ErrAlreadyPaid, paytype.ErrAlreadyPaid},
		{"about to be credited", with(pay(1)), paytype.ErrAlreadyPaid, paytype.ErrAlreadyPaid},
		{"held", with(pay(1, held(paytype.ReasonAmountDiffers))), paytype.ErrAlreadyPaid, paytype.ErrAlreadyPaid},
		{"unconfirmed", with(pay(1, unconfirmed)), paytype.ErrAlreadyPaid, nil},
		{"refunded", with(pay(1, credited, refunded(price))), nil, nil},
		{"dismissed", with(pay(1, dismissed)), nil, nil},
		{"another site's money", with(pay(2), pay(3, held(paytype.ReasonUndeclared)), pay(4, orderless)), nil, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			require.ErrorIs(t, snapshot(c.order).RefuseStart(Start{}, noon), c.start)
			require.ErrorIs(t, snapshot(c.order).RefuseCancel(), c.cancel)
		})
	}
	require.ErrorIs(t, snapshot(with(), unreadableWebhook).RefuseStart(Start{}, noon), paytype.ErrAlreadyPaid)
	require.NoError(t, snapshot(order().with(pay(2))).RefuseStart(Start{}, noon), "another site's money came before the first attempt")
}

func TestWhenALinkIsGivenOutAgain(t *testing.T) {
	serves := func(o Order, minutesOn time.Duration) bool {
		_, found := o.Serving(try(9), noon.Add(minutesOn*time.Minute))
		return found
	}
	link := func(edits ...func(*Attempt)) Order { return order(edited(try(1, started), edits...)) }
	check(t, []row[bool]{
		{"two minutes are left", serves(link(), 28), true},
		{"one minute is left", serves(link(), 29), false},
		{"it is being created", serves(link(linkless, func(a *Attempt) { a.Creating = true }), 0), true},
		{"its creation died", serves(link(linkless), 0), false},
		{"it failed", serves(link().with(pay(1, failure)), 0), false},
		{"it was withdrawn", serves(link(withdrawn), 0), false},
		{"another amount", serves(link(asking(9)), 0), false},
		{"another payer", serves(link(func(a *Attempt) { a.PayerHash = "x" }), 0), false},
		{"another account", serves(link(func(a *Attempt) { a.AccountKey = "orange" }), 0), false},
	})
}

func TestWhichAttemptsAreWithdrawnAndClosed(t *testing.T) {
	withdraw := func(newPrice paytype.Money) [2][]int64 {
		gone, toClose := order(try(1), try(2, lapsed), try(3, withdrawn), try(4, asking(9))).Withdraw(Terms{Price: newPrice})
		return [2][]int64{attemptIDs(gone), attemptIDs(toClose)}
	}
	check(t, []row[[2][]int64]{
		{"a new price", withdraw(xof(9)), [2][]int64{{1, 2}, {1}}},
		{"cancelling", withdraw(paytype.Money{}), [2][]int64{{1, 2, 4}, {1, 4}}},
	})
}

func TestAnAttemptsReference(t *testing.T) {
	check(t, []row[string]{
		{"in capitals", AttemptReference("ord_1042", "K7Q2MZ4XWA"), "ORD-1042-K7Q2MZ4XWA"},
		{"19 characters of a long one", AttemptReference(strings.Repeat("A", 40), "K7Q2MZ4XWA"), strings.Repeat("A", 19) + "-K7Q2MZ4XWA"},
		{"nothing usable", AttemptReference("é/è", "K7Q2MZ4XWA"), "K7Q2MZ4XWA"},
	})
}
