package rules

import (
	"testing"

	"github.com/payonce/payonce/sdk/paytype"
)

func TestWhichMoneyIsKept(t *testing.T) {
	check(t, []row[bool]{
		{"held", pay(1, held(paytype.ReasonWithdrawn)).Kept(), true},
		{"of an unknown amount", pay(1, noAmount).Kept(), true},
		{"refunded in part", pay(1, refunded(price-1)).Kept(), true},
		{"refunded whole", pay(1, refunded(price)).Kept(), false},
		{"dismissed", pay(1, dismissed).Kept(), false},
		{"failed", pay(1, failure).Kept(), false},
		{"unconfirmed", pay(1, unconfirmed).Kept(), false},
	})
}
