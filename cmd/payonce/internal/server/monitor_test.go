package server_test

import (
	"database/sql"
	"fmt"
	"html"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/cmd/payonce/internal/cli"
	"github.com/payonce/payonce/cmd/payonce/internal/server"
	"github.com/payonce/payonce/cmd/payonce/internal/server/events"
	"github.com/payonce/payonce/cmd/payonce/internal/server/wire"
	"github.com/payonce/payonce/internal/faultproxy"
)

const alertRules = "../../../../docs/prometheus/"

// watched is one merchant's installation, with a web process, a worker and someone who looks at it.
type watched struct {
	*rig
	web, worker *process
	metrics     string
	cookie      string
	orders      int
}

func newWatched(t *testing.T) *watched {
	w := &watched{rig: newRig(t)}
	w.file, _, _ = strings.Cut(twoMerchants, "  rival:")
	w.file += users + `    admin: {password_hash: "${HASH}", merchants: ["*"], roles: [support]}` + "\n"
	w.hashPassword()
	w.web = w.start(server.RoleWeb)
	w.startWorker()
	w.cookie = w.signIn("admin")
	return w
}

func (w *watched) startWorker() {
	metrics := listen(w.t)
	w.metrics = "http://" + metrics.Addr().String()
	w.worker = w.launch(&server.Server{Role: server.RoleWorker, Metrics: metrics})
	receive(w.t, w.worker.ready)
	w.awaitWorker()
}

func (w *watched) awaitWorker() {
	w.await("a heartbeat", func() bool { return send(w.t, "GET", w.metrics+"/healthz", "").status == http.StatusOK })
}

// change sets a variable in both processes, and returns what undoes that.
func (w *watched) change(name, value string) (mend func()) {
	was := w.getenv(name)
	w.set(name, value)
	w.reload(w.web)
	w.reload(w.worker)
	w.awaitWorker()
	return func() { w.change(name, was) }
}

func (w *watched) examine(args ...string) (code int, report string) {
	var out strings.Builder
	// The tests' Redis may not tell its eviction policy, which is a warning.
	getenv := func(name string) string { return map[string]string{"DATABASE_URL": w.getenv("DATABASE_URL")}[name] }
	code = cli.Run(w.t.Context(), cli.Process{Args: append([]string{"doctor"}, args...), Getenv: getenv, Stdout: &out, Stderr: &out})
	return code, out.String()
}

func (w *watched) overview() string { return html.UnescapeString(w.open(w.cookie, "/").body) }

var alertTitle = regexp.MustCompile(`class="note alert .*?<strong>(.*?)</strong>`)

// named waits until doctor has a finding and its cure, and then wants the same of the overview.
func (w *watched) named(finding, cure, alert string) {
	w.t.Helper()
	pattern := regexp.MustCompile(`(?m)^` + finding + `.*\n +-> .*` + cure)
	w.await(pattern.String(), func() bool {
		code, report := w.examine("--strict")
		return code == 6 && pattern.MatchString(report)
	})
	require.Regexp(w.t, alert, w.overview())
}

func (w *watched) clear() {
	w.t.Helper()
	var report string
	defer func() {
		if w.t.Failed() {
			w.t.Log(report)
		}
	}()
	w.await("a clean report", func() bool {
		var code int
		code, report = w.examine("--strict")
		return code == 0
	})
	require.Empty(w.t, alertTitle.FindAllString(strings.ReplaceAll(w.overview(), "\n", ""), -1))
}

func (w *watched) probe(want int) string {
	w.t.Helper()
	code, report := w.examine("--probe")
	require.Equal(w.t, want, code, report)
	return report
}

func (w *watched) gauge(series string) {
	w.t.Helper()
	require.Regexp(w.t, `(?m)^`+series, send(w.t, "GET", w.metrics+"/metrics", "").body)
}

func (w *watched) checkout() (reference string, answer reply) {
	w.orders++
	reference = fmt.Sprint("ORD-", w.orders)
	return reference, w.call(shopKey, "POST /v1/checkouts",
		fmt.Sprintf(`{"account": "shop", "reference": %q, "amount": %s, "return_url": "https://shop.example/thanks"}`, reference, fiveThousand))
}

// paidAtWave has an order paid, and returns it with the webhook that Wave would send.
func (w *watched) paidAtWave() (reference string, deliver func() int) {
	w.orders++
	reference = fmt.Sprint("ORD-", w.orders)
	payment := w.declared(w.wave, shopKey, "shop", reference)
	_, err := w.wave.Pay(payment.ID)
	require.NoError(w.t, err)
	return reference, func() int {
		webhook, err := w.wave.Webhook(payment.ID, simulator.WebhookOptions{})
		require.NoError(w.t, err)
		status, err := simulator.ToURL(w.url+"/webhooks/shop")(w.t.Context(), webhook)
		require.NoError(w.t, err)
		return status
	}
}

func (w *watched) sell() {
	_, deliver := w.paidAtWave()
	require.Equal(w.t, http.StatusOK, deliver())
}

func (w *watched) exec(statement string) {
	db, err := sql.Open("pgx", w.getenv("DATABASE_URL"))
	require.NoError(w.t, err)
	defer db.Close()
	_, err = db.ExecContext(w.t.Context(), statement)
	require.NoError(w.t, err)
}

func TestEachFaultIsNamedWithItsCureAndClearsOnceMended(t *testing.T) {
	t.Parallel()
	w := newWatched(t)
	step := func(name string, fault func()) {
		t.Log(name)
		fault()
		w.clear()
	}

	step("nothing has been tried", func() {
		w.named(`warning +untested +shop is untested`, "doctor --probe", "shop is untested.*small payment")
		assert.Regexp(t, `(?s)skipped +secrets .*ok +keys .*ok +public_url .*ok +shop `, w.probe(0))
		assert.Equal(t, events.Probe{Merchant: "shop"}, dataOf[events.Probe](t, "endpoint.tested", receive(t, w.shop.events)))
		assert.Zero(t, w.wave.Creations())
		w.sell()
	})

	step("keys", func() {
		mend := w.change("WAVE_API_KEY", "wave_sn_prod_revoked")
		reference, answer := w.checkout()
		require.Equal(t, http.StatusBadGateway, answer.status, answer.body)
		w.named(`problem +checkouts +shop: 1 checkout`, "current keys", "shop: buyers cannot pay.*current keys")
		assert.Contains(t, w.log.String(), `level=ERROR msg="a checkout failed" account=shop reference=`+reference)
		assert.Regexp(t, `checkout +credentials_refused +shop`, w.payonce("show", reference))
		assert.Contains(t, w.open(w.cookie, "/search?q="+reference).body, "No payment link was made")
		assert.Contains(t, w.payonce("show", reference), "the buyer had no way to pay")
		assert.Contains(t, w.call(shopKey, "GET /v1/orders/"+reference, "").body, "the provider made no checkout")
		w.gauge(`payonce_failing\{account="shop".*topic="checkouts"\} 1`)
		assert.Regexp(t, `problem +keys +shop: .*APIKey`, w.probe(6))
		assert.NotContains(t, w.log.String()+w.overview(), "wave_sn_prod_revoked")
		mend()
		w.probe(0)
		w.named(`warning +retest +shop: the keys have passed`, "start one checkout", "shop: no checkout has worked.*Start one checkout")
		_, answer = w.checkout()
		require.Less(t, answer.status, 300, answer.body)
	})

	step("secret", func() {
		mend := w.change("WAVE_WEBHOOK_SECRET", "wave_sn_WHS_of_another_wallet")
		reference, deliver := w.paidAtWave()
		require.Equal(t, http.StatusUnauthorized, deliver())
		w.call(shopKey, "GET /v1/orders/"+reference+"?refresh=true", "")
		w.named(`problem +secrets +shop: the last webhook`, "webhook secret in the provider's dashboard", "shop: every webhook is being refused.*webhook secret")
		w.gauge(`payonce_wrong_secret\{account="shop"`)
		mend()
		require.Equal(t, http.StatusOK, deliver())
	})

	step("public URL", func() {
		// Whoever has that address answers 200 to anything.
		w.rival.refuse(answering(http.StatusOK))
		mend := w.change("PUBLIC_URL", w.rival.URL)
		w.probe(6)
		w.named(`problem +public_url +shop: .*did not reach this installation`, "correct the public URL", "shop: the public URL does not reach.*Correct the public URL")
		mend()
		page := html.UnescapeString(w.submit("/console/probe", nil, "Cookie", w.cookie).body)
		assert.Regexp(t, "(?s)provider takes the keys.*URL reaches this installation.*shop takes the test event", page)
	})

	step("disk", func() {
		w.exec(`
			CREATE FUNCTION disk_full() RETURNS trigger LANGUAGE plpgsql AS $$
			BEGIN RAISE disk_full USING MESSAGE = 'could not extend file: No space left on device'; END $$;
			CREATE TRIGGER disk_full BEFORE INSERT ON payonce.payments FOR EACH ROW EXECUTE FUNCTION disk_full()`)
		_, deliver := w.paidAtWave()
		require.Equal(t, http.StatusServiceUnavailable, deliver())
		for range 2 {
			require.Equal(t, http.StatusServiceUnavailable, w.call("", "GET /healthz", "").status)
		}
		w.named(`problem +storage +.*No space left`, "free space", "Webhooks cannot be stored.*Free space")
		w.exec(`DROP TRIGGER disk_full ON payonce.payments`)
		require.Equal(t, http.StatusOK, w.call("", "GET /healthz", "").status, "with no webhook since")
		require.Equal(t, http.StatusOK, deliver())
	})

	step("workers", func() {
		w.worker.stop()
		w.named(`problem +workers +no worker`, "start a worker", "No worker is running.*until a worker starts")
		assert.Contains(t, w.probe(6), "no worker ran the probe")
		w.startWorker()
	})

	step("shop", func() {
		w.shop.refuse(answering(http.StatusUnauthorized))
		w.probe(6)
		w.named(`problem +shop +shop: .*answered 401`, "URL and secret", "shop: the shop does not take events.*URL and secret")
		w.sell()
		retrySoon := func() {
			w.exec(`UPDATE payonce.jobs SET due_at = now() WHERE kind = 'task' AND state = 'waiting' AND due_at > now()`)
		}
		w.await("three tries", func() bool {
			retrySoon()
			return strings.Contains(w.doctor(), "undelivered")
		})
		w.named(`problem +events +shop`, "the shop is up", "shop: the shop is not being told.*Tell whoever runs the shop")
		w.gauge(`payonce_failing_tasks\{account="shop".*type="payonce:event"\}`)
		w.shop.refuse(nil)
		w.await("the delivery", func() bool {
			retrySoon()
			return !strings.Contains(w.doctor(), "undelivered")
		})
		w.probe(0)
	})
}

func TestAPaymentThatOnlyPollingFindsIsAFinding(t *testing.T) {
	t.Parallel()
	w := newWatched(t)
	reference, deliver := w.paidAtWave()
	w.call(shopKey, "GET /v1/orders/"+reference+"?refresh=true", "")
	w.named(`warning +webhooks +shop: no webhook came for 1 payment`, "public URL", "shop: webhooks are not arriving.*Check the public URL")
	w.gauge(`payonce_failing\{account="shop".*topic="webhooks"\} 1`)
	require.Equal(t, http.StatusOK, deliver())
	w.clear()

	reader := w.signIn("reader")
	assert.Equal(t, http.StatusForbidden, w.submit("/console/probe", nil, "Cookie", reader).status)
	assert.Contains(t, w.open(w.cookie, "/probe?lang=fr").body, "Lancer le test")
}

func TestTheOperatorHearsOfCasesAndOfProblemsThatStopEverythingElse(t *testing.T) {
	t.Parallel()
	r, operator := newRig(t), newShop(t)
	r.file += "operator: {url: " + operator.URL + `, secrets: ["${EVENT_SECRET}"]}` + "\n"
	postgres := faultproxy.New(t, r.getenv("DATABASE_URL"))
	r.set("DATABASE_URL", postgres.URL())
	looks := make(chan time.Time)
	receive(t, r.launch(&server.Server{Role: server.RoleWeb, Web: r.listener, Examine: cli.Problems, Looks: looks}).ready)
	// Each tick is taken only once the look before it has ended.
	look := func(times int) {
		for range times {
			looks <- time.Time{}
		}
	}
	checks := func() (names []string) {
		for _, p := range dataOf[events.Problems](t, "problems.found", receive(t, operator.events)).Problems {
			assert.NotEmpty(t, p.Advice)
			names = append(names, p.Check)
		}
		return names
	}
	// The hour is part of an event's id, so the test keeps clear of its end.
	r.skip(time.Until(time.Now().Truncate(time.Hour).Add(time.Hour)))

	look(5)
	assert.Contains(t, checks(), "workers")
	assert.Empty(t, operator.events, "it is told once")
	r.skip(time.Hour)
	look(1)
	assert.Contains(t, checks(), "workers", "and again each hour")
	postgres.Refuse()
	look(2)
	assert.Equal(t, []string{"database"}, checks())
	postgres.Restore()

	r.shop.refuse(answering(http.StatusGone))
	r.start(server.RoleWorker)
	r.await("Postgres", func() bool { return r.call("", "GET /healthz", "").status == http.StatusOK })
	r.pay("shop", "ORD-1")
	dead := dataOf[wire.Case](t, "case.opened", receive(t, operator.events))
	assert.Equal(t, []string{"dead", "ORD-1"}, []string{dead.Kind, dead.Reference})

	var out strings.Builder
	cli.Run(t.Context(), cli.Process{Args: []string{"doctor", "--probe"}, Getenv: r.getenv, Stdout: &out, Stderr: &out})
	assert.Regexp(t, `ok +operator`, out.String())
	assert.Equal(t, "endpoint.tested", receive(t, operator.events).Type)
}

func TestTheAlertRulesFireAndEnd(t *testing.T) {
	t.Parallel()
	need(t, "promtool", "", "promtool", "--version")
	out, err := exec.CommandContext(t.Context(), "promtool", "test", "rules", alertRules+"alerts_test.yml").CombinedOutput()
	require.NoError(t, err, string(out))

	rules, err := os.ReadFile(alertRules + "alerts.yml")
	require.NoError(t, err)
	tests, err := os.ReadFile(alertRules + "alerts_test.yml")
	require.NoError(t, err)
	for _, alert := range regexp.MustCompile(`- alert: (\w+)`).FindAllStringSubmatch(string(rules), -1) {
		assert.Contains(t, string(tests), "alertname: "+alert[1]+"\n")
	}
}
