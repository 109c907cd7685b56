// Package server is "payonce serve": the SDK as a program, for shops that are not
// written in Go. It uses only the SDK's public API.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/payonce/payonce/cmd/payonce/internal/server/api"
	"github.com/payonce/payonce/cmd/payonce/internal/server/config"
	"github.com/payonce/payonce/cmd/payonce/internal/server/events"
	"github.com/payonce/payonce/cmd/payonce/internal/server/signin"
	"github.com/payonce/payonce/sdk"
)

// drainTime is how long requests may go on after a stop or a reload.
const drainTime = 15 * time.Second

// startGrace is how long after a start requests wait for the database to open.
// Those that queued during a restart come at once.
const startGrace = 3 * time.Second

// Role is the part of the work that a process does.
type Role string

// The roles.
const (
	RoleAll    Role = "all"
	RoleWeb    Role = "web"
	RoleWorker Role = "worker"
)

// Check returns why a config cannot play the role, if it cannot.
func (r Role) Check(c config.Config) error {
	if r != RoleWeb && len(c.Merchants) == 0 {
		return errors.New("a file without merchants is for the console alone, and must run no worker: add --role web")
	}
	return nil
}

// Server is one process. Set its fields, then call Run once.
type Server struct {
	Role Role

	// Web is nil for a worker, and Metrics if there are none. Run closes both.
	Web, Metrics net.Listener

	// On each value from Reloads, the server changes over to what Load returns.
	Reloads <-chan os.Signal
	Load    func() (config.Config, error)

	Logger *slog.Logger

	// OnReady, if set, is called each time that a config has come into force.
	OnReady func()

	// Examine finds the problems that the operator's URL is told of.
	Examine func(context.Context, *sdk.Client) []events.Finding

	// In tests, Now replaces the clock, and Looks the ticks at which Examine is called.
	Now   func() time.Time
	Looks <-chan time.Time

	meters   metric.MeterProvider
	throttle *signin.Throttle
	current  atomic.Pointer[generation]

	// started is closed by endStart, or once startGrace is over.
	started  <-chan struct{}
	endStart func()
}

// Run serves until ctx ends, and lets running work finish. It listens at once,
// and answers 503 until Postgres is there.
func (s *Server) Run(ctx context.Context, c config.Config) error {
	if s.Now == nil {
		s.Now = time.Now
	}
	s.throttle = signin.NewThrottle()
	running, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	starting, endStart := context.WithTimeout(running, startGrace)
	defer endStart()
	s.started, s.endStart = starting.Done(), endStart

	var listeners sync.WaitGroup
	if s.Metrics != nil {
		metrics, err := s.metricsHandler()
		if err != nil {
			return err
		}
		listeners.Go(func() { fail(s.listen(running, s.Metrics, metrics)) })
	}
	if s.Web != nil {
		listeners.Go(func() { fail(s.listen(running, s.Web, s.inForce(func(g *generation) http.Handler { return g.web }))) })
	}

	var retiring sync.WaitGroup
	for next := &c; next != nil; {
		next = s.apply(running, *next, &retiring, fail)
	}
	listeners.Wait()
	if last := s.current.Swap(nil); last != nil {
		last.retire()
	}
	retiring.Wait()
	if ctx.Err() != nil {
		return nil
	}
	return context.Cause(running)
}

func (s *Server) listen(ctx context.Context, listener net.Listener, handler http.Handler) error {
	var connections sync.WaitGroup
	server := &http.Server{
		Handler: handler, ErrorLog: slog.NewLogLogger(s.Logger.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 5 * time.Second, ReadTimeout: 2 * time.Minute, WriteTimeout: 5 * time.Minute,
		IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				connections.Add(1)
			case http.StateClosed, http.StateHijacked:
				connections.Done()
			}
		},
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	if err := server.Serve(listener); ctx.Err() == nil {
		return fmt.Errorf("listen on %s: %w", listener.Addr(), err)
	}
	// Shutdown would drop a connection that is accepted but whose request is not yet read.
	server.SetKeepAlivesEnabled(false)
	drain(connections.Wait)
	return nil
}

// drain waits for wait to return, for at most drainTime.
func drain(wait func()) {
	drained := make(chan struct{})
	go func() {
		wait()
		close(drained)
	}()
	select {
	case <-drained:
	case <-time.After(drainTime):
	}
}

// inForce serves each request, start to end, under one config.
func (s *Server) inForce(part func(*generation) http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		<-s.started
		// Only a generation that has been replaced refuses the lock.
		for g := s.current.Load(); g != nil; g = s.current.Load() {
			if g.requests.TryRLock() {
				defer g.requests.RUnlock()
				part(g).ServeHTTP(w, r)
				return
			}
		}
		api.Unavailable(w, "payonce is waiting for its database")
	})
}
