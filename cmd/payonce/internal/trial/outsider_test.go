package trial

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/adapters/adaptertest"
	"github.com/payonce/payonce/adapters/plugin"
	"github.com/payonce/payonce/adapters/recording"
	"github.com/payonce/payonce/examples/custom-adapter/demopaytest"
	"github.com/payonce/payonce/internal/wiretap"
	"github.com/payonce/payonce/sdk/paytype"
)

// outsider calls a host that no setting names, and reads no webhook as a payment.
type outsider struct {
	client *adapters.Client
	reads  error
}

func (outsider) Verify(context.Context, *paytype.Request) error { return nil }

func (o outsider) ParseTransactionID(*paytype.Request) (paytype.Ref, error) {
	return paytype.Ref{}, o.reads
}

func (o outsider) FetchStatus(ctx context.Context, _ paytype.StatusQuery) (paytype.Transaction, error) {
	return paytype.Transaction{}, o.client.Do(ctx, adapters.Call{Path: "/login/2024"}, func(*adapters.Answer) error { return nil })
}

func TestAStrictConstructorReplaysWithoutReachingItsHost(t *testing.T) {
	host := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the replay left the recording") }))
	defer host.Close()
	type config struct {
		APIKey        string `validate:"secret"`
		Login         string
		SignRequests  bool
		TokenLifetime time.Duration
	}
	sim := demopaytest.Simulator()
	sim.Credentials.APIKey = "live_simulated"
	protocol := plugin.New(sim, func(c config) (outsider, error) {
		if !strings.HasPrefix(c.APIKey, "live_") || !c.SignRequests || c.TokenLifetime != time.Hour {
			return outsider{}, errors.New("bad settings")
		}
		client, err := adapters.NewClient(adapters.ClientConfig{BaseURL: host.URL})
		return outsider{client: client}, err
	})
	m := &masker{public: map[string]bool{}}
	settings := m.settings(protocol, plugin.Values{"api_key": {"live_1"}, "login": {"diallo"}, "sign_requests": {"true"}, "token_lifetime": {"1h"}})
	require.Equal(t, plugin.Values{"api_key": {"xxxx_9"}, "login": {"xxxxxx"}, "sign_requests": {"true"}, "token_lifetime": {"1h"}}, settings)

	step := recording.Step{Fetch: &paytype.StatusQuery{}, Calls: []wiretap.Call{{Method: http.MethodGet, Path: "/login/9999", StatusCode: http.StatusOK}}}
	encoded, err := json.Marshal(recording.Recording{Protocol: protocol.Name, Settings: settings, Steps: []recording.Step{step}})
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "payment.json")
	require.NoError(t, os.WriteFile(file, encoded, 0o600))
	require.NoError(t, adaptertest.Replay(t.Context(), []plugin.Protocol{protocol}, file))
}

func TestOtherMoneyIsNotAcknowledged(t *testing.T) {
	payee := &paytype.PayeeError{Payee: "2", Expected: "1"}
	for _, c := range []struct {
		body  string
		reads error
		want  int
		noted *paytype.PayeeError
	}{
		{"", paytype.ErrNotPayment, http.StatusOK, nil},
		{`{"type":"merchant.payment_received"}`, paytype.ErrNotPayment, http.StatusServiceUnavailable, nil},
		{`{"to":"2"}`, payee, http.StatusServiceUnavailable, payee},
	} {
		webhooks, answer := (&trial{Config: Config{Provider: outsider{reads: c.reads}}}).listen("REF"), httptest.NewRecorder()
		webhooks.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(c.body)))
		require.Equal(t, c.want, answer.Code, c.body)
		require.Equal(t, c.noted, webhooks.otherPayee.Load())
	}
}

func TestAWebhookIsJudgedAmongManyOthers(t *testing.T) {
	paid := paytype.Transaction{Ref: paytype.Ref{TransactionID: "tx_1", Reference: "REF"}}
	for want, own := range map[Verdict]reading{Held: {Transaction: paid}, Broken: {err: paytype.ErrMalformed}} {
		var got Verdict
		tr := &trial{Config: Config{OnFinding: func(f Finding) { got = f.Verdict }}}
		webhooks := tr.listen("REF")
		for range 500 {
			webhooks.add(reading{Transaction: paytype.Transaction{Ref: paytype.Ref{TransactionID: "another"}}})
		}
		webhooks.add(own)
		webhooks.add(reading{err: paytype.ErrNotAuthentic})
		tr.Listener = &net.TCPListener{}
		tr.judgeWebhook(t.Context(), webhooks, paid)
		require.Equal(t, want, got)
	}
}
