package pg

import (
	"context"
	"fmt"
	"log/slog"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Use is what a pool is for, as the planner settings of its sessions. They only
// save time, so a pool behind a pooler does without them.
type Use string

const (
	// ForApp is for the app's statements too, so it changes the least.
	ForApp Use = ""

	// ForSDK never compiles a query: none runs long enough to repay it.
	ForSDK Use = `SET jit = off; SET plan_cache_mode = force_generic_plan;`

	// ForRoutine is for hot statements, whose one plan must not suit only an empty table.
	ForRoutine = ForSDK + `SET enable_seqscan = off;`
)

// requiredSettings are what the statements rely on, whatever the server, the
// database or the role says. [Parse] sets two more, which every pooler passes on.
var requiredSettings = []struct{ name, value string }{
	// At a stricter level, a statement that meets a concurrent duplicate fails.
	{"default_transaction_isolation", "read committed"},

	// The driver reads no other form. The order of day and month stays the app's.
	{"DateStyle", "ISO"},
	{"bytea_output", "hex"},

	// Otherwise a NULL in an array parameter is read as the word.
	{"array_nulls", "on"},
}

// shortestTimeoutMS is the least that a statement gets, so that it can wait for
// a concurrent commit. A longer timeout is the operator's choice, and stands.
const shortestTimeoutMS = 3000

// settings are a session's values by name, with timeouts in milliseconds.
type settings map[string]string

// readSettings also returns the process id of the session.
func readSettings(ctx context.Context, conn *pgx.Conn) (current settings, backend uint32, err error) {
	err = conn.QueryRow(ctx, `SELECT json_object_agg(name, setting), pg_backend_pid() FROM pg_catalog.pg_settings`, pgx.QueryExecModeExec).Scan(&current, &backend)
	return current, backend, err
}

// corrections returns the statements that give a session or, if local, one
// transaction what it needs. A session also gets the values that it has already,
// so that a reload of the server's configuration cannot change them.
func (current settings) corrections(use Use, local bool) string {
	scope := "SESSION"
	if local {
		scope = "LOCAL"
	}
	var statements strings.Builder
	set := func(name, value string) {
		fmt.Fprintf(&statements, "SET %s %s = '%s';", scope, name, value)
	}
	for _, s := range requiredSettings {
		// DateStyle reads "ISO, MDY".
		if !local || !strings.HasPrefix(current[s.name], s.value) {
			set(s.name, s.value)
		}
	}
	timeouts := []string{"statement_timeout", "idle_in_transaction_session_timeout"}
	if use != ForApp {
		// The functions that lock for a handler set their own.
		timeouts = append(timeouts, "lock_timeout")
	}
	for _, name := range timeouts {
		if ms, _ := strconv.Atoi(current[name]); ms > 0 && ms < shortestTimeoutMS {
			set(name, strconv.Itoa(shortestTimeoutMS))
		}
	}
	return statements.String()
}

// Writable reports whether the database answers and is not read-only.
func (p *Pool) Writable(ctx context.Context) bool {
	writable, _, err := First[bool](ctx, p.Query(`SELECT current_setting('transaction_read_only') = 'off'`))
	return err == nil && writable
}

// WarnIfNotDurable logs each setting that lets a crash of Postgres lose a commit
// made by this role, and where it is set.
func (q Queries) WarnIfNotDurable(ctx context.Context, logger *slog.Logger) error {
	type setting struct{ Name, Source string }
	off, err := List[setting](ctx, q.Query(`SELECT name, source FROM `+DurabilityOff))
	for _, s := range off {
		logger.Warn("commits are not durable: a crash of Postgres can lose a payment that was answered 200",
			"setting", s.Name, "value", "off", "set_by", s.Source)
	}
	return err
}

// DurabilityOff selects the settings that let a crash lose a commit.
const DurabilityOff = `pg_catalog.pg_settings WHERE name IN ('fsync', 'synchronous_commit') AND setting = 'off'`
