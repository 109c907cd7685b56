package sdk_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/orangemoney/orangemoneytest"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/wave/wavetest"
)

// signedRig has the account "signed", played by a simulator with one paid payment.
func signedRig(t *testing.T, protocol simulator.Protocol) (*rig, *simulator.Simulator, string) {
	sim, err := simulator.Start(protocol, simulator.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, sim.Close()) })
	payment, err := sim.Create(simulator.Order{Reference: "ORD-1", Amount: sdk.XOF(5000)})
	require.NoError(t, err)
	_, err = sim.Pay(payment.ID)
	require.NoError(t, err)
	r := newRig(t, func(r *rig) { r.config.Accounts = []sdk.Account{{Name: "signed", Provider: sim.Provider()}} })
	return r, sim, payment.ID
}

func forSignedProtocols(t *testing.T, test func(*testing.T, simulator.Protocol)) {
	for _, protocol := range []simulator.Protocol{wavetest.Signed(), orangemoneytest.SonatelSigned()} {
		t.Run(protocol.Name, func(t *testing.T) {
			t.Parallel()
			test(t, protocol)
		})
	}
}

func TestFiftyCopiesThroughTwoReceiversAndTwoWorkersCreditOnce(t *testing.T) {
	t.Parallel()
	forSignedProtocols(t, func(t *testing.T, protocol simulator.Protocol) {
		r, sim, id := signedRig(t, protocol)
		var receivers []simulator.Target
		for range 2 {
			server := httptest.NewServer(r.open().Handler(""))
			t.Cleanup(server.Close)
			receivers = append(receivers, simulator.ToURL(server.URL+"/signed"))
			r.run(r.newWorker(r.open(), r.worker))
		}
		webhook, err := sim.Webhook(id, simulator.WebhookOptions{})
		require.NoError(t, err)

		answers := atOnce(50, func(i int) int {
			status, _ := receivers[i%2](t.Context(), webhook)
			return status
		})

		require.Equal(t, slices.Repeat([]int{200}, 50), answers)
		require.Equal(t, 1, r.count(`payonce.audit_log WHERE kind = 'webhook' AND verdict = 'accepted'`))
		require.Equal(t, 49, r.count(`payonce.audit_log WHERE kind = 'webhook' AND verdict = 'duplicate'`))
		r.await(0, `payonce.jobs`)
		require.Equal(t, []string{id}, r.credited())
		require.Len(t, r.tasksRun(), 1)
		require.Equal(t, webhook.Body, r.timeline(id).Events[0].Request.Body)
	})
}

func TestBadSignaturesAreNotBelievedAndDoNotBlockTheRealWebhook(t *testing.T) {
	t.Parallel()
	forSignedProtocols(t, func(t *testing.T, protocol simulator.Protocol) {
		r, sim, id := signedRig(t, protocol)
		sim.SetFaults(simulator.Faults{Down: true})
		deliver := func(options simulator.WebhookOptions, keepHeaders bool) int {
			webhook, err := sim.Webhook(id, options)
			require.NoError(t, err)
			if !keepHeaders {
				webhook.Header = http.Header{}
			}
			status, err := simulator.ToHandler(r.Client.Handler("/"), "/signed")(t.Context(), webhook)
			require.NoError(t, err)
			r.Drain()
			return status
		}

		require.Equal(t, 401, deliver(simulator.WebhookOptions{Forged: true}, true))
		require.Equal(t, 401, deliver(simulator.WebhookOptions{}, false))
		require.Zero(t, r.count(`payonce.checks`), "a forgery must not cause a status call")
		require.Equal(t, 401, deliver(simulator.WebhookOptions{Stale: true}, true))
		require.Equal(t, 1, r.count(`payonce.checks`))
		require.Zero(t, r.count(`payonce.processed_events`))

		require.Equal(t, 200, deliver(simulator.WebhookOptions{}, true))
		require.Equal(t, []string{id}, r.credited())
		require.Equal(t, []string{"webhook not_authentic", "webhook not_authentic", "webhook stale"}, r.story("ORD-1")[:3])
	})
}

func TestAStaleWebhookIsSettledByTheStatusAPI(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.a.set("T1", "ORD-1", sdk.StatusSucceeded, 4000)
	stale := paid("T1", "ORD-1")
	stale.auth = "stale"

	require.Equal(t, 401, send(r.Client, "a", stale))
	r.Drain()

	require.Equal(t, sdk.XOF(4000), r.payment("T1").Amount)
	require.Equal(t, []string{"T1"}, r.credited())
}

func TestEveryRequestGetsItsAnswerAndItsAuditRow(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for _, test := range []struct {
		name, method, path string
		body               io.Reader
		status             int
		verdict            sdk.Verdict
	}{
		{"new", "POST", "/hooks/a", strings.NewReader(paid("T1", "").body()), 200, sdk.VerdictAccepted},
		{"duplicate on a sub-path", "POST", "/hooks/a/x/y", strings.NewReader(paid("T1", "").body()), 200, sdk.VerdictDuplicate},
		{"hint", "POST", "/hooks/a", strings.NewReader("id=T2"), 200, sdk.VerdictHint},
		{"hint after success", "POST", "/hooks/a", strings.NewReader("id=T1"), 200, sdk.VerdictDuplicate},
		{"unknown status word", "POST", "/hooks/a", strings.NewReader("id=T3&status=odd"), 200, sdk.VerdictHint},
		{"test event", "POST", "/hooks/a", strings.NewReader("status=test"), 200, sdk.VerdictNotPayment},
		{"probe", "POST", "/hooks/a", strings.NewReader("auth=probe"), 200, sdk.VerdictNotPayment},
		{"fraction of a franc", "POST", "/hooks/a", strings.NewReader("id=T4&status=succeeded&amount=1.5"), 200, sdk.VerdictUnreadable},
		{"empty", "POST", "/hooks/a", nil, 200, sdk.VerdictUnreadable},
		{"forged", "POST", "/hooks/a", strings.NewReader("auth=forged"), 401, sdk.VerdictNotAuthentic},
		{"unknown token", "POST", "/hooks/a", strings.NewReader("token=x"), 401, sdk.VerdictNotAuthentic},
		{"stale", "POST", "/hooks/a", strings.NewReader("auth=stale&id=T5"), 401, sdk.VerdictStale},
		{"unknown account", "POST", "/hooks/%00%ff", nil, 404, sdk.VerdictUnknownAccount},
		{"outside the prefix", "POST", "/hooksa", nil, 404, sdk.VerdictUnknownAccount},
		{"wrong method", "GET", "/hooks/a", nil, 405, sdk.VerdictWrongMethod},
		{"largest body", "POST", "/hooks/a", strings.NewReader("id=T6&" + strings.Repeat("x", 256<<10-6)), 200, sdk.VerdictHint},
		{"too large", "POST", "/hooks/a", strings.NewReader(strings.Repeat("x", 256<<10+1)), 413, sdk.VerdictTooLarge},
		{"too large, unannounced", "POST", "/hooks/a", io.MultiReader(strings.NewReader(strings.Repeat("x", 256<<10+1))), 413, sdk.VerdictTooLarge},
		{"could not check", "POST", "/hooks/a", strings.NewReader("auth=down"), 503, sdk.VerdictUnavailable},
		{"adapter panics", "POST", "/hooks/a", strings.NewReader("auth=panic"), 503, sdk.VerdictUnavailable},
	} {
		before := r.count(`payonce.audit_log`)
		answer := httptest.NewRecorder()
		r.Client.Handler("/hooks/").ServeHTTP(answer, httptest.NewRequest(test.method, test.path, test.body))

		require.Equal(t, test.status, answer.Code, test.name)
		require.Equal(t, test.status == 503, answer.Header().Get("Retry-After") != "", test.name)
		require.Equal(t, test.status == 405, answer.Header().Get("Allow") == "POST", test.name)
		require.Equal(t, []string{string(test.verdict)}, r.strings(fmt.Sprintf(`SELECT verdict FROM payonce.audit_log ORDER BY id OFFSET %d`, before)), test.name)
	}
	require.Equal(t, 1, r.count(`payonce.processed_events`))
	require.Zero(t, r.a.calls(), "the receiver must not call the provider")
}

func TestTheHandlerMountsOnAnyRouter(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	plain := http.NewServeMux()
	plain.Handle("/pay/", r.Client.Handler("/pay"))
	stripping := http.NewServeMux()
	stripping.Handle("/pay/", http.StripPrefix("/pay/", r.Client.Handler("")))

	for i, router := range []http.Handler{plain, stripping, r.Client.AccountHandler("a")} {
		require.Equal(t, 200, post(router, "/pay/a", paid(fmt.Sprint(i), "").body()).Code)
	}
	r.Drain()
	require.ElementsMatch(t, []string{"0", "1", "2"}, r.credited())
}

func TestAwkwardTextIsKeptExactlyOrRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	kept := []string{
		`it's`, `'; DROP TABLE credits; --`, `a\`, `a\\`, `\'`, `"quoted"`, `?`, `?0`, `\?`, `$1`, `%s`, `{a,b}`, `NULL`, `\u0000`, `payonce.jobs`,
		"a\uFFFD", "é", "e\u0301", " a", "a", "A", "a\n", strings.Repeat("🙂", 255),
	}
	refused := map[string]string{"a\x00": "NUL", "a\xff": "UTF-8", "a\xfe": "UTF-8", strings.Repeat("x", 256): "longer than 255"}
	var hooks []hook
	for _, s := range kept {
		r.expect(s, s, 5000)
		hooks = append(hooks, paid(s, s))
	}
	for s, cause := range refused {
		hooks = append(hooks, paid(s, "fine"), paid("fine", s))
		err := r.Client.Expect(t.Context(), sdk.Declaration{Account: "a", Reference: s, Amount: sdk.XOF(1)})
		require.ErrorIs(t, err, sdk.ErrInvalid)
		require.ErrorContains(t, err, cause)
		_, err = r.Client.Timeline(t.Context(), sdk.TimelineQuery{Search: s})
		require.ErrorContains(t, err, cause)
	}

	answers := atOnce(len(hooks), func(i int) int { return send(r.Client, "a", hooks[i]) })
	r.Advance(10 * time.Second)

	require.Equal(t, slices.Repeat([]int{200}, len(hooks)), answers)
	require.ElementsMatch(t, kept, r.strings(`SELECT reference FROM credits WHERE reference = transaction_id`))
	require.Equal(t, len(kept), r.count(`credits`))
	for _, s := range kept {
		require.Len(t, r.timeline(s).Payments, 1, "%q", s)
		require.Equal(t, sdk.XOF(5000), r.payment(s).DeclaredAmount, "%q", s)
	}
	require.Len(t, r.cases(), 2*len(refused))
	for _, open := range r.cases() {
		require.Regexp(t, `the (transaction id|reference) (contains a NUL|is not valid UTF-8|is longer than 255)`, open.Detail)
	}
}

func TestARowThatPostgresRefusesFailsNoOtherRequest(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.exec(`ALTER TABLE payonce.processed_events ADD CHECK (transaction_id <> '7')`)

	answers := atOnce(64, func(i int) int { return send(r.Client, "a", paid(fmt.Sprint(i), "")) })

	want := slices.Repeat([]int{200}, 64)
	want[7] = 503
	require.Equal(t, want, answers)
	require.Equal(t, 63, r.count(`payonce.payments`))
}

func TestWithPostgresDownTheAnswerIs503WithinThreeSeconds(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client, postgres := r.openBehindProxy()
	require.Equal(t, 200, send(client, "a", paid("T0", "")))

	for _, breakIt := range []func(){postgres.Hang, postgres.Refuse} {
		breakIt()
		promised := time.After(3 * time.Second)
		answers := make(chan int, 3)
		for _, h := range []hook{paid("T1", ""), {id: "T1", auth: "stale"}, {token: "secret"}} {
			go func() { answers <- send(client, "a", h) }()
		}
		for range cap(answers) {
			select {
			case status := <-answers:
				require.Equal(t, 503, status)
			case <-promised:
				require.FailNow(t, "no answer within 3 s")
			}
		}
	}

	postgres.Restore()
	require.Eventually(t, func() bool { return send(client, "a", paid("T1", "")) == 200 }, patience, 10*time.Millisecond)
	r.Drain()
	require.ElementsMatch(t, []string{"T0", "T1"}, r.credited())
}

func TestAClaimWhoseReplyIsLostIsADuplicateNextTime(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client, postgres := r.openBehindProxy()
	lost := postgres.LoseReply("T-lost")

	require.Equal(t, 503, send(client, "a", paid("T-lost", "")))
	receive(t, lost)
	require.Equal(t, 200, send(client, "a", paid("T-lost", "")))
	r.Drain()

	require.Equal(t, []string{"T-lost"}, r.credited())
}

func TestStuckHandlersDelayNoAnswer(t *testing.T) {
	t.Parallel()
	entered, release := make(chan struct{}, 10), make(chan struct{})
	r := newRig(t, onSuccess(func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
		entered <- struct{}{}
		<-release
		return credit(ctx, tx, p)
	}), func(r *rig) { r.worker.Concurrency, r.worker.HandlerTimeout = 10, time.Hour })
	r.run(r.newWorker(r.Client, r.worker))
	for i := range 10 {
		r.deliver(paid(fmt.Sprint(i), fmt.Sprint("ORD-", i)))
		receive(t, entered)
	}

	// A request that waited for a handler would be answered 503.
	for i := range 10 {
		id, ref := fmt.Sprint(i), fmt.Sprint("ORD-", i)
		r.deliver(paid(id, ref), failed(id, ref), hook{id: id})
		r.expect(id, ref, 5000)
	}

	close(release)
	r.await(0, `payonce.jobs`)
	require.Len(t, r.credited(), 10)
	require.Empty(t, r.told())
}

func TestAFloodOfForgeriesIsCappedAndCounted(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client := r.open()
	for range 300 {
		require.Equal(t, 401, post(client.Handler(""), "/a", "auth=forged&"+strings.Repeat("x", 20_000)).Code)
		require.Equal(t, 200, send(client, "a", hook{auth: "probe"}))
	}
	for i := range 150 {
		require.Equal(t, 401, send(client, "a", hook{id: fmt.Sprint(i), auth: "stale"}))
	}
	require.Equal(t, 200, send(client, "a", paid("T1", "")))
	require.NoError(t, client.Close())

	require.Equal(t, 100, r.count(`payonce.audit_log WHERE verdict = 'not_authentic' AND length(body) = 4096`))
	require.Zero(t, r.count(`payonce.audit_log WHERE length(body) > 4096`))
	require.Equal(t, 150, r.count(`payonce.check_requests`), "the cap must not cost a stale webhook its check")
	stats, err := r.Client.Stats(t.Context(), sdk.StatsQuery{})
	require.NoError(t, err)
	require.Equal(t, map[sdk.Verdict]int{sdk.VerdictNotAuthentic: 300, sdk.VerdictNotPayment: 300, sdk.VerdictStale: 150, sdk.VerdictAccepted: 1}, stats[0].Webhooks)
}

// threeMethods hides a provider's optional interfaces.
type threeMethods struct{ sdk.Provider }

func TestSecretsStayOutOfTheAuditLog(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) { r.config.Accounts[1].Provider = threeMethods{r.b} })
	for _, account := range []string{"a", "b"} {
		require.NoError(t, r.Client.Expect(t.Context(), sdk.Declaration{Account: account, TransactionID: account, Reference: account, Token: "hush", Amount: sdk.XOF(1)}))
		request := httptest.NewRequest(http.MethodPost, "/"+account+"/sub?q=1", strings.NewReader("token=hush"))
		request.Header = http.Header{"Authorization": {"Bearer hush"}, "Cookie": {"hush"}, "User-Agent": {"aggregator"}}
		r.Client.Handler("").ServeHTTP(httptest.NewRecorder(), request)
	}

	masked := r.timeline("a").Events[1].Request
	require.Equal(t, "token=masked", string(masked.Body))
	require.Equal(t, http.Header{"User-Agent": {"aggregator"}}, masked.Header)
	require.Equal(t, []string{"sub", "q=1"}, []string{masked.SubPath, masked.Query})

	unmasked := r.timeline("b").Events[1].Request
	require.Nil(t, unmasked.Body)
	require.Empty(t, unmasked.Header)
	require.Empty(t, unmasked.SubPath+unmasked.Query)
	require.Equal(t, 10, unmasked.BodySize)
	require.Len(t, unmasked.BodySHA256, 32)
	require.Zero(t, r.count(`payonce.declarations d WHERE d::text LIKE '%hush%'`))
	require.Equal(t, 401, send(r.Client, "b", hook{token: "HUSH"}))

	for _, account := range []string{"a", "b"} {
		require.Equal(t, 401, post(r.Client.Handler(""), "/"+account, "auth=forged&id=token=hush").Code)
	}
	require.Zero(t, r.count(`payonce.audit_log WHERE transaction_id LIKE '%hush%'`), "a forgery is filed by its masked copy")
}

// demanding takes PUT, wants an acknowledgement, and shows what it was given.
type demanding struct {
	sdk.Provider
	seen chan *sdk.Request
}

func (demanding) Methods() []string { return []string{http.MethodPut} }

func (d demanding) Acknowledge(r *sdk.Request) sdk.Acknowledgement {
	d.seen <- r
	return sdk.Acknowledgement{ContentType: "application/json", Body: []byte(`{"ok":true}`)}
}

func TestOptionalInterfacesAndProxies(t *testing.T) {
	t.Parallel()
	seen := make(chan *sdk.Request, 1)
	r := newRig(t, func(r *rig) {
		r.config.Accounts[0].Provider = demanding{r.a, seen}
		r.config.TrustedProxies = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}
	})
	require.Equal(t, 405, send(r.Client, "a", hook{id: "T1"}))

	for peer, want := range map[string][2]string{
		"127.0.0.1:1": {"https://shop.example/pay/a/sub?q=1", "198.51.100.7"},
		"192.0.2.1:1": {"http://example.com/pay/a/sub?q=1", "192.0.2.1"},
	} {
		request := httptest.NewRequest(http.MethodPut, "/pay/a/sub?q=1", strings.NewReader("ref=ORD-1"))
		request.RemoteAddr = peer
		request.Header = http.Header{
			"X-Forwarded-For": {"203.0.113.9, 198.51.100.7", "127.0.0.2"}, "X-Forwarded-Proto": {"https"}, "X-Forwarded-Host": {"shop.example"},
		}
		answer := httptest.NewRecorder()
		http.StripPrefix("/pay", r.Client.Handler("")).ServeHTTP(answer, request)

		require.JSONEq(t, `{"ok":true}`, answer.Body.String())
		given := <-seen
		require.Equal(t, want, [2]string{given.URL.String(), given.ClientAddr.String()})
	}

	r.a.set("T1", "ORD-1", sdk.StatusSucceeded, 5000)
	r.Drain()
	require.Equal(t, []string{"T1"}, r.credited(), "a callback with only the reference")
}

func TestARenamedAccountKeepsItsClaimsAndItsChecks(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.settle(paid("T1", ""))
	r.deliver(hook{id: "T2"})
	r.a.set("T2", "", sdk.StatusSucceeded, 5000)

	renamed := r.open(func(c *sdk.Config) { c.Accounts = []sdk.Account{{Name: "wallet", Key: "a", Provider: r.a}} })
	require.Equal(t, 200, send(renamed, "wallet", paid("T1", "")))
	require.NoError(t, r.newWorker(renamed, r.worker).Drain(t.Context()))

	require.Equal(t, []string{"T1", "T2"}, r.credited())
}

// tenants is a platform's account source.
type tenants struct {
	provider sdk.Provider
	down     chan struct{}
}

var errTenantsDown = errors.New("the tenant database is down")

func (s tenants) AccountByName(_ context.Context, name string) (sdk.Account, error) {
	select {
	case <-s.down:
		return sdk.Account{}, errTenantsDown
	default:
	}
	if name == "no-merchant" {
		return sdk.Account{Name: name, Provider: s.provider}, nil
	}
	if !strings.HasPrefix(name, "shop-") {
		return sdk.Account{}, sdk.ErrUnknownAccount
	}
	return sdk.Account{Name: name, Merchant: name, Provider: s.provider}, nil
}

func (s tenants) AccountByKey(ctx context.Context, key string) (sdk.Account, error) {
	return s.AccountByName(ctx, key)
}

func TestAccountsLookedUpAtRunTime(t *testing.T) {
	t.Parallel()
	down := make(chan struct{}, 1)
	r := newRig(t, func(r *rig) { r.config.AccountSource = tenants{r.b, down} })
	r.b.set("T1", "ORD-1", sdk.StatusSucceeded, 5000)
	r.b.set("T2", "ORD-1", sdk.StatusSucceeded, 5000)

	require.Equal(t, 404, send(r.Client, "other", paid("T1", "ORD-1")))
	require.Equal(t, 503, send(r.Client, "no-merchant", paid("T1", "ORD-1")))
	require.Equal(t, 401, send(r.Client, "shop-1", hook{id: "misrouted", auth: "forged"}))
	require.Nil(t, r.timeline("misrouted").Events[0].Request.Body, "it may hold another tenant's secret")
	down <- struct{}{}
	require.Equal(t, 503, send(r.Client, "shop-1", paid("T1", "ORD-1")))
	require.Equal(t, 200, send(r.Client, "shop-1", paid("T1", "ORD-1")))
	require.Equal(t, 200, send(r.Client, "shop-2", hook{id: "T2"}))
	down <- struct{}{}
	require.ErrorContains(t, r.newWorker(r.Client, r.worker).Drain(t.Context()), "the tenant database is down")
	r.Drain()

	require.ElementsMatch(t, []string{"T1", "T2"}, r.credited(), "two merchants may use one reference")
}
