package server_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/catalogue"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/cmd/payonce/internal/cli"
	"github.com/payonce/payonce/cmd/payonce/internal/server"
	"github.com/payonce/payonce/cmd/payonce/internal/server/config"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/sdktest"
	"github.com/payonce/payonce/wave/wavetest"
)

const (
	shopKey     = "shop-key-0123456789abcdef01234567"
	rivalKey    = "rival-key-0123456789abcdef0123456"
	eventSecret = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="

	patience = time.Minute
)

// twoMerchants each have a Wave account, named after them.
const twoMerchants = `public_url: ${PUBLIC_URL}
database_url: ${DATABASE_URL}
redis_url: ${REDIS_URL}
merchants:
  shop:
    api_keys: ["${SHOP_KEY}", "${NEXT_SHOP_KEY:-}"]
    events:
      url: ${SHOP_EVENTS}
      secrets: ["${NEXT_EVENT_SECRET:-}", "${EVENT_SECRET}"]
    accounts:
      shop: &wave
        protocol: wave
        webhook_secrets: ["${WAVE_WEBHOOK_SECRET}"]
        api_key: ${WAVE_API_KEY}
        base_url: ${WAVE_BASE_URL}
        checks_per_second: 1000
  rival:
    api_keys: ["${RIVAL_KEY}"]
    events:
      url: ${RIVAL_EVENTS}
      secrets: ["${EVENT_SECRET}"]
    accounts:
      rival: *wave
`

// rig is an installation whose clock runs, and can also be moved forward.
type rig struct {
	t           *testing.T
	wave        *simulator.Simulator
	shop, rival *shop
	listener    net.Listener
	url         string
	log         safeText

	mu    sync.Mutex
	file  string
	env   map[string]string
	ahead time.Duration
}

func newRig(t *testing.T) *rig {
	servers := sdktest.NewServers(t)
	r := &rig{t: t, file: twoMerchants, shop: newShop(t), rival: newShop(t), listener: listen(t)}
	r.url = "http://" + r.listener.Addr().String()
	r.env = map[string]string{
		"PUBLIC_URL": r.url, "DATABASE_URL": servers.DatabaseURL, "REDIS_URL": servers.RedisURL, "SHOP_KEY": shopKey, "RIVAL_KEY": rivalKey,
		"SHOP_EVENTS": r.shop.URL, "RIVAL_EVENTS": r.rival.URL, "EVENT_SECRET": eventSecret,
	}
	r.wave = r.simulate(wavetest.Signed())
	r.wave.SetWebhookURL(r.url + "/webhooks/shop")
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the server's log ends:\n%s", r.log.String()[max(len(r.log.String())-4000, 0):])
		}
	})
	return r
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	return listener
}

func (r *rig) simulate(protocol simulator.Protocol) *simulator.Simulator {
	sim, err := simulator.Start(protocol, simulator.Options{Now: r.now})
	require.NoError(r.t, err)
	r.t.Cleanup(func() { _ = sim.Close() })
	for _, pair := range sim.Env() {
		name, value, _ := strings.Cut(pair, "=")
		r.set(name, value)
	}
	return sim
}

func (r *rig) now() time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return time.Now().Add(r.ahead)
}

func (r *rig) skip(d time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ahead += d
}

func (r *rig) set(name, value string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.env[name] = value
}

func (r *rig) getenv(name string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.env[name]
}

// process is a running server.
type process struct {
	reloads chan os.Signal
	ready   chan struct{}
	stop    func()
}

// launch does not wait for the server to be ready.
func (r *rig) launch(s *server.Server) *process {
	ctx, cancel := context.WithCancel(context.Background())
	p := &process{reloads: make(chan os.Signal), ready: make(chan struct{}, 16)}
	s.Reloads, s.OnReady, s.Now = p.reloads, func() { p.ready <- struct{}{} }, r.now
	s.Logger = slog.New(slog.NewTextHandler(&r.log, nil))
	s.Load = func() (config.Config, error) {
		return config.Parse("payonce.yaml", []byte(r.file), r.getenv, catalogue.Catalogue{})
	}
	c, err := s.Load()
	require.NoError(r.t, err)
	ended := make(chan error, 1)
	go func() { ended <- s.Run(ctx, c) }()
	p.stop = sync.OnceFunc(func() {
		cancel()
		assert.NoError(r.t, <-ended)
	})
	r.t.Cleanup(p.stop)
	return p
}

func (r *rig) start(role server.Role) *process {
	s := &server.Server{Role: role}
	if role != server.RoleWorker {
		s.Web = r.listener
	}
	p := r.launch(s)
	receive(r.t, p.ready)
	return p
}

func (r *rig) reload(p *process) {
	p.reloads <- syscall.SIGHUP
	receive(r.t, p.ready)
}

func receive[T any](t *testing.T, c <-chan T) T {
	t.Helper()
	select {
	case value := <-c:
		return value
	case <-time.After(patience):
		require.FailNow(t, "nothing came")
		panic("unreachable")
	}
}

func (r *rig) await(what string, done func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		require.True(r.t, time.Now().Before(deadline), "waited in vain for %s", what)
	}
}

// reply is an HTTP answer.
type reply struct {
	status int
	header http.Header
	body   string
}

var noRedirects = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// send takes headers as names and values in turn, and leaves out empty ones. A later
// value replaces an earlier one, unless its name is in lower case.
func send(t *testing.T, method, url, body string, headers ...string) reply {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	require.NoError(t, err)
	for pair := range slices.Chunk(headers, 2) {
		switch name, value := pair[0], pair[1]; {
		case value == "":
		case name == strings.ToLower(name):
			request.Header.Add(name, value)
		default:
			request.Header.Set(name, value)
		}
	}
	response, err := noRedirects.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return reply{response.StatusCode, response.Header, string(text)}
}

// call takes a route such as "GET /v1/cases".
func (r *rig) call(key, route, body string, headers ...string) reply {
	r.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	if key != "" {
		key = "Bearer " + key
	}
	return send(r.t, method, r.url+path, body, append([]string{"Authorization", key, "Content-Type", "application/json"}, headers...)...)
}

func decode[T any](t *testing.T, status int, r reply) T {
	t.Helper()
	require.Equal(t, status, r.status, r.body)
	var value T
	require.NoError(t, json.Unmarshal([]byte(r.body), &value))
	return value
}

const fiveThousand = `{"minor": 5000, "currency": "XOF"}`

// declared creates a payment at a provider, as a shop might, and declares it.
func (r *rig) declared(sim *simulator.Simulator, key, account, reference string) simulator.Payment {
	r.t.Helper()
	payment, err := sim.Create(simulator.Order{Reference: reference, Amount: sdk.XOF(5000)})
	require.NoError(r.t, err)
	answer := r.call(key, "POST /v1/declarations",
		fmt.Sprintf(`{"account": %q, "reference": %q, "transaction_id": %q, "amount": %s}`, account, reference, payment.Creation.TransactionID, fiveThousand))
	require.Equal(r.t, http.StatusCreated, answer.status, answer.body)
	return payment
}

// pay has a declared order of the merchant "shop" or "rival" paid, and returns the transaction's id.
func (r *rig) pay(merchant, reference string) string {
	r.t.Helper()
	payment := r.declared(r.wave, map[string]string{"shop": shopKey, "rival": rivalKey}[merchant], merchant, reference)
	_, err := r.wave.Pay(payment.ID)
	require.NoError(r.t, err)
	r.notify(merchant, payment.ID)
	return payment.ID
}

func (r *rig) notify(account, id string) {
	r.t.Helper()
	webhook, err := r.wave.Webhook(id, simulator.WebhookOptions{})
	require.NoError(r.t, err)
	status, err := simulator.ToURL(r.url+"/webhooks/"+account)(r.t.Context(), webhook)
	require.NoError(r.t, err)
	require.Equal(r.t, http.StatusOK, status)
}

// payonce runs a command, and returns what it printed.
func (r *rig) payonce(args ...string) string {
	r.t.Helper()
	var out strings.Builder
	require.Zero(r.t, cli.Run(r.t.Context(), cli.Process{Args: args, Getenv: r.getenv, Stdout: &out, Stderr: &out}), out.String())
	return out.String()
}

// doctor returns the findings, whatever the exit code.
func (r *rig) doctor() string {
	var out strings.Builder
	cli.Run(r.t.Context(), cli.Process{Args: []string{"doctor"}, Getenv: r.getenv, Stdout: &out, Stderr: &out})
	return out.String()
}

type safeText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *safeText) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *safeText) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// shop keeps the events that it has answered with a 2xx.
type shop struct {
	*httptest.Server
	events chan event

	mu       sync.Mutex
	refusal  http.HandlerFunc
	attempts int
}

type event struct {
	header http.Header
	body   []byte

	Type string
	Test bool
	Data json.RawMessage
}

func (e event) id() string { return e.header.Get("Webhook-Id") }

func dataOf[T any](t *testing.T, eventType string, e event) T {
	t.Helper()
	require.Equal(t, eventType, e.Type, string(e.body))
	return decode[T](t, 0, reply{body: string(e.Data)})
}

func newShop(t *testing.T) *shop {
	s := &shop{events: make(chan event, 1000)}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		e := event{header: r.Header}
		e.body, _ = io.ReadAll(r.Body)
		s.mu.Lock()
		s.attempts++
		refusal := s.refusal
		s.mu.Unlock()
		if refusal != nil {
			refusal(w, r)
		} else if assert.NoError(t, json.Unmarshal(e.body, &e)) {
			s.events <- e
		}
	}))
	t.Cleanup(s.Close)
	return s
}

// refuse takes nil to mend the shop.
func (s *shop) refuse(refusal http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusal = refusal
}

func (s *shop) tries() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.attempts
}

func answering(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }
}
