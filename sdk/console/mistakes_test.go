package console_test

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/console"
)

func TestOrdinaryMistakesAreToldInFrench(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.signIn(console.Access{User: "owner", AllMerchants: true, Actions: slices.Concat(support.Actions, treasurer.Actions, accountant.Actions)})
	s.notify(wave, paid("T-1", "PAID", 5000))
	s.leaveUnconfirmed(sdk.Ref{Reference: "ORD-1"})
	release := s.formFor("ORD-1", "Release")
	releaseAs := func(id string) url.Values {
		return url.Values{"amount": {"5000"}, "currency": {"XOF"}, "transaction_id": {id}}
	}

	for _, c := range []struct {
		form  page
		typed url.Values
		says  string
	}{
		{release, releaseAs("T-1"), "appartient à la commande « PAID »"},
		{release, releaseAs(strings.Repeat("x", 300)), "au plus 255 caractères"},
		{release, releaseAs("a\x00"), "caractère illisible"},
		{release, releaseAs("a\xff"), "caractère illisible"},
		{s.formFor("PAID", "Record a refund"), url.Values{"refunded": {"6000"}, "channel": {"outside"}}, "il ne reste que 5000 XOF"},
		{s.open(prefix + "/check"), url.Values{"transaction_id": {"T-1"}}, "Choisissez le compte"},
		{s.open(prefix + "/check"), url.Values{"account": {wave}, "reference": {strings.Repeat("x", 300)}}, "au plus 255 caractères"},
	} {
		c.typed.Set("why", "x")
		refused := s.submit(c.form, c.typed, "Accept-Language", "fr")
		assert.Equal(t, http.StatusUnprocessableEntity, refused.status, c.says)
		assert.Contains(t, refused.text(), c.says)
		assert.NotContains(t, refused.html, `<code lang="en">`, c.says)
	}
	for file, says := range map[string]string{"%PDF-1.7": "This kind of file cannot be read", "a,b\n1,2\n": "header is not recognised"} {
		assert.Contains(t, s.upload(file, "columns", "").text(), says)
	}
	assert.NotContains(t, s.open(prefix+"/reconcile", "Accept-Language", "fr").text(), "--")
}
