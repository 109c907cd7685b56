package scratch

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const (
	pollInterval = 2 * time.Millisecond
	// patience bounds each start, stop and release. It is long because crash
	// recovery on a loaded machine is.
	patience = 2 * time.Minute
)

// A sandbox is a private directory and at most one process running in it.
// Neither outlives this process. It starts no goroutine, so that a server
// shared between tests does not trip their leak checks.
type sandbox struct {
	dir      string
	owner    *account // nil for the current user
	watchdog *watchdog
	process  *os.Process // nil while nothing runs
	failed   bool        // whether the last process ended unsuccessfully
}

func newSandbox(parent string, owner *account) (*sandbox, error) {
	dir, err := filepath.Abs(filepath.Join(parent, "payonce-scratch-"+randomName()))
	if err != nil {
		return nil, err
	}
	// The watchdog comes first: the directory never exists unwatched.
	dog, err := startWatchdog(dir)
	if err != nil {
		return nil, fmt.Errorf("start watchdog: %w", err)
	}
	s := &sandbox{dir: dir, owner: owner, watchdog: dog}
	if err = os.Mkdir(dir, 0o700); err == nil {
		err = owner.own(dir)
	}
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *sandbox) path(name string) string { return filepath.Join(s.dir, name) }

func (s *sandbox) writeFile(name, content string) error {
	if err := os.WriteFile(s.path(name), []byte(content), 0o600); err != nil {
		return err
	}
	return s.owner.own(s.path(name))
}

// output returns what the latest process has printed.
func (s *sandbox) output() string {
	text, _ := os.ReadFile(s.path("output.log")) // absent until something has run
	return string(text)
}

// start launches a program, which the watchdog would end with abort.
func (s *sandbox) start(abort signal, program string, args ...string) error {
	if s.running() {
		return errors.New("already running")
	}
	log, err := os.Create(s.path("output.log"))
	if err != nil {
		return err
	}
	defer log.Close()

	cmd := exec.Command(program, args...)
	cmd.Dir = s.dir
	cmd.Stdout, cmd.Stderr = log, log
	// The output is parsed, so it must not be translated.
	cmd.Env = append(os.Environ(), "LC_ALL=C")
	if err := s.watchdog.launch(cmd, s.owner, abort); err != nil {
		return err
	}
	s.process = cmd.Process
	return nil
}

// run launches a program and waits for it to succeed.
func (s *sandbox) run(ctx context.Context, program string, args ...string) error {
	if err := s.start(sigQuit, program, args...); err != nil {
		return err
	}
	if err := poll(ctx, func() bool { return !s.running() }); err != nil {
		return err
	}
	if s.failed {
		return fmt.Errorf("%s failed:\n%s", program, s.output())
	}
	return nil
}

// awaitReady waits for the process to say that it is ready. Dialling its port
// instead could reach another server that won the port.
func (s *sandbox) awaitReady(ctx context.Context, ready func() bool) error {
	if err := poll(ctx, func() bool { return !s.running() || ready() }); err != nil {
		return fmt.Errorf("%w:\n%s", err, s.output())
	}
	if !s.running() {
		return fmt.Errorf("exited while starting:\n%s", s.output())
	}
	return nil
}

func (s *sandbox) running() bool {
	if s.process == nil {
		return false
	}
	exited, failed := reap(s.process)
	if exited {
		s.watchdog.forget()
		_ = s.process.Release()
		s.process, s.failed = nil, failed
	}
	return !exited
}

func (s *sandbox) pid() int {
	if !s.running() {
		return 0
	}
	return s.process.Pid
}

// stop signals the process, if there is one, and waits for it to end.
func (s *sandbox) stop(sig signal) error {
	if !s.running() {
		return nil
	}
	if err := sig.send(s.process); err != nil && s.running() {
		return err
	}
	return poll(context.Background(), func() bool { return !s.running() })
}

// close ends the process and removes the directory by the same route as a
// crash would: it lets the watchdog go.
func (s *sandbox) close() error {
	err := s.watchdog.release()
	return errors.Join(err, poll(context.Background(), func() bool { return !s.running() }))
}

func poll(ctx context.Context, done func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for !done() {
		if err := sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// randomName returns 26 characters from a-z and 2-7.
func randomName() string { return strings.ToLower(rand.Text()) }

// watchdogs keeps every live watchdog reachable. Were one collected, its pipe
// would close and stop a server of which the caller had kept only the URL.
var watchdogs sync.Map
