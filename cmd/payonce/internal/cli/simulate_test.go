package cli_test

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/catalogue"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/cmd/payonce/internal/cli"
	"github.com/payonce/payonce/internal/scratch"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/wave/wavetest"
)

type replayed struct {
	TransactionID string `json:"transaction_id"`
	Steps         []struct{ Step, Got string }
}

// liveShop is an app on the real clock, set up from what --settings prints.
type liveShop struct {
	*shop
	client   *sdk.Client
	protocol string
	url, api string
}

func freeAddress(t *testing.T) string {
	t.Helper()
	address, err := scratch.FreeAddress()
	require.NoError(t, err)
	return address
}

func newLiveShop(t *testing.T, protocol simulator.Protocol, spoil func(*simulator.Credentials), changes ...func(*sdk.Config)) *liveShop {
	t.Helper()
	s := &liveShop{shop: newShop(t), protocol: protocol.Name, api: freeAddress(t)}
	settings := decode[struct {
		BaseURL       string `json:"base_url"`
		WebhookSecret string `json:"webhook_secret"`
		ClientID      string `json:"client_id"`
		APIKey        string `json:"api_key"`
		APISecret     string `json:"api_secret"`
	}](t, environment{}.try(t.Context(), "simulate", protocol.Name, "--settings", "--api", s.api, "--json"))
	keys := simulator.Credentials{WebhookSecret: settings.WebhookSecret, ClientID: settings.ClientID, APIKey: settings.APIKey, APISecret: settings.APISecret}
	if spoil != nil {
		spoil(&keys)
	}
	provider, err := protocol.NewProvider(settings.BaseURL, keys)
	require.NoError(t, err)
	config := sdk.Config{DatabaseURL: s.servers.DatabaseURL, Logger: quiet, Accounts: []sdk.Account{{Name: "shop", Provider: provider}}}
	for _, change := range changes {
		change(&config)
	}
	s.client, err = sdk.Open(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.client.Close()) })

	mux := http.NewServeMux()
	mux.Handle("/webhooks/", s.client.Handler("/webhooks"))
	mux.HandleFunc("POST /orders", s.serveOrder)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *liveShop) serveOrder(w http.ResponseWriter, r *http.Request) {
	var order struct {
		Account, Reference, Currency, Token string
		Amount                              int64
		TransactionID                       string `json:"transaction_id"`
	}
	err := json.NewDecoder(r.Body).Decode(&order)
	if err == nil {
		err = s.client.Expect(r.Context(), sdk.Declaration{
			Account: order.Account, Reference: order.Reference, TransactionID: order.TransactionID, Token: order.Token,
			Amount: sdk.Money{Minor: order.Amount, Currency: order.Currency},
		})
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.WriteHeader(http.StatusCreated)
}

func (s *liveShop) simulate(env environment, code int, args ...string) outcome {
	s.t.Helper()
	return env.run(s.t, code, append([]string{"simulate", s.protocol, "--api", s.api, "--url", s.url + "/webhooks/shop", "--copies", "5"}, args...)...)
}

func TestSimulateEveryProtocol(t *testing.T) {
	t.Parallel()
	for _, protocol := range catalogue.All() {
		t.Run(protocol.Name, func(t *testing.T) {
			t.Parallel()
			s := newLiveShop(t, protocol.Simulator, nil)
			s.startWorker(s.client, s.worker)
			declared := []string{"--declare", s.url + "/orders", "--json"}

			watched := decode[replayed](t, s.simulate(s.environment, 0, declared...))
			assert.Equal(t, []int64{5000}, s.credits(watched.TransactionID))
			assert.Subset(t, watched.Steps, []struct{ Step, Got string }{
				{"forged", "401 x1"}, {"concurrent", "200 x5"}, {"repeated", "200 x5"}, {"late-failure", "200 x1"}, {"credit", "credited"},
			})

			// Without the database, the status API must still outlast the worker's call.
			blind := decode[replayed](t, s.simulate(environment{}, 0, append(declared, "--amount", "700")...))
			require.Eventually(t, func() bool { return len(s.credits(blind.TransactionID)) > 0 }, 20*time.Second, 20*time.Millisecond)
			assert.Equal(t, []int64{700}, s.credits(blind.TransactionID))
		})
	}
}

func TestSimulateAPaymentThatTheAppDeclared(t *testing.T) {
	t.Parallel()
	for _, protocol := range catalogue.All() {
		if protocol.Name != "webpay" && protocol.Name != "cinetpay" {
			continue
		}
		s := newLiveShop(t, protocol.Simulator, nil)
		s.startWorker(s.client, s.worker)
		assert.Contains(t, s.simulate(s.environment, 2).stderr, "give --declare")
		require.NoError(t, s.client.Expect(t.Context(), sdk.Declaration{Account: "shop", Reference: "ORD-1", TransactionID: "tx1", Token: "token-1", Amount: sdk.XOF(5000)}))
		for range 2 {
			s.simulate(s.environment, 0, "--reference", "ORD-1", "--transaction-id", "tx1", "--token", "token-1")
		}
		assert.Equal(t, []int64{5000}, s.credits("tx1"))
	}
}

func TestSimulateReleasesItsOwnHeldPayment(t *testing.T) {
	t.Parallel()
	for name, holding := range map[string]func(*sdk.Config){
		"by its setting":   func(c *sdk.Config) { c.Accounts[0].HoldUndeclared = true },
		"by its PublicURL": func(c *sdk.Config) { c.PublicURL = "http://127.0.0.1:8080/webhooks" },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newLiveShop(t, wavetest.Signed(), nil, holding)
			s.startWorker(s.client, s.worker)
			run := decode[replayed](t, s.simulate(s.environment, 0, "--json"))
			assert.Subset(t, run.Steps, []struct{ Step, Got string }{{"release", "held as undeclared, then released"}, {"credit", "credited"}})
			assert.Equal(t, []int64{5000}, s.credits(run.TransactionID))
			assert.Contains(t, s.simulate(s.environment, 0).stdout, "this run released it")

			// What an earlier run left held is not this run's, and neither is a declared order.
			assert.Contains(t, s.simulate(environment{}, 0, "--transaction-id", "tx-1").stdout, "after a release")
			require.NoError(t, s.client.Expect(t.Context(), sdk.Declaration{Account: "shop", Reference: "ORD-2", TransactionID: "tx-0", Amount: sdk.XOF(5000)}))
			for _, args := range [][]string{{"--transaction-id", "tx-1"}, {"--transaction-id", "tx-2", "--reference", "ORD-2"}} {
				assert.Contains(t, s.simulate(s.environment, 6, args...).stdout, "no declaration fits")
				assert.Empty(t, s.credits(args[1]))
			}

			s.handlerError.Store(new("no such table"))
			assert.Contains(t, s.simulate(s.environment, 6).stdout, "no such table")
		})
	}
}

func TestSimulateLeavesAnAppThatOnlyReceivesAsItIs(t *testing.T) {
	t.Parallel()
	s := newLiveShop(t, wavetest.Signed(), nil)
	s.startWorker(s.client, s.worker)
	for range 2 {
		assert.NotContains(t, s.simulate(s.environment, 0).stdout, "release")
	}
}

func TestSimulateWithoutABelievedWebhook(t *testing.T) {
	t.Parallel()
	s := newLiveShop(t, wavetest.Signed(), nil)
	s.startWorker(s.client, s.worker)
	forged := decode[replayed](t, s.simulate(s.environment, 0, "--send", "forged", "--json"))
	for _, args := range [][]string{{"--send", "stale"}, {"--send", "lost", "--declare", s.url + "/orders"}} {
		rescued := decode[replayed](t, s.simulate(s.environment, 0, append(args, "--json")...))
		assert.Len(t, s.credits(rescued.TransactionID), 1)
	}
	assert.Empty(t, s.credits(forged.TransactionID))
}

func TestSimulateFailsAnAppThatIsSetUpWrong(t *testing.T) {
	t.Parallel()
	s := newLiveShop(t, wavetest.Signed(), func(keys *simulator.Credentials) { keys.WebhookSecret += "x" })
	assert.Contains(t, s.simulate(s.environment, 6).stdout, "refused a genuine webhook")
	assert.Contains(t, s.simulate(s.environment, 6, "--declare", s.url+"/orders", "--account", "wave").stdout, "unknown account")

	s = newLiveShop(t, wavetest.Bearer(), func(keys *simulator.Credentials) { keys.APIKey += "x" })
	assert.Contains(t, s.simulate(environment{}, 6, "--wait", "300ms").stdout, "never called")
	s.startWorker(s.client, s.worker)
	var report string
	for deadline := time.Now().Add(time.Minute); !strings.Contains(report, "with the right keys") && time.Now().Before(deadline); {
		report = s.simulate(environment{}, 6, "--wait", "1s").stdout
	}
	assert.Contains(t, report, "with the right keys")

	s = newLiveShop(t, wavetest.Signed(), nil)
	s.handlerError.Store(new("no such table"))
	s.startWorker(s.client, s.worker)
	assert.Contains(t, s.simulate(s.environment, 6).stdout, "no such table")
}

func TestSimulateFailsAnAppThatDoesNotVerify(t *testing.T) {
	t.Parallel()
	var redirected atomic.Bool
	mux := http.NewServeMux()
	mux.HandleFunc("/naive", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/cut", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	mux.Handle("/moved", http.RedirectHandler("/elsewhere", http.StatusTemporaryRedirect))
	mux.HandleFunc("/elsewhere", func(http.ResponseWriter, *http.Request) { redirected.Store(true) })
	app := httptest.NewServer(mux)
	defer app.Close()
	simulate := func(args ...string) string {
		return environment{}.run(t, 6, append([]string{"simulate", "wave", "--api", freeAddress(t), "--url"}, args...)...).stdout
	}

	assert.Contains(t, simulate(strings.Replace(app.URL, "127.0.0.1", "localhost", 1)+"/naive"), "accepted a forgery")
	assert.Contains(t, simulate(app.URL+"/cut"), "no answer x1")
	assert.Contains(t, simulate(app.URL+"/moved"), "do not follow redirects")
	assert.Contains(t, simulate(app.URL+"/naive", "--declare", app.URL+"/moved"), "307")
	assert.False(t, redirected.Load())
}

func TestSimulateTakesOnlyLoopbackURLs(t *testing.T) {
	t.Parallel()
	for raw, want := range map[string]string{
		"http://LOCALHOST:8080/a":        "http://127.0.0.1:8080/a",
		"http://localhost/a":             "http://127.0.0.1/a",
		"http://[::1]:8080/a":            "http://[::1]:8080/a",
		"http://shop.invalid/a":          "",
		"http://127.0.0.1.shop.invalid/": "",
		"http://127.0.0.1@shop.invalid/": "",
		"http://192.0.2.1/a":             "",
		"127.0.0.1:8080/a":               "",
	} {
		got, err := cli.LoopbackURL("--url", raw)
		if want == "" {
			assert.Error(t, err, raw)
		} else if assert.NoError(t, err) {
			assert.Equal(t, want, got.String())
		}
	}
}

func TestSettingsAreFitForAShell(t *testing.T) {
	t.Parallel()
	for _, protocol := range catalogue.All() {
		o := environment{}.run(t, 0, "simulate", protocol.Name, "--settings")
		assert.Regexp(t, `^([A-Z0-9_]+=[\w:/.-]+\n)+$`, o.stdout)
		assert.Contains(t, o.stdout, "BASE_URL=http://127.0.0.1:8090\n")
	}
}

func TestSimulateKeepsServingUntilInterrupted(t *testing.T) {
	t.Parallel()
	s := newLiveShop(t, wavetest.Bearer(), nil)
	serve := func(url string) (stop func() int) {
		ctx, interrupt := context.WithCancel(t.Context())
		notes, stderr := io.Pipe()
		process := environment{}.process([]string{"simulate", s.protocol, "--api", s.api, "--url", url, "--transaction-id", "tx-1", "--wait", "0", "--keep-serving"})
		process.Stdout, process.Stderr = io.Discard, stderr
		code := make(chan int, 1)
		go func() {
			defer stderr.Close()
			code <- cli.Run(ctx, process)
		}()
		for lines := bufio.NewScanner(notes); !strings.Contains(lines.Text(), "until interrupted"); {
			require.True(t, lines.Scan(), "the command ended without serving")
		}
		return func() int {
			interrupt()
			_, _ = io.Copy(io.Discard, notes)
			return <-code
		}
	}

	// This webhook is only a hint, so a worker that starts late needs the status API.
	stop := serve(s.url + "/webhooks/shop")
	s.startWorker(s.client, s.worker)
	require.Eventually(t, func() bool { return len(s.credits("tx-1")) == 1 }, time.Minute, 20*time.Millisecond)
	assert.Equal(t, 0, stop())
	assert.Equal(t, 6, serve(s.url+"/nowhere")(), "the interrupt must not hide a failed test")
}
