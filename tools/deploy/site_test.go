//go:build long && linux

// Package deploy_test runs the files under deploy as far as that is possible with
// no service manager and no container engine. It needs caddy, systemd-analyze,
// Compose and Postgres's client programs.
package deploy_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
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
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/internal/scratch"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/wave/wavetest"
)

const (
	apiKey   = "shop-key-0123456789abcdef01234567"
	password = "a password for the tests"

	patience = time.Minute
)

// image has what the Dockerfile puts in its image, and payonce is the program there.
var image, payonce string

func TestMain(m *testing.M) {
	var err error
	if image, err = os.MkdirTemp("", "payonce-image-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(image)
	payonce = filepath.Join(image, "bin/payonce")
	build := exec.Command("sh", "-c", strings.ReplaceAll(setting("Dockerfile", "RUN (CGO_ENABLED.*)"), "/image", image))
	build.Dir = "../.."
	if output, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("the Dockerfile's build: %v: %s", err, output))
	}
	m.Run()
}

// shipped returns a file of deploy, with each old text replaced by the next.
func shipped(name string, oldNew ...string) string {
	content, err := os.ReadFile("../../deploy/" + name)
	if err != nil {
		panic(err)
	}
	// A test that missed an address would use the real one.
	for i := 0; i < len(oldNew); i += 2 {
		if !strings.Contains(string(content), oldNew[i]) {
			panic(name + " no longer has " + oldNew[i])
		}
	}
	return strings.NewReplacer(oldNew...).Replace(string(content))
}

// setting returns the pattern's group in a line of a shipped file.
func setting(name, pattern string) string {
	match := regexp.MustCompile("(?m)^" + pattern + "$").FindStringSubmatch(strings.ReplaceAll(shipped(name), "\\\n", ""))
	if match == nil {
		panic(name + " has no line like " + pattern)
	}
	return match[1]
}

func write(t *testing.T, path, content string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

func run(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s: %s", cmd, output)
	return string(output)
}

// start returns a function that stops the program as systemd and Docker do, and returns its log.
func start(t *testing.T, cmd *exec.Cmd) (stop func() string) {
	var log strings.Builder
	cmd.Stdout, cmd.Stderr = &log, &log
	require.NoError(t, cmd.Start())
	stop = sync.OnceValue(func() string {
		assert.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
		defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
		assert.NoError(t, cmd.Wait())
		return log.String()
	})
	t.Cleanup(func() {
		if log := stop(); t.Failed() {
			t.Logf("the log of %s ends:\n%s", cmd, log[max(len(log)-3000, 0):])
		}
	})
	return stop
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "waited in vain for %s", what)
	}
}

func listen(t *testing.T) *net.TCPListener {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// freeAddress is for a program that binds its own port.
func freeAddress(t *testing.T) string {
	t.Helper()
	address, err := scratch.FreeAddress()
	require.NoError(t, err)
	return address
}

// site is the guide's installation, with a simulated Wave and a shop that takes every event.
type site struct {
	t        *testing.T
	postgres *scratch.Postgres
	redis    *scratch.Redis
	wave     *simulator.Simulator
	shop     string

	// url is where requests go.
	url string
}

func newSite(t *testing.T) *site {
	s := &site{t: t}
	var err error
	s.postgres, err = scratch.StartPostgres(t.Context(), scratch.PostgresConfig{InMemory: true})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.postgres.Close()) })
	s.redis, err = scratch.StartRedis(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.redis.Close()) })
	s.wave, err = simulator.Start(wavetest.Signed(), simulator.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.wave.Close() })

	shop := listen(t)
	go func() { _ = http.Serve(shop, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})) }()
	s.shop = "http://" + shop.Addr().String()

	run(t, s.as("postgres", "psql", "-c", "CREATE USER payonce PASSWORD '"+password+"'"))
	run(t, s.as("postgres", "createdb", "--owner", "payonce", "--encoding", "UTF8", "--template", "template0", "payonce"))
	return s
}

// as returns a command that reaches the site's servers, as this user of Postgres.
func (s *site) as(user, program string, args ...string) *exec.Cmd {
	server, err := url.Parse(s.postgres.URL())
	require.NoError(s.t, err)
	secret := password
	if user == "postgres" {
		secret, _ = server.User.Password()
	}
	cmd := exec.Command(program, args...)
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "PGHOST=" + server.Hostname(), "PGPORT=" + server.Port(), "PGUSER=" + user, "PGPASSWORD=" + secret,
		"DATABASE_URL=postgres://" + user + "@" + server.Host + "/payonce", "REDIS_URL=" + s.redis.URL(),
	}
	return cmd
}

// configure fills dir as the guide fills /etc/payonce. The server sees it as seenAs.
func (s *site) configure(dir, seenAs string) {
	wave := map[string]string{}
	for _, pair := range s.wave.Env() {
		name, value, _ := strings.Cut(pair, "=")
		wave[name] = value
	}
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.DefaultCost)
	require.NoError(s.t, err)
	for name, content := range map[string]string{
		"api-key": apiKey, "event-secret": "whsec_" + strings.Repeat("e", 32), "session-secret": strings.Repeat("s", 32), "support-hash": string(hash),
		"wave-api-key": wave["WAVE_API_KEY"], "wave-webhook-secret": wave["WAVE_WEBHOOK_SECRET"],
		"payonce.yaml": shipped("payonce.yaml", "/etc/payonce", seenAs, "https://pay.shop.example", s.url, "https://shop.example", s.shop,
			"protocol: wave", "protocol: wave\n        base_url: "+wave["WAVE_BASE_URL"]),
	} {
		write(s.t, filepath.Join(dir, name), content+"\n")
	}
}

// service returns a function that runs the unit's ExecStart on a socket that stays
// open between runs, as systemd does. Requests go to it unless the site has a URL.
func (s *site) service(socket *net.TCPListener) (startService func() (stop func() string)) {
	s.url = cmp.Or(s.url, "http://"+socket.Addr().String())
	dir := s.t.TempDir()
	s.configure(dir, dir)
	file, err := socket.File()
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = file.Close() })
	line := strings.NewReplacer("/usr/local/bin/payonce", payonce, "/etc/payonce", dir).Replace(setting("payonce.service", "ExecStart=(.*)"))
	return func() func() string {
		cmd := s.as("payonce", "sh", "-c", "LISTEN_PID=$$ LISTEN_FDS=1 exec "+line)
		cmd.ExtraFiles = []*os.File{file}
		return start(s.t, cmd)
	}
}

var client = &http.Client{Timeout: patience}

// call fails on any answer but a 2xx.
func (s *site) call(method, path, body string) (string, error) {
	request, err := http.NewRequestWithContext(context.Background(), method, s.url+path, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer "+apiKey)
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode/100 != 2 {
		return "", fmt.Errorf("%s %s: %s %s", method, path, response.Status, answer)
	}
	return string(answer), err
}

func (s *site) awaitHealth() {
	await(s.t, "the server", func() bool {
		_, err := s.call(http.MethodGet, "/healthz", "")
		return err == nil
	})
}

// sell declares an order and sends its webhook, each once.
func (s *site) sell(reference string) error {
	payment, err := s.wave.Create(simulator.Order{Reference: reference, Amount: sdk.XOF(5000)})
	if err != nil {
		return err
	}
	_, declaring := s.call(http.MethodPost, "/v1/declarations", fmt.Sprintf(
		`{"account": "wave", "reference": %q, "transaction_id": %q, "amount": {"minor": 5000, "currency": "XOF"}}`, reference, payment.Creation.TransactionID))
	_, paying := s.wave.Pay(payment.ID)
	webhook, err := s.wave.Webhook(payment.ID, simulator.WebhookOptions{})
	if err = errors.Join(declaring, paying, err); err != nil {
		return err
	}
	status, err := simulator.ToURL(s.url+"/webhooks/wave")(context.Background(), webhook)
	if err == nil && status != http.StatusOK {
		err = fmt.Errorf("the webhook of %s got %d", reference, status)
	}
	return err
}

// awaitSold waits until the order is paid and the shop knows it.
func (s *site) awaitSold(reference string) {
	await(s.t, reference, func() bool {
		answer, err := s.call(http.MethodGet, "/v1/orders/"+url.PathEscape(reference), "")
		require.NoError(s.t, err)
		var order struct {
			State     string `json:"state"`
			Delivered bool   `json:"events_delivered"`
		}
		require.NoError(s.t, json.Unmarshal([]byte(answer), &order))
		return order.State == "paid" && order.Delivered
	})
}
