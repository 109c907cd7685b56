package paypage_test

import (
	"bytes"
	"context"
	"html"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/cinetpay/cinetpaytest"
	"github.com/payonce/payonce/internal/scratch"
	"github.com/payonce/payonce/orangemoney/orangemoneytest"
	"github.com/payonce/payonce/paydunya/paydunyatest"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paypage"
	"github.com/payonce/payonce/sdk/sdktest"
	"github.com/payonce/payonce/wave/wavetest"
)

func TestMain(m *testing.M) {
	scratch.RunMoreTestsAtOnce()
	m.Run()
}

const (
	wave, sonatel, cinetpay, paydunya = "wave", "sonatel", "cinetpay", "paydunya"

	merchant = "school"
)

// school is an installation that serves the page at /pay/, with a simulator for each account.
type school struct {
	*sdktest.App
	t         *testing.T
	url       string
	mux       *http.ServeMux
	providers map[string]*simulator.Simulator
	logs      lockedBuffer
}

type lockedBuffer struct {
	sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.Lock()
	defer b.Unlock()
	return b.text.String()
}

func newSchool(t *testing.T) *school {
	t.Helper()
	t.Parallel()
	s := &school{t: t, mux: http.NewServeMux(), providers: map[string]*simulator.Simulator{}}
	server := httptest.NewServer(s.mux)
	t.Cleanup(server.Close)
	s.url = server.URL
	logger := slog.New(slog.NewTextHandler(&s.logs, &slog.HandlerOptions{Level: slog.LevelDebug}))
	config := sdk.Config{Logger: logger, PublicURL: s.url + "/webhooks", Links: sdk.LinkSettings{URL: s.url + "/pay"}}
	for name, protocol := range map[string]simulator.Protocol{
		wave: wavetest.Signed(), sonatel: orangemoneytest.SonatelStaticKey(), cinetpay: cinetpaytest.V1(), paydunya: paydunyatest.Live(),
	} {
		sim, err := simulator.Start(protocol, simulator.Options{Now: func() time.Time { return s.Clock.Now() }})
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, sim.Close()) })
		sim.SetWebhookURL(config.PublicURL + "/" + name)
		s.providers[name] = sim
		config.Accounts = append(config.Accounts, sdk.Account{Name: name, Merchant: merchant, Provider: sim.Provider(), ChecksPerSecond: 1e6})
	}
	s.App = sdktest.NewApp(t, config, sdk.WorkerConfig{OnSuccess: func(context.Context, *sdk.Tx, sdk.Payment) error { return nil }})
	for name := range s.providers {
		s.mux.Handle("/webhooks/"+name, s.Client.AccountHandler(name))
	}
	s.mux.Handle("/pay/", s.handler(paypage.Config{Shop: paypage.Shop{Name: "École Les Manguiers"}, Logger: logger}))
	return s
}

func (s *school) handler(config paypage.Config) http.Handler {
	s.t.Helper()
	handler, err := paypage.New(s.Client, config)
	require.NoError(s.t, err)
	return handler
}

// link returns the URL of a link for 150,000 XOF, with the reference TERM unless it is adjusted.
func (s *school) link(adjust ...func(*sdk.LinkRequest)) string {
	s.t.Helper()
	request := sdk.LinkRequest{Reference: "TERM", Amount: sdk.XOF(150_000), Description: "First term", Accounts: []string{wave, sonatel, cinetpay, paydunya}}
	for _, change := range adjust {
		change(&request)
	}
	link, err := s.Client.CreateLink(s.t.Context(), request)
	require.NoError(s.t, err)
	return link.URL
}

func inParts(r *sdk.LinkRequest) { r.MinimumPart = sdk.XOF(10_000) }

func (s *school) order() sdk.OrderStatus {
	s.t.Helper()
	order, err := s.Client.OrderStatus(s.t.Context(), sdk.OrderRef{Merchant: merchant, Reference: "TERM"})
	require.NoError(s.t, err)
	return order
}

func (s *school) creations() (n int) {
	for _, sim := range s.providers {
		n += sim.Creations()
	}
	return n
}

// reply is an answer of the page. Its Location is absolute.
type reply struct {
	Status              int
	Header              http.Header
	URL, Location, HTML string
}

var (
	tags     = regexp.MustCompile(`(?s)<head>.*</head>|<[^>]*>`)
	stateOf  = regexp.MustCompile(`data-state="(\w+)"`)
	loaded   = regexp.MustCompile(`(?:src|<link [^>]*href)="([^"]*)"`)
	accounts = regexp.MustCompile(`type="radio" name="account" value="(\w+)"`)
)

func groups(pattern *regexp.Regexp, text string) (found []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, html.UnescapeString(match[1]))
	}
	return found
}

// text is what a visitor reads, with every kind of space made a plain one.
func (r reply) text() string {
	return strings.Join(strings.Fields(html.UnescapeString(tags.ReplaceAllString(r.HTML, " "))), " ")
}

func (r reply) state() string { return strings.Join(groups(stateOf, r.HTML), "") }

// send makes one request, a second after the last, and checks what holds of every answer.
func (s *school) send(method, address, form string) reply {
	s.t.Helper()
	s.Clock.Add(time.Second)
	return s.sendNow(method, address, form)
}

func (s *school) sendNow(method, address, form string) (r reply) {
	s.t.Helper()
	request := httptest.NewRequestWithContext(s.t.Context(), method, address, strings.NewReader(form))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("Accept-Language", "en-GB,en;q=0.9")
	recorder := httptest.NewRecorder()
	s.mux.ServeHTTP(recorder, request)
	body, _ := io.ReadAll(recorder.Body)
	r = reply{Status: recorder.Code, Header: recorder.Header(), URL: address, HTML: string(body)}
	if location := r.Header.Get("Location"); location != "" {
		to, err := request.URL.Parse(location)
		assert.NoError(s.t, err)
		r.Location = to.String()
	}
	assert.Empty(s.t, r.Header.Get("Set-Cookie"))
	assert.Equal(s.t, "no-referrer", r.Header.Get("Referrer-Policy"))
	if r.state() == "" {
		return r
	}
	assert.Equal(s.t, "no-store", r.Header.Get("Cache-Control"))
	assert.Contains(s.t, r.Header.Get("Content-Security-Policy"), "default-src 'none'")
	assert.NotRegexp(s.t, `<script|url\(|@import|ZgotmplZ|\{\d\}`, r.HTML)
	size := len(r.HTML)
	for _, source := range groups(loaded, r.HTML) {
		assert.Regexp(s.t, `^(data:|[A-Z2-7]{26}/logo$)`, source)
		if strings.HasPrefix(source, "data:") {
			size -= len(source)
		}
	}
	assert.Less(s.t, size, 10_000, "with the largest logo, that is 30 KB")
	return r
}

// open follows the redirects of a GET.
func (s *school) open(address string) reply {
	s.t.Helper()
	r := s.send(http.MethodGet, address, "")
	for hops := 0; r.Location != "" && hops < 3; hops++ {
		r = s.send(http.MethodGet, r.Location, "")
	}
	return r
}

// says checks the state and the words at an address, in both languages. It returns the English page.
func (s *school) says(address, state, english, french string) reply {
	s.t.Helper()
	u, err := url.Parse(address)
	require.NoError(s.t, err)
	var r reply
	for _, language := range [][2]string{{"fr", french}, {"en", english}} {
		query := u.Query()
		query.Set("lang", language[0])
		u.RawQuery = query.Encode()
		r = s.open(u.String())
		require.Equal(s.t, state, r.state(), r.text())
		require.Contains(s.t, r.text(), language[1])
		require.Contains(s.t, r.HTML, `<html lang="`+language[0]+`">`)
	}
	return r
}

// start sends the form, and returns where the buyer is sent.
func (s *school) start(link, form string) string {
	s.t.Helper()
	r := s.send(http.MethodPost, link, form)
	require.Equal(s.t, http.StatusSeeOther, r.Status, r.text())
	return r.Location
}

// act is what a buyer does at a provider, who then sends so many webhooks. It returns where the buyer is sent.
func (s *school) act(account, at string, action simulator.Action, webhooks int) string {
	s.t.Helper()
	visited, err := s.providers[account].Visit(s.t.Context(), at, simulator.Visit{Action: action, Webhooks: webhooks})
	require.NoError(s.t, err)
	for _, delivery := range visited.Deliveries {
		require.True(s.t, delivery.Acknowledged(), "%+v", delivery)
	}
	if webhooks > 0 {
		s.Drain()
	}
	return visited.RedirectURL
}

// pay pays through Wave, with a webhook.
func (s *school) pay(link, amount string) string {
	s.t.Helper()
	return s.act(wave, s.start(link, "account=wave&amount="+url.QueryEscape(amount)), simulator.ActionPay, 1)
}
