package scratch

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
)

// A signal is one of those that Postgres emulates on Windows.
type signal string

const (
	sigInt  signal = "INT"
	sigQuit signal = "QUIT"
	sigKill signal = "KILL"
)

func (s signal) send(p *os.Process) error {
	if s == sigKill {
		return p.Kill()
	}
	binDir, err := PostgresBinDir(context.Background())
	if err != nil {
		return err
	}
	return exec.Command(filepath.Join(binDir, "pg_ctl"), "kill", string(s), strconv.Itoa(p.Pid)).Run()
}

// reap reports whether p has ended, without blocking.
func reap(p *os.Process) (exited, failed bool) {
	const stillActive = 259
	code := uint32(1)
	_ = p.WithHandle(func(handle uintptr) { _ = syscall.GetExitCodeProcess(syscall.Handle(handle), &code) })
	return code != stillActive, code != 0
}

// An account is always nil on Windows: servers run as the current user.
type account struct{}

func postgresAccount() (*account, error) { return nil, nil }

func (*account) own(string) error { return nil }

func (*account) canEnter(string) bool { return true }
