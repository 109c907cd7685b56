package scratch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
)

// PostgresConfig adjusts a server started by [StartPostgres].
type PostgresConfig struct {
	// Settings are server parameters, such as "shared_buffers": "256MB". They
	// override the defaults, except for the address.
	Settings map[string]string

	// InMemory keeps the files in /dev/shm, where that has ample room.
	InMemory bool
}

// StopMode is one of Postgres's shutdown modes.
type StopMode int

const (
	// Fast rolls back open transactions and writes a checkpoint.
	Fast StopMode = iota
	// Immediate quits as in a crash: the next start replays the log.
	Immediate
)

// Postgres is a dedicated server, with fsync and synchronous_commit on. It is
// safe for concurrent use.
type Postgres struct {
	binDir   string
	password string
	settings map[string]string
	port     int

	mu  sync.Mutex
	box *sandbox
}

// StartPostgres starts an empty server from the binaries in [PostgresBinDir].
// The context bounds the start only.
func StartPostgres(ctx context.Context, config PostgresConfig) (*Postgres, error) {
	binDir, err := PostgresBinDir(ctx)
	if err != nil {
		return nil, err
	}
	p, err := startPostgres(ctx, binDir, config, randomPort)
	if err != nil {
		return nil, fmt.Errorf("start scratch Postgres: %w", err)
	}
	return p, nil
}

const (
	memoryDir   = "/dev/shm"
	ampleMemory = 4 << 30
)

func newPostgresSandbox(inMemory bool) (*sandbox, error) {
	owner, err := postgresAccount()
	if err != nil {
		return nil, err
	}
	parent := os.TempDir()
	if inMemory && freeBytes(memoryDir) > ampleMemory {
		parent = memoryDir
	}
	if !owner.canEnter(parent) {
		parent = "/tmp"
	}
	return newSandbox(parent, owner)
}

func startPostgres(ctx context.Context, binDir string, config PostgresConfig, pickPort func() int) (*Postgres, error) {
	box, err := newPostgresSandbox(config.InMemory)
	if err != nil {
		return nil, err
	}
	p := &Postgres{binDir: binDir, password: randomName(), box: box, settings: map[string]string{
		"max_connections":         "400",
		"unix_socket_directories": "",
	}}
	maps.Copy(p.settings, config.Settings)

	if err = p.initialize(ctx); err == nil {
		err = onFreePort(pickPort, func(port int) error {
			p.port = port
			return p.start(ctx)
		})
	}
	if err != nil {
		return nil, errors.Join(err, box.close())
	}
	return p, nil
}

func (p *Postgres) initialize(ctx context.Context) error {
	if err := p.box.writeFile("password", p.password); err != nil {
		return err
	}
	// md5 is as good as SCRAM for a random password on loopback, and spares
	// each connection the key derivation. --no-sync concerns initdb alone.
	return p.box.run(ctx, filepath.Join(p.binDir, "initdb"),
		"--pgdata", p.box.path("data"), "--username=postgres", "--auth=md5", "--pwfile", p.box.path("password"),
		"--encoding=UTF8", "--locale=C", "--no-sync")
}

func (p *Postgres) start(ctx context.Context) error {
	args := []string{"-D", p.box.path("data")}
	for name, value := range p.settings {
		args = append(args, "-c", name+"="+value)
	}
	args = append(args, "-h", loopback, "-p", strconv.Itoa(p.port))
	if err := p.box.start(sigQuit, filepath.Join(p.binDir, "postgres"), args...); err != nil {
		return err
	}
	if err := p.box.awaitReady(ctx, p.ready); err != nil {
		return errors.Join(err, p.box.stop(sigQuit))
	}
	return nil
}

// ready reads the status in the pid file, as pg_ctl does. The pid is checked
// because a killed server leaves its file behind.
func (p *Postgres) ready() bool {
	const pidLine, statusLine = 0, 7
	text, _ := os.ReadFile(p.box.path("data/postmaster.pid")) // absent at first
	lines := strings.Split(string(text), "\n")
	return len(lines) > statusLine &&
		lines[pidLine] == strconv.Itoa(p.box.pid()) && strings.TrimSpace(lines[statusLine]) == "ready"
}

// URL returns the superuser's connection URL, which restarts do not change.
func (p *Postgres) URL() string {
	return "postgres://postgres:" + p.password + "@" + address(p.port) + "/postgres?sslmode=disable"
}

// BinDir returns the directory of the server's binaries.
func (p *Postgres) BinDir() string { return p.binDir }

// PID returns the postmaster's process id, or 0 while it is stopped.
func (p *Postgres) PID() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.box.pid()
}

// Stop shuts the server down, if it is running, and keeps its data.
func (p *Postgres) Stop(mode StopMode) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if mode == Immediate {
		return p.box.stop(sigQuit)
	}
	return p.box.stop(sigInt)
}

// Start brings a stopped server back on the same port and data, and returns
// once it accepts connections.
func (p *Postgres) Start(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.start(ctx); err != nil {
		return fmt.Errorf("restart scratch Postgres: %w", err)
	}
	return nil
}

// Close stops the server and removes its data. Further calls do nothing.
func (p *Postgres) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.box.close()
}
