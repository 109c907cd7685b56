package main

import (
	"cmp"
	"database/sql"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/sandbox"
	"github.com/payonce/payonce/sdk/sdktest"
)

// site is the app as a process, on a database of its own, with the sandbox as its provider.
type site struct {
	t       *testing.T
	url     string
	db      *sql.DB
	dbURL   string
	sandbox *sandbox.Sandbox
}

func openSite(t *testing.T, program, protocol string) site {
	servers := sdktest.NewServers(t)
	db, err := sql.Open("pgx", servers.DatabaseURL)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	_, err = db.ExecContext(t.Context(), `CREATE TABLE credits (reference text, amount bigint)`)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	addr := listener.Addr().String()
	s := site{t: t, url: "http://" + addr, db: db, dbURL: servers.DatabaseURL}
	s.sandbox, err = sandbox.Start(sandbox.Config{WebhooksURL: s.url + "/webhooks", Accounts: []sandbox.Account{{Name: "wave", Protocol: protocol}}})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.sandbox.Close()) })
	require.NoError(t, listener.Close())

	cmd := exec.CommandContext(t.Context(), program)
	cmd.Env = append(s.sandbox.Simulator("wave").Env(), "RUN_QUICKSTART=1", "PROTOCOL="+protocol,
		"DATABASE_URL="+servers.DatabaseURL, "REDIS_URL="+servers.RedisURL, "LISTEN_ADDR="+addr, "PUBLIC_URL="+s.url)
	cmd.Stderr = t.Output()
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // killed with the test's context
	require.Eventually(t, func() bool {
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	}, time.Minute, 20*time.Millisecond)
	return s
}

func (s site) requireCredits(want string) {
	s.t.Helper()
	require.EventuallyWithT(s.t, func(c *assert.CollectT) {
		var credits string
		require.NoError(c, s.db.QueryRowContext(s.t.Context(), `SELECT string_agg(reference || ' ' || amount, ', ') FROM credits`).Scan(&credits))
		require.Equal(c, want, credits)
	}, time.Minute, 20*time.Millisecond)
}

// buy goes from the shop's page through the provider's and back.
func (s site) buy(webhooks string) {
	page := func(response *http.Response, err error) (address, text string) {
		require.NoError(s.t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(s.t, err)
		require.Equal(s.t, http.StatusOK, response.StatusCode, "%s", body)
		return response.Request.URL.String(), string(body)
	}
	_, form := page(http.Get(s.url)) //nolint:bodyclose // page does
	order := regexp.MustCompile(`ORD-\w+`).FindString(form)
	payPage, _ := page(http.PostForm(s.url+"/pay/"+order, url.Values{"first": {"Test"}, "last": {"Buyer"}, "email": {"buyer@shop.example"}})) //nolint:bodyclose // page does

	_, text := page(http.PostForm(payPage, url.Values{"action": {"abandon"}, "webhooks": {"0"}})) //nolint:bodyclose // page does
	require.Equal(s.t, "Your order is pending\n", text)
	_, text = page(http.PostForm(payPage, url.Values{"action": {"pay"}, "webhooks": {webhooks}})) //nolint:bodyclose // page does
	require.Equal(s.t, "Your order is paid\n", text)
	s.requireCredits(order + " 2500")
}

func TestSellsAgainstTheSandbox(t *testing.T) {
	openSite(t, os.Args[0], "wave").buy("5")
}

// The other constructors are the tutorial's own.
func TestChangingProviderChangesOnlyTheConstructor(t *testing.T) {
	source, err := os.ReadFile("main.go")
	require.NoError(t, err)
	tutorial, err := os.ReadFile("../../docs/tutorial.md")
	require.NoError(t, err)
	constructor := regexp.MustCompile(`(?s)provider := (must\((\w+)\.New(\w*)\(.*?\}\)\))`)

	// One program that can be any of them takes one build.
	choices, protocols := "", []string{}
	for _, match := range constructor.FindAllStringSubmatch(string(tutorial), -1) {
		if protocol := strings.ToLower(cmp.Or(match[3], match[2])); protocol != "wave" {
			protocols = append(protocols, protocol)
			choices += fmt.Sprintf("%q: func() sdk.Provider { return %s },\n", protocol, match[1])
		}
	}
	require.ElementsMatch(t, []string{"sonatel", "webpay", "cinetpay", "paydunya"}, protocols)
	changed := constructor.ReplaceAllLiteralString(string(source), "provider := map[string]func() sdk.Provider{\n"+choices+`}[os.Getenv("PROTOCOL")]()`)
	changed = regexp.MustCompile(`"(.*/)wave"`).ReplaceAllString(changed, `"${1}orangemoney"; "${1}cinetpay"; "${1}paydunya"`)
	dir := t.TempDir()
	program := filepath.Join(dir, "app.exe")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(changed), 0o600))
	output, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, filepath.Join(dir, "main.go")).CombinedOutput()
	require.NoError(t, err, "%s", output)

	for _, protocol := range protocols {
		t.Run(protocol, func(t *testing.T) { openSite(t, program, protocol).buy("1") })
	}
}
