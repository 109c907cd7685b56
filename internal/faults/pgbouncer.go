//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/jackc/pgx/v5"
)

// The pool is smaller than the app's connections, so that they really share.
const pgbouncerConfig = `[databases]
* = host=%s port=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = md5
auth_file = %s
pool_mode = transaction
default_pool_size = 30
max_client_conn = 500
server_login_retry = 1
log_connections = 0
log_disconnections = 0
`

// pgbouncerScript makes PgBouncer end with its standard input, as the supervisor expects.
const pgbouncerScript = `"$@" >&2 & echo started; read -r _; kill -KILL $!`

// startPgBouncer returns the URL that reaches the server through it.
func (w *world) startPgBouncer(ctx context.Context, serverURL string) (string, error) {
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		// Debian installs it outside an ordinary user's PATH.
		if program, _ = exec.LookPath("/usr/sbin/pgbouncer"); program == "" {
			return "", err
		}
	}
	address, err := url.Parse(serverURL)
	if err != nil {
		return "", err
	}
	free, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return "", err
	}

	config, users := filepath.Join(w.dir, "pgbouncer.ini"), filepath.Join(w.dir, "pgbouncer-users.txt")
	password, _ := address.User.Password()
	err = errors.Join(
		os.WriteFile(config, fmt.Appendf(nil, pgbouncerConfig, address.Hostname(), address.Port(), free.Addr().(*net.TCPAddr).Port, users), 0o600),
		os.WriteFile(users, fmt.Appendf(nil, "%q %q\n", address.User.Username(), password), 0o600),
		free.Close())
	if err != nil {
		return "", err
	}
	args := []string{"-c", pgbouncerScript, "sh", program, config}
	if os.Geteuid() == 0 {
		// It refuses to stay root, and reads its files before it changes user.
		args = append(args, "--user", "nobody")
	}
	if _, err := w.supervise("pgbouncer", func() *exec.Cmd { return exec.Command("/bin/sh", args...) }); err != nil {
		return "", err
	}

	address.Host = free.Addr().String()
	return address.String(), until(ctx, glance, func() bool {
		conn, err := pgx.Connect(ctx, address.String())
		return err == nil && conn.Close(ctx) == nil
	})
}
