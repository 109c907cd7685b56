package scratch

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"strings"

	"github.com/jackc/pgx/v5"
)

// The pool is smaller than the fault suite's connections, so that they really share.
const pgbouncerConfig = `[databases]
* = host=%s port=%d
[pgbouncer]
listen_addr = %s
listen_port = %d
unix_socket_dir =
auth_type = md5
auth_file = users.txt
pool_mode = transaction
default_pool_size = 30
max_client_conn = 500
server_login_retry = 1
log_connections = 0
log_disconnections = 0
`

// PgBouncer is a pooler in transaction mode.
type PgBouncer struct {
	// URL reaches the database through it.
	URL string

	box *sandbox
}

// StartPgBouncer starts the installed PgBouncer in front of a database. Without
// one, its error is [exec.ErrNotFound]. The context bounds the start only.
func StartPgBouncer(ctx context.Context, databaseURL string) (*PgBouncer, error) {
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		// Debian installs it outside an ordinary user's PATH.
		if program, _ = exec.LookPath("/usr/sbin/pgbouncer"); program == "" {
			return nil, err
		}
	}
	server, err := pgx.ParseConfig(databaseURL)
	if err != nil {
		return nil, err
	}
	// Like Postgres, it refuses to run as root.
	box, err := newPostgresSandbox(false)
	if err != nil {
		return nil, err
	}
	pooled := url.URL{Scheme: "postgres", User: url.UserPassword(server.User, server.Password), Path: server.Database, RawQuery: "sslmode=disable"}
	err = onFreePort(randomPort, func(port int) error {
		pooled.Host = address(port)
		if err := errors.Join(
			box.writeFile("users.txt", fmt.Sprintf("%q %q\n", server.User, server.Password)),
			box.writeFile("pgbouncer.ini", fmt.Sprintf(pgbouncerConfig, server.Host, server.Port, loopback, port)),
		); err != nil {
			return err
		}
		if err := box.start(sigKill, program, "pgbouncer.ini"); err != nil {
			return err
		}
		return box.awaitReady(ctx, func() bool { return strings.Contains(box.output(), "process up") })
	})
	if err != nil {
		return nil, fmt.Errorf("start scratch PgBouncer: %w", errors.Join(err, box.close()))
	}
	return &PgBouncer{URL: pooled.String(), box: box}, nil
}

// Close ends the pooler.
func (p *PgBouncer) Close() error { return p.box.close() }
