package cli_test

import (
	"context"
	"database/sql"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/sdktest"
)

func TestWrongCommandLineNeedsNoDatabase(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"shwo":                         "Did you mean this? show",
		"show":                         "accepts 1 arg",
		"show ORD-1":                   "DATABASE_URL is not set",
		"list case":                    "unknown command",
		"list --state paid":            "choose from received, credited",
		"list --state held,dead":       "only one",
		"list --from 01/03/2026":       "YYYY-MM-DD",
		"export --to 2026-02-30":       "YYYY-MM-DD",
		"export --time-zone Dakar":     "unknown time zone",
		"retry":                        "give an id, or --all",
		"retry ORD-1 --all":            "either an id or --all",
		"retry ORD-1 --error x":        "need --all",
		"release --all":                "unknown flag",
		"purge --yes":                  `"before" not set`,
		"migrate --sql --schema X":     "the schema must be",
		"new-adapter fedapay":          `"module" not set`,
		"new-adapter wave --module x":  "already a protocol named wave",
		"new-adapter ../up --module x": "lower-case letters",
		"simulate mpesa":               "give one protocol: wave,",
	} {
		o := environment{}.run(t, 2, strings.Fields(line)...)
		assert.Contains(t, o.stderr, want)
		assert.Empty(t, o.stdout)
	}
}

func TestAFlagThatWouldBeDroppedOrAlteredIsRefused(t *testing.T) {
	t.Parallel()
	for want, args := range map[string][]string{
		"--amount is empty":         {"release", "ORD-1", "--why", "x", "--amount", ""},
		"--error is empty":          {"retry", "--all", "--error="},
		"--schema is empty":         {"--schema", "", "migrate"},
		"--time-zone is empty":      {"export", "--time-zone", ""},
		"--why is not valid UTF-8":  {"dismiss", "ORD-1", "--why", "rembours\xe9"},
		"--amount is given twice":   {"refund", "ORD-1", "--record", "--why", "x", "--amount", "1", "--amount", "2"},
		"--currency needs --amount": {"refund", "ORD-1", "--record", "--why", "x", "--currency", "EUR"},
	} {
		assert.Contains(t, environment{}.run(t, 2, args...).stderr, want)
	}
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	for want, args := range map[string][]string{
		"unconfirmed":   {"list", "--state", ""},
		"credited,held": {"export", "--state", "credited,"},
		"unreadable":    {"list", "cases", "--kind", ""},
		"cinetpay-v2":   {"simulate", ""},
		"test":          {"check", ""},
	} {
		assert.Contains(t, strings.Split(s.run(t, 0, append([]string{"__complete"}, args...)...).stdout, "\n"), want)
	}
	assert.Contains(t, s.run(t, 0, "completion", "bash").stdout, "__start_payonce")
}

func TestConnectionErrorsHideThePassword(t *testing.T) {
	t.Parallel()
	silent := silentListener(t).Addr().String()
	wrongUser, err := url.Parse(sdktest.NewServers(t).DatabaseURL)
	require.NoError(t, err)
	wrongUser.User = url.UserPassword("nobody_at_all", "hunter2")

	for _, c := range []struct {
		url, timeout, want string
		code               int
	}{
		{"postgres://app:hunter2@" + silent + "/shop", "200ms", "did not answer within 200ms", 5},
		{"postgres://app:a@" + silent + "/hunter2@" + silent + "/shop", "200ms", "percent-encode", 5},
		{"postgres://app:hunter2%zz@" + silent + "/shop", "200ms", "DATABASE_URL is not a valid", 2},
		{wrongUser.String(), "1m", "Postgres refused", 5},
	} {
		for _, command := range []string{"list", "migrate"} {
			o := environment{"DATABASE_URL": c.url}.run(t, c.code, command, "--connect-timeout", c.timeout)
			assert.Contains(t, o.stderr, c.want)
			assert.NotContains(t, o.stderr, "hunter2")
		}
	}
}

func TestOnlyMigrateMigrates(t *testing.T) {
	t.Parallel()
	env := environment{"DATABASE_URL": sdktest.NewServers(t).DatabaseURL, "PAYONCE_SCHEMA": "billing"}
	for range 2 {
		assert.Contains(t, env.run(t, 5, "list").stderr, "run payonce migrate")
	}
	assert.Contains(t, env.run(t, 6, "doctor").stdout, "run payonce migrate")
	assert.Contains(t, env.run(t, 0, "migrate").stdout, "Schema billing is now at version")
	assert.Contains(t, env.run(t, 0, "migrate", "--json").stdout, `"changed": false`)
	assert.JSONEq(t, `{"payments": [], "more": false, "count": 0, "totals": []}`, env.run(t, 0, "list", "--json").stdout)
	env.run(t, 5, "list", "--schema", "other")
}

func TestPrintedSQLMigrates(t *testing.T) {
	t.Parallel()
	script := environment{}.run(t, 0, "migrate", "--sql", "--schema", "billing").stdout
	env := environment{"DATABASE_URL": sdktest.NewServers(t).DatabaseURL}
	db, err := sql.Open("pgx", env["DATABASE_URL"])
	require.NoError(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), script)
	require.NoError(t, err)

	env.run(t, 0, "list", "--schema", "billing")
	assert.NotContains(t, environment{}.run(t, 0, "migrate", "--sql", "--after", "1").stdout, "version 1\n")

	_, err = db.ExecContext(t.Context(), `INSERT INTO billing.migrations (version) VALUES (99)`)
	require.NoError(t, err)
	assert.NotContains(t, env.run(t, 5, "list", "--schema", "billing").stderr, "DATABASE_URL")
	assert.Regexp(t, `problem +schema .*version 99.*\n.*upgrade this program`, env.run(t, 6, "doctor", "--schema", "billing").stdout)
}

func TestAnInterruptExitsWith130(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"list", "doctor"} {
		listener := silentListener(t)
		ctx, interrupt := context.WithCancel(t.Context())
		go func() {
			defer interrupt()
			if conn, err := listener.Accept(); err == nil {
				context.AfterFunc(t.Context(), func() { _ = conn.Close() })
			}
		}()
		o := environment{"DATABASE_URL": "postgres://app@" + listener.Addr().String() + "/shop"}.try(ctx, command)
		assert.Equal(t, outcome{code: 130, stderr: "payonce: interrupted: context canceled\n"}, o, command)
	}
}
