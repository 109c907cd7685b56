package cli_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/cmd/payonce/internal/cli"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/sdktest"
)

// environment runs commands in this process, with only these variables.
type environment map[string]string

type outcome struct {
	code           int
	stdout, stderr string
}

func (e environment) process(args []string) cli.Process {
	if args[0] != "__complete" {
		// A busy machine must not fail a test. A later flag overrides this one.
		args = append([]string{"--connect-timeout=1m"}, args...)
	}
	var environ []string
	for name, value := range e {
		environ = append(environ, name+"="+value)
	}
	return cli.Process{Args: args, Environ: environ, Getenv: func(name string) string { return e[name] }}
}

func (e environment) try(ctx context.Context, args ...string) outcome {
	var stdout, stderr bytes.Buffer
	process := e.process(args)
	process.Stdout, process.Stderr = &stdout, &stderr
	code := cli.Run(ctx, process)
	return outcome{code, stdout.String(), stderr.String()}
}

func (e environment) run(t *testing.T, wantCode int, args ...string) outcome {
	t.Helper()
	o := e.try(t.Context(), args...)
	t.Logf("$ payonce %q\n%s%s", args, o.stderr, o.stdout[:min(len(o.stdout), 3000)])
	require.Equal(t, wantCode, o.code)
	return o
}

func (o outcome) firstLine() string {
	line, _, _ := strings.Cut(o.stdout, "\n")
	return line
}

func decode[Document any](t *testing.T, o outcome) Document {
	t.Helper()
	var document Document
	require.NoError(t, json.Unmarshal([]byte(o.stdout), &document))
	return document
}

// shop is an installation whose success handler adds a row for each credit.
type shop struct {
	*sdktest.App
	environment
	t       *testing.T
	servers *sdktest.Servers
	worker  sdk.WorkerConfig

	// These make OnSuccess, OnHeld and the task die, while they are set.
	handlerError, noticeError, taskError atomic.Pointer[string]
}

var quiet = slog.New(slog.DiscardHandler)

func newShop(t *testing.T, accounts ...sdk.Account) *shop {
	t.Helper()
	s := &shop{t: t, servers: sdktest.NewServers(t)}
	s.environment = environment{"DATABASE_URL": s.servers.DatabaseURL}
	failure := func(message *string) error {
		if message == nil {
			return nil
		}
		return sdk.Permanent(errors.New(*message))
	}
	s.worker = sdk.WorkerConfig{
		RedisURL: s.servers.RedisURL,
		OnSuccess: func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
			_, err := tx.ExecContext(ctx, `INSERT INTO credits VALUES (?, ?)`, p.TransactionID, p.Amount.Minor)
			return errors.Join(err, tx.Enqueue(ctx, sdk.Task{Type: "receipt"}), failure(s.handlerError.Load()))
		},
		OnHeld: func(context.Context, *sdk.Tx, sdk.Payment) error { return failure(s.noticeError.Load()) },
		Tasks: map[string]asynq.Handler{
			"receipt": asynq.HandlerFunc(func(context.Context, *asynq.Task) error { return failure(s.taskError.Load()) }),
		},
	}
	s.App = sdktest.NewApp(t, sdk.Config{DatabaseURL: s.servers.DatabaseURL, Accounts: accounts, Logger: quiet}, s.worker)
	_, err := s.DB.ExecContext(t.Context(), `CREATE TABLE credits (transaction_id text, amount bigint)`)
	require.NoError(t, err)
	return s
}

// Drain first lets the shop's clock catch up with the commands', which is the real one.
func (s *shop) Drain() {
	s.t.Helper()
	s.Clock.Add(max(time.Since(s.Clock.Now()), 0))
	s.App.Drain()
}

// startWorker runs a worker in the background, and returns once it is seen alive.
func (s *shop) startWorker(client *sdk.Client, config sdk.WorkerConfig) {
	s.t.Helper()
	worker, err := client.NewWorker(config)
	require.NoError(s.t, err)
	stopped := make(chan error, 1)
	go func() { stopped <- worker.Run(s.t.Context()) }()
	s.t.Cleanup(func() { require.NoError(s.t, <-stopped) })
	require.Eventually(s.t, func() bool {
		health, err := client.Health(s.t.Context())
		return err == nil && len(health.Workers) > 0
	}, time.Minute, 20*time.Millisecond)
}

func paid(id, reference string, amount sdk.Money) sdk.Transaction {
	return sdk.Transaction{Ref: sdk.Ref{TransactionID: id, Reference: reference}, Status: sdk.StatusSucceeded, Amount: &amount, Receipt: "R-" + id}
}

func (s *shop) pay(id, reference string, francs int64) {
	s.t.Helper()
	s.Notify(paid(id, reference, sdk.XOF(francs)))
	s.Drain()
}

// buy is a payment of 5,000 XOF that the shop has declared.
func (s *shop) buy(id, reference string) {
	s.t.Helper()
	s.declare(id, reference, 5000)
	s.pay(id, reference, 5000)
}

func (s *shop) payAndDie(id, reference, message string) {
	s.t.Helper()
	s.handlerError.Store(&message)
	defer s.handlerError.Store(nil)
	s.pay(id, reference, 5000)
}

func (s *shop) declare(id, reference string, francs int64) {
	s.t.Helper()
	require.NoError(s.t, s.Client.Expect(s.t.Context(), sdk.Declaration{Account: sdktest.Account, TransactionID: id, Reference: reference, Amount: sdk.XOF(francs)}))
}

func (s *shop) post(account, body string) {
	s.t.Helper()
	answer := httptest.NewRecorder()
	s.Client.AccountHandler(account).ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)))
	require.Equal(s.t, http.StatusOK, answer.Code)
}

// credits returns the amount of each credit of a transaction.
func (s *shop) credits(id string) []int64 {
	s.t.Helper()
	rows, err := s.DB.QueryContext(s.t.Context(), `SELECT amount FROM credits WHERE transaction_id = $1`, id)
	require.NoError(s.t, err)
	defer rows.Close()
	var amounts []int64
	for rows.Next() {
		var amount int64
		require.NoError(s.t, rows.Scan(&amount))
		amounts = append(amounts, amount)
	}
	require.NoError(s.t, rows.Err())
	return amounts
}

func (s *shop) cases() []sdk.Case {
	s.t.Helper()
	page, err := s.Client.Cases(s.t.Context(), sdk.CaseQuery{})
	require.NoError(s.t, err)
	return page.Items
}

// plainProvider believes a Transaction sent as JSON, and its status API says nothing.
type plainProvider struct {
	broken    atomic.Bool
	statusErr error
}

func (*plainProvider) Verify(context.Context, *sdk.Request) error { return nil }

func (*plainProvider) Mask(*sdk.Request) {}

func (p *plainProvider) ReadOutcome(r *sdk.Request) (t sdk.Transaction, err error) {
	if p.broken.Load() {
		return t, errors.New("unknown field")
	}
	err = json.Unmarshal(r.Body, &t)
	return t, err
}

func (*plainProvider) ParseTransactionID(r *sdk.Request) (ref sdk.Ref, err error) {
	err = json.Unmarshal(r.Body, &ref)
	return ref, err
}

func (p *plainProvider) FetchStatus(context.Context, sdk.StatusQuery) (sdk.Transaction, error) {
	if p.statusErr != nil {
		return sdk.Transaction{}, p.statusErr
	}
	return sdk.Transaction{}, sdk.ErrNotFound
}

func (s *shop) notify(account string, transaction sdk.Transaction) {
	s.t.Helper()
	body, err := json.Marshal(transaction)
	require.NoError(s.t, err)
	s.post(account, string(body))
}

// silentListener accepts connections and never answers.
func silentListener(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}
