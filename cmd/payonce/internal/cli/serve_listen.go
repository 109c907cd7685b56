package cli

import (
	"fmt"
	"net"
	"os"
	"strconv"
)

// listenWeb prefers the socket that systemd passes, as in sd_listen_fds(3). That
// one outlives the process, so connections wait in it during a restart.
func (s *session) listenWeb(address string) (net.Listener, error) {
	if s.getenv("LISTEN_PID") != strconv.Itoa(os.Getpid()) {
		return listen(address, "--listen")
	}
	if s.getenv("LISTEN_FDS") != "1" {
		return nil, fail(exitUsage, "systemd must pass one socket: give the socket unit one ListenStream")
	}
	const firstPassed = 3
	socket := os.NewFile(firstPassed, "systemd's socket")
	defer socket.Close()
	return net.FileListener(socket)
}

func listen(address, flag string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; %s chooses another address", err, flag)
	}
	return listener, nil
}
