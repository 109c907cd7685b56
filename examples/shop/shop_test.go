//go:build unix

package shop_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/catalogue"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/internal/faultproxy"
	"github.com/payonce/payonce/orangemoney/orangemoneytest"
	"github.com/payonce/payonce/paydunya/paydunyatest"
	"github.com/payonce/payonce/sdk/sdktest"
	"github.com/payonce/payonce/wave/wavetest"
)

var (
	genuine = simulator.WebhookOptions{}

	mainModes, otherModes = shopAccounts()
)

// shopAccounts returns the protocols that have variables, by the shop's name for the account.
func shopAccounts() (main, other map[string]simulator.Protocol) {
	main, other = map[string]simulator.Protocol{}, map[string]simulator.Protocol{}
	for _, p := range catalogue.All() {
		if p.ModeOf == "" {
			main[p.Name] = p.Simulator
		} else if p.Simulator.Env != nil {
			other[p.ModeOf] = p.Simulator
		}
	}
	return main, other
}

func TestEveryAccountCreditsOnceWithOrWithoutItsWebhook(t *testing.T) {
	t.Parallel()
	for name, accounts := range map[string]map[string]simulator.Protocol{
		"main modes":  mainModes,
		"other modes": otherModes,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			servers := sdktest.NewServers(t)
			env := []string{"DATABASE_URL=" + servers.DatabaseURL}
			sims := make(map[string]*simulator.Simulator)
			for account, protocol := range accounts {
				sims[account] = simulate(t, protocol)
				env = append(env, sims[account].Env()...)
			}
			worker := start(t, "worker", append(env, "REDIS_URL="+servers.RedisURL)...)
			worker.awaitLog("working")
			server := start(t, "server", env...)
			server.awaitReady()

			var want []string
			for account, sim := range sims {
				notified, silent := paid(t, sim, account+"-1"), paid(t, sim, account+"-2")
				require.Equal(t, http.StatusCreated, server.order(account, notified))
				require.Equal(t, http.StatusCreated, server.order(account, silent))
				require.Equal(t, http.StatusUnauthorized, server.notify(account, sim, silent, simulator.WebhookOptions{Forged: true}), account)
				for range 3 {
					require.Equal(t, http.StatusOK, server.notify(account, sim, notified, genuine), account)
				}
				want = append(want, credit(account, notified), credit(account, silent))
			}
			for account := range sims {
				worker.awaitLog("receipt reference=" + account + `-1 idempotency_key=\w`)
				worker.awaitLog("receipt reference=" + account + `-2 idempotency_key=\w`)
			}
			terminate(t, server, worker)
			awaitRows(t, servers.DatabaseURL, credits, want...)
		})
	}
}

func TestSonatelOrderInMetadataWithTheKeyInTheURL(t *testing.T) {
	t.Parallel()
	servers, sim := sdktest.NewServers(t), simulate(t, orangemoneytest.SonatelStaticKey())
	env := append(sim.Env(), "DATABASE_URL="+servers.DatabaseURL, "REDIS_URL="+servers.RedisURL,
		"SONATEL_REFERENCE_KEY=order", "SONATEL_MERCHANT_CODE=123456", "HOLD_UNDECLARED=true")
	worker, server := start(t, "worker", env...), start(t, "server", env...)
	server.awaitReady()
	notify := func(payment simulator.Payment) {
		body := `{"transactionId":"` + payment.ID + `","reference":null,"metadata":{"order":"` + payment.Reference + `"}}`
		code, _ := call(t, http.MethodPost, server.url()+"/webhooks/sonatel?key="+sim.Credentials().WebhookSecret, body)
		require.Equal(t, http.StatusOK, code)
	}
	declared, undeclared := paid(t, sim, ""), paid(t, sim, "")
	declared.Reference, undeclared.Reference = "ORD-1", "ORD-2"
	require.Equal(t, http.StatusCreated, server.order("sonatel", declared))
	notify(declared)
	notify(undeclared)
	worker.awaitLog("needs a person account=sonatel reference=ORD-2 reason=undeclared")
	awaitRows(t, servers.DatabaseURL, credits, credit("sonatel", declared))
}

func TestAShopThatDeclaresCreditsAnUndeclaredPaymentOnlyIfAsked(t *testing.T) {
	t.Parallel()
	for _, asked := range []bool{false, true} {
		servers, sim := sdktest.NewServers(t), simulate(t, wavetest.Signed())
		env := append(sim.Env(), "DATABASE_URL="+servers.DatabaseURL, "REDIS_URL="+servers.RedisURL)
		if asked {
			env = append(env, "CREDIT_UNDECLARED=true")
		}
		worker, server := start(t, "worker", env...), start(t, "server", env...)
		server.awaitReady()
		declared, undeclared := paid(t, sim, "ORD-1"), paid(t, sim, "ORD-2")
		require.Equal(t, http.StatusCreated, server.order("wave", declared))
		require.Equal(t, http.StatusOK, server.notify("wave", sim, declared, genuine))
		require.Equal(t, http.StatusOK, server.notify("wave", sim, undeclared, genuine))
		want := []string{credit("wave", declared)}
		if asked {
			want = append(want, credit("wave", undeclared))
		} else {
			worker.awaitLog("needs a person account=wave reference=ORD-2 reason=undeclared")
		}
		awaitRows(t, servers.DatabaseURL, credits, want...)
		terminate(t, server, worker)
	}
}

func TestOrders(t *testing.T) {
	t.Parallel()
	servers := sdktest.NewServers(t)
	server := start(t, "server", "DATABASE_URL="+servers.DatabaseURL, "WAVE_WEBHOOK_SECRET=secret")
	server.awaitReady()

	const first = `{"account":"wave","reference":"A'?\\1","amount":5000,"currency":"XOF","transaction_id":"cos-1"}`
	but := func(oldNew ...string) string { return strings.NewReplacer(oldNew...).Replace(first) }
	for _, step := range []struct {
		body  string
		code  int
		cause string
	}{
		{first, 201, ""},
		{first, 201, ""},
		{but("cos-1", "cos-2"), 201, ""},
		{but("5000", "4000"), 409, "5000 XOF, not 4000 XOF"},
		{but("5000", "4000", "cos-1", "cos-3"), 409, "5000 XOF, not 4000 XOF"},
		{but("A'", "B'"), 409, "cos-1"},
		{but("wave", "paydunya"), 400, "unknown account"},
		{but(`"reference"`, `"other"`), 400, "Reference"},
		{but("A'", `\u0000`), 400, "Reference"},
		{but("A'", "\xff"), 400, "UTF-8"},
		{but("5000", "0"), 400, "Amount"},
		{but("5000", "-1"), 400, "Amount"},
		{but("5000", "5000.5"), 400, "amount"},
		{but("XOF", "francs"), 400, "Currency"},
		{but("cos-1", strings.Repeat("x", 70_000)), 400, "too large"},
		{first + "}", 400, "cannot read"},
		{"", 400, "cannot read"},
	} {
		code, answer := call(t, http.MethodPost, server.url()+"/orders", step.body)
		assert.Equal(t, step.code, code, "%.200s", step.body)
		assert.Contains(t, answer, step.cause)
	}
	awaitRows(t, servers.DatabaseURL, `SELECT reference || ' ' || amount FROM public.shop_orders`, `A'?\1 5000`)
	awaitRows(t, servers.DatabaseURL, `SELECT transaction_id FROM payonce.declarations`, "cos-1", "cos-2")
}

func TestWaveSecretsAreTrimmedAndItsToleranceApplies(t *testing.T) {
	t.Parallel()
	sim := simulate(t, wavetest.Signed())
	server := start(t, "server", "DATABASE_URL="+sdktest.NewServers(t).DatabaseURL,
		"WAVE_WEBHOOK_SECRET=the-old-secret , "+sim.Credentials().WebhookSecret+",\n", "WAVE_SIGNATURE_TOLERANCE=2h", "WAVE_BASE_URL="+sim.URL())
	server.awaitReady()
	require.Equal(t, http.StatusOK, server.notify("wave", sim, paid(t, sim, "ORD-1"), simulator.WebhookOptions{Stale: true}))
}

func TestBadEnvironmentFailsAtOnceAndNamesTheVariable(t *testing.T) {
	t.Parallel()
	database := faultproxy.New(t, sdktest.NewServers(t).DatabaseURL)
	database.Refuse()
	refused := func(program, variable string, env ...string) {
		p := start(t, program, append([]string{"DATABASE_URL=" + database.URL()}, env...)...)
		require.Equal(t, 1, p.exitCode(), env)
		require.Regexp(t, "ERROR.*"+variable, p.log())
	}
	optional := []string{"WAVE_API_KEY", "WEBPAY_MERCHANT_KEY", "SONATEL_MERCHANT_CODE"}
	for _, protocol := range mainModes {
		env := simulate(t, protocol).Env()
		for i, pair := range env {
			if variable, _, _ := strings.Cut(pair, "="); i == 0 {
				refused("server", variable, append(slices.Clone(env), variable+"= ")...)
			} else if !slices.Contains(optional, variable) && !strings.HasSuffix(variable, "_BASE_URL") {
				refused("server", variable, slices.Delete(slices.Clone(env), i, i+1)...)
			}
		}
	}
	refused("server", "WAVE_WEBHOOK_SECRET", "WAVE_WEBHOOK_SECRET=")
	refused("worker", "WAVE_WEBHOOK_SECRET", "WAVE_WEBHOOK_SECRET= , ")
	refused("server", "WAVE_SIGNATURE_TOLERANCE", "WAVE_WEBHOOK_SECRET=secret", "WAVE_SIGNATURE_TOLERANCE=300")
	refused("server", "PAYDUNYA_MODE", "PAYDUNYA_MASTER_KEY=key", "PAYDUNYA_MODE=production")
	refused("server", "DATABASE_URL", "DATABASE_URL=")
	refused("server", "LISTEN_ADDR", "LISTEN_ADDR=127.0.0.1")
	refused("server", "METRICS_ADDR", "METRICS_ADDR=127.0.0.1")
	refused("worker", "REDIS_URL")
	refused("server", "CREDIT_UNDECLARED", "CREDIT_UNDECLARED=always")
	refused("worker", "HOLD_UNDECLARED", "HOLD_UNDECLARED=always")
	refused("server", "SONATEL_MERCHANT_CODE", append(simulate(t, orangemoneytest.SonatelStaticKey()).Env(), "SONATEL_MERCHANT_CODE=12a456")...)
}

func TestWaitsForAndOutlivesOutages(t *testing.T) {
	t.Parallel()
	servers := sdktest.NewServers(t)
	database, redis := faultproxy.New(t, servers.DatabaseURL), faultproxy.New(t, servers.RedisURL)
	database.Refuse()
	redis.Refuse()
	sim := simulate(t, wavetest.Signed())
	env := append(sim.Env(), "DATABASE_URL="+database.URL(), "REDIS_URL="+redis.URL())
	var all []*process
	for range 3 {
		all = append(all, start(t, "server", env...), start(t, "worker", env...))
	}
	server := all[0]
	var want []string
	requireUnavailableThenAccepted := func(reference string) {
		payment := paid(t, sim, reference)
		require.Equal(t, http.StatusServiceUnavailable, server.health())
		require.Equal(t, http.StatusServiceUnavailable, server.order("wave", payment))
		require.Equal(t, http.StatusServiceUnavailable, server.notify("wave", sim, payment, genuine))
		database.Restore()
		server.awaitReady()
		require.Eventually(t, func() bool { return server.notify("wave", sim, payment, genuine) == http.StatusOK }, patience, tick)
		require.Equal(t, http.StatusCreated, server.order("wave", payment))
		want = append(want, credit("wave", payment))
	}

	// All six find the empty database at the same moment, and no Redis.
	for _, p := range all {
		p.awaitLog("reach Postgres")
	}
	requireUnavailableThenAccepted("ORD-1")
	redis.Restore()
	awaitRows(t, servers.DatabaseURL, credits, want...)
	for _, p := range all {
		require.NotContains(t, p.log(), "cannot create the shop's tables")
	}

	redis.Refuse()
	database.Refuse()
	requireUnavailableThenAccepted("ORD-2")
	database.Hang()
	requireUnavailableThenAccepted("ORD-3")
	redis.Restore()
	awaitRows(t, servers.DatabaseURL, credits, want...)
	terminate(t, all...)
}

func TestStopsCleanlyDuringAnOutage(t *testing.T) {
	t.Parallel()
	for name, outage := range map[string]func(*faultproxy.Proxy){"refused": (*faultproxy.Proxy).Refuse, "hung": (*faultproxy.Proxy).Hang} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			servers := sdktest.NewServers(t)
			database, redis := faultproxy.New(t, servers.DatabaseURL), faultproxy.New(t, servers.RedisURL)
			env := []string{"DATABASE_URL=" + database.URL(), "REDIS_URL=" + redis.URL(), "METRICS_ADDR=127.0.0.1:0"}
			server, worker := start(t, "server", env...), start(t, "worker", env...)
			server.awaitReady()
			worker.awaitLog("working")

			outage(database)
			outage(redis)
			waitingServer, waitingWorker := start(t, "server", env...), start(t, "worker", env...)
			waitingWorker.metricsURL()
			require.Equal(t, http.StatusServiceUnavailable, waitingServer.health())
			terminate(t, server, worker, waitingServer, waitingWorker)
		})
	}
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	servers := sdktest.NewServers(t)
	sim := simulate(t, paydunyatest.Live())
	env := append(sim.Env(), "DATABASE_URL="+servers.DatabaseURL, "REDIS_URL="+servers.RedisURL, "METRICS_ADDR=127.0.0.1:0")
	server, worker := start(t, "server", env...), start(t, "worker", env...)
	server.awaitReady()
	undeclared := paid(t, sim, "ORD-1")
	require.Equal(t, http.StatusOK, server.notify("paydunya", sim, undeclared, genuine))
	awaitRows(t, servers.DatabaseURL, credits, credit("paydunya", undeclared))
	worker.awaitLog("receipt")

	for p, series := range map[*process][]string{
		server: {`payonce_webhooks_total\{account="paydunya".*verdict="hint"\} 1`, `payonce_ack_duration_seconds_count\{.*\} 1`},
		worker: {
			`payonce_settle_duration_seconds_count\{.*\} 1`, `payonce_provider_call_duration_seconds_count\{.*\} 1`,
			`payonce_work_runs_total\{.*result="ok"`, `payonce_backlog_size\{`, `payonce_backlog_age_seconds\{`, `payonce_cases\{kind="held".*\} 0`,
		},
	} {
		url := p.metricsURL() + "/metrics"
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			_, page := call(t, http.MethodGet, url, "")
			for _, pattern := range series {
				require.Regexp(c, "(?m)^"+pattern, page)
			}
		}, patience, tick)
	}
	terminate(t, server, worker)
}
