package sdk_test

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"log/slog"
	"net/netip"
	"sync"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/payonce/payonce/internal/faultproxy"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/sdktest"
)

func TestOpenNamesTheBadField(t *testing.T) {
	t.Parallel()
	const url = "postgres://app:hush@127.0.0.1:1/app"
	accounts := func(accounts ...sdk.Account) sdk.Config { return sdk.Config{DatabaseURL: url, Accounts: accounts} }
	for want, config := range map[string]sdk.Config{
		"Config.DatabaseURL is required":        {},
		"Config.DatabaseURL is not a valid":     {DatabaseURL: "postgres://app:hush@127.0.0.1:port/app"},
		"Config.Schema must be":                 {DatabaseURL: url, Schema: `x"; --`},
		"Config.PaymentWindow must be above":    {DatabaseURL: url, PaymentWindow: -1},
		"Config.RetrySchedule[1] must be above": {DatabaseURL: url, RetrySchedule: []time.Duration{1, 0}},
		"Config.TrustedProxies[0]":              {DatabaseURL: url, TrustedProxies: []netip.Prefix{{}}},
		"Config.Accounts[0].Name must be":       accounts(sdk.Account{Name: "a/b", Provider: &stub{}}),
		"Config.Accounts[0].Provider":           accounts(sdk.Account{Name: "a"}),
		"Config.Accounts[0].Provider is":        accounts(sdk.Account{Name: "a", Provider: (*stub)(nil)}),
		"Config.Accounts[0].Key contains a NUL": accounts(sdk.Account{Name: "a", Key: "\x00", Provider: &stub{}}),
		"Config.Accounts repeats a Name":        accounts(sdk.Account{Name: "a", Provider: &stub{}}, sdk.Account{Name: "a", Provider: &stub{}}),
		"Config.Accounts[1].Merchant differs":   accounts(sdk.Account{Name: "a", Provider: &stub{}}, sdk.Account{Name: "b", Key: "a", Merchant: "m", Provider: &stub{}}),
	} {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := sdk.Open(ctx, config)
		require.ErrorIs(t, err, sdk.ErrInvalid, want)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "hush")
	}
}

func TestNewWorkerNamesTheBadField(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for want, adjust := range map[string]func(*sdk.WorkerConfig){
		"WorkerConfig.OnSuccess is required":   func(c *sdk.WorkerConfig) { c.OnSuccess = nil },
		"WorkerConfig.RedisURL or Redis":       func(c *sdk.WorkerConfig) { c.RedisURL = "" },
		"WorkerConfig.RedisURL is not a valid": func(c *sdk.WorkerConfig) { c.RedisURL = "redis://:hush@127.0.0.1:port" },
		"WorkerConfig.Concurrency must be":     func(c *sdk.WorkerConfig) { c.Concurrency = -1 },
		"WorkerConfig.Tasks[sms] is required":  func(c *sdk.WorkerConfig) { c.Tasks = map[string]asynq.Handler{"sms": nil} },
		"WorkerConfig.Tasks[a b] must be":      func(c *sdk.WorkerConfig) { c.Tasks = map[string]asynq.Handler{"a b": asynq.NewServeMux()} },
	} {
		config := r.worker
		adjust(&config)
		_, err := r.Client.NewWorker(config)
		require.ErrorIs(t, err, sdk.ErrInvalid, want)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "hush")
	}
}

// The race detector does the checking: both objects are written to meanwhile.
func TestAConfigsObjectsMayBeInUseWhileItIsChecked(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	mux := asynq.NewServeMux()
	var inUse sync.WaitGroup
	defer inUse.Wait()
	inUse.Go(func() {
		r.a.fixParser()
		mux.Use()
	})
	r.worker.Tasks["sms"] = mux
	_, err := r.open().NewWorker(r.worker)
	require.NoError(t, err)
}

func openAndClose(ctx context.Context, config sdk.Config) error {
	client, err := sdk.Open(ctx, config)
	if err != nil {
		return err
	}
	return client.Close()
}

func TestProcessesThatStartTogetherMigrateOnce(t *testing.T) {
	t.Parallel()
	config := sdk.Config{DatabaseURL: sdktest.NewServers(t).DatabaseURL, Accounts: []sdk.Account{{Name: "a", Provider: &stub{}}}}
	require.Equal(t, make([]error, 8), atOnce(8, func(int) error { return openAndClose(t.Context(), config) }))
}

func TestMigrationsCanBeAppliedByHand(t *testing.T) {
	t.Parallel()
	config := sdk.Config{DatabaseURL: sdktest.NewServers(t).DatabaseURL, Schema: "payments", ManualMigrations: true}
	require.ErrorIs(t, openAndClose(t.Context(), config), sdk.ErrSchemaOutdated)

	db, err := sql.Open("pgx", config.DatabaseURL)
	require.NoError(t, err)
	defer db.Close()
	migrations, err := sdk.Migrations("payments")
	require.NoError(t, err)
	for _, migration := range migrations {
		_, err = db.ExecContext(t.Context(), migration.SQL)
		require.NoError(t, err)
	}
	require.NoError(t, openAndClose(t.Context(), config))

	_, err = db.ExecContext(t.Context(), `INSERT INTO payments.migrations VALUES (999)`)
	require.NoError(t, err)
	require.ErrorIs(t, openAndClose(t.Context(), config), sdk.ErrSchemaTooNew)
}

func TestTheMigrationRefusesBesideALiveWorkerOfAnEarlierRelease(t *testing.T) {
	t.Parallel()
	config := sdk.Config{DatabaseURL: sdktest.NewServers(t).DatabaseURL}
	db, err := sql.Open("pgx", config.DatabaseURL)
	require.NoError(t, err)
	defer db.Close()
	migrations, err := sdk.Migrations("")
	require.NoError(t, err)
	_, err = db.ExecContext(t.Context(), migrations[0].SQL+`; INSERT INTO payonce.workers VALUES ('w', 'old-host', '{}', '{}', 0, now() + interval '1 hour')`)
	require.NoError(t, err)

	err = openAndClose(t.Context(), config)
	require.ErrorIs(t, err, sdk.ErrWorkerOutdated)
	require.ErrorContains(t, err, "old-host")

	_, err = db.ExecContext(t.Context(), `UPDATE payonce.workers SET seen_at = now() - interval '16 seconds'`)
	require.NoError(t, err)
	require.NoError(t, openAndClose(t.Context(), config))
}

func TestAMigrationThatWaitsForALockSaysSo(t *testing.T) {
	t.Parallel()
	config := sdk.Config{DatabaseURL: sdktest.NewServers(t).DatabaseURL}
	db, err := sql.Open("pgx", config.DatabaseURL)
	require.NoError(t, err)
	defer db.Close()
	migrations, err := sdk.Migrations("")
	require.NoError(t, err)
	_, err = db.ExecContext(t.Context(), migrations[0].SQL)
	require.NoError(t, err)
	reader, err := db.BeginTx(t.Context(), nil)
	require.NoError(t, err)
	_, err = reader.ExecContext(t.Context(), `SELECT FROM payonce.payments`)
	require.NoError(t, err)

	logged, opened := make(lineWriter, 16), make(chan error)
	config.Logger = slog.New(slog.NewTextHandler(logged, nil))
	go func() { opened <- openAndClose(t.Context(), config) }()
	require.Contains(t, receive(t, logged), "migrating the schema")
	require.Regexp(t, "cannot get a lock.*apply migration 2", receive(t, logged))
	require.NoError(t, reader.Rollback())
	require.NoError(t, receive(t, opened))
}

// Databases in the field have run these. A change to the schema is a new migration.
func TestReleasedMigrationsNeverChange(t *testing.T) {
	t.Parallel()
	migrations, err := sdk.Migrations("")
	require.NoError(t, err)
	for i, sum := range []string{
		"dfa01e1d718227f6a39c285ee82eef3fd94e98294926117cf5fce6e0f23ad09d",
		"7572d16a0296f23e24bed2f57d874fee70cf3b10760cc34f5cce230ce17e908e",
	} {
		require.Equal(t, sum, fmt.Sprintf("%x", sha256.Sum256([]byte(migrations[i].SQL))), "migration %d", i+1)
	}
}

// lineWriter passes on each log line that it has room for.
type lineWriter chan string

func (w lineWriter) Write(p []byte) (int, error) {
	select {
	case w <- string(p):
	default:
	}
	return len(p), nil
}

func TestOpenWaitsForPostgresButNotForAWrongDatabase(t *testing.T) {
	t.Parallel()
	servers := sdktest.NewServers(t)
	postgres := faultproxy.New(t, servers.DatabaseURL)
	postgres.Refuse()
	logged, opened := make(lineWriter, 1), make(chan error)
	go func() {
		opened <- openAndClose(t.Context(), sdk.Config{DatabaseURL: postgres.URL(), Logger: slog.New(slog.NewTextHandler(logged, nil))})
	}()
	receive(t, logged)
	postgres.Restore()
	require.NoError(t, receive(t, opened))

	require.ErrorContains(t, openAndClose(t.Context(), sdk.Config{DatabaseURL: servers.DatabaseURL + "&dbname=absent"}), "does not exist")
}

func TestAnUnsafeDatabaseDefaultChangesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	name := r.strings(`SELECT quote_ident(current_database())`)[0]
	r.exec(`ALTER DATABASE ` + name + ` SET standard_conforming_strings = off`)
	r.exec(`ALTER DATABASE ` + name + ` SET default_transaction_isolation = 'serializable'`)
	r.exec(`ALTER DATABASE ` + name + ` SET timezone = 'Asia/Kathmandu'`)
	clients := []*sdk.Client{r.open(), r.open()}

	answers := atOnce(40, func(i int) int { return send(clients[i%2], "a", paid(fmt.Sprintf(`%d\'`, i/20), "")) })
	require.NoError(t, r.newWorker(clients[0], r.worker).Drain(t.Context()))

	require.NotContains(t, answers, 503)
	require.ElementsMatch(t, []string{`0\'`, `1\'`}, r.credited())
}

// Not parallel, so that no other test's goroutines are about.
func TestNothingRunsAfterClose(t *testing.T) {
	r := newRig(t)
	r.exec(`SELECT`)
	before := goleak.IgnoreCurrent()
	client := r.open()
	stop := r.run(r.newWorker(client, r.worker))
	r.a.set("T1", "", sdk.StatusSucceeded, 5000)
	require.Equal(t, 200, send(client, "a", hook{id: "T1"}))
	r.await(1, `payonce.audit_log WHERE verdict = 'done'`)

	stop()
	require.NoError(t, client.Close())

	require.Equal(t, 503, send(client, "a", paid("T2", "")))
	require.NoError(t, goleak.Find(before, goleak.IgnoreAnyFunction("github.com/alicebob/miniredis/v2/server.(*Server).servePeer")))
}
