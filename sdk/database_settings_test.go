package sdk_test

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os/exec"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/internal/scratch"
	"github.com/payonce/payonce/sdk"
)

// directAndPooled runs a test twice. Clients that it opens use the way being tested.
func directAndPooled(t *testing.T, test func(t *testing.T, r *rig)) {
	t.Run("direct", func(t *testing.T) {
		t.Parallel()
		test(t, newRig(t))
	})
	t.Run("PgBouncer", func(t *testing.T) {
		t.Parallel()
		r := newRig(t)
		r.config.DatabaseURL = behindPgBouncer(t, r.servers.DatabaseURL)
		test(t, r)
	})
}

// alterDatabase affects later sessions only, so not the rig's own.
func (r *rig) alterDatabase(changes ...string) {
	r.t.Helper()
	for _, change := range changes {
		r.exec(`ALTER DATABASE ` + r.strings(`SELECT current_database()`)[0] + ` ` + change)
	}
}

func (r *rig) endOtherSessions() {
	r.t.Helper()
	r.DB.SetMaxOpenConns(1)
	pids := r.strings(`SELECT array_agg(pid)::text FROM pg_stat_activity
		WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()`)[0]
	ended := `pg_stat_activity WHERE pid = ANY ('` + pids + `')`
	r.exec(`SELECT pg_terminate_backend(pid) FROM ` + ended)
	r.await(0, ended)
}

func TestNoSettingOfTheDatabaseChangesAResult(t *testing.T) {
	t.Parallel()
	directAndPooled(t, func(t *testing.T, r *rig) {
		ctx := t.Context()
		r.alterDatabase(`SET datestyle = 'SQL, DMY'`, `SET timezone = 'Asia/Kathmandu'`, `SET intervalstyle = 'sql_standard'`,
			`SET bytea_output = 'escape'`, `SET array_nulls = off`, `SET extra_float_digits = -15`, `SET search_path = ''`,
			`SET default_transaction_isolation = 'serializable'`, `SET lock_timeout = 1`, `SET statement_timeout = '2s'`,
			`SET standard_conforming_strings = off`, `SET backslash_quote = off`, `SET client_encoding = 'LATIN1'`,
			`SET transform_null_equals = on`, `SET quote_all_identifiers = on`)
		client := r.open()
		const reference = `commande-é\'1`
		payload := []byte("\x00\\x41\xff")

		// The app's own session keeps every one of those settings.
		appDB, err := sql.Open("pgx", r.config.DatabaseURL+"&default_query_exec_mode=exec")
		require.NoError(t, err)
		defer appDB.Close()
		appTx, err := appDB.BeginTx(ctx, nil)
		require.NoError(t, err)
		declaration := sdk.Declaration{Account: "a", TransactionID: "T1", Reference: reference, Amount: sdk.XOF(5000)}
		require.NoError(t, client.ExpectTx(ctx, appTx, declaration))
		require.NoError(t, client.ExpectTx(ctx, appTx, declaration))
		require.NoError(t, appTx.Commit())

		// The webhook meets another receiver's claim, and has to wait for it.
		rival, err := r.DB.BeginTx(ctx, nil)
		require.NoError(t, err)
		_, err = rival.ExecContext(ctx, `INSERT INTO payonce.processed_events
			SELECT 'T0', key, 'succeeded', now() FROM payonce.accounts WHERE name = 'a'`)
		require.NoError(t, err)
		answer := make(chan int, 1)
		go func() { answer <- send(client, "a", paid("T0", "")) }()
		for len(answer) == 0 && r.count(`pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'
			AND query_start < clock_timestamp() - interval '50 ms'`) == 0 {
			time.Sleep(10 * time.Millisecond)
		}
		require.NoError(t, rival.Commit())
		require.Equal(t, http.StatusOK, receive(t, answer))

		var handled sdk.Payment
		var appDate string
		var taskPayload []byte
		config := r.worker
		config.OnSuccess = func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
			handled = p
			return errors.Join(tx.QueryRowContext(ctx, `SELECT '01/02/2026'::date::text`).Scan(&appDate),
				tx.Enqueue(ctx, sdk.Task{Type: "receipt", Payload: payload}))
		}
		config.Tasks = map[string]asynq.Handler{"receipt": asynq.HandlerFunc(func(_ context.Context, task *asynq.Task) error {
			taskPayload = task.Payload()
			return nil
		})}
		require.Equal(t, http.StatusOK, send(client, "a", paid("T1", reference)))
		stop := r.run(r.newWorker(client, config))
		r.await(1, `payonce.audit_log WHERE kind = 'task' AND verdict = 'done'`)
		stop()

		require.Equal(t, reference, handled.Reference)
		require.WithinDuration(t, r.Clock.Now(), handled.ReceivedAt, time.Millisecond)
		require.Equal(t, "2026-02-01", appDate, "the app's order of day and month stays")
		require.Equal(t, payload, taskPayload)
		timeline, err := client.Timeline(ctx, sdk.TimelineQuery{Search: reference})
		require.NoError(t, err)
		require.Equal(t, r.timeline(reference), timeline)
		health, err := client.Health(ctx)
		require.NoError(t, err)
		require.Less(t, health.ClockSkew.Abs(), time.Minute)
	})
}

func TestAReadOnlyDatabaseIsLeftAloneAndUsedAgainAfterwards(t *testing.T) {
	t.Parallel()
	directAndPooled(t, func(t *testing.T, r *rig) {
		client := r.open()
		r.runWithShortLease(client, r.worker)
		expect := func(id string) error {
			return client.Expect(t.Context(), sdk.Declaration{Account: "a", TransactionID: id, Reference: id, Amount: sdk.XOF(5000)})
		}
		r.alterDatabase(`SET default_transaction_read_only = on`)
		r.endOtherSessions()

		for _, code := range atOnce(8, func(i int) int { return send(client, "a", paid(fmt.Sprint("T", i), "")) }) {
			require.Equal(t, http.StatusServiceUnavailable, code)
		}
		for _, err := range atOnce(8, func(int) error { return expect("T1") }) {
			require.Error(t, err)
		}
		require.ErrorContains(t, expect("T1"), "read-only")
		require.Zero(t, r.count(`payonce.processed_events`))

		r.alterDatabase(`RESET default_transaction_read_only`)
		require.Eventually(t, func() bool {
			return expect("T1") == nil && send(client, "a", paid("T1", "T1")) == http.StatusOK
		}, 10*time.Second, 100*time.Millisecond)
		// A handler that meets a read-only session is put off by a second.
		require.Eventually(t, func() bool {
			r.Clock.Add(time.Second)
			return len(r.tasksRun()) > 0
		}, patience, 100*time.Millisecond)
		require.Equal(t, []string{"T1"}, r.credited())
		require.Zero(t, r.count(`payonce.audit_log WHERE verdict = 'failed'`))
	})
}

func TestOpenWarnsIfCommitsAreNotDurable(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	logOfOpen := func() string {
		var log bytes.Buffer
		r.open(func(c *sdk.Config) { c.Logger = slog.New(slog.NewTextHandler(&log, nil)) })
		return log.String()
	}
	r.alterDatabase(`SET synchronous_commit = on`)
	require.NotContains(t, logOfOpen(), "synchronous_commit")

	r.exec(`ALTER ROLE CURRENT_USER IN DATABASE ` + r.strings(`SELECT current_database()`)[0] + ` SET synchronous_commit = off`)
	require.Regexp(t, `WARN.*not durable.*setting=synchronous_commit value=off set_by="database user"`, logOfOpen())
}

func behindPgBouncer(t *testing.T, databaseURL string) string {
	pooler, err := scratch.StartPgBouncer(t.Context(), databaseURL)
	if errors.Is(err, exec.ErrNotFound) {
		t.Skip("PgBouncer is not installed")
	}
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, pooler.Close()) })
	return pooler.URL
}
