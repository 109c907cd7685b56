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
	"github.com/payonce/payonce/cmd/payonce/internal/server/signin"
	"github.com/payonce/payonce/internal/faultproxy"
	"github.com/payonce/payonce/internal/scratch"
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
	assert.Equal(t, http.StatusSeeOther, r.open(cookie+"A", "/").status)

	r.skip(8*time.Hour - time.Minute)
	r.reload(p)
	assert.Equal(t, http.StatusOK, r.open(cookie, "/").status)
	r.skip(time.Minute)
	assert.Equal(t, http.StatusSeeOther, r.open(cookie, "/").status)
}

// elsewhere starts a second web process, and returns the status that it gives a cookie.
func (r *rig) elsewhere() func(cookie string) int {
	listener := listen(r.t)
	receive(r.t, r.launch(&server.Server{Role: server.RoleWeb, Web: listener}).ready)
	return func(cookie string) int {
		return send(r.t, "GET", "http://"+listener.Addr().String()+"/console/payments", "", "Cookie", cookie).status
	}
}

func TestSigningOutEndsTheSessionInEveryProcess(t *testing.T) {
	t.Parallel()
	r := newConsoleRig(t)
	p := r.start(server.RoleWeb)
	other := r.elsewhere()
	replaced, phone := r.signIn("helper"), r.signIn("helper")
	again := r.submit("/console/sign-in", url.Values{"user": {"helper"}, "password": {password}}, "Cookie", replaced)
	cookie, _, _ := strings.Cut(again.header.Get("Set-Cookie"), ";")
	require.Equal(t, []int{200, 303}, []int{other(cookie), other(replaced)})

	assert.Contains(t, r.submit("/console/sign-out", nil, "Cookie", cookie).header.Get("Set-Cookie"), "Max-Age=0")
	assert.Equal(t, []int{303, 303}, []int{r.open(cookie, "/").status, other(cookie)})
	r.reload(p)
	restarted := r.elsewhere()
	assert.Equal(t, []int{303, 303}, []int{r.open(cookie, "/").status, restarted(cookie)})
	assert.Equal(t, http.StatusOK, restarted(phone), "the user's other browser stays signed in")
}

func TestARestoreBringsNoSessionBack(t *testing.T) {
	t.Parallel()
	r := newConsoleRig(t)
	p := r.start(server.RoleWeb)
	cookie := r.signIn("helper")
	require.NoError(t, scratch.BackUp(t.Context(), r.getenv("DATABASE_URL")))
	r.submit("/console/sign-out", nil, "Cookie", cookie)
	require.NoError(t, scratch.Restore(t.Context(), r.getenv("DATABASE_URL")))
	r.reload(p)
	assert.Equal(t, http.StatusSeeOther, r.open(cookie, "/").status)
}

func TestASessionThatAConfigEndedNeverComesBack(t *testing.T) {
	t.Parallel()
	r := newConsoleRig(t)
	p := r.start(server.RoleWeb)
	notReloaded, file := r.elsewhere(), r.file
	hash, err := signin.Hash("another long password")
	require.NoError(t, err)
	for change, changed := range map[string]string{
		"a new password": strings.Replace(file, "${HASH}", hash, 1),
		"a removed user": strings.Replace(file, "reader:", "another:", 1),
		"a new secret":   strings.Replace(file, "session_secret: 0", "session_secret: 1", 1),
		"no console":     twoMerchants,
	} {
		cookie := r.signIn("reader")
		require.Equal(t, http.StatusOK, notReloaded(cookie))
		for _, r.file = range []string{changed, file} {
			r.reload(p)
			assert.Equal(t, http.StatusSeeOther, notReloaded(cookie), change)
		}
	}

	removed, stays := r.signIn("reader"), r.signIn("helper")
	r.file = strings.Replace(file, "reader:", "another:", 1)
	r.elsewhere()
	assert.Equal(t, []int{303, 200}, []int{notReloaded(removed), notReloaded(stays)}, "a start does what a reload does")
}

func TestWithoutPostgresNobodyIsAdmittedOrToldThatTheyAreSignedOut(t *testing.T) {
	t.Parallel()
	r := newConsoleRig(t)
	postgres := faultproxy.New(t, r.getenv("DATABASE_URL"))
	r.set("DATABASE_URL", postgres.URL())
	r.start(server.RoleWeb)
	cookie := r.signIn("reader")

	postgres.Refuse()
	assert.Equal(t, 5, r.open(cookie, "/").status/100)
	in, out := r.submit("/console/sign-in", url.Values{"user": {"reader"}, "password": {password}}), r.submit("/console/sign-out", nil, "Cookie", cookie)
	assert.Equal(t, []int{503, 503}, []int{in.status, out.status})
	assert.Empty(t, in.header.Get("Set-Cookie")+out.header.Get("Set-Cookie"))
	assert.Contains(t, out.body, "You are still signed in")
	assert.Contains(t, out.body, `action="/console/sign-out"`)

	postgres.Restore()
	r.await("a sign-out", func() bool { return r.submit("/console/sign-out", nil, "Cookie", cookie).status == http.StatusSeeOther })
	assert.Equal(t, http.StatusSeeOther, r.open(cookie, "/").status)
}

func TestANewPasswordHasFifteenCharactersAndAnOldOneStillWorks(t *testing.T) {
	t.Parallel()
	for candidate, good := range map[string]bool{strings.Repeat("é", 14): false, strings.Repeat("é", 15): true, strings.Repeat("\xe9", 15): false} {
		_, err := signin.Hash(candidate)
		assert.Equal(t, good, err == nil, "%q", candidate)
	}
	r := newConsoleRig(t)
	old, err := bcrypt.GenerateFromPassword([]byte("twelve chars"), 10)
	require.NoError(t, err)
	r.set("HASH", string(old))
	r.start(server.RoleWeb)
	assert.Equal(t, http.StatusSeeOther, r.submit("/console/sign-in", url.Values{"user": {"reader"}, "password": {"twelve chars"}}).status)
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
