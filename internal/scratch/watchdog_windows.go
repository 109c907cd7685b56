package scratch

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// watchdogScript remembers the last pid on its input, which ends when this
// process does. Files stay locked for a moment after their process is killed.
const watchdogScript = `
while ($null -ne ($line = [Console]::In.ReadLine())) { $server = $line }
if ($server) { taskkill /F /T /PID $server | Out-Null }
$dir = $env:PAYONCE_SCRATCH_DIR
for ($i = 0; $i -lt 100 -and (Test-Path -LiteralPath $dir); $i++) {
	Remove-Item -LiteralPath $dir -Recurse -Force -ErrorAction SilentlyContinue
	Start-Sleep -Milliseconds 50
}
exit [int](Test-Path -LiteralPath $dir)
`

// A watchdog is a shell that cleans up a sandbox when its pipe is closed,
// which the system does for a process that dies.
type watchdog struct {
	cmd    *exec.Cmd
	orders io.WriteCloser
}

func startWatchdog(dir string) (*watchdog, error) {
	cmd := exec.Command("powershell", "-NoProfile", "-NonInteractive", "-Command", watchdogScript)
	cmd.Env = append(os.Environ(), "PAYONCE_SCRATCH_DIR="+dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	orders, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	w := &watchdog{cmd: cmd, orders: orders}
	watchdogs.Store(w, nil)
	return w, nil
}

func (w *watchdog) launch(cmd *exec.Cmd, _ *account, _ signal) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	if err := cmd.Start(); err != nil {
		return err
	}
	if _, err := fmt.Fprintln(w.orders, cmd.Process.Pid); err != nil {
		return errors.Join(err, cmd.Process.Kill())
	}
	return nil
}

// forget withdraws the pid of a process that has ended, as it may be reused.
func (w *watchdog) forget() { _, _ = fmt.Fprintln(w.orders) }

// release has the watchdog clean up now, and waits for it.
func (w *watchdog) release() error {
	if _, held := watchdogs.LoadAndDelete(w); !held {
		return nil
	}
	return errors.Join(w.orders.Close(), w.cmd.Wait())
}
