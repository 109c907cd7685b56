package console_test

import (
	"log/slog"
	"net/http"
	"net/url"
	"path"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/console"
)

var seller = console.Access{User: "seller-1", Merchants: []string{"boutique"}, Actions: []console.Action{console.ActionLink}}

// servePage says where the buyer's page is, and moves the console to a process that has
// no accounts, since the fixture's cannot create payments.
func (s *shop) servePage(parts bool) *sdk.Client {
	s.t.Helper()
	client, err := sdk.Open(s.t.Context(), sdk.Config{
		DatabaseURL: s.databaseURL, Logger: slog.New(slog.DiscardHandler), Now: s.Clock.Now,
		Links: sdk.LinkSettings{URL: "https://shop.example/pay", StaffMayAllowParts: parts},
	})
	require.NoError(s.t, err)
	s.t.Cleanup(func() { assert.NoError(s.t, client.Close()) })
	s.console, err = console.New(client, console.Config{
		Prefix: prefix, Now: s.Clock.Now, Authorize: func(*http.Request) (console.Access, error) { return *s.access.Load(), nil },
	})
	require.NoError(s.t, err)
	return client
}

func (s *shop) paymentLinks() []sdk.PaymentLink {
	s.t.Helper()
	list, err := s.Client.Links(s.t.Context(), sdk.LinkQuery{})
	require.NoError(s.t, err)
	return list.Items
}

// sell fills in the form of a new link. changes are names and values in turn.
func (s *shop) sell(form page, changes ...string) page {
	s.t.Helper()
	values := url.Values{"seed": {form.find(`name="seed" value="([^"]*)"`)}, "description": {"Term <1>"}, "price": {"9 000"}, "currency": {"XOF"}}
	for i := 0; i < len(changes); i += 2 {
		values.Set(changes[i], changes[i+1])
	}
	return s.submit(form, values)
}

func TestAFormMakesOneLink(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.signIn(seller)
	assert.Contains(t, s.open(prefix+"/links/new").text(), "Payment links are not set up")
	s.servePage(false)
	form := s.open(s.open(prefix + "/links").link("New link"))
	assert.NotContains(t, form.text(), "Smallest part")

	made := s.sell(form, "minimum_part", "1000").header.Get("Location")
	assert.Equal(t, made, s.sell(form, "minimum_part", "1000").header.Get("Location"), "a double click")
	require.Len(t, s.paymentLinks(), 1)
	link := s.paymentLinks()[0]
	assert.Zero(t, link.MinimumPart)
	shown := s.open(made)
	assert.Contains(t, shown.text(), link.URL)
	share, err := url.Parse(shown.link("Send by WhatsApp"))
	require.NoError(t, err)
	assert.Equal(t, "Term <1> To pay 9 000 FCFA: "+link.URL, plain(share.Query().Get("text")))
	assert.Contains(t, s.open(made, "Accept-Language", "fr").text(), "Envoyer par WhatsApp")

	s.sell(form, "description", "Another pupil, after Back")
	s.sell(s.open(prefix + "/links/new"))
	require.Len(t, s.paymentLinks(), 3)
	assert.Equal(t, link, s.paymentLinks()[2])

	for want, changes := range map[string][]string{
		"already has another amount":  {"link_order", link.Reference, "price", "100"},
		"Choose today or a later day": {"last_day", "2026-03-13"},
		"Enter an amount such as":     {"price", "9.000"},
		"This name is not known":      {"only_account", rival},
	} {
		assert.Contains(t, s.sell(form, changes...).text(), want)
	}
	assert.Len(t, s.paymentLinks(), 3)
}

func TestOnlyThosePermittedSeeALink(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.servePage(false)
	s.signIn(seller)
	form := s.open(prefix + "/links/new")
	made := s.sell(form, "link_order", "ORD-1", "last_day", "2026-03-14").header.Get("Location")
	assert.Equal(t, made, s.search("ORD-1").link("Payment link"))
	cancel := s.open(s.open(made).link("Cancel the link…"))

	s.signIn(admin)
	order := s.search("ORD-1")
	assert.Equal(t, "No payment is confirmed yet: the customer has not finished paying.", order.answer())
	assert.Contains(t, order.text(), "End the order at its link’s date")
	assert.Contains(t, s.search("ord-1").text(), "ORD-1")
	assert.NotContains(t, order.html, path.Base(s.paymentLinks()[0].URL))
	assert.NotContains(t, order.html, "/links")
	for _, refused := range []page{s.open(made), s.open(prefix + "/links"), s.sell(form), s.submit(cancel, because("no"))} {
		assert.Equal(t, http.StatusForbidden, refused.status)
	}

	s.signIn(console.Access{User: "rival-1", Merchants: []string{"rival"}, Actions: seller.Actions})
	assert.Equal(t, http.StatusNotFound, s.open(made).status)
	assert.Equal(t, http.StatusNotFound, s.submit(cancel, because("no")).status)
	assert.NotContains(t, s.open(prefix+"/links").text(), "ORD-1")
	assert.Equal(t, sdk.LinkOpen, s.paymentLinks()[0].State)
}

func TestALinkIsCancelledAndItsPartsKept(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	client := s.servePage(true)
	s.signIn(seller)
	form := s.open(prefix + "/links/new")
	made := s.sell(form, "link_order", "TERM-1", "minimum_part", "1 000").header.Get("Location")
	_, err := client.CreateLink(t.Context(), sdk.LinkRequest{
		Merchant: "boutique", Reference: "TERM-1", Amount: sdk.XOF(9000), MinimumPart: sdk.XOF(1000), Metadata: map[string]string{"pupil": "42"},
	})
	require.NoError(t, err)
	s.expect(wave, "T-1", "TERM-1", 5000)
	s.notify(wave, paid("T-1", "TERM-1", 5000))
	assert.Contains(t, s.open(prefix+"/links").text(), "9 000 FCFA 4 000 FCFA remains")
	assert.Contains(t, s.search("TERM-1").text(), "pupil 42")

	cancel := s.open(s.open(made).link("Cancel the link…"))
	for range 2 {
		assert.Equal(t, made, s.submit(cancel, because("left the school")).header.Get("Location"))
	}
	assert.NotContains(t, s.open(made).html, s.paymentLinks()[0].URL)
	assert.Contains(t, s.sell(form, "link_order", "TERM-1").text(), "ended with only some parts paid")

	s.signIn(support)
	assert.Contains(t, s.open(prefix+"/cases", "Accept-Language", "fr").text(), "Commande terminée sans être soldée")
	assert.Contains(t, s.search("TERM-1").text(), "Link cancelled by seller-1")
	assert.Equal(t, http.StatusSeeOther, s.submit(s.formFor("TERM-1", "Keep the parts"), because("a deposit")).status)
	assert.NotContains(t, s.open(prefix+"/cases").text(), "TERM-1")
}
