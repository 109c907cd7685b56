package server_test

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/cinetpay/cinetpaytest"
	"github.com/payonce/payonce/cmd/payonce/internal/server"
	"github.com/payonce/payonce/internal/buyer"
	"github.com/payonce/payonce/orangemoney/orangemoneytest"
)

const examples = "../../../../examples/"

// exampleShop is one of the example shops, as a process.
type exampleShop struct {
	*rig
	address string
	command []string
	dir     string
	running *exec.Cmd

	// tickets returns how many there are, for how many orders, and their sum.
	tickets func() string
}

const countTickets = `SELECT count(*) || ' ' || count(DISTINCT reference) || ' ' || coalesce(sum(amount), 0) FROM tickets`

// need skips a test whose runtime is missing, except in CI.
func need(t *testing.T, what, dir string, probe ...string) {
	cmd := exec.CommandContext(t.Context(), probe[0], probe[1:]...)
	if cmd.Dir = dir; cmd.Run() == nil {
		return
	}
	require.Empty(t, os.Getenv("PAYONCE_TEST_SHOPS"), "this test needs %s", what)
	t.Skipf("this test needs %s", what)
}

func newExampleShop(t *testing.T, dir string) *exampleShop {
	s := &exampleShop{rig: newRig(t), dir: dir}
	free := listen(t)
	s.address = free.Addr().String()
	require.NoError(t, free.Close())
	s.set("SHOP_EVENTS", "http://"+s.address+"/payonce")
	return s
}

func phpShop(t *testing.T) *exampleShop {
	need(t, "PHP 8.1 with SQLite", "", "php", "-r", `new PDO('sqlite::memory:'); exit(PHP_VERSION_ID < 80100 ? 1 : 0);`)
	database := filepath.Join(t.TempDir(), "shop.sqlite")
	s := newExampleShop(t, examples+"php-shop")
	s.command = []string{"php", "-q", "-S", s.address, "shop.php"}
	s.set("SHOP_DB", database)
	s.tickets = func() string {
		out, err := exec.Command("php", "-r", `echo (new PDO("sqlite:$argv[1]"))->query($argv[2])->fetchColumn();`, database, countTickets).CombinedOutput()
		require.NoError(t, err, string(out))
		return string(out)
	}
	return s
}

func nodeShop(t *testing.T) *exampleShop {
	need(t, "Node, and npm install in examples/node-shop", examples+"node-shop", "node", "-e", `require('pg'); require('standardwebhooks'); fetch`)
	s := newExampleShop(t, examples+"node-shop")
	s.command = []string{"node", "shop.js"}
	db, err := sql.Open("pgx", s.getenv("DATABASE_URL"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	s.tickets = func() (tickets string) {
		require.NoError(t, db.QueryRowContext(t.Context(), countTickets).Scan(&tickets))
		return tickets
	}
	return s
}

func (s *exampleShop) boot() {
	_, port, _ := net.SplitHostPort(s.address)
	cmd := exec.Command(s.command[0], s.command[1:]...)
	cmd.Dir, cmd.Stderr = s.dir, &s.log
	cmd.Env = append(os.Environ(), "PAYONCE_URL="+s.url, "PAYONCE_API_KEY="+shopKey, "PAYONCE_EVENT_SECRET="+eventSecret,
		"SHOP_URL=http://"+s.address, "PORT="+port, "SHOP_DB="+s.getenv("SHOP_DB"), "DATABASE_URL="+s.getenv("DATABASE_URL"))
	require.NoError(s.t, cmd.Start())
	s.running = cmd
	s.t.Cleanup(s.kill)
	s.await("the shop", func() bool {
		response, err := noRedirects.Get("http://" + s.address)
		return err == nil && response.Body.Close() == nil
	})
}

func (s *exampleShop) kill() {
	_ = s.running.Process.Kill()
	_ = s.running.Wait()
}

// mishap is what befalls an event on its way.
type mishap int

const (
	none mishap = iota
	serverError
	lostReply
)

// unreliable puts a proxy between payonce and the shop.
func (s *exampleShop) unreliable(next func() mishap) {
	s.set("SHOP_EVENTS", s.shop.URL)
	s.shop.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		befalls := next()
		if befalls == serverError {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		forward, _ := http.NewRequestWithContext(context.Background(), r.Method, "http://"+s.address+"/payonce", r.Body)
		forward.Header, forward.ContentLength = r.Header, r.ContentLength
		response, err := noRedirects.Do(forward)
		if err == nil {
			_, _ = io.Copy(io.Discard, response.Body)
			_ = response.Body.Close()
		}
		if err != nil || befalls == lostReply {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(response.StatusCode)
	})
}

func forEachExampleShop(t *testing.T, test func(*testing.T, *exampleShop)) {
	t.Parallel()
	for name, open := range map[string]func(*testing.T) *exampleShop{"php": phpShop, "node": nodeShop} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, open(t))
		})
	}
}

// form opens the shop as a new buyer.
func (s *exampleShop) form() (form buyer.Page, reference string) {
	form = buyer.Open(s.t, "http://"+s.address)
	_, reference, _ = strings.Cut(form.URL, "order=")
	return form, reference
}

func (s *exampleShop) awaitEvents(reference string) {
	s.await("the event", func() bool {
		s.skip(time.Second)
		return s.order(reference).EventsDelivered
	})
}

func TestEachExampleShopSellsOneTicketForOnePayment(t *testing.T) {
	forEachExampleShop(t, func(t *testing.T, s *exampleShop) {
		var sent atomic.Int32
		s.unreliable(func() mishap { return map[int32]mishap{1: lostReply}[sent.Add(1)] })
		s.set("NEXT_EVENT_SECRET", "whsec_"+strings.Repeat("next", 8))
		s.start(server.RoleAll)
		s.boot()

		form, reference := s.form()
		assert.Equal(t, "paid", form.RequireOneOrder().Choose("shop").Pay("5").State())
		assert.Equal(t, "paid", form.Reload().Post(nil).State(), "a paid order is not offered again")
		s.awaitEvents(reference)
		forged := send(t, "POST", "http://"+s.address+"/payonce", `{"type": "payment.succeeded", "data": {"reference": "X", "amount": {"minor": 1}}}`,
			"Webhook-Id", "evt_1", "Webhook-Timestamp", fmt.Sprint(time.Now().Unix()), "Webhook-Signature", "v1,AAAA")
		assert.Equal(t, http.StatusUnauthorized, forged.status)
		assert.EqualValues(t, 2, sent.Load())
		assert.Equal(t, "1 1 5000", s.tickets())
	})
}

const cinetPayAccount = `      cinetpay:
        protocol: cinetpay
        api_key: ${CINETPAY_API_KEY}
        api_password: ${CINETPAY_API_PASSWORD}
        base_url: ${CINETPAY_BASE_URL}
`

func TestEachExampleShopSellsThroughCinetPay(t *testing.T) {
	forEachExampleShop(t, func(t *testing.T, s *exampleShop) {
		s.simulate(cinetpaytest.V1())
		s.file = strings.Replace(s.file, "  rival:\n", cinetPayAccount+"  rival:\n", 1)
		s.start(server.RoleAll)
		s.boot()

		form, reference := s.form()
		assert.Equal(t, "paid", form.Post(nil).Choose("cinetpay").Pay("1").State())
		s.awaitEvents(reference)
		assert.Equal(t, "1 1 5000", s.tickets())
	})
}

func TestEachExampleShopRefusesInPlainWords(t *testing.T) {
	forEachExampleShop(t, func(t *testing.T, s *exampleShop) {
		s.start(server.RoleAll)
		s.boot()
		requireRefusal := func(form buyer.Page) {
			t.Helper()
			refused := form.Post(nil)
			require.Equal(t, http.StatusServiceUnavailable, refused.Status)
			require.Equal(t, "We cannot take this order now. Please try again later.", refused.Body)
		}
		for _, query := range []string{"order=%22%3E%3Cb%3E", "order[]=1", "order=ORD-1"} {
			assert.Regexp(t, `order=T-[0-9a-f]{16}$`, buyer.Open(t, "http://"+s.address+"/?"+query).URL)
		}

		form, reference := s.form()
		dearer := s.call(shopKey, "POST /v1/links", `{"reference": "`+reference+`", "description": "A box", "amount": {"minor": 25000, "currency": "XOF"}}`)
		require.Equal(t, http.StatusCreated, dearer.status, dearer.body)
		requireRefusal(form)
		assert.Contains(t, s.call(shopKey, "GET /v1/orders/"+reference, "").body, "25000")

		stopped := listen(t)
		require.NoError(t, stopped.Close())
		s.kill()
		s.url = "http://" + stopped.Addr().String()
		s.boot()
		form, _ = s.form()
		requireRefusal(form)
	})
}

const orangeAccount = `      orange:
        protocol: sonatel
        signing_secrets: ["${SONATEL_SIGNING_SECRET}"]
        client_id: ${SONATEL_CLIENT_ID}
        client_secret: ${SONATEL_CLIENT_SECRET}
        merchant_code: ${SONATEL_MERCHANT_CODE}
        base_url: ${SONATEL_BASE_URL}
`

func TestTheConcertThroughAFailingPHPShop(t *testing.T) {
	t.Parallel()
	const fans, repeats = 1200, 156
	s := phpShop(t)
	orange := s.simulate(orangemoneytest.SonatelSigned())
	s.file = strings.Replace(s.file, "  rival:\n", orangeAccount+"  rival:\n", 1)
	var sent atomic.Int32
	s.unreliable(func() mishap { return map[int32]mishap{0: serverError, 5: lostReply}[sent.Add(1)%10] })
	s.start(server.RoleAll)
	s.boot()

	var webhooks []simulator.Webhook
	for fan := range fans {
		payment := s.declared(orange, shopKey, "orange", fmt.Sprintf("CONCERT-%04d", fan))
		_, err := orange.Pay(payment.ID)
		require.NoError(t, err)
		webhook, err := orange.Webhook(payment.ID, simulator.WebhookOptions{})
		require.NoError(t, err)
		webhooks = append(webhooks, webhook)
	}
	rush := simulator.Plan{Reorder: true, Concurrency: 100}
	rushed := make(chan []simulator.Delivery, 1)
	go func() {
		rushed <- orange.Deliver(t.Context(), simulator.ToURL(s.url+"/webhooks/orange"), rush, append(webhooks, webhooks[:repeats]...)...)
	}()
	for _, events := range []int32{200, 500, 800} {
		s.await("more events", func() bool { return sent.Load() >= events })
		s.kill()
		s.boot()
	}
	deliveries := receive(t, rushed)
	require.Len(t, deliveries, 1356)
	for _, delivery := range deliveries {
		require.True(t, delivery.Acknowledged(), delivery)
	}

	db, err := sql.Open("pgx", s.getenv("DATABASE_URL"))
	require.NoError(t, err)
	defer db.Close()
	// Tickets are counted once nothing is left to send, since a late repeat could still double one.
	fewest := fans * 2
	for fewest > 0 {
		s.await("fewer jobs", func() bool {
			var jobs, due int
			require.NoError(t, db.QueryRowContext(t.Context(), `SELECT count(*), count(*) FILTER (WHERE due_at <= $1) FROM payonce.jobs`, s.now()).Scan(&jobs, &due))
			if due == 0 {
				s.skip(10 * time.Minute)
			}
			defer func() { fewest = min(fewest, jobs) }()
			return jobs < fewest
		})
	}
	assert.Equal(t, "1200 1200 6000000", s.tickets())
	assert.Greater(t, int(sent.Load()), fans*6/5)
	assert.JSONEq(t, `{"items": []}`, s.call(shopKey, "GET /v1/cases", "").body)
}
