package console_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/console"
)

func TestNewNamesWhatIsWrongWithTheConfig(t *testing.T) {
	t.Parallel()
	_, err := console.New(&sdk.Client{}, console.Config{})
	require.ErrorIs(t, err, sdk.ErrInvalid)
	require.ErrorContains(t, err, "Authorize")

	authorize := func(*http.Request) (console.Access, error) { return admin, nil }
	_, err = console.New(nil, console.Config{Authorize: authorize})
	require.ErrorContains(t, err, "client")
	for _, bad := range []string{"admin", "//", "//host", "/a/../b", "https://host/admin", "/a?b", `/\host`, "/admin/*"} {
		_, err = console.New(&sdk.Client{}, console.Config{Authorize: authorize, Prefix: bad})
		assert.ErrorContains(t, err, "Prefix", bad)
	}
}

func TestAnyPrefixWorksWhetherOrNotItIsStripped(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.notify(wave, paid("T-1", "ORD-1", 5000))
	for _, at := range []string{"", "/payments", "/payments/", "/a/b/cases", "/opérations"} {
		handler, base := s.newConsole(console.Config{Prefix: at}), strings.TrimSuffix(at, "/")
		whole, stripping := http.NewServeMux(), http.NewServeMux()
		whole.Handle(base+"/", handler)
		stripping.Handle(base+"/", http.StripPrefix(base, handler))

		for name, router := range map[string]http.Handler{"whole": whole, "stripping": stripping} {
			open := func(target string) page { return fetch(t, router, http.MethodGet, target, nil) }
			home := open(base + "/")
			assert.Contains(t, home.text(), "Needs your attention", "%s at %s", name, at)
			assert.Contains(t, open(open(home.link("Payments")).link("ORD-1")).answer(), "credited", "%s at %s", name, at)
			assert.Equal(t, http.StatusNotFound, open(base+"/nowhere").status)
		}
	}
	assert.Equal(t, prefix+"/search?merchant=boutique&q=ORD-1", s.open("/payments").link("ORD-1"), "behind a proxy that strips the prefix")
}

func TestRefusalsShowNoPayment(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.underpay(wave, "ORD-1")
	var log bytes.Buffer
	for _, c := range []struct {
		access console.Access
		err    error
		status int
	}{
		{admin, fmt.Errorf("no cookie: %w", console.ErrNotSignedIn), http.StatusUnauthorized},
		{admin, console.ErrForbidden, http.StatusForbidden},
		{admin, errors.New("session store down"), http.StatusInternalServerError},
		{console.Access{}, nil, http.StatusForbidden},
		{console.Access{User: "support-1", Actions: console.AllActions()}, nil, http.StatusForbidden},
	} {
		handler := s.newConsole(console.Config{
			Logger:    slog.New(slog.NewTextHandler(&log, nil)),
			Authorize: func(*http.Request) (console.Access, error) { return c.access, c.err },
		})
		for _, path := range []string{"/", "/cases", "/payments", "/search?q=ORD-1", "/check", "/closed", "/refused", "/books", "/payments.csv", "/group/dismiss"} {
			p := fetch(t, handler, http.MethodGet, path, nil)
			assert.Equal(t, c.status, p.status, path)
			assert.NotRegexp(t, "FCFA|wave-sn|session store", p.html)
		}
	}
	assert.Contains(t, log.String(), "session store down")
}

func TestSignInGetsTheRequestAsItCame(t *testing.T) {
	t.Parallel()
	handler, err := console.New(&sdk.Client{}, console.Config{
		Prefix:    prefix,
		Authorize: func(*http.Request) (console.Access, error) { return console.Access{}, console.ErrNotSignedIn },
		SignIn: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/login?next="+r.URL.Path, http.StatusSeeOther)
		}),
	})
	require.NoError(t, err)
	assert.Equal(t, "/login?next="+prefix+"/cases", fetch(t, handler, http.MethodGet, prefix+"/cases", nil).header.Get("Location"))
}

func TestAMerchantNeitherSeesNorTouchesAnother(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.underpay(rival, "THEIRS")
	s.signIn(admin)
	form := s.formFor("THEIRS", "Release")
	assert.Contains(t, s.open(prefix).text(), "Running workers")

	s.signIn(support)
	for _, path := range []string{"/", "/cases", "/payments", "/payments.csv?merchant=rival", "/group/dismiss", "/books", "/cases?merchant=rival", "/?account=" + rival, "/check", "/search?q=THEIRS", "/search?q=THEIRS&merchant=rival", "/payments?account=" + rival} {
		assert.NotRegexp(t, "FCFA|rival-wave|T-THEIRS|worker is|Running workers", s.open(prefix+path).text(), path)
	}
	assert.Equal(t, http.StatusNotFound, s.submit(form, because("mine now")).status)
	assert.Equal(t, http.StatusNotFound, s.submit(s.open(prefix+"/check"), url.Values{"account": {rival}, "reference": {"THEIRS"}, "why": {"x"}}).status)
	assert.Empty(t, s.credits("THEIRS"))
}

func TestPagesAreNotStoredAndLoadNothing(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	for _, path := range []string{"/", "/nowhere"} {
		p := s.open(prefix + path)
		assert.Equal(t, "no-store", p.header.Get("Cache-Control"))
		assert.Regexp(t, `^default-src 'none'; style-src 'sha256-[^']+'; .*frame-ancestors 'none'$`, p.header.Get("Content-Security-Policy"))
		assert.NotRegexp(t, `<script|<link|src=|url\(|https?:`, p.html)
	}
}

func TestTheLanguageFollowsTheBrowserUntilItIsSwitched(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	for header, want := range map[string]string{"": "en", "fr-SN": "fr", "wo, fr;q=0.8, en;q=0.5": "fr", "en-GB, fr;q=0.9": "en", "de": "en", ";;;": "en"} {
		assert.Equal(t, want, s.open(prefix+"/cases", "Accept-Language", header).find(`<html lang="(\w+)"`), header)
	}

	switched := s.open(s.search("ORD-1").link("FR"), "Accept-Language", "en")
	assert.Equal(t, "Aucun résultat pour cette recherche.", switched.answer())
	cookie, err := http.ParseSetCookie(switched.header.Get("Set-Cookie"))
	require.NoError(t, err)
	assert.Equal(t, prefix, cookie.Path)
	assert.Contains(t, s.open(prefix, "Accept-Language", "en", "Cookie", cookie.Name+"="+cookie.Value).text(), "Accueil")
}
