// Package faultproxy puts a loopback TCP proxy in front of a Postgres or Redis
// server and makes the connection fail on demand.
package faultproxy

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

var defaultPorts = map[string]string{"postgres": "5432", "postgresql": "5432", "redis": "6379", "rediss": "6379"}

type mode int

const (
	forwarding mode = iota
	refusing
	hanging
)

// Proxy forwards connections to one server. It is safe for concurrent use.
type Proxy struct {
	url      string
	target   string
	listener net.Listener
	workers  sync.WaitGroup

	roundTrips atomic.Int64

	mu      sync.Mutex
	mode    mode
	flowing chan struct{} // closed except while hanging
	links   map[*link]struct{}
	traps   []*trap
	closed  bool
}

// Start listens in front of the server at a postgres:// or redis:// URL.
func Start(serverURL string) (*Proxy, error) {
	u, err := url.Parse(serverURL)
	if err != nil || defaultPorts[u.Scheme] == "" || u.Hostname() == "" {
		// The URL stays out of the error, as it may hold a password.
		return nil, errors.New("faultproxy: want a postgres:// or redis:// URL with a TCP host")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{
		target:   net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPorts[u.Scheme])),
		listener: listener,
		flowing:  make(chan struct{}),
		links:    map[*link]struct{}{},
	}
	close(p.flowing)
	u.Host = listener.Addr().String()
	if query := u.Query(); defaultPorts[u.Scheme] == "5432" && !query.Has("sslmode") {
		// Drivers would otherwise prefer TLS, in which LoseReply can match nothing.
		u.RawQuery = strings.TrimPrefix(u.RawQuery+"&sslmode=disable", "&")
	}
	p.url = u.String()
	p.workers.Go(p.accept)
	return p, nil
}

// New is [Start] for a test, at whose end the proxy is closed.
func New(t testing.TB, serverURL string) *Proxy {
	t.Helper()
	p, err := Start(serverURL)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

// URL returns the server's URL with the proxy's address in it.
func (p *Proxy) URL() string { return p.url }

// Refuse cuts every connection and resets new ones, until Restore or Hang.
func (p *Proxy) Refuse() { p.setMode(refusing) }

// Hang accepts connections but forwards nothing, either way, on new or old
// ones. As with a frozen server, what was sent meanwhile arrives on Restore,
// even if its client has given up; call Cut first to lose it.
func (p *Proxy) Hang() { p.setMode(hanging) }

// Restore ends Refuse or Hang. It leaves LoseReply armed.
func (p *Proxy) Restore() { p.setMode(forwarding) }

// Cut resets the current connections, once.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cutAll()
}

// Close cuts every connection, stops listening and waits for the proxy's
// goroutines. It may be called again.
func (p *Proxy) Close() {
	p.mu.Lock()
	p.closed = true
	p.cutAll()
	p.mu.Unlock()
	_ = p.listener.Close()
	p.workers.Wait()
}

func (p *Proxy) setMode(next mode) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if next == refusing {
		p.cutAll()
	}
	switch {
	case next == hanging && p.mode != hanging:
		p.flowing = make(chan struct{})
	case next != hanging && p.mode == hanging:
		close(p.flowing)
	}
	p.mode = next
}

func (p *Proxy) cutAll() {
	for l := range p.links {
		l.cut()
	}
}

// awaitFlow blocks while the proxy hangs, and reports whether ctx still lives.
func (p *Proxy) awaitFlow(ctx context.Context) bool {
	p.mu.Lock()
	flowing := p.flowing
	p.mu.Unlock()
	select {
	case <-flowing:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err == nil {
			p.admit(newLink(p, client.(*net.TCPConn)))
		}
	}
}

func (p *Proxy) admit(l *link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || p.mode == refusing {
		l.cut()
		return
	}
	p.links[l] = struct{}{}
	p.workers.Go(func() {
		l.serve()
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.links, l)
	})
}

// RoundTrips counts the requests that have followed a reply on their connection.
func (p *Proxy) RoundTrips() int { return int(p.roundTrips.Load()) }
