//go:build browser

package e2e_test

import (
	"database/sql"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/sandbox"
	"github.com/payonce/payonce/sdk/sdktest"
	"github.com/payonce/payonce/tools/e2e/browser"
)

// runExampleShop runs examples/shop's server and worker against a sandbox.
func runExampleShop(t *testing.T) (shopURL string, db *sql.DB) {
	bin := t.TempDir()
	output, err := exec.CommandContext(t.Context(), "go", "-C", "../..", "build", "-o", bin, "./examples/shop/server", "./examples/shop/worker").CombinedOutput()
	require.NoError(t, err, "%s", output)
	servers := sdktest.NewServers(t)
	db, err = sql.Open("pgx", servers.DatabaseURL)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	addr := listener.Addr().String()
	shopURL = "http://" + addr
	config := sandbox.Config{WebhooksURL: shopURL + "/webhooks"}
	providers, err := sandbox.Start(config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, providers.Close()) })
	plan, err := config.Plan()
	require.NoError(t, err)
	env := []string{"DATABASE_URL=" + servers.DatabaseURL, "REDIS_URL=" + servers.RedisURL, "LISTEN_ADDR=" + addr, "PUBLIC_URL=" + shopURL}
	for _, place := range plan {
		env = append(env, providers.Simulator(place.Account).Env()...)
	}

	require.NoError(t, listener.Close())
	for _, program := range []string{"server", "worker"} {
		cmd := exec.CommandContext(t.Context(), filepath.Join(bin, program))
		cmd.Env, cmd.Stderr = env, t.Output()
		require.NoError(t, cmd.Start())
		t.Cleanup(func() { _ = cmd.Wait() }) // killed with the test's context
	}
	require.Eventually(t, func() bool {
		response, err := http.Get(shopURL + "/healthz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	}, time.Minute, 50*time.Millisecond)
	return shopURL, db
}

func TestBuyingThroughEachProtocol(t *testing.T) {
	shopURL, db := runExampleShop(t)
	b := browser.New(t, shopURL)
	click := func(selector string, wantStatus int) {
		t.Helper()
		require.Equal(t, wantStatus, b.Load(chromedp.Click(chromedp.CSS(selector))), b.Text())
	}
	state := func() string { return browser.Evaluate[string](b, "document.body.dataset.state") }
	address := func() string { return browser.Evaluate[string](b, "location.href") }
	// choose leads from the link's page to the provider's.
	choose := func(account string) {
		t.Helper()
		b.Do(chromedp.Click(chromedp.CSS(`input[value="` + account + `"]`)))
		click("form button", http.StatusOK)
		switch account {
		case "cinetpay":
			for field, text := range map[string]string{"first_name": "Test", "last_name": "Buyer", "email": "buyer@shop.example"} {
				b.Fill(field, text)
			}
			click("form button", http.StatusOK)
		case "sonatel":
			require.Equal(t, "scan", state())
			click("a.button", http.StatusOK)
		}
		require.Contains(t, b.Text(), "Simulator of "+account+". No money moves. 2500 XOF")
	}

	var want []string
	for _, purchase := range []struct{ account, webhook, failsFirstAt string }{
		{"wave", "#five-times", ""},
		{"sonatel", "#once", ""},
		{"webpay", "#never", ""},
		{"cinetpay", "#five-times", ""},
		{"paydunya", "#never", "wave"},
	} {
		b.Open("/")
		order := regexp.MustCompile(`ORD-\w+`).FindString(b.Text())
		click("#buy", http.StatusOK)
		link := address()
		b.Load(chromedp.NavigateBack())
		b.Load(chromedp.Reload())
		click("#buy", http.StatusOK)
		require.Equal(t, link, address(), "Back and reload stay on the order")
		require.Zero(t, browser.Evaluate[int](b, `document.querySelectorAll('[value="cinetpay-v2"]').length`))

		if purchase.failsFirstAt != "" {
			choose(purchase.failsFirstAt)
			click("#fail", http.StatusOK)
			require.Equal(t, "choose", state())
		}
		choose(purchase.account)
		b.Do(chromedp.Click(chromedp.CSS(purchase.webhook)))
		click("#pay", http.StatusOK)
		require.Equal(t, "paid", state())
		want = append(want, purchase.account+" "+order+" 2500")

		b.Open("/?order=" + order)
		click("#buy", http.StatusOK)
		require.Equal(t, "paid", state(), "a paid order is not offered again")
	}

	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var credits string
		require.NoError(c, db.QueryRowContext(t.Context(), `SELECT string_agg(concat_ws(' ', account, reference, amount), ',') FROM shop_credits`).Scan(&credits))
		require.ElementsMatch(c, want, strings.Split(credits, ","))
	}, time.Minute, 50*time.Millisecond)
}
