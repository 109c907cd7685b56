package acceptance_test

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/paydunya/paydunyatest"
	"github.com/payonce/payonce/sdk"
)

// watchedShop is a shop on every protocol whose secrets and logs are known.
type watchedShop struct {
	*shop
	secrets secrets
	logs    logBuffer
}

func openWatchedShop(t *testing.T) *watchedShop {
	s := &watchedShop{}
	all := protocols()
	for i := range all {
		s.watch(&all[i])
	}
	s.shop = openShopLogging(t, slog.NewJSONHandler(&s.logs, &slog.HandlerOptions{Level: slog.LevelDebug}), all...)
	return s
}

// watch gives a protocol keys of its own, and learns them and every token.
func (s *watchedShop) watch(p *simulator.Protocol) {
	for name, key := range map[string]*string{
		"webhook secret": &p.Credentials.WebhookSecret, "API key": &p.Credentials.APIKey, "API secret": &p.Credentials.APISecret,
	} {
		if *key != "" {
			*key = rand.Text()
			s.secrets.add(p.Name+" "+name, *key)
		}
	}
	if p.Name == paydunyatest.Live().Name {
		s.secrets.add(p.Name+" hash", paydunyatest.Hash(p.Credentials))
	}

	open, api := p.Open, p.API
	p.Open = func(payment *simulator.Payment) {
		open(payment)
		s.secrets.add(p.Name+" notification token", payment.Creation.Token)
	}
	p.API = func(backend *simulator.Backend) http.Handler {
		handler := api(backend)
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok && p.LoginPath != "" {
				s.secrets.add(p.Name+" access token", token)
			}
			handler.ServeHTTP(w, r)
		})
	}
}

func (s *watchedShop) leaks() []string {
	places := s.dump()
	places["the logs"] = s.logs.String()
	return s.secrets.leaks(places)
}

// paidWebhook returns the true webhook of a new payment.
func (a *account) paidWebhook() (simulator.Payment, simulator.Webhook) {
	p := a.checkout("ORD-" + rand.Text())
	a.pay(p)
	return p, a.webhook(p, simulator.WebhookOptions{})
}

func (s *watchedShop) postTo(path string, w simulator.Webhook) int {
	code, err := simulator.ToHandler(s.Client.Handler("/webhooks"), "/webhooks/"+path)(s.t.Context(), w)
	require.NoError(s.t, err)
	return code
}

func TestNoSecretReachesTheDatabaseOrTheLogs(t *testing.T) {
	t.Parallel()
	for name, trial := range map[string]struct {
		send func(*testing.T, *watchedShop, *account)

		// The verdicts show that the trial was recorded at all.
		verdicts []string
	}{
		"genuine":             {sendGenuine, []string{"accepted", "duplicate", "hint"}},
		"forged":              {sendForged, []string{"not_authentic"}},
		"stale":               {sendStale, []string{"stale"}},
		"cut off":             {sendCutOff, []string{"not_authentic", "unreadable"}},
		"misrouted":           {sendMisrouted, []string{"not_authentic", "unknown_account", "wrong_method", "too_large"}},
		"refused credentials": {sendWhileRefused, []string{"credentials_refused", "unavailable"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := openWatchedShop(t)
			for _, a := range s.accounts {
				trial.send(t, s, a)
			}
			require.Empty(t, s.leaks(), "while work is waiting")
			s.skip(time.Minute)
			require.Empty(t, s.leaks())

			require.Subset(t, s.column(`SELECT DISTINCT verdict FROM payonce.audit_log`), trial.verdicts)
			require.Len(t, s.column(`SELECT DISTINCT account FROM credits`), len(s.accounts))
			known := strings.Join(s.secrets.known(), "\n")
			require.Equal(t, 4, strings.Count(known, "access token"), known)
			require.Equal(t, 2, strings.Count(known, "notification token"), known)
		})
	}
}

func sendGenuine(t *testing.T, _ *watchedShop, a *account) {
	_, w := a.paidWebhook()
	require.Equal(t, http.StatusOK, a.post(w))
	require.Equal(t, http.StatusOK, a.post(w))
}

func sendForged(t *testing.T, _ *watchedShop, a *account) {
	p, w := a.paidWebhook()
	require.Equal(t, http.StatusUnauthorized, a.post(a.webhook(p, simulator.WebhookOptions{Forged: true})))

	// These keep the true credentials, whatever the answer.
	altered := w
	altered.Body = bytes.ReplaceAll(w.Body, []byte(p.ID), []byte("another-id"))
	a.post(altered)
	bare := w
	bare.Header = nil
	a.post(bare)
}

func sendStale(t *testing.T, s *watchedShop, a *account) {
	_, w := a.paidWebhook()
	s.Clock.Add(time.Hour)
	want := http.StatusOK
	if a.Protocol().SignsTime {
		want = http.StatusUnauthorized
	}
	require.Equal(t, want, a.post(w))
}

func sendCutOff(_ *testing.T, s *watchedShop, a *account) {
	_, whole := a.paidWebhook()
	// The step is small enough to end inside any secret, past a fragment of it.
	for size := 0; size < len(whole.Body); size += fragment - 3 {
		s.Clock.Add(10 * time.Second) // keeps under the cap on refused requests
		cut := whole
		cut.Body = whole.Body[:size]
		a.post(cut)
	}
}

func sendMisrouted(t *testing.T, s *watchedShop, a *account) {
	_, w := a.paidWebhook()
	for _, other := range s.accounts {
		if other != a {
			require.Equal(t, http.StatusUnauthorized, other.post(w), "from %s to %s", a.name, other.name)
		}
	}
	require.Equal(t, http.StatusNotFound, s.postTo("no-such-account", w))
	s.postTo(a.name+"/extra?secret="+a.Credentials().WebhookSecret, w)

	wrongMethod, tooLarge := w, w
	wrongMethod.Method = http.MethodDelete
	require.Equal(t, http.StatusMethodNotAllowed, a.post(wrongMethod))
	tooLarge.Body = append(bytes.Clone(w.Body), bytes.Repeat([]byte(" "), 256<<10)...)
	require.Equal(t, http.StatusRequestEntityTooLarge, a.post(tooLarge))
}

func sendWhileRefused(t *testing.T, s *watchedShop, a *account) {
	p := a.checkout("ORD-" + a.name)
	ref := sdk.Ref{TransactionID: p.Creation.TransactionID, Reference: p.Reference}
	// The first call logs in, so that there is a token to refuse.
	_, err := s.Client.Check(t.Context(), a.name, ref)
	require.NoError(t, err)

	for _, faults := range []simulator.Faults{{RefuseCredentials: true}, {Disconnect: true}, {Garbage: true}} {
		a.SetFaults(faults)
		s.Clock.Add(time.Minute)
		_, err := s.Client.Check(t.Context(), a.name, ref)
		require.Error(t, err)
		require.Empty(t, s.secrets.leaks(map[string]string{"Check's error": err.Error()}))
		require.Empty(t, s.leaks(), "the next answer replaces a check's last error")
	}
	require.Contains(t, s.logs.String(), `"`+a.name+`"`)
	a.SetFaults(simulator.Faults{})
	a.pay(p)
}

func TestSearchFindsPlantedSecrets(t *testing.T) {
	t.Parallel()
	s := openWatchedShop(t)
	wave, webPay, payDunya := s.accounts[0], s.accounts[4], s.accounts[7]
	p, w := webPay.paidWebhook()
	require.Equal(t, http.StatusOK, webPay.post(w))
	require.Empty(t, s.leaks())

	_, err := s.DB.ExecContext(t.Context(), `UPDATE payonce.audit_log SET body = $1, detail = $2, actor = $3`,
		[]byte("\xff\x00"+paydunyatest.Hash(payDunya.Credentials())[:fragment]),
		base64.StdEncoding.EncodeToString([]byte("user:"+wave.Credentials().APIKey)),
		hex.EncodeToString([]byte(p.Creation.Token)))
	require.NoError(t, err)
	slog.New(slog.NewJSONHandler(&s.logs, nil)).Info("planted", "secret", wave.Credentials().WebhookSecret)

	require.ElementsMatch(t, []string{
		payDunya.name + " hash in payonce.audit_log.body",
		wave.name + " API key in payonce.audit_log.detail",
		webPay.name + " notification token in payonce.audit_log.actor",
		wave.name + " webhook secret in the logs",
	}, s.leaks())
}
