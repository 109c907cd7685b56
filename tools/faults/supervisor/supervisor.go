//go:build unix

// Package supervisor keeps a process running, as an init system would.
package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

const restartDelay = 200 * time.Millisecond

// Process is a program that is started again whenever it ends.
//
// The program must write to its standard output once it is ready, and end when
// its standard input does: that is what stops it if the supervisor is killed.
type Process struct {
	name    string
	command func() *exec.Cmd
	log     *os.File
	stop    context.CancelFunc
	stopped chan struct{}

	mu      sync.Mutex
	pid     int // zero unless the program is ready
	crashes []error
}

// Start supervises what command returns, with its standard error sent to logPath.
func Start(name, logPath string, command func() *exec.Cmd) (*Process, error) {
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	p := &Process{name: name, command: command, log: log, stop: stop, stopped: make(chan struct{})}
	go func() {
		defer close(p.stopped)
		defer log.Close()
		for ctx.Err() == nil {
			if err := p.run(ctx); err != nil {
				p.mu.Lock()
				p.crashes = append(p.crashes, fmt.Errorf("%s: %w", name, err))
				p.mu.Unlock()
			}
			select {
			case <-time.After(restartDelay):
			case <-ctx.Done():
			}
		}
	}()
	return p, nil
}

// run returns nil if SIGKILL ended the program.
func (p *Process) run(ctx context.Context) error {
	cmd := p.command()
	cmd.Stderr = p.log
	// In a group of its own it misses the terminal's Ctrl-C, and the kernel wakes
	// it if it is frozen when the supervisor dies.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) })()

	if _, err := stdout.Read(make([]byte, 1)); err == nil {
		p.setPID(cmd.Process.Pid)
	}
	_ = cmd.Wait() // the state says more
	p.setPID(0)
	fmt.Fprintf(p.log, "time=%s supervisor: %s %d ended: %s\n", time.Now().Format(time.RFC3339Nano), p.name, cmd.Process.Pid, cmd.ProcessState)
	if status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signal() == syscall.SIGKILL {
		return nil
	}
	return fmt.Errorf("ended by itself: %s", cmd.ProcessState)
}

func (p *Process) setPID(pid int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pid = pid
}

// PID returns the id of the running program, or zero until it is ready.
func (p *Process) PID() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.pid
}

// Signal signals the program if pid is still its id, and reports whether it did.
func (p *Process) Signal(pid int, signal syscall.Signal) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return pid != 0 && pid == p.pid && syscall.Kill(pid, signal) == nil
}

// LogPath returns the file that holds the program's standard error.
func (p *Process) LogPath() string { return p.log.Name() }

// Err reports every end of the program other than by SIGKILL.
func (p *Process) Err() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return errors.Join(p.crashes...)
}

// Stop kills the program and its children for good. It may be called again.
func (p *Process) Stop() {
	p.stop()
	<-p.stopped
}
