package scratch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
)

// Redis is a dedicated server that keeps nothing on disk: the installed
// redis-server or valkey-server, else miniredis. It is safe for concurrent use.
type Redis struct {
	program  string // empty for miniredis
	password string
	port     int

	mu     sync.Mutex
	box    *sandbox   // nil for miniredis
	mini   *miniRedis // nil unless miniredis is running
	closed bool
}

// StartRedis starts an empty server. The context bounds the start only.
func StartRedis(ctx context.Context) (*Redis, error) {
	r, err := startRedis(ctx, installedRedis(), randomPort)
	if err != nil {
		return nil, fmt.Errorf("start scratch Redis: %w", err)
	}
	return r, nil
}

func startRedis(ctx context.Context, program string, pickPort func() int) (*Redis, error) {
	r := &Redis{program: program, password: randomName()}
	if r.Real() {
		var err error
		if r.box, err = newSandbox(os.TempDir(), nil); err != nil {
			return nil, err
		}
	}
	err := onFreePort(pickPort, func(port int) error {
		r.port = port
		return r.start(ctx)
	})
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *Redis) start(ctx context.Context) (err error) {
	if r.closed {
		return errors.New("closed")
	}
	if !r.Real() {
		if r.mini != nil {
			return errors.New("already running")
		}
		r.mini, err = startMiniRedis(address(r.port), r.password)
		return err
	}
	// A snapshot saved on request would otherwise be loaded.
	if err := os.RemoveAll(r.box.path("dump.rdb")); err != nil {
		return err
	}
	config := fmt.Sprintf("bind %s\nport %d\nrequirepass %s\nsave \"\"\n", loopback, r.port, r.password)
	if err := r.box.writeFile("redis.conf", config); err != nil {
		return err
	}
	if err := r.box.start(sigKill, r.program, r.box.path("redis.conf")); err != nil {
		return err
	}
	ready := func() bool { return strings.Contains(r.box.output(), "Ready to accept connections") }
	if err := r.box.awaitReady(ctx, ready); err != nil {
		return errors.Join(err, r.kill())
	}
	return nil
}

func (r *Redis) kill() error {
	if r.Real() {
		return r.box.stop(sigKill)
	}
	if r.mini != nil {
		r.mini.close()
		r.mini = nil
	}
	return nil
}

// URL returns the connection URL, which restarts do not change.
func (r *Redis) URL() string { return "redis://:" + r.password + "@" + address(r.port) + "/0" }

// Real reports whether the server is a process of its own and not miniredis.
func (r *Redis) Real() bool { return r.program != "" }

// PID returns the server's process id, or 0 if it is stopped or not real.
func (r *Redis) PID() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.Real() {
		return 0
	}
	return r.box.pid()
}

// Kill ends the server at once, if it is running, and loses its data.
func (r *Redis) Kill() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.kill()
}

// Start brings a killed server back, empty, on the same port.
func (r *Redis) Start(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.start(ctx); err != nil {
		return fmt.Errorf("restart scratch Redis: %w", err)
	}
	return nil
}

// Close ends the server for good. Further calls do nothing.
func (r *Redis) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	if r.Real() {
		return r.box.close()
	}
	return r.kill()
}
