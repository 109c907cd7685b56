//go:build unix

package scratch

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

type signal struct {
	name   string
	number syscall.Signal
}

var (
	sigInt  = signal{"INT", syscall.SIGINT}
	sigQuit = signal{"QUIT", syscall.SIGQUIT}
	sigKill = signal{"KILL", syscall.SIGKILL}
)

// send also wakes the process, in case the caller had frozen it.
func (s signal) send(p *os.Process) error {
	err := p.Signal(s.number)
	_ = p.Signal(syscall.SIGCONT)
	return err
}

// reap collects p if it has ended, without blocking.
func reap(p *os.Process) (exited, failed bool) {
	var status syscall.WaitStatus
	pid, err := syscall.Wait4(p.Pid, &status, syscall.WNOHANG, nil)
	if errors.Is(err, syscall.ECHILD) {
		return true, true
	}
	return pid == p.Pid, status.ExitStatus() != 0
}

// An account is a user to run a server as; nil is the current one.
type account syscall.Credential

// postgresAccount picks an unprivileged user, as Postgres refuses to be root.
func postgresAccount() (*account, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, fmt.Errorf("find an unprivileged user to run Postgres: %w", err)
	}
	// Signed, because nobody is -2 on macOS.
	uid, uidErr := strconv.ParseInt(nobody.Uid, 10, 64)
	gid, gidErr := strconv.ParseInt(nobody.Gid, 10, 64)
	return &account{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
}

func (a *account) own(path string) error {
	if a == nil {
		return nil
	}
	return os.Chown(path, int(a.Uid), int(a.Gid))
}

// canEnter reports whether dir is open to the account; one under /root is not.
func (a *account) canEnter(dir string) bool {
	if a == nil {
		return true
	}
	for {
		info, err := os.Stat(dir)
		if err != nil || info.Mode()&0o001 == 0 {
			return false
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return true
		}
		dir = parent
	}
}
