//go:build unix

// Package shop_test runs the shop's built binaries, and sees only their outside.
package shop_test

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
)

const (
	patience = time.Minute
	tick     = 25 * time.Millisecond
)

var binDir string

func TestMain(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "shop"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDir)
	if output, err := exec.Command("go", "build", "-o", binDir, "./server", "./worker").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("build the shop: %v\n%s", err, output))
	}
	m.Run()
}

// process is a running server or worker.
type process struct {
	t       *testing.T
	cmd     *exec.Cmd
	logPath string
}

// start runs a program with no other environment than env.
func start(t *testing.T, program string, env ...string) *process {
	p := &process{t: t, cmd: exec.CommandContext(t.Context(), filepath.Join(binDir, program)), logPath: filepath.Join(t.TempDir(), "log")}
	log, err := os.Create(p.logPath)
	require.NoError(t, err)
	defer log.Close()
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = append([]string{"LISTEN_ADDR=127.0.0.1:0"}, env...), log, log
	require.NoError(t, p.cmd.Start())
	t.Cleanup(func() {
		_ = p.cmd.Wait() // if still running, it is killed with the test's context
		if t.Failed() {
			t.Logf("%s:\n%s", program, p.log())
		}
	})
	return p
}

func (p *process) log() string {
	text, err := os.ReadFile(p.logPath)
	assert.NoError(p.t, err)
	return string(text)
}

// awaitLog returns the last group of a pattern, once it is in the log.
func (p *process) awaitLog(pattern string) string {
	p.t.Helper()
	re := regexp.MustCompile(pattern)
	require.Eventually(p.t, func() bool { return re.MatchString(p.log()) }, patience, tick, "no log line matches %q", pattern)
	match := re.FindStringSubmatch(p.log())
	return match[len(match)-1]
}

func (p *process) url() string        { return "http://" + p.awaitLog(`serving the shop addr=(\S+)\n`) }
func (p *process) metricsURL() string { return "http://" + p.awaitLog(`serving metrics addr=(\S+)\n`) }

// exitCode waits for the end, which must come by itself.
func (p *process) exitCode() int {
	overdue := time.AfterFunc(patience, func() { _ = p.cmd.Process.Kill() })
	defer overdue.Stop()
	_ = p.cmd.Wait() // the exit code tells
	return p.cmd.ProcessState.ExitCode()
}

func terminate(t *testing.T, processes ...*process) {
	t.Helper()
	for _, p := range processes {
		require.NoError(t, p.cmd.Process.Signal(syscall.SIGTERM))
	}
	for _, p := range processes {
		require.Equal(t, 0, p.exitCode(), p.cmd.Path)
	}
}

func call(t *testing.T, method, url, body string) (code int, answer string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	require.NoError(t, err)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(text)
}

func (p *process) health() int {
	code, _ := call(p.t, http.MethodGet, p.url()+"/healthz", "")
	return code
}

func (p *process) awaitReady() {
	p.t.Helper()
	require.Eventually(p.t, func() bool { return p.health() == http.StatusOK }, patience, tick)
}

// order posts a payment's declaration to a server.
func (p *process) order(account string, payment simulator.Payment) int {
	var body bytes.Buffer
	require.NoError(p.t, json.NewEncoder(&body).Encode(map[string]any{
		"account": account, "reference": payment.Reference, "amount": payment.Amount.Minor, "currency": payment.Amount.Currency,
		"transaction_id": payment.Creation.TransactionID, "token": payment.Creation.Token,
	}))
	code, _ := call(p.t, http.MethodPost, p.url()+"/orders", body.String())
	return code
}

// notify posts a payment's webhook to a server.
func (p *process) notify(account string, sim *simulator.Simulator, payment simulator.Payment, options simulator.WebhookOptions) int {
	webhook, err := sim.Webhook(payment.ID, options)
	require.NoError(p.t, err)
	code, err := simulator.ToURL(p.url()+"/webhooks/"+account)(p.t.Context(), webhook)
	require.NoError(p.t, err)
	return code
}

func simulate(t *testing.T, protocol simulator.Protocol) *simulator.Simulator {
	sim, err := simulator.Start(protocol, simulator.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, sim.Close()) })
	return sim
}

func paid(t *testing.T, sim *simulator.Simulator, reference string) simulator.Payment {
	payment, err := sim.Create(simulator.Order{Reference: reference, Amount: sdk.XOF(25_000)})
	require.NoError(t, err)
	payment, err = sim.Pay(payment.ID)
	require.NoError(t, err)
	return payment
}

func credit(account string, p simulator.Payment) string {
	return fmt.Sprint(account, " ", p.ID, " ", p.Reference, " ", p.Amount.Minor)
}

const credits = `SELECT concat_ws(' ', account, transaction_id, reference, amount) FROM public.shop_credits`

// awaitRows waits until a query of one column returns exactly these rows.
func awaitRows(t *testing.T, databaseURL, query string, want ...string) {
	t.Helper()
	db, err := sql.Open("pgx", databaseURL)
	require.NoError(t, err)
	defer db.Close()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		rows, err := db.QueryContext(t.Context(), query)
		require.NoError(c, err)
		defer rows.Close()
		var got []string
		for rows.Next() {
			var row string
			require.NoError(c, rows.Scan(&row))
			got = append(got, row)
		}
		require.NoError(c, rows.Err())
		require.ElementsMatch(c, want, got)
	}, patience, tick)
}
