//go:build compat

package compat_test

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const serverFile = `
listen: %s
database_url: ${DATABASE_URL}
redis_url: ${REDIS_URL}
merchants:
  shop:
    api_keys: [%[3]s]
    events: {url: %[2]s/events, secrets: [whsec_%[4]s]}
    accounts:
      wave: {protocol: wave, base_url: %[2]s, webhook_secrets: [%[3]s], hold_undeclared: false}
`

// eventShop receives the server's events. Until it is mended it refuses them, and that of ORD-gone for good.
type eventShop struct {
	mu                sync.Mutex
	mended            bool
	refused, accepted map[string]string // each event's type and order, by its id
}

func (e *eventShop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var event struct {
		Type string
		Data struct{ Reference string }
	}
	if err := json.NewDecoder(r.Body).Decode(&event); err != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	id, what := r.Header.Get("webhook-id"), event.Type+" "+event.Data.Reference
	switch {
	case e.mended:
		e.accepted[id] = what
	case what == "payment.succeeded ORD-gone":
		e.refused[id] = what
		w.WriteHeader(http.StatusGone)
	default:
		e.refused[id] = what
		w.WriteHeader(http.StatusServiceUnavailable)
	}
}

func (e *eventShop) await(t *testing.T, condition func(*assert.CollectT)) {
	t.Helper()
	await(t, func(c *assert.CollectT) {
		e.mu.Lock()
		defer e.mu.Unlock()
		condition(c)
	})
}

// testServerEvents has today's server deliver, under the same ids, the events that the release's could not.
func testServerEvents(t *testing.T, released, today version) {
	s, shop := newSite(t), &eventShop{refused: map[string]string{}, accepted: map[string]string{}}
	shopServer := httptest.NewServer(shop)
	defer shopServer.Close()
	address, secret, file := freeAddress(t), rand.Text()+rand.Text(), filepath.Join(t.TempDir(), "payonce.yaml")
	require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, serverFile, address, shopServer.URL, secret, base64.StdEncoding.EncodeToString([]byte(secret))), 0o600))
	serve := func(v version) (stop func()) {
		command := exec.CommandContext(t.Context(), v.cli, "serve", "--config", file)
		wait := s.launch(command)
		awaitHealthy(t, address)
		return func() {
			require.NoError(t, command.Process.Signal(syscall.SIGTERM))
			require.NoError(t, wait())
		}
	}

	stop := serve(released)
	payAtWave(t, address, secret, "ORD-later")
	payAtWave(t, address, secret, "ORD-gone")
	// The third tells of the second's case.
	shop.await(t, func(c *assert.CollectT) { assert.Len(c, shop.refused, 3) })
	stop()

	s.migrate(today)
	shop.mu.Lock()
	shop.mended = true
	refused := maps.Clone(shop.refused)
	shop.mu.Unlock()
	stop = serve(today)
	s.payonce(today, "retry", "--all")
	shop.await(t, func(c *assert.CollectT) { assert.Equal(c, refused, shop.accepted) })
	stop()
}

func payAtWave(t *testing.T, address, secret, order string) {
	t.Helper()
	body := fmt.Sprintf(`{"id": "EV_%[1]s", "type": "checkout.session.completed", "data": {"id": "cos-%[1]s", "client_reference": %[1]q,
		"amount": "5000", "currency": "XOF", "checkout_status": "complete", "payment_status": "succeeded"}}`, order)
	now, signature := time.Now().Unix(), hmac.New(sha256.New, []byte(secret))
	fmt.Fprint(signature, now, body)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+address+"/webhooks/wave", strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Wave-Signature", fmt.Sprintf("t=%d,v1=%x", now, signature.Sum(nil)))
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusOK, response.StatusCode)
}
