//go:build unix

package supervisor

import (
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func startScript(t *testing.T, script string) *Process {
	t.Helper()
	p, err := Start("script", filepath.Join(t.TempDir(), "log"), func() *exec.Cmd { return exec.Command("/bin/sh", "-c", script) })
	require.NoError(t, err)
	t.Cleanup(p.Stop)
	return p
}

func TestAKilledProcessComesBackAndAFrozenOneIsStopped(t *testing.T) {
	p := startScript(t, "echo ready; read -r _")
	nextPID := func(old int) (pid int) {
		require.Eventually(t, func() bool { pid = p.PID(); return pid != 0 && pid != old }, time.Minute, time.Millisecond)
		return pid
	}
	first := nextPID(0)
	require.True(t, p.Signal(first, syscall.SIGKILL))
	second := nextPID(first)
	assert.False(t, p.Signal(first, syscall.SIGKILL), "the id is no longer this process's")

	require.True(t, p.Signal(second, syscall.SIGSTOP))
	p.Stop()
	assert.ErrorIs(t, syscall.Kill(second, 0), syscall.ESRCH)
	assert.NoError(t, p.Err())
}

func TestACrashIsReported(t *testing.T) {
	p := startScript(t, "exit 3")
	require.Eventually(t, func() bool { return p.Err() != nil }, time.Minute, time.Millisecond)
	assert.ErrorContains(t, p.Err(), "script: ended by itself: exit status 3")
}
