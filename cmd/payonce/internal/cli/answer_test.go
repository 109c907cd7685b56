package cli_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

func TestShowWordsTheOrdersStatus(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.declare("tx-most", "PARTS", 25000)
	s.pay("tx-most", "PARTS", 20000)
	s.declare("tx-rest", "PARTS", 25000)
	s.pay("tx-rest", "PARTS", 5000)
	s.declare("tx-failed", "AGAIN", 5000)
	s.Notify(sdk.Transaction{Ref: sdk.Ref{TransactionID: "tx-failed", Reference: "AGAIN"}, Status: sdk.StatusFailed})
	s.declare("tx-gone", "GONE", 5000)
	require.NoError(t, s.Client.Cancel(t.Context(), sdk.OrderRef{Reference: "GONE"}))
	s.declare("tx-whole", "WHOLE", 25000)
	s.pay("tx-whole", "WHOLE", 20000)
	s.run(t, 0, "release", "tx-whole", "--why", "the rest follows")
	s.pay("tx-balance", "WHOLE", 5000)
	s.run(t, 0, "release", "tx-balance", "--why", "the rest")
	s.declare("tx-less", "LESS", 25000)
	s.pay("tx-less", "LESS", 24000)
	s.run(t, 0, "release", "tx-less", "--why", "a discount")
	s.buy("tx-back", "BACK")
	s.run(t, 0, "refund", "tx-back", "--record", "--outside", "--why", "cash")
	s.Clock.Add(time.Minute)
	s.Drain()
	s.declare("tx-again", "AGAIN", 5000)
	s.declare("tx-declared", "SHORT", 25000)
	s.Notify(paid("tx-short", "SHORT", sdk.XOF(100)))

	for _, c := range []struct{ id, outcome, state, says, next string }{
		{"PARTS", "held", "attention", "paid in parts: 25000 XOF of 25000 XOF has come", "the order needs this money"},
		{"WHOLE", "credited", "paid", "paid in parts, and all 25000 XOF is credited", ""},
		{"LESS", "credited", "paid", "The order was for 25000 XOF", ""},
		{"BACK", "credited", "refunded", "Refunded: 5000 XOF", ""},
		{"AGAIN", "pending", "pending", "no worker runs to ask the provider", "the customer may have paid"},
		{"GONE", "unpaid", "cancelled", "the order was cancelled", "payonce check"},
		{"tx-short", "held", "pending", "a worker will hold 100 XOF", "payonce doctor"},
	} {
		document := decode[struct {
			Outcome, Answer, Next string
			Order                 struct{ State string }
		}](t, s.run(t, 0, "show", c.id, "--json"))
		assert.Equal(t, c.outcome, document.Outcome, c.id)
		assert.Equal(t, c.state, document.Order.State, c.id)
		assert.Contains(t, document.Answer, c.says)
		assert.Contains(t, document.Next, c.next)
	}
}

func TestShowAddsUpAnOrdersMoney(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	for order, c := range map[string]struct{ refundOf, amount, says, next string }{
		"A": {"2", "25000", "^Paid and credited.*In all, 50000 XOF was paid and 25000 XOF went back, so 25000 XOF is kept", "^$"},
		"B": {"2", "10000", "40000 XOF is kept", "^give back 15000 XOF.*--amount 15000"},
		"E": {"2", "12500", "37500 XOF is kept", "^give back 12500 XOF"},
		"C": {"1", "25000", "is held.*Another payment was refunded", "keep it.*payonce release"},
	} {
		s.declare(order+"1", order, 25000)
		s.declare(order+"2", order, 25000)
		s.pay(order+"1", order, 25000)
		s.pay(order+"2", order, 25000)
		s.run(t, 0, "refund", order+c.refundOf, "--record", "--amount", c.amount, "--why", "paid twice")
		s.Drain()
		answer := s.answer(order)
		assert.Regexp(t, c.says, answer.Answer)
		assert.Regexp(t, c.next, answer.Next)
		if _, command, found := strings.Cut(answer.Next, "record that with payonce "); found {
			s.run(t, 0, strings.Fields(command)...)
			s.Drain()
			assert.Contains(t, s.answer(order).Answer, "so 25000 XOF is kept")
		}
	}

	s.declare("open", "D", 25000)
	s.declare("short", "D", 25000)
	s.pay("short", "D", 20000)
	s.run(t, 0, "dismiss", "short", "--why", "too little")
	assert.Regexp(t, "^Money came.*was dismissed.*[Aa]nother attempt", s.answer("D").Answer)
}
