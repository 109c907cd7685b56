package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// buildPayonce builds the command as users get it. It needs Go, and this module as the working directory.
func (l *lab) buildPayonce(ctx context.Context) (program string, err error) {
	l.Say("Building payonce")
	dir, err := os.MkdirTemp("", "payonce-bench-")
	if err != nil {
		return "", err
	}
	l.OnClose(func() error { return os.RemoveAll(dir) })
	program = filepath.Join(dir, "payonce.exe")
	if output, err := exec.CommandContext(ctx, "go", "build", "-o", program, "github.com/payonce/payonce/cmd/payonce").CombinedOutput(); err != nil {
		return "", fmt.Errorf("build payonce: %w: %s", err, output)
	}
	return program, nil
}

// doctor returns what "payonce doctor" prints about a database, healthy or not.
func (l *lab) doctor(ctx context.Context, databaseURL string) (string, error) {
	program, err := l.buildPayonce(ctx)
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, program, "doctor")
	cmd.Env = []string{"DATABASE_URL=" + databaseURL}
	output, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		err = nil
	}
	return string(output), err
}
