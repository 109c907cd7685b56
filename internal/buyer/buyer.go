// Package buyer plays a buyer's browser in tests: from a shop's form, through the page
// of a payment link and a simulator's, and back.
package buyer

import (
	"html"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

// Page is where a request's redirects have led.
type Page struct {
	URL, Body string
	Status    int

	t testing.TB
}

var (
	formAction  = regexp.MustCompile(`<form[^>]* action="([^"]*)"`)
	hiddenInput = regexp.MustCompile(`<input type="hidden" name="([^"]*)" value="([^"]*)"`)
	bodyState   = regexp.MustCompile(`<body[^>]* data-state="([^"]*)"`)
)

// Open gets a page.
func Open(t testing.TB, address string) Page {
	t.Helper()
	response, err := http.Get(address)
	require.NoError(t, err)
	defer response.Body.Close()
	page, err := read(t, response)
	require.NoError(t, err)
	return page
}

func read(t testing.TB, response *http.Response) (Page, error) {
	body, err := io.ReadAll(response.Body)
	return Page{URL: response.Request.URL.String(), Body: string(body), Status: response.StatusCode, t: t}, err
}

// Reload is also what Back does when the browser has kept no copy.
func (p Page) Reload() Page { return Open(p.t, p.URL) }

// Post sends the page's form, with its hidden fields and these.
func (p Page) Post(fields url.Values) Page {
	p.t.Helper()
	next, err := p.post(fields)
	require.NoError(p.t, err)
	return next
}

func (p Page) post(fields url.Values) (Page, error) {
	form := url.Values{}
	for _, input := range hiddenInput.FindAllStringSubmatch(p.Body, -1) {
		form.Set(input[1], html.UnescapeString(input[2]))
	}
	maps.Copy(form, fields)
	address, err := url.Parse(p.URL)
	if err == nil {
		address, err = address.Parse(p.find(formAction))
	}
	if err != nil {
		return Page{}, err
	}
	response, err := http.PostForm(address.String(), form)
	if err != nil {
		return Page{}, err
	}
	defer response.Body.Close()
	return read(p.t, response)
}

func (p Page) find(pattern *regexp.Regexp) string {
	if match := pattern.FindStringSubmatch(p.Body); match != nil {
		return html.UnescapeString(match[1])
	}
	return ""
}

// State is what the page of a payment link tells the buyer. It is empty on other pages.
func (p Page) State() string { return p.find(bodyState) }

// RequireOneOrder double-clicks a shop's button, goes back, and presses it again. All
// must lead to one link, whose page it returns.
func (p Page) RequireOneOrder() Page {
	p.t.Helper()
	var first, second Page
	var clicks errgroup.Group
	clicks.Go(func() (err error) { first, err = p.post(nil); return err })
	clicks.Go(func() (err error) { second, err = p.post(nil); return err })
	require.NoError(p.t, clicks.Wait())
	require.Equal(p.t, "choose", first.State(), first.Body)
	require.Equal(p.t, first.URL, second.URL, "after a double click")
	require.Equal(p.t, first.URL, p.Reload().Post(nil).URL, "after Back or a reload")
	return first
}

var appButton = regexp.MustCompile(`<a class="button[^"]*" href="([^"]*)"`)

// Choose leads from the page of a payment link to that of an account's provider.
func (p Page) Choose(account string) Page {
	p.t.Helper()
	require.Equal(p.t, "choose", p.State(), p.Body)
	next := p.Post(url.Values{"account": {account}})
	switch next.State() {
	case "payer":
		next = next.Post(url.Values{"first_name": {"Test"}, "last_name": {"Buyer"}, "email": {"buyer@shop.example"}})
	case "scan":
		next = Open(p.t, next.find(appButton))
	}
	require.Equal(p.t, http.StatusOK, next.Status, next.Body)
	require.Empty(p.t, next.State(), next.Body)
	return next
}

// Pay pays on a simulator's page, which sends the webhook so many times.
func (p Page) Pay(webhooks string) Page {
	p.t.Helper()
	next := p.Post(url.Values{"action": {"pay"}, "webhooks": {webhooks}})
	require.Equal(p.t, http.StatusOK, next.Status, next.Body)
	return next
}
