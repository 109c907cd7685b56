package console_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/console"
	"github.com/payonce/payonce/sdk/sdktest"
)

const (
	prefix = "/admin/payonce"
	secret = "whsec-never-shown"

	// wave and orange belong to the merchant "boutique", and rival to "rival".
	wave   = "wave-sn"
	orange = "orange-money-sn"
	rival  = "rival-wave"
)

var (
	admin   = console.Access{User: "admin-1", AllMerchants: true, Actions: console.AllActions()}
	support = console.Access{User: "support-1", Merchants: []string{"boutique"}, Actions: console.AllActions()}
)

// provider's webhook is a Transaction as JSON, with a secret in a header.
type provider struct {
	paid          sync.Map
	outage        atomic.Pointer[error]
	misunderstand atomic.Bool
	refunds       atomic.Int64
}

func (*provider) Verify(_ context.Context, r *sdk.Request) error {
	if r.Header.Get("X-Secret") != secret {
		return sdk.ErrNotAuthentic
	}
	return nil
}

func (*provider) Mask(r *sdk.Request) { r.Header.Set("X-Secret", "[masked]") }

func (*provider) ParseTransactionID(r *sdk.Request) (sdk.Ref, error) {
	var ref sdk.Ref
	err := json.Unmarshal(r.Body, &ref)
	return ref, err
}

func (p *provider) ReadOutcome(r *sdk.Request) (sdk.Transaction, error) {
	var t sdk.Transaction
	if p.misunderstand.Load() {
		return t, fmt.Errorf("%w: the amount is not a number", sdk.ErrMalformed)
	}
	err := json.Unmarshal(r.Body, &t)
	return t, err
}

func (p *provider) FetchStatus(_ context.Context, q sdk.StatusQuery) (sdk.Transaction, error) {
	if err := p.outage.Load(); err != nil {
		return sdk.Transaction{}, *err
	}
	if t, ok := p.paid.Load(q.TransactionID); ok {
		return t.(sdk.Transaction), nil
	}
	return sdk.Transaction{}, sdk.ErrNotFound
}

func (p *provider) RefundPayment(context.Context, sdk.Ref) error {
	if err := p.outage.Load(); err != nil {
		return *err
	}
	p.refunds.Add(1)
	return nil
}

// shop is an installation with a console, and a visitor of it.
type shop struct {
	*sdktest.App
	t        *testing.T
	provider *provider
	console  http.Handler
	access   atomic.Pointer[console.Access]

	databaseURL      string
	appDown, smsDown atomic.Bool
}

func newShop(t *testing.T, more ...sdk.Account) *shop {
	t.Helper()
	s := &shop{t: t, provider: &provider{}, databaseURL: sdktest.NewServers(t).DatabaseURL}
	config := sdk.Config{DatabaseURL: s.databaseURL, Accounts: more, Logger: slog.New(slog.DiscardHandler), CheckDeadline: 2 * time.Minute, PaymentWindow: time.Minute}
	for name, merchant := range map[string]string{wave: "boutique", orange: "boutique", rival: "rival"} {
		config.Accounts = append(config.Accounts, sdk.Account{Name: name, Merchant: merchant, Provider: s.provider, ChecksPerSecond: 1e6, CreditUndeclared: true})
	}
	s.App = sdktest.NewApp(t, config, sdk.WorkerConfig{
		OnSuccess: s.credit,
		Tasks: map[string]asynq.Handler{"sms": asynq.HandlerFunc(func(context.Context, *asynq.Task) error {
			return sdk.Permanent(errors.New("the SMS gateway has no credit"))
		})},
	})
	_, err := s.DB.ExecContext(t.Context(), `CREATE TABLE credits (reference text, francs bigint)`)
	require.NoError(t, err)

	s.Clock.Add(time.Date(2026, time.March, 14, 10, 30, 0, 0, time.UTC).Sub(s.Clock.Now()))
	s.signIn(support)
	s.console = s.newConsole(console.Config{Prefix: prefix})
	return s
}

func (s *shop) credit(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
	if s.appDown.Load() {
		return sdk.Permanent(errors.New("the stock service refused the order"))
	}
	if _, err := tx.ExecContext(ctx, `INSERT INTO credits VALUES (?, ?)`, p.Reference, p.Amount.Minor); err != nil || !s.smsDown.Load() {
		return err
	}
	return tx.Enqueue(ctx, sdk.Task{Type: "sms"})
}

func (s *shop) newConsole(config console.Config) http.Handler {
	s.t.Helper()
	config.Now, config.Logger = s.Clock.Now, cmp.Or(config.Logger, slog.New(slog.NewTextHandler(s.t.Output(), nil)))
	if config.Authorize == nil {
		config.Authorize = func(*http.Request) (console.Access, error) { return *s.access.Load(), nil }
	}
	handler, err := console.New(s.Client, config)
	require.NoError(s.t, err)
	return handler
}

func (s *shop) signIn(access console.Access) { s.access.Store(&access) }

func paid(id, reference string, francs int64) sdk.Transaction {
	return sdk.Transaction{Ref: sdk.Ref{TransactionID: id, Reference: reference}, Status: sdk.StatusSucceeded, Amount: new(sdk.XOF(francs))}
}

func (s *shop) encode(t sdk.Transaction) string {
	s.t.Helper()
	body, err := json.Marshal(t)
	require.NoError(s.t, err)
	return string(body)
}

func (s *shop) send(account, key, body string) {
	r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
	r.Header.Set("X-Secret", key)
	s.Client.AccountHandler(account).ServeHTTP(httptest.NewRecorder(), r)
}

func (s *shop) notify(account string, t sdk.Transaction) {
	s.t.Helper()
	s.send(account, secret, s.encode(t))
	s.Drain()
}

func (s *shop) expect(account, id, reference string, francs int64) {
	s.t.Helper()
	require.NoError(s.t, s.Client.Expect(s.t.Context(), sdk.Declaration{Account: account, TransactionID: id, Reference: reference, Amount: sdk.XOF(francs)}))
}

// underpay leaves an order of 25 000 francs held, with 20 000 paid.
func (s *shop) underpay(account, reference string) {
	s.t.Helper()
	s.expect(account, "T-"+reference, reference, 25000)
	s.notify(account, paid("T-"+reference, reference, 20000))
}

// leaveUnconfirmed has a webhook name a payment that the status API never finds.
func (s *shop) leaveUnconfirmed(ref sdk.Ref) {
	s.t.Helper()
	s.notify(wave, sdk.Transaction{Ref: ref, Status: sdk.StatusPending})
	s.Advance(5 * time.Minute)
}

func during(fault *atomic.Bool, do func()) {
	fault.Store(true)
	defer fault.Store(false)
	do()
}

// credits runs the work that is due and returns what the app has credited to an order.
func (s *shop) credits(reference string) []int64 {
	s.t.Helper()
	s.Drain()
	var encoded []byte
	require.NoError(s.t, s.DB.QueryRowContext(s.t.Context(), `SELECT coalesce(json_agg(francs), '[]') FROM credits WHERE reference = $1`, reference).Scan(&encoded))
	var francs []int64
	require.NoError(s.t, json.Unmarshal(encoded, &francs))
	return francs
}

// page is an answer of the console.
type page struct {
	t      *testing.T
	status int
	header http.Header
	html   string
}

// fetch takes headers as names and values in turn.
func fetch(t *testing.T, handler http.Handler, method, target string, form url.Values, headers ...string) page {
	t.Helper()
	r := httptest.NewRequest(method, target, strings.NewReader(form.Encode()))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	return answerTo(t, handler, r)
}

func answerTo(t *testing.T, handler http.Handler, r *http.Request) page {
	t.Helper()
	w := httptest.NewRecorder()
	handler.ServeHTTP(w, r)
	require.NotContains(t, w.Body.String(), "⟦", "a message is missing from the catalogue")
	require.NotRegexp(t, `\{[0-9]\}|ZgotmplZ`, w.Body.String(), "a value is missing")
	return page{t: t, status: w.Code, header: w.Header(), html: w.Body.String()}
}

func (s *shop) open(target string, headers ...string) page {
	s.t.Helper()
	return fetch(s.t, s.console, http.MethodGet, target, nil, headers...)
}

func (s *shop) search(text string, headers ...string) page {
	s.t.Helper()
	return s.open(prefix+"/search?q="+url.QueryEscape(text), headers...)
}

// submit posts a page's form as a browser would, with its hidden field.
func (s *shop) submit(p page, form url.Values, headers ...string) page {
	s.t.Helper()
	return fetch(s.t, s.console, http.MethodPost, p.action(), form, headers...)
}

// formFor follows a button on an order's page.
func (s *shop) formFor(order, button string) page {
	s.t.Helper()
	return s.open(s.search(order).link(button))
}

func because(why string) url.Values { return url.Values{"why": {why}} }

func (p page) find(pattern string) string {
	p.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(p.html)
	require.NotNil(p.t, match, "no %s in a page with status %d: %s", pattern, p.status, p.text())
	return html.UnescapeString(match[1])
}

func (p page) action() string {
	p.t.Helper()
	return p.find(`method="post" action="([^"]*)"`)
}

func (p page) link(label string) string {
	p.t.Helper()
	return p.find(`href="([^"]*)"[^>]*>` + regexp.QuoteMeta(label) + `</a>`)
}

func (p page) answer() string {
	p.t.Helper()
	return plain(p.find(`<p id="answer">(.*?)</p>`))
}

var markup = regexp.MustCompile(`(?s)<head>.*</head>|<[^>]*>`)

// text is what a visitor reads, with every kind of space made a plain one.
func (p page) text() string { return plain(html.UnescapeString(markup.ReplaceAllString(p.html, " "))) }

func plain(s string) string { return strings.Join(strings.Fields(s), " ") }
