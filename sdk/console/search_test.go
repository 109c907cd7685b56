package console_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/payonce/payonce/sdk"
)

func TestASearchListsWhatTheCustomerMayMean(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	payment := paid("T-1", "ORD-1042", 25000)
	payment.Receipt, payment.Payer = "MP2603.A1", sdk.Payer{Name: "Awa Koné", Phone: "+2250700000000"}
	s.notify(wave, payment)
	payment.Reference = "THEIRS-1042"
	s.notify(rival, payment)
	s.expect(orange, "T-2", "WEB-1042", 7000)
	s.send(wave, "guess", s.encode(paid("T-9", "1042", 1)))

	for _, said := range []string{"ord-1042", "ORD 1042", "#1042", "1042", "mp2603.a1", "+225 07 00 00 00 00", "07 00 00 00 00 25 000 F", "awa kone"} {
		p := s.search(said)
		assert.Contains(t, p.text(), "ORD-1042 25 000 FCFA Credited Awa Koné +2250700000000 T-1 wave-sn 14 Mar 2026 at 10:30", said)
		assert.NotContains(t, p.text(), "THEIRS", said)
		assert.Contains(t, s.open(p.link("ORD-1042")).answer(), "was credited", said)
	}
	assert.Contains(t, s.search("#1042").text(), "WEB-1042 7 000 FCFA orange-money-sn")

	form := s.formFor("ORD-9999", "Ask about a transaction")
	assert.Equal(t, http.StatusOK, form.status)
	assert.NotContains(t, form.html, "9999", "what was mistyped is not taken for an id")
}
