package server_test

import (
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/cmd/payonce/internal/server"
	"github.com/payonce/payonce/cmd/payonce/internal/server/api"
	"github.com/payonce/payonce/cmd/payonce/internal/server/wire"
	"github.com/payonce/payonce/internal/faultproxy"
)

func TestItStartsBeforePostgresAndRedis(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	postgres, redis := faultproxy.New(t, r.getenv("DATABASE_URL")), faultproxy.New(t, r.getenv("REDIS_URL"))
	r.set("DATABASE_URL", postgres.URL())
	r.set("REDIS_URL", redis.URL())
	postgres.Refuse()
	redis.Refuse()
	p := r.launch(&server.Server{Role: server.RoleAll, Web: r.listener})
	for _, route := range []string{"GET /healthz", "POST /webhooks/shop", "GET /v1/payments"} {
		assert.Equal(t, "unavailable", decode[api.Problem](t, http.StatusServiceUnavailable, r.call(shopKey, route, "")).Code)
	}

	postgres.Restore()
	receive(t, p.ready)
	assert.Equal(t, http.StatusOK, r.call("", "GET /healthz", "").status)
	r.pay("shop", "ORD-1")
	redis.Restore()
	assert.Equal(t, "payment.succeeded", receive(t, r.shop.events).Type)
}

// acceptSignal signals each connection that it hands over, and its closing.
type acceptSignal struct {
	net.Listener
	accepted, closed chan struct{}
}

func (l acceptSignal) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		close(l.closed)
		return nil, err
	}
	l.accepted <- struct{}{}
	return conn, nil
}

func TestAStopAnswersAConnectionThatItHasAccepted(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	listener := acceptSignal{Listener: r.listener, accepted: make(chan struct{}, 1), closed: make(chan struct{})}
	p := r.launch(&server.Server{Role: server.RoleWeb, Web: listener})
	receive(t, p.ready)
	conn, err := net.Dial("tcp", r.listener.Addr().String())
	require.NoError(t, err)
	defer conn.Close()
	receive(t, listener.accepted)
	go p.stop()
	receive(t, listener.closed)

	_, err = io.WriteString(conn, "GET /healthz HTTP/1.0\r\n\r\n")
	require.NoError(t, err)
	answer, err := io.ReadAll(conn)
	require.NoError(t, err)
	assert.Contains(t, string(answer), "200 OK")
}

func TestRolesShareTheWork(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.start(server.RoleWeb)
	r.pay("shop", "ORD-1")
	assert.Contains(t, r.call(shopKey, "GET /v1/payments", "").body, `"state":"received"`)
	assert.Equal(t, http.StatusNotFound, r.call("", "GET /metrics", "").status)
	assert.Equal(t, http.StatusNotFound, r.call("", "GET /console/", "").status, "with no users the console is off")

	metrics := listen(t)
	worker := r.launch(&server.Server{Role: server.RoleWorker, Metrics: metrics})
	assert.Equal(t, "credited", dataOf[wire.Payment](t, "payment.succeeded", receive(t, r.shop.events)).State)
	receive(t, worker.ready)
	r.reload(worker)
	assert.Equal(t, http.StatusOK, send(t, "GET", "http://"+metrics.Addr().String()+"/healthz", "").status)
	scraped := send(t, "GET", "http://"+metrics.Addr().String()+"/metrics", "")
	assert.Equal(t, http.StatusOK, scraped.status, scraped.body)
	assert.Contains(t, scraped.body, `account="shop"`)
}

func TestAReloadChangesKeysAndAccountsAndDropsNoRequest(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.file, _, _ = strings.Cut(twoMerchants, "  rival:")
	p := r.start(server.RoleAll)
	const nextKey = "next-key-0123456789abcdef01234567"
	status := func(key string) int { return r.call(key, "GET /v1/payments", "").status }
	require.Equal(t, []int{200, 401, 401}, []int{status(shopKey), status(nextKey), status(rivalKey)})

	r.file = twoMerchants
	r.set("NEXT_SHOP_KEY", nextKey)
	for range 3 {
		p.reloads <- syscall.SIGHUP
		for len(p.ready) == 0 {
			require.Equal(t, http.StatusOK, status(shopKey))
		}
		<-p.ready
	}
	require.Equal(t, []int{200, 200, 200}, []int{status(shopKey), status(nextKey), status(rivalKey)})
	r.pay("rival", "ORD-1")
	receive(t, r.rival.events)

	r.set("SHOP_KEY", nextKey)
	r.reload(p)
	require.Equal(t, []int{401, 200}, []int{status(shopKey), status(nextKey)})
}

func TestAWrongConfigLeavesTheOldOneInForce(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	p := r.start(server.RoleAll)
	noRedis := faultproxy.New(t, r.getenv("REDIS_URL"))
	noRedis.Refuse()
	r.set("SHOP_KEY", strings.Repeat("never in force ", 3))
	for _, wrong := range []struct{ old, changed, want string }{
		{"${RIVAL_KEY}", "weak", "payonce.yaml:18: merchants.rival.api_keys[0] must have"},
		{"merchants:", "schema: other\nmerchants:", "change only with a restart"},
		{"${REDIS_URL}", noRedis.URL(), "the new redis_url does not answer"},
		{"${DATABASE_URL}", strings.Replace(r.getenv("DATABASE_URL"), "://", "://no", 1), "open the database"},
	} {
		r.file = strings.Replace(twoMerchants, wrong.old, wrong.changed, 1)
		p.reloads <- syscall.SIGHUP
		r.await(wrong.want, func() bool { return strings.Contains(r.log.String(), wrong.want) })
	}
	assert.Empty(t, p.ready)
	r.pay("shop", "ORD-1")
	receive(t, r.shop.events)
}

func TestAServerWhoseMerchantsTakeNoEventsNeedsNoRedis(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.file = regexp.MustCompile(`(?m)^redis_url:.*\n|^    events:.*\n(      .*\n)*`).ReplaceAllString(twoMerchants, "")
	r.start(server.RoleAll)
	r.pay("shop", "ORD-1")
	r.await("the credit", func() bool {
		return strings.Contains(r.call(shopKey, "GET /v1/payments", "").body, `"state":"credited"`)
	})
}
