//go:build browser

package console_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

// browser is a Chromium tab on a shop's console.
type browser struct {
	t    *testing.T
	ctx  context.Context
	base string
}

func newBrowser(t *testing.T, s *shop) browser {
	t.Helper()
	server := httptest.NewServer(s.console)
	t.Cleanup(server.Close)

	path, err := exec.LookPath("chromium")
	require.NoError(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("accept-lang", "en"),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return browser{t: t, ctx: ctx, base: server.URL}
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, steps...))
}

// load runs a step that leads to another page, and returns its status.
func (b browser) load(step chromedp.Action[chromedp.Void]) int {
	b.t.Helper()
	response, err := chromedp.RunResponse(b.ctx, step)
	require.NoError(b.t, err)
	return int(response.Status)
}

func (b browser) open(path string) {
	b.t.Helper()
	require.Equal(b.t, http.StatusOK, b.load(chromedp.Navigate(b.base+path)), path)
}

func evaluate[T string | int | bool](b browser, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	require.NoError(b.t, err)
	return value
}

func (b browser) text() string { return plain(evaluate[string](b, "document.body.innerText")) }

// focusedField waits for a frame, which is when autofocus takes effect.
func (b browser) focusedField() string {
	b.t.Helper()
	id, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](
		`new Promise(done => requestAnimationFrame(() => done(document.activeElement.id)))`, chromedp.EvalAwaitPromise))
	require.NoError(b.t, err)
	return id
}

func (b browser) tabTo(selector string) {
	b.t.Helper()
	for range 20 {
		b.do(chromedp.KeyEvent(kb.Tab))
		if evaluate[bool](b, fmt.Sprintf("document.activeElement.matches(%q)", selector)) {
			assert.Equal(b.t, "solid", evaluate[string](b, "getComputedStyle(document.activeElement).outlineStyle"), "the focus must show")
			return
		}
	}
	b.t.Fatalf("the Tab key does not reach %s", selector)
}

func TestBrowserSearchesAndReleasesByKeyboardAlone(t *testing.T) {
	s := newShop(t)
	s.underpay(wave, "ORD-1")
	b := newBrowser(t, s)

	b.open(prefix)
	b.tabTo("input[type=search]")
	b.load(chromedp.KeyEvent("ORD-1" + kb.Enter))
	assert.Contains(t, b.text(), "The customer paid 20 000 FCFA, but the payment is on hold")

	b.tabTo("a[href$=release]")
	b.load(chromedp.KeyEvent(kb.Enter))
	require.Equal(t, "why", b.focusedField())
	b.load(chromedp.KeyEvent("Balance paid in cash" + kb.Enter))

	assert.Contains(t, b.text(), "The payment was released.")
	assert.Contains(t, b.text(), "by support-1")
	assert.Equal(t, []int64{20000}, s.credits("ORD-1"))
}

func TestBrowserShowsAHostilePayloadAsText(t *testing.T) {
	const hostile = `</pre><img src=x onerror=document.title=1><script>document.title=1</script>`
	s := newShop(t)
	s.send(wave, secret, `{"TransactionID":"T-1","Reference":"`+hostile+`","Status":"succeeded","Payer":{"Name":"`+hostile+`"}}`)
	s.Drain()
	b := newBrowser(t, s)

	b.open(prefix + "/search?q=T-1")
	b.do(chromedp.Click(chromedp.CSS(".events summary")))
	assert.Contains(t, b.text(), `"Name": "`+hostile+`"`)
	assert.Zero(t, evaluate[int](b, `document.querySelectorAll("img, script").length`))
	assert.Equal(t, hostile+" · payonce", evaluate[string](b, "document.title"))
}

func TestBrowserCannotPostFromAnotherSite(t *testing.T) {
	s := newShop(t)
	s.underpay(wave, "ORD-1")
	b := newBrowser(t, s)
	form := s.formFor("ORD-1", "Release")
	action := b.base + form.find(`method="post" action="([^"]*)"`)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><form method="post" action=%q><input name="why" value="x"><button>Go</button></form>`, action)
	}))
	t.Cleanup(other.Close)

	// The first differs only by its port; the second is another site.
	for _, origin := range []string{other.URL, strings.Replace(other.URL, "127.0.0.1", "localhost", 1)} {
		b.load(chromedp.Navigate(origin))
		assert.Equal(t, http.StatusForbidden, b.load(chromedp.Click(chromedp.CSS("button"))))
		assert.Contains(t, b.text(), "came from another site")
	}
	assert.Empty(t, s.credits("ORD-1"))
}

func TestBrowserFitsEveryPageOnAPhone(t *testing.T) {
	s := newShop(t)
	long := strings.Repeat("W", 200)
	s.underpay(orange, long)
	s.notify(wave, paid("T-1", "ORD-1", 987_654_321_000))
	s.leaveUnconfirmed(sdk.Ref{Reference: "ORD-2"})
	s.signIn(admin)
	b := newBrowser(t, s)
	b.do(chromedp.EmulateViewport(360, 740))

	for _, path := range []string{
		prefix + "/?days=90", prefix + "/cases?", prefix + "/payments?", prefix + "/check?", prefix + "/search?q=" + long,
		s.search(long).link("Dismiss") + "?", s.search("ORD-2").link("Release") + "?",
	} {
		for _, language := range []string{"en", "fr"} {
			b.open(path + "&lang=" + language)
			require.Equal(t, "flex", evaluate[string](b, `getComputedStyle(document.querySelector("main")).display`), "the policy must let the style sheet in")
			overflow := evaluate[int](b, `document.querySelectorAll("details").forEach(d => d.open = true);
				document.documentElement.scrollWidth - document.documentElement.clientWidth`)
			assert.Zero(t, overflow, "%.60s in %s", path, language)
		}
	}
}
