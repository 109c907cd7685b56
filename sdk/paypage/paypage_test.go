package paypage_test

import (
	"context"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paypage"
)

func TestOpeningALinkStartsNothing(t *testing.T) {
	s := newSchool(t)
	link := s.link(func(r *sdk.LinkRequest) { r.Accounts = []string{wave} })
	for _, method := range []string{http.MethodGet, http.MethodHead} {
		require.Equal(t, http.StatusOK, s.send(method, link+"?account=wave&remaining=150000", "account=wave").Status)
	}
	require.Equal(t, link+"?lang=en", s.start(link+"?account=wave", ""))
	require.Zero(t, s.providers[wave].Calls())
	require.Empty(t, s.order().Attempts)
}

func TestABuyerReturnsByAnyMethodUnderAnyMount(t *testing.T) {
	s := newSchool(t)
	link := s.link()
	s.start(link, "account=wave")
	page := s.handler(paypage.Config{})
	s.mux.Handle("/a/b/", http.StripPrefix("/a/b", page))
	s.mux.Handle("/c/", http.StripPrefix("/c/", page))
	for _, mount := range []string{"/pay/", "/a/b/", "/c/"} {
		at := s.url + mount + path.Base(link)
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut} {
			for _, rest := range []string{"/return?lang=fr", "/return?lang=fr&token=T", "/return?lang=fr?token=T", "/return/?lang=fr"} {
				r := s.sendNow(method, at+rest, "transaction_id=T&account=wave&amount=1")
				assert.Equal(t, http.StatusSeeOther, r.Status)
				assert.Equal(t, at+"?lang=fr&returned=1", r.Location, method+rest)
			}
		}
		assert.Equal(t, "waiting", s.open(at+"/return").state())
		for _, rest := range []string{"", "/", ".", "?lang=fr?token=T", "?fbclid=1"} {
			assert.Equal(t, "choose", s.open(at+rest).state(), mount+rest)
		}
		assert.Equal(t, at+"?lang=fr", s.start(at+"?lang=fr", "transaction_id=T"), "a provider's POST for a buyer who gave up")
	}
	require.Equal(t, 1, s.creations())
}

func TestOutsideTextStaysText(t *testing.T) {
	s := newSchool(t)
	const text = `"><img src=//x.invalid> & '`
	s.mux.Handle("/other/", s.handler(paypage.Config{Shop: paypage.Shop{Name: text}}))
	link := s.link(func(r *sdk.LinkRequest) { r.Description, r.Reference = text, "<i>" })
	page := s.open(s.url + "/other/" + path.Base(link))
	require.NotRegexp(t, "<img|<i>", page.HTML)
	require.Equal(t, 2, strings.Count(page.text(), text))
}

func TestThePageShowsNoPayerAndNoOtherSitesPayment(t *testing.T) {
	s := newSchool(t)
	link := s.link(inParts, func(r *sdk.LinkRequest) { r.Metadata = map[string]string{"pupil": "pupil-42"} })
	// Another site on the same account has an order of the same name.
	sim := s.providers[wave]
	theirs, err := sim.Create(simulator.Order{Reference: "TERM", Amount: sdk.XOF(77_777)})
	require.NoError(t, err)
	_, err = sim.Pay(theirs.ID)
	require.NoError(t, err)
	webhook, err := sim.Webhook(theirs.ID, simulator.WebhookOptions{})
	require.NoError(t, err)
	_, err = simulator.ToURL(s.url+"/webhooks/wave")(t.Context(), webhook)
	require.NoError(t, err)
	require.NotContains(t, s.open(link).text(), "77 777", "before a worker has held it")
	s.act(paydunya, s.start(link, "account=paydunya&amount=50000"), simulator.ActionPay, 1)

	page := s.open(link + "?phone=770001122")
	require.Equal(t, "choose", page.state())
	require.Contains(t, page.text(), "100 000 FCFA is left")
	require.NotRegexp(t, "77.777|pupil|770001122", page.HTML)
	payments := s.order().Payments
	require.Len(t, payments, 2)
	payer := payments[1].Payer
	for _, detail := range []string{payer.Name, payer.Phone} {
		require.NotEmpty(t, detail)
		require.NotContains(t, page.HTML, detail)
	}

	s.pay(link, "100000")
	require.Equal(t, "paid", s.open(link).state())
}

func TestTheTokenReachesNoLogOrAuditRow(t *testing.T) {
	s := newSchool(t)
	link := s.link(inParts)
	for account, sim := range s.providers {
		sim.SetFaults(simulator.Faults{RefuseCreations: "bad URL " + link + "/return"})
		require.Equal(t, http.StatusServiceUnavailable, s.send(http.MethodPost, link, "account="+account+aPayer).Status)
		sim.SetFaults(simulator.Faults{})
	}
	// Wave's webhook repeats the return URLs.
	s.pay(link, "50000")

	var rows string
	require.NoError(t, s.DB.QueryRowContext(t.Context(), `
		SELECT concat((SELECT string_agg(concat(a, encode(body, 'escape')), ' ') FROM payonce.audit_log a), (SELECT string_agg(error, ' ') FROM payonce.account_health))`).Scan(&rows))
	require.Contains(t, rows, "success_url")
	for _, text := range []string{rows, s.logs.String()} {
		require.Contains(t, text, "bad URL "+s.url+"/pay/REDACTED/return")
		require.NotContains(t, text, path.Base(link))
	}
}

func TestAShopHasItsOwnLook(t *testing.T) {
	s := newSchool(t)
	token, logo := path.Base(s.link()), "\x89PNG\r\n\x1a\n"
	for _, wrong := range []paypage.Shop{{Color: "red;}"}, {Logo: []byte("<svg/>")}, {Logo: []byte(logo + strings.Repeat(" ", 20_000))}} {
		_, err := paypage.New(s.Client, paypage.Config{Shop: wrong})
		require.ErrorIs(t, err, sdk.ErrInvalid)
	}
	shop := paypage.Shop{Color: "#ff7900", Logo: []byte(logo)}
	s.mux.Handle("/one/", s.handler(paypage.Config{Shop: shop}))
	s.mux.Handle("/many/", s.handler(paypage.Config{ShopOf: func(_ context.Context, merchant string) paypage.Shop {
		return paypage.Shop{Name: "The " + merchant, Color: shop.Color, Logo: shop.Logo}
	}}))
	for mount, name := range map[string]string{"/one/": "127.0.0.1", "/many/": "The school"} {
		page := s.open(s.url + mount + token)
		require.Contains(t, page.text(), name)
		require.Contains(t, page.HTML, "--brand:#ff7900")
		require.Contains(t, groups(loaded, page.HTML), token+"/logo")
		require.Equal(t, logo, s.open(s.url+mount+token+"/logo").HTML)
	}
}
