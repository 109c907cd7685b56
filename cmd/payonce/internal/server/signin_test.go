package server_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"github.com/payonce/payonce/cmd/payonce/internal/server"
)

const password = "un mot de passe assez long é"

const users = `trusted_proxies: [127.0.0.1]
console:
  session_secret: 0123456789abcdef0123456789abcdef
  users:
    reader: {password_hash: "${HASH}", merchants: [shop]}
    helper: {password_hash: "${HASH}", merchants: [shop], roles: [support]}
    cashier: {password_hash: "${HASH}", merchants: [shop], roles: [refunds]}
`

func (r *rig) hashPassword() {
	hash, err := bcrypt.GenerateFromPassword([]byte(password), 10)
	require.NoError(r.t, err)
	r.set("HASH", string(hash))
}

func newConsoleRig(t *testing.T) *rig {
	r := newRig(t)
	r.file += users
	r.hashPassword()
	return r
}

func (r *rig) submit(path string, form url.Values, headers ...string) reply {
	return send(r.t, "POST", r.url+path, form.Encode(), append(headers, "Content-Type", "application/x-www-form-urlencoded")...)
}

// signIn returns the session's cookie.
func (r *rig) signIn(user string) string {
	answer := r.submit("/console/sign-in", url.Values{"user": {user}, "password": {password}})
	require.Equal(r.t, http.StatusSeeOther, answer.status)
	cookie, _, _ := strings.Cut(answer.header.Get("Set-Cookie"), ";")
	return cookie
}

func (r *rig) open(cookie, page string) reply {
	return send(r.t, "GET", r.url+"/console"+page, "", "Cookie", cookie)
}

func TestASessionIsOneUsersAndEnds(t *testing.T) {
	t.Parallel()
	r := newConsoleRig(t)
	p := r.start(server.RoleWeb)
	r.pay("shop", "OURS-1")
	r.pay("rival", "THEIRS-1")
	assert.Equal(t, "/console/sign-in?next=%2Fconsole%2Fpayments", r.open("", "/payments").header.Get("Location"))

	cookie := r.signIn("reader")
	page := r.open(cookie, "/payments").body
	assert.Contains(t, page, "OURS-1")
	assert.NotContains(t, page, "THEIRS-1")
	assert.Equal(t, http.StatusSeeOther, r.open(strings.Replace(cookie, "reader", "helper", 1), "/").status)

	r.skip(8*time.Hour - time.Minute)
	r.reload(p)
	assert.Equal(t, http.StatusOK, r.open(cookie, "/").status)
	r.skip(time.Minute)
	assert.Equal(t, http.StatusSeeOther, r.open(cookie, "/").status)

	cookie = r.signIn("reader")
	assert.Contains(t, r.submit("/console/sign-out", nil, "Cookie", cookie).header.Get("Set-Cookie"), "Max-Age=0")
	r.hashPassword()
	r.reload(p)
	assert.Equal(t, http.StatusSeeOther, r.open(cookie, "/").status, "a new hash ends the sessions")
}

func TestSigningInLeadsOnlyIntoTheConsole(t *testing.T) {
	t.Parallel()
	r := newConsoleRig(t)
	r.set("PUBLIC_URL", "https://pay.shop.example")
	r.start(server.RoleWeb)
	form := url.Values{"user": {"reader"}, "password": {password}}
	for next, want := range map[string]string{
		"/console/search?q=a%26b": "/console/search?q=a%26b", "//elsewhere.example/console/x": "/console/x", `/console/../\elsewhere.example`: "/console/",
	} {
		form.Set("next", next)
		answer := r.submit("/console/sign-in", form)
		assert.Equal(t, want, answer.header.Get("Location"))
		assert.Contains(t, answer.header.Get("Set-Cookie"), "HttpOnly; Secure; SameSite=Lax")
	}
	assert.Equal(t, http.StatusForbidden, r.submit("/console/sign-in", form, "Sec-Fetch-Site", "cross-site").status)
	assert.Contains(t, send(t, "GET", r.url+"/console/sign-in", "", "Accept-Language", "fr-SN").body, "Mot de passe")
}

func TestFailedSignInsAreLimitedByAddressAndByName(t *testing.T) {
	t.Parallel()
	r := newConsoleRig(t)
	r.start(server.RoleWeb)
	try := func(from int, user, password string) int {
		return r.submit("/console/sign-in", url.Values{"user": {user}, "password": {password}}, "X-Forwarded-For", fmt.Sprint("192.0.2.", from)).status
	}
	require.Equal(t, http.StatusUnauthorized, try(9, "nobody", password))
	for from := range 3 {
		require.Equal(t, http.StatusSeeOther, try(from, "reader", password))
		for range 10 {
			require.Equal(t, http.StatusUnauthorized, try(from, "reader", "a guess"))
		}
		require.Equal(t, http.StatusTooManyRequests, try(from, "helper", password))
	}
	assert.Equal(t, http.StatusTooManyRequests, try(4, "reader", password))
	assert.Equal(t, http.StatusSeeOther, try(4, "helper", password))
	r.skip(15 * time.Minute)
	assert.Equal(t, http.StatusSeeOther, try(0, "reader", password))
	assert.NotRegexp(t, "a guess|nobody|assez long", r.log.String())
}
