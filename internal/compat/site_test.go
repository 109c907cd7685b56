//go:build compat

package compat_test

import (
	"bufio"
	"bytes"
	"database/sql"
	"encoding/json"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/sdktest"
)

// site is a Postgres and a Redis, on which programs of any version come and go.
type site struct {
	t        *testing.T
	db       *bun.DB
	redisURL string
	env      []string
}

// No table has a unique constraint, so that anything done twice shows.
const appTables = `
CREATE TABLE effects (reference text, effect text);
CREATE TABLE attempts (reference text, work text, key text);
CREATE TABLE paid (reference text)`

func newSite(t *testing.T) *site {
	t.Helper()
	servers := sdktest.NewServers(t)
	db, err := sql.Open("pgx", servers.DatabaseURL)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	_, err = db.ExecContext(t.Context(), appTables)
	require.NoError(t, err)
	return &site{
		t: t, db: bun.NewDB(db, pgdialect.New()), redisURL: servers.RedisURL,
		env: []string{"DATABASE_URL=" + servers.DatabaseURL, "REDIS_URL=" + servers.RedisURL},
	}
}

// payonce runs a version's command, which must succeed.
func (s *site) payonce(v version, args ...string) string {
	s.t.Helper()
	return s.payonceExits(0, v, args...)
}

func (s *site) payonceExits(code int, v version, args ...string) string {
	s.t.Helper()
	return output(s.t, s.command(v, args...), code)
}

func (s *site) command(v version, args ...string) *exec.Cmd {
	command := exec.CommandContext(s.t.Context(), v.cli, append(args, "--connect-timeout=30s")...)
	command.Env = s.env
	return command
}

// launch starts a program that is killed when the test ends. A failed test shows its log.
func (s *site) launch(command *exec.Cmd) (wait func() error) {
	s.t.Helper()
	var log bytes.Buffer
	command.Env, command.Stderr = s.env, &log
	require.NoError(s.t, command.Start())
	wait = sync.OnceValue(command.Wait)
	s.t.Cleanup(func() {
		if err := wait(); s.t.Failed() {
			s.t.Logf("%s: %v\n%s", command, err, &log)
		}
	})
	return wait
}

// app is a running test app.
type app struct {
	t       *testing.T
	address string
	command *exec.Cmd
	stdin   io.Closer
	wait    func() error
}

func (s *site) start(v version, flags ...string) app {
	s.t.Helper()
	command := exec.CommandContext(s.t.Context(), v.app, flags...)
	stdin, err := command.StdinPipe()
	require.NoError(s.t, err)
	stdout, err := command.StdoutPipe()
	require.NoError(s.t, err)
	wait := s.launch(command)
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(s.t, err, "the app did not start")
	return app{t: s.t, address: strings.TrimSpace(line), command: command, stdin: stdin, wait: wait}
}

func (a app) stop() {
	a.t.Helper()
	require.NoError(a.t, a.stdin.Close())
	require.NoError(a.t, a.wait())
}

func (a app) kill() {
	a.t.Helper()
	require.NoError(a.t, a.command.Process.Kill())
	require.ErrorContains(a.t, a.wait(), "killed")
}

// post may be called from any goroutine.
func post[Body sdk.Transaction | sdk.Declaration](a app, path string, body Body) {
	a.t.Helper()
	encoded, err := json.Marshal(body)
	assert.NoError(a.t, err)
	response, err := http.Post("http://"+a.address+path, "application/json", bytes.NewReader(encoded))
	if assert.NoError(a.t, err) {
		defer response.Body.Close()
		answer, _ := io.ReadAll(response.Body)
		assert.Equal(a.t, http.StatusOK, response.StatusCode, "%s: %s", encoded, answer)
	}
}

// notify sends a webhook about 5,000 francs for each order. A pending one is a hint.
func (a app) notify(status sdk.Status, orders ...string) {
	a.t.Helper()
	for _, order := range orders {
		post(a, "/webhooks/till", sdk.Transaction{
			Ref: sdk.Ref{TransactionID: "T-" + order, Reference: order}, Status: status, Amount: new(sdk.XOF(5000)),
			Receipt: "R-" + order, Payer: sdk.Payer{Phone: "+221770000000"},
		})
	}
}

func (a app) declare(order string, francs int64, window time.Duration) {
	a.t.Helper()
	post(a, "/expect", sdk.Declaration{
		Account: "till", TransactionID: "T-" + order, Reference: order, Amount: sdk.XOF(francs), ExpiresAt: time.Now().Add(window),
	})
}

// await outlasts the leases of a killed worker, also on a busy machine.
func await(t *testing.T, condition func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, condition, 90*time.Second, 100*time.Millisecond)
}

func (s *site) rows(t require.TestingT, query string) (rows []string) {
	require.NoError(t, s.db.NewRaw(query).Scan(s.t.Context(), &rows))
	return rows
}

// awaitRows waits until a query returns exactly these rows.
func (s *site) awaitRows(query string, want ...string) {
	s.t.Helper()
	await(s.t, func(c *assert.CollectT) { assert.ElementsMatch(c, want, s.rows(c, query), query) })
}

// awaitAmong waits until a query returns at least these rows.
func (s *site) awaitAmong(query string, want ...string) {
	s.t.Helper()
	await(s.t, func(c *assert.CollectT) { assert.Subset(c, s.rows(c, query), want, query) })
}
