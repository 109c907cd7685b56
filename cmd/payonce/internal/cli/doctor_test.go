package cli_test

import (
	"context"
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"
	"github.com/hibiken/asynq"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

// findings returns the "check status" of each finding that is not ok.
func findings(t *testing.T, o outcome) (found []string) {
	t.Helper()
	for _, f := range decode[struct {
		Findings []struct{ Check, Status, Advice string }
	}](t, o).Findings {
		if f.Status != "ok" {
			assert.NotEmpty(t, f.Advice, f.Check)
			found = append(found, f.Check+" "+f.Status)
		}
	}
	return found
}

// setSynchronousCommit applies to later connections.
func (s *shop) setSynchronousCommit(value string) {
	address, err := url.Parse(s.servers.DatabaseURL)
	require.NoError(s.t, err)
	_, err = s.DB.ExecContext(s.t.Context(), fmt.Sprintf(`ALTER DATABASE %q SET synchronous_commit = %s`, address.Path[1:], value))
	require.NoError(s.t, err)
}

func TestDoctorOnAHealthyInstallation(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.pay("tx-1", "ORD-1", 5000)
	s.startWorker(s.Client, s.worker)
	assert.Equal(t, []string{"redis skipped"}, findings(t, s.run(t, 0, "doctor", "--json", "--strict")))

	s.Notify(paid("tx-2", "ORD-1", sdk.XOF(5000)))
	require.Eventually(t, func() bool { return len(s.cases()) == 1 }, time.Minute, 20*time.Millisecond)
	assert.Contains(t, s.run(t, 0, "doctor").stdout, "1 held")
	s.run(t, 6, "doctor", "--strict")
}

func TestDoctorFindsProblems(t *testing.T) {
	t.Parallel()
	s := newShop(t, sdk.Account{Name: "locked", Provider: &plainProvider{statusErr: sdk.ErrCredentials}})
	s.post("locked", `{"TransactionID": "tx-1"}`)
	s.Drain()
	s.Notify(paid("tx-2", "ORD-2", sdk.XOF(5000)))
	s.setSynchronousCommit("off")
	assert.Subset(t, findings(t, s.run(t, 6, "doctor", "--json")), []string{"durability problem", "workers problem", "backlog problem", "credentials problem"})

	s.startWorker(s.Client, sdk.WorkerConfig{RedisURL: s.servers.RedisURL, Tasks: map[string]asynq.Handler{
		"other": asynq.HandlerFunc(func(context.Context, *asynq.Task) error { return nil }),
	}})
	report := s.run(t, 6, "doctor").stdout
	assert.Contains(t, report, "no live worker has a success handler")
	assert.Regexp(t, `events: 1 due.*no live worker serves this queue`, report)
}

func TestCommandsRefuseANewerSchema(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	_, err := s.DB.ExecContext(t.Context(), `INSERT INTO payonce.migrations (version) VALUES (999)`)
	require.NoError(t, err)
	assert.Equal(t, []string{"schema problem", "redis skipped"}, findings(t, s.run(t, 6, "doctor", "--json")))
	for _, command := range []string{"list", "migrate"} {
		message := s.run(t, 5, command).stderr
		assert.Contains(t, message, "upgrade this program")
		assert.NotContains(t, message, "DATABASE_URL")
	}
}

func TestDoctorReadsTheEvictionPolicy(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	// The policy is a whole server's, and other tests may share the real one.
	saying := func(memory string) string {
		fake := miniredis.RunT(t)
		fake.Server().SetPreHook(func(peer *server.Peer, command string, _ ...string) bool {
			if command == "INFO" {
				peer.WriteBulk("# Memory\r\n" + memory + "\r\n")
			}
			return command == "INFO"
		})
		return "redis://" + fake.Addr()
	}
	cache, full := saying("maxmemory_policy:allkeys-lru"), saying("maxmemory_policy:noeviction\r\nused_memory:2000\r\nmaxmemory:1000")
	silent := silentListener(t).Addr().String()

	for redisURL, want := range map[string]string{
		s.servers.RedisURL:              `(ok +redis .*is noeviction|does not tell)`,
		full:                            `problem +redis +Redis is full`,
		cache:                           `warning +redis +maxmemory-policy is allkeys-lru`,
		"redis://:hunter2@" + silent:    `problem +redis +cannot use Redis`,
		"redis://:hunter2%zz@" + silent: `problem +redis +REDIS_URL is not a valid URL`,
	} {
		s.environment["REDIS_URL"] = redisURL
		o := s.run(t, 6, "doctor", "--connect-timeout", "2s")
		assert.Regexp(t, want, o.stdout)
		assert.NotContains(t, o.stdout+o.stderr, "hunter2")
	}
}
