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
CREATE TABLE paid (reference text);
CREATE TABLE created (reference text, attempt_reference text);
CREATE TABLE ledger (entry json)`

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

// migrate waits out the 15 seconds for which a killed worker counts as alive.
func (s *site) migrate(today version) {
	s.t.Helper()
	await(s.t, func(c *assert.CollectT) {
		assert.Empty(c, s.rows(c, `SELECT id FROM payonce.workers WHERE seen_at > now() - interval '15 seconds'`))
	})
	s.payonce(today, "migrate")
}

func (s *site) exec(query, argument string) {
	s.t.Helper()
	_, err := s.db.DB.ExecContext(s.t.Context(), query, argument)
	require.NoError(s.t, err)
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
	started, err := s.tryStart(v, flags...)
	require.NoError(s.t, err, "the app did not start")
	return started
}

func (s *site) tryStart(v version, flags ...string) (app, error) {
	s.t.Helper()
	command := exec.CommandContext(s.t.Context(), v.app, flags...)
	stdin, err := command.StdinPipe()
	require.NoError(s.t, err)
	stdout, err := command.StdoutPipe()
	require.NoError(s.t, err)
	wait := s.launch(command)
	line, err := bufio.NewReader(stdout).ReadString('\n')
	return app{t: s.t, address: strings.TrimSpace(line), command: command, stdin: stdin, wait: wait}, err
}

func (a app) stop() {
	a.t.Helper()
	require.NoError(a.t, a.stdin.Close())
	require.NoError(a.t, a.wait())
}

// end stops a program that may have failed already.
func (a app) end() {
	_ = a.stdin.Close()
	_ = a.wait()
}

func (a app) kill() {
	a.t.Helper()
	require.NoError(a.t, a.command.Process.Kill())
	require.ErrorContains(a.t, a.wait(), "killed")
}

// send returns the status and the body of the app's answer, or zero and an error's text.
func send[Body any](a app, path string, body Body) (status int, answer []byte) {
	encoded, err := json.Marshal(body)
	assert.NoError(a.t, err)
	response, err := http.Post("http://"+a.address+path, "application/json", bytes.NewReader(encoded))
	if err != nil {
		return 0, []byte(err.Error())
	}
	defer response.Body.Close()
	answer, _ = io.ReadAll(response.Body)
	return response.StatusCode, answer
}

func post[Body any](a app, path string, body Body) []byte {
	a.t.Helper()
	status, answer := send(a, path, body)
	require.Equal(a.t, http.StatusOK, status, "%s %+v: %s", path, body, answer)
	return answer
}

// webhook is about 5,000 francs. A pending one is a hint.
func webhook(status sdk.Status, order string) sdk.Transaction {
	return sdk.Transaction{
		Ref: sdk.Ref{TransactionID: "T-" + order, Reference: order}, Status: status, Amount: new(sdk.XOF(5000)),
		Receipt: "R-" + order, Payer: sdk.Payer{Phone: "+221770000000"},
	}
}

func (a app) notify(status sdk.Status, orders ...string) {
	a.t.Helper()
	for _, order := range orders {
		post(a, "/webhooks/till", webhook(status, order))
	}
}

func declaration(order string, francs int64, window time.Duration) sdk.Declaration {
	return sdk.Declaration{Account: "till", TransactionID: "T-" + order, Reference: order, Amount: sdk.XOF(francs), ExpiresAt: time.Now().Add(window)}
}

func (a app) declare(order string, francs int64, window time.Duration) {
	a.t.Helper()
	post(a, "/expect", declaration(order, francs, window))
}

// awaitIdle waits until no handler or task is still to run.
func (s *site) awaitIdle(receiver app) {
	s.t.Helper()
	await(s.t, func(c *assert.CollectT) {
		_, answer := send(receiver, "/health", struct{}{})
		var health sdk.Health
		require.NoError(c, json.Unmarshal(answer, &health), "%s", answer)
		assert.Zero(c, health.Waiting)
		assert.Empty(c, health.Backlogs)
	})
}

// await outlasts the leases of a killed worker, also on a busy machine.
func await(t *testing.T, condition func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, condition, 90*time.Second, 200*time.Millisecond)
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
