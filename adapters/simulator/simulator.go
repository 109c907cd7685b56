// Package simulator plays a payment provider on loopback: it keeps a ledger,
// sends webhooks and serves the provider's API and a pay page, with faults on
// demand. One API drives every [Protocol]:
//
//	sim, err := simulator.Start(wavetest.Signed(), simulator.Options{})
//	defer sim.Close()
//	payment, err := sim.Create(simulator.Order{Reference: "ORD-1", Amount: paytype.XOF(5000)})
//	payment, err = sim.Pay(payment.ID)
//	webhook, err := sim.Webhook(payment.ID, simulator.WebhookOptions{})
//	statusCode, err := simulator.ToURL(appURL)(ctx, webhook)
package simulator

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/payonce/payonce/sdk/paytype"
)

// Options configures a [Simulator]. The zero value works.
type Options struct {
	// Addr is where the status API listens, on loopback only. The default is a
	// free port of 127.0.0.1.
	Addr string

	// Credentials replace the protocol's defaults, field by field.
	Credentials Credentials

	// Now is the provider's clock; the default is [time.Now].
	Now func() time.Time

	// OnVisit is called, concurrently, after each use of the pay page or of
	// [Simulator.Visit].
	OnVisit func(Visited)
}

// Simulator is a running provider. It is safe for concurrent use.
type Simulator struct {
	protocol    Protocol
	credentials Credentials
	now         func() time.Time
	onVisit     func(Visited)
	url         string
	provider    paytype.Provider
	server      *http.Server
	stopped     chan struct{}

	calls, logins atomic.Int64

	mu           sync.RWMutex
	faults       Faults
	books        books
	webhookURL   string
	records      []*record
	byLink       map[string]*record
	byID         map[string]*record
	byToken      map[string]*record
	receipts     map[string]bool
	byReference  map[string][]*record
	byAttempt    map[string][]*record
	accessTokens map[string]time.Time // to their expiry
}

// Start serves the protocol's status API until [Simulator.Close].
func Start(protocol Protocol, options Options) (*Simulator, error) {
	if err := protocol.Validate(); err != nil {
		return nil, err
	}
	listener, err := listenOnLoopback(cmp.Or(options.Addr, "127.0.0.1:0"))
	if err != nil {
		return nil, fmt.Errorf("simulator: %w", err)
	}
	given, defaults := options.Credentials, protocol.Credentials
	s := &Simulator{
		protocol: protocol,
		credentials: Credentials{
			WebhookSecret: cmp.Or(given.WebhookSecret, defaults.WebhookSecret),
			ClientID:      cmp.Or(given.ClientID, defaults.ClientID),
			APIKey:        cmp.Or(given.APIKey, defaults.APIKey),
			APISecret:     cmp.Or(given.APISecret, defaults.APISecret),
		},
		now:          options.Now,
		onVisit:      options.OnVisit,
		url:          "http://" + listener.Addr().String(),
		stopped:      make(chan struct{}),
		byID:         map[string]*record{},
		byLink:       map[string]*record{},
		byToken:      map[string]*record{},
		receipts:     map[string]bool{},
		byReference:  map[string][]*record{},
		byAttempt:    map[string][]*record{},
		accessTokens: map[string]time.Time{},
	}
	if s.now == nil {
		s.now = time.Now
	}
	if s.provider, err = protocol.NewProvider(s.url, s.credentials); err != nil {
		return nil, errors.Join(fmt.Errorf("simulator: %w", err), listener.Close())
	}
	s.server = &http.Server{Handler: s.withPayPage(s.withFaults(protocol.API(&Backend{sim: s}))), ReadHeaderTimeout: 10 * time.Second}
	go func() {
		defer close(s.stopped)
		_ = s.server.Serve(listener) // returns when Close closes the listener
	}()
	return s, nil
}

func listenOnLoopback(addr string) (net.Listener, error) {
	if port, found := strings.CutPrefix(addr, "localhost:"); found {
		addr = "127.0.0.1:" + port
	}
	if parsed, err := netip.ParseAddrPort(addr); err != nil || !parsed.Addr().IsLoopback() {
		return nil, fmt.Errorf("address %q is not a loopback address and port, such as 127.0.0.1:8090", addr)
	}
	return net.Listen("tcp", addr)
}

// Close stops the status API and cuts its connections.
func (s *Simulator) Close() error {
	err := s.server.Close()
	<-s.stopped
	return err
}

// URL returns the status API's scheme and host, for an adapter's BaseURL.
func (s *Simulator) URL() string { return s.url }

// Protocol returns the protocol that s speaks.
func (s *Simulator) Protocol() Protocol { return s.protocol }

// Credentials returns the keys in use.
func (s *Simulator) Credentials() Credentials { return s.credentials }

// Provider returns an adapter set up for s, the same one on every call.
func (s *Simulator) Provider() paytype.Provider { return s.provider }

// Env returns the NAME=value pairs that point the shop example at s.
func (s *Simulator) Env() []string {
	if s.protocol.Env == nil {
		return nil
	}
	return s.protocol.Env(s.url, s.credentials)
}

// Calls counts the API requests received, logins apart, refused ones included.
func (s *Simulator) Calls() int { return int(s.calls.Load()) }

// Logins counts the login requests received, refused ones included.
func (s *Simulator) Logins() int { return int(s.logins.Load()) }
