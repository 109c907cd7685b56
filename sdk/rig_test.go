package sdk_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/hibiken/asynq"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/internal/faultproxy"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/sdktest"
)

const (
	// patience bounds waits for things that must happen. It measures nothing.
	patience = 60 * time.Second

	shortLease = 1500 * time.Millisecond
)

var support = sdk.Decision{By: "support-1", Why: "checked with the provider"}

// rig is an installation on simulated time with the accounts "a" and "b", and an
// app that records what it is told.
type rig struct {
	*sdktest.App
	t       *testing.T
	servers *sdktest.Servers
	config  sdk.Config
	worker  sdk.WorkerConfig
	a, b    *stub

	// damaged means that the test has changed rows behind the SDK's back.
	damaged bool

	mu       sync.Mutex
	taskKeys []string
}

func newRig(t *testing.T, adjust ...func(*rig)) *rig {
	t.Helper()
	r := &rig{t: t, servers: sdktest.NewServers(t), a: &stub{}, b: &stub{}}
	r.config = sdk.Config{
		DatabaseURL: r.servers.DatabaseURL,
		Logger:      slog.New(slog.NewTextHandler(t.Output(), nil)),
		Accounts:    []sdk.Account{{Name: "a", Provider: r.a, ChecksPerSecond: 1e6, CreditUndeclared: true}, {Name: "b", Provider: r.b, ChecksPerSecond: 1e6, CreditUndeclared: true}},
	}
	r.worker = sdk.WorkerConfig{
		RedisURL:  r.servers.RedisURL,
		OnSuccess: credit,
		OnFailure: func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
			return tell(ctx, tx, "failure", p.TransactionID)
		},
		OnHeld: func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
			return tell(ctx, tx, "held", string(p.Reason))
		},
		OnExpired: func(ctx context.Context, tx *sdk.Tx, o sdk.Order) error { return tell(ctx, tx, "expired", o.Reference) },
		Tasks: map[string]asynq.Handler{"receipt": asynq.HandlerFunc(func(ctx context.Context, _ *asynq.Task) error {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.taskKeys = append(r.taskKeys, sdk.IdempotencyKey(ctx))
			return nil
		})},
	}
	for _, fn := range adjust {
		fn(r)
	}
	r.App = sdktest.NewApp(t, r.config, r.worker)
	r.config.Now = r.Clock.Now
	t.Cleanup(func() {
		if found, err := r.Client.Inspect(context.Background()); err == nil && !r.damaged {
			assert.Zero(t, found.CaseMismatches, "every row that waits for a person has its case")
		}
	})
	r.exec(`
		CREATE TABLE credits (id serial, account text, transaction_id text, reference text, amount bigint);
		CREATE TABLE told (id serial, what text, about text)`)
	return r
}

// byDefault takes away the CreditUndeclared that lets most tests pay without declaring.
func byDefault(r *rig) {
	for i := range r.config.Accounts {
		r.config.Accounts[i].CreditUndeclared = false
	}
}

func onSuccess(handler sdk.PaymentHandler) func(*rig) {
	return func(r *rig) { r.worker.OnSuccess = handler }
}

func onReceipt(handler asynq.HandlerFunc) func(*rig) {
	return func(r *rig) { r.worker.Tasks["receipt"] = handler }
}

func credit(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO credits (account, transaction_id, reference, amount) VALUES (?, ?, ?, ?)`,
		p.Account, p.TransactionID, p.Reference, p.Amount.Minor)
	if err != nil {
		return err
	}
	return tx.Enqueue(ctx, sdk.Task{Type: "receipt", Payload: []byte(p.TransactionID)})
}

func tell(ctx context.Context, tx *sdk.Tx, what, about string) error {
	_, err := tx.SQL().ExecContext(ctx, `INSERT INTO told (what, about) VALUES ($1, $2)`, what, about)
	return err
}

// open returns another client of the same installation, as another process would have.
func (r *rig) open(adjust ...func(*sdk.Config)) *sdk.Client {
	r.t.Helper()
	config := r.config
	for _, fn := range adjust {
		fn(&config)
	}
	client, err := sdk.Open(r.t.Context(), config)
	require.NoError(r.t, err)
	r.t.Cleanup(func() { require.NoError(r.t, client.Close()) })
	return client
}

// openBehindProxy returns a client whose way to Postgres can be broken.
func (r *rig) openBehindProxy() (*sdk.Client, *faultproxy.Proxy) {
	proxy := faultproxy.New(r.t, r.servers.DatabaseURL)
	return r.open(func(c *sdk.Config) { c.DatabaseURL = proxy.URL() }), proxy
}

func (r *rig) newWorker(client *sdk.Client, config sdk.WorkerConfig) *sdk.Worker {
	r.t.Helper()
	worker, err := client.NewWorker(config)
	require.NoError(r.t, err)
	return worker
}

// run runs a worker until stop is called or the test ends.
func (r *rig) run(worker *sdk.Worker) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- worker.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		require.NoError(r.t, <-done)
	})
	r.t.Cleanup(stop)
	return stop
}

func (r *rig) runWithShortLease(client *sdk.Client, config sdk.WorkerConfig) (stop func()) {
	worker := r.newWorker(client, config)
	worker.SetLease(shortLease)
	return r.run(worker)
}

func post(handler http.Handler, path, body string) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	handler.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)))
	return answer
}

func send(client *sdk.Client, account string, h hook) int {
	return post(client.Handler("/webhooks"), "/webhooks/"+account, h.body()).Code
}

// deliver sends webhooks to account "a", expects 200, and runs no work.
func (r *rig) deliver(hooks ...hook) {
	r.t.Helper()
	for _, h := range hooks {
		require.Equal(r.t, http.StatusOK, send(r.Client, "a", h))
	}
}

// settle delivers each webhook and runs the work that follows.
func (r *rig) settle(hooks ...hook) {
	r.t.Helper()
	for _, h := range hooks {
		r.deliver(h)
		r.Drain()
	}
}

func (r *rig) expect(id, ref string, francs int64) {
	r.t.Helper()
	require.NoError(r.t, r.Client.Expect(r.t.Context(), sdk.Declaration{Account: "a", TransactionID: id, Reference: ref, Amount: sdk.XOF(francs)}))
}

// jump moves the clock without stopping on the way, and runs what is then due.
func (r *rig) jump(d time.Duration) {
	r.t.Helper()
	r.Clock.Add(d)
	r.Drain()
}

func (r *rig) exec(query string) {
	r.t.Helper()
	_, err := r.DB.ExecContext(r.t.Context(), query)
	require.NoError(r.t, err)
}

func (r *rig) strings(query string) []string {
	r.t.Helper()
	rows, err := r.DB.QueryContext(r.t.Context(), query)
	require.NoError(r.t, err)
	defer rows.Close()
	var values []string
	for rows.Next() {
		var value string
		require.NoError(r.t, rows.Scan(&value))
		values = append(values, value)
	}
	require.NoError(r.t, rows.Err())
	return values
}

// count counts the rows of "table WHERE ...".
func (r *rig) count(from string) int {
	r.t.Helper()
	var n int
	require.NoError(r.t, r.DB.QueryRowContext(r.t.Context(), "SELECT count(*) FROM "+from).Scan(&n))
	return n
}

// await waits for a commit by a running worker, which gives no other signal.
func (r *rig) await(n int, from string) {
	r.t.Helper()
	deadline, tick := time.After(patience), time.Tick(20*time.Millisecond)
	for r.count(from) != n {
		select {
		case <-tick:
		case <-deadline:
			require.Equal(r.t, n, r.count(from), from)
		}
	}
}

func (r *rig) credited() []string { return r.strings(`SELECT transaction_id FROM credits ORDER BY id`) }
func (r *rig) told() []string     { return r.strings(`SELECT what || ' ' || about FROM told ORDER BY id`) }

func (r *rig) tasksRun() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.taskKeys)
}

func (r *rig) timeline(search string) sdk.Timeline {
	r.t.Helper()
	timeline, err := r.Client.Timeline(r.t.Context(), sdk.TimelineQuery{Search: search})
	require.NoError(r.t, err)
	return timeline
}

// story is a timeline's events as "kind verdict".
func (r *rig) story(search string) []string {
	var lines []string
	for _, event := range r.timeline(search).Events {
		lines = append(lines, fmt.Sprintf("%s %s", event.Kind, event.Verdict))
	}
	return lines
}

func (r *rig) payment(id string) sdk.Payment {
	r.t.Helper()
	payments := r.timeline(id).Payments
	i := slices.IndexFunc(payments, func(p sdk.Payment) bool { return p.TransactionID == id })
	require.GreaterOrEqual(r.t, i, 0, "no payment %q", id)
	return payments[i]
}

func (r *rig) cases() []sdk.Case {
	r.t.Helper()
	page, err := r.Client.Cases(r.t.Context(), sdk.CaseQuery{})
	require.NoError(r.t, err)
	return page.Items
}

func (r *rig) reasons() []sdk.Reason {
	var reasons []sdk.Reason
	for _, open := range r.cases() {
		reasons = append(reasons, open.Reason)
	}
	return reasons
}

// caseFor returns the one open case that has a reason.
func (r *rig) caseFor(reason sdk.Reason) sdk.Case {
	r.t.Helper()
	cases := slices.DeleteFunc(r.cases(), func(open sdk.Case) bool { return open.Reason != reason })
	require.Len(r.t, cases, 1)
	return cases[0]
}

// onlyCase returns the one open case, which must be as described.
func (r *rig) onlyCase(kind sdk.CaseKind, reason sdk.Reason) sdk.Case {
	r.t.Helper()
	cases := r.cases()
	require.Len(r.t, cases, 1)
	require.Equal(r.t, kind, cases[0].Kind)
	require.Equal(r.t, reason, cases[0].Reason)
	return cases[0]
}

func receive[T any](t *testing.T, signal <-chan T) T {
	t.Helper()
	select {
	case value := <-signal:
		return value
	case <-time.After(patience):
		require.FailNow(t, "the signal never came")
		panic("unreachable")
	}
}

// atOnce releases n calls together and returns their results in order.
func atOnce[T any](n int, call func(i int) T) []T {
	results := make([]T, n)
	start := make(chan struct{})
	var calls sync.WaitGroup
	for i := range n {
		calls.Go(func() {
			<-start
			results[i] = call(i)
		})
	}
	close(start)
	calls.Wait()
	return results
}
