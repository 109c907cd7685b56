//go:build unix

package scratch

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// watchdogScript remembers the last "SIGNAL PID" line on its input, which ends
// when this process does. Descriptor 3 ends once the server and every child of
// it have gone; unlike probing a pid, that is not fooled by zombies.
const watchdogScript = `
trap '' HUP INT TERM
while read -r s p; do signal=$s pid=$p; done
if [ -n "$pid" ]; then
	kill -s "$signal" -- "-$pid" 2>/dev/null
	kill -s CONT -- "-$pid" 2>/dev/null
fi
read -r _ <&3
rm -rf -- "$1"
`

// launchScript has the server announce itself before it runs, so there is no
// moment at which it is running and the watchdog does not know.
const launchScript = `echo "$0 $$" >&4 && exec "$@" 4>&-`

// A watchdog is a shell that cleans up a sandbox when its pipes are closed,
// which the kernel does for a process that dies.
type watchdog struct {
	cmd    *exec.Cmd
	orders *os.File
	alive  *os.File
}

func startWatchdog(dir string) (*watchdog, error) {
	ordersOut, orders, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer ordersOut.Close()
	aliveOut, alive, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, orders.Close())
	}
	defer aliveOut.Close()

	cmd := exec.Command("/bin/sh", "-c", watchdogScript, "payonce-watchdog", dir)
	cmd.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	cmd.Stdin = ordersOut
	cmd.ExtraFiles = []*os.File{aliveOut}
	// Whoever collects our output, as go test does, then waits for the clean-up.
	cmd.Stderr = os.Stderr
	// Its own session spares it the signals sent to our process group.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, orders.Close(), alive.Close())
	}
	w := &watchdog{cmd: cmd, orders: orders, alive: alive}
	watchdogs.Store(w, nil)
	return w, nil
}

func (w *watchdog) launch(cmd *exec.Cmd, owner *account, abort signal) error {
	cmd.Path = "/bin/sh"
	cmd.Args = append([]string{"sh", "-c", launchScript, abort.name}, cmd.Args...)
	cmd.ExtraFiles = []*os.File{w.alive, w.orders}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: (*syscall.Credential)(owner)}
	return cmd.Start()
}

// forget withdraws the pid of a process that has ended, as it may be reused.
func (w *watchdog) forget() { _, _ = fmt.Fprintln(w.orders) }

// release has the watchdog clean up now, and waits for it.
func (w *watchdog) release() error {
	if _, held := watchdogs.LoadAndDelete(w); !held {
		return nil
	}
	return errors.Join(w.orders.Close(), w.alive.Close(), w.cmd.Wait())
}
