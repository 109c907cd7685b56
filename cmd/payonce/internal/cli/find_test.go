package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/payonce/payonce/sdk"
)

func TestFindListsPaymentsAndUnpaidOrders(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	payment := paid("tx-1", "ORD-1042", sdk.XOF(25000))
	payment.Payer = sdk.Payer{Name: "Awa Koné", Phone: "+2250700000000"}
	s.Notify(payment)
	s.Drain()
	s.declare("tx-2", "WEB-1042", 7000)
	s.Drain()

	assert.Regexp(t, `(?s)ORD-1042 +Awa Koné \+2250700000000 +25000 XOF +credited.*WEB-1042 +- +7000 XOF +declared`, s.run(t, 0, "find", "#1042").stdout)
	assert.NotContains(t, s.run(t, 0, "find", "07", "00", "00", "00", "00").stdout, "WEB-1042")
	assert.JSONEq(t, `{"payments":[],"orders":[],"more":false}`, s.run(t, 0, "find", "moussa", "--json").stdout)
}
