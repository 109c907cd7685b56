// Package browser drives a headless Chromium from a test.
package browser

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Tab is a browser with one tab, which reaches loopback only. Its methods fail
// the test on errors.
type Tab struct {
	t    testing.TB
	ctx  context.Context
	base string
}

// New starts a browser that ends with the test. Paths are relative to baseURL.
func New(t testing.TB, baseURL string) Tab {
	t.Helper()
	path, err := exec.LookPath("chromium")
	require.NoError(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("accept-lang", "en"),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
		// chromedp does not notice a page that comes back from this cache, and waits for ever.
		chromedp.Flag("disable-back-forward-cache", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return Tab{t: t, ctx: ctx, base: baseURL}
}

// Do runs steps that stay on the page.
func (b Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, steps...))
}

// DisableScripts stops the pages' JavaScript. [Evaluate] still works.
func (b Tab) DisableScripts() {
	b.t.Helper()
	b.Do(chromedp.Func(func(ctx context.Context, target *chromedp.Target) error {
		_, err := cdp.Call(ctx, target, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
		return err
	}))
}

// Load runs a step that leads to another page, and returns its status.
func (b Tab) Load(step chromedp.Action[chromedp.Void]) int {
	b.t.Helper()
	response, err := chromedp.RunResponse(b.ctx, step)
	require.NoError(b.t, err)
	return int(response.Status)
}

// Open goes to a path, which must answer 200.
func (b Tab) Open(path string) {
	b.t.Helper()
	require.Equal(b.t, http.StatusOK, b.Load(chromedp.Navigate(b.base+path)), path)
}

// Evaluate returns the value of a JavaScript expression, awaiting a promise.
func Evaluate[T string | int | bool](b Tab, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	require.NoError(b.t, err, expression)
	return value
}

// Text is what a visitor reads, with every kind of space made a plain one.
func (b Tab) Text() string {
	b.t.Helper()
	return strings.Join(strings.Fields(Evaluate[string](b, "document.body.innerText")), " ")
}

// Link returns the target, as the page writes it, of the link with this label.
func (b Tab) Link(label string) string {
	b.t.Helper()
	return Evaluate[string](b, fmt.Sprintf(`[...document.links].find(a => a.textContent.trim() == %q).getAttribute("href")`, label))
}

// Press follows the first link or button with this label, which must lead to a 200.
func (b Tab) Press(label string) {
	b.t.Helper()
	Evaluate[bool](b, fmt.Sprintf(`[...document.querySelectorAll("a, button")].find(e => e.textContent.trim().replace(/\s+/g, " ") == %q).toggleAttribute("data-pressed")`, label))
	require.Equal(b.t, http.StatusOK, b.Load(chromedp.Click(chromedp.CSS("[data-pressed]"))), label)
}

// Submit sends the form that a selector matches, which must lead to a 200.
func (b Tab) Submit(form string) {
	b.t.Helper()
	require.Equal(b.t, http.StatusOK, b.Load(chromedp.Click(chromedp.CSS("form"+form+" button"))), form)
}

// Fill sets the input or menu with this name.
func (b Tab) Fill(name, value string) {
	b.t.Helper()
	require.Equal(b.t, value, Evaluate[string](b, fmt.Sprintf(`(input => (input.value = %q, input.value))(document.getElementsByName(%q)[0])`, value, name)))
}

// FocusedField returns the id of the element that has the focus. It waits for a
// frame, which is when autofocus takes effect.
func (b Tab) FocusedField() string {
	b.t.Helper()
	return Evaluate[string](b, `new Promise(done => requestAnimationFrame(() => done(document.activeElement.id)))`)
}

// TabTo presses the Tab key until an element has the focus, which must show.
func (b Tab) TabTo(selector string) {
	b.t.Helper()
	for range 20 {
		b.Do(chromedp.KeyEvent(kb.Tab))
		if Evaluate[bool](b, fmt.Sprintf("document.activeElement.matches(%q)", selector)) {
			assert.Equal(b.t, "solid", Evaluate[string](b, "getComputedStyle(document.activeElement).outlineStyle"), "the focus must show")
			return
		}
	}
	b.t.Fatalf("the Tab key does not reach %s", selector)
}

// Photograph saves the whole of the page that is open as a PNG file.
func (b Tab) Photograph(file string, width int64, options ...chromedp.EmulateViewportOption) {
	b.t.Helper()
	b.Do(chromedp.EmulateViewport(width, 700, options...))
	image, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	require.NoError(b.t, err)
	require.NoError(b.t, os.MkdirAll(filepath.Dir(file), 0o755))
	require.NoError(b.t, os.WriteFile(file, image, 0o644))
}
