package main

import (
	"cmp"
	"database/sql"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/sandbox"
	"github.com/payonce/payonce/internal/buyer"
	"github.com/payonce/payonce/sdk"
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

// buy goes from the shop's page through the link's and the provider's, and back.
func (s site) buy(webhooks string) {
	form := buyer.Open(s.t, s.url)
	provider := form.Post(nil).Choose("wave")
	require.NotEqual(s.t, "paid", provider.Post(url.Values{"action": {"abandon"}, "webhooks": {"0"}}).State())
	require.Equal(s.t, "paid", provider.Pay(webhooks).State())
	require.Equal(s.t, "paid", form.Post(nil).State(), "a paid order is not offered again")
	s.requireCredits(path.Base(form.URL) + " 2500")
}

func TestSellsAgainstTheSandbox(t *testing.T) {
	openSite(t, os.Args[0], "wave").buy("5")
}

func TestBackReloadAndADoubleClickMakeOneOrder(t *testing.T) {
	s := openSite(t, os.Args[0], "wave")
	buyer.Open(t, s.url).RequireOneOrder()
	links, err := s.operator().Links(t.Context(), sdk.LinkQuery{})
	require.NoError(t, err)
	require.Len(t, links.Items, 1)
}

func TestAnOrderAtAnotherPriceIsRefusedInPlainWords(t *testing.T) {
	s := openSite(t, os.Args[0], "wave")
	_, err := s.operator().CreateLink(t.Context(), sdk.LinkRequest{Reference: "ORD-1", Amount: sdk.XOF(25_000)})
	require.NoError(t, err)

	refused := buyer.Open(t, s.url+"/orders/ORD-1").Post(nil)
	require.Equal(t, http.StatusServiceUnavailable, refused.Status)
	require.Equal(t, "We cannot take this order now. Please try again later.\n", refused.Body)
	order, err := s.operator().OrderStatus(t.Context(), sdk.OrderRef{Reference: "ORD-1"})
	require.NoError(t, err)
	require.Equal(t, sdk.XOF(25_000), order.Due)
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
