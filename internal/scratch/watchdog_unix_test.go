//go:build unix

package scratch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

const doomedVariable = "SCRATCH_TEST_DOOMED"

func TestMain(m *testing.M) {
	if os.Getenv(doomedVariable) == "" {
		os.Exit(m.Run())
	}
	doomedProcess()
}

// doomedProcess starts servers, prints their pids and never closes them. It
// panics once its input ends.
func doomedProcess() {
	postgres, err := StartPostgres(context.Background(), PostgresConfig{})
	if err != nil {
		panic(err)
	}
	redis, err := StartRedis(context.Background())
	if err != nil {
		panic(err)
	}
	fmt.Println(postgres.PID(), redis.PID())
	_, _ = io.Copy(io.Discard, os.Stdin)
	panic("doomed")
}

// alive counts a zombie as dead: in a container nothing may reap it.
func alive(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return pid != 0 && syscall.Kill(pid, 0) == nil && !bytes.Contains(stat, []byte(") Z "))
}

type doomed struct {
	cmd    *exec.Cmd
	temp   string
	input  io.Closer
	output io.Reader
}

func startDoomed(t *testing.T) doomed {
	t.Helper()
	temp := openTempDir(t)
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), doomedVariable+"=1", "TMPDIR="+temp)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// The watchdogs share this pipe, so Wait returns when they have finished.
	cmd.Stderr = io.Discard
	input, err := cmd.StdinPipe()
	require.NoError(t, err)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	return doomed{cmd: cmd, temp: temp, input: input, output: output}
}

func TestNothingOutlivesItsProcess(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(child doomed, postgres int) error{
		"panic":            func(child doomed, _ int) error { return child.input.Close() },
		"SIGKILL to group": func(child doomed, _ int) error { return syscall.Kill(-child.cmd.Process.Pid, syscall.SIGKILL) },
		"SIGKILL with Postgres frozen": func(child doomed, postgres int) error {
			return errors.Join(syscall.Kill(postgres, syscall.SIGSTOP), child.cmd.Process.Kill())
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			child := startDoomed(t)
			var postgres, redis int
			_, err := fmt.Fscan(child.output, &postgres, &redis)
			require.NoError(t, err)
			require.True(t, alive(postgres))
			require.NotEmpty(t, entries(t, child.temp))

			require.NoError(t, end(child, postgres))
			require.Error(t, child.cmd.Wait())
			require.Empty(t, entries(t, child.temp))
			require.Eventually(t, func() bool { return !alive(postgres) && !alive(redis) }, patience, pollInterval)
		})
	}
}

func TestNothingOutlivesAProcessKilledDuringInitdb(t *testing.T) {
	t.Parallel()
	child := startDoomed(t)
	require.Eventually(t, func() bool {
		begun, _ := filepath.Glob(filepath.Join(child.temp, "*", "data", "PG_VERSION"))
		return len(begun) > 0
	}, patience, pollInterval)
	require.NoError(t, child.cmd.Process.Kill())
	require.Error(t, child.cmd.Wait())
	require.Empty(t, entries(t, child.temp))
}

func TestPostgresStartsWhenTheTempDirIsPrivate(t *testing.T) {
	private := openTempDir(t)
	require.NoError(t, os.Chmod(private, 0o700))
	t.Setenv("TMPDIR", private)
	require.NoError(t, connect(t, newPostgres(t, PostgresConfig{}).URL()).Ping(t.Context()))
}
