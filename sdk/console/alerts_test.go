package console_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const tick = `class="empty good"`

func (s *shop) exec(query string) {
	s.t.Helper()
	_, err := s.DB.ExecContext(s.t.Context(), query)
	require.NoError(s.t, err)
}

// seemToWork stands for the heartbeat of a worker, which a test app has none of.
func (s *shop) seemToWork() {
	s.t.Helper()
	s.exec(`INSERT INTO payonce.workers (id, host, lanes, held_jobs, clock_skew, seen_at) VALUES ('w', 'worker-1', '{events}', '{}', 0, now() + interval '1 hour')`)
}

func TestAnOwnerSeesHowManyOfHerPaymentsWait(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	for i, account := range []string{wave, orange, rival} {
		s.send(account, secret, s.encode(paid(fmt.Sprint("T-", i), fmt.Sprint("ORD-", i), 1000)))
	}
	s.Clock.Add(3 * time.Minute)
	stopped := s.open(prefix)
	assert.Contains(t, stopped.text(), "Payments are not being credited 2 payments are waiting, the oldest for 3 min.")
	assert.NotContains(t, stopped.html+s.open(prefix+"/cases").html, tick)

	s.seemToWork()
	assert.Contains(t, s.open(prefix).text(), "Payments are being credited late 2 payments")
	s.Drain()
	assert.Contains(t, s.open(prefix).html, tick)
}

func TestAWrongSecretRaisesAnAlertUntilItIsFixed(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.seemToWork()
	s.send(rival, "old-secret", s.encode(paid("THEIRS", "THEIRS", 1000)))
	for i := range 25 {
		s.send(wave, "old-secret", s.encode(paid(fmt.Sprint("T-", i), fmt.Sprint("ORD-", i), 1000)))
		s.Clock.Add(time.Minute)
	}
	home := s.open(prefix)
	assert.Regexp(t, "wave-sn: every webhook is being refused .* in a row .*webhook secret", home.text())
	assert.NotContains(t, home.html, tick)

	refused := s.open(home.link("See the refused webhooks"))
	assert.Regexp(t, `Not authentic.*X-Secret: \[masked\].*ORD-24`, refused.text())
	assert.Regexp(t, "T-24.*Ask.*A webhook about it was refused", s.open(refused.link("Look the payment up")).text())
	assert.Contains(t, s.open(refused.link("Next page")).text(), "ORD-0")
	assert.NotRegexp(t, "THEIRS|old-secret", s.open(s.open(prefix+"/refused").link("Next page")).html)

	s.notify(wave, paid("T-25", "ORD-25", 1000))
	assert.Contains(t, s.open(prefix).html, tick)
}

func TestAnUnreadLedgerTakesTheTickAway(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.seemToWork()
	s.exec(`INSERT INTO payonce.ledger_reads (account_key, kind, since, refused, last_error)
		SELECT key, 'tail', now(), true, 'credentials refused: 403' FROM payonce.accounts WHERE name IN ('wave-sn', 'rival-wave')`)
	home := s.open(prefix + "/?lang=fr")
	assert.Contains(t, home.text(), "wave-sn : le journal du prestataire ne peut pas être lu")
	assert.NotRegexp(t, tick+"|credentials refused|rival", home.html)
}

func TestPagesStayBoundedAmongTenThousandAccounts(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.exec(`INSERT INTO payonce.accounts (key, name, merchant) SELECT 'a' || n, 'a' || n, 'm' || n FROM generate_series(10001, 20000) n`)
	s.signIn(admin)
	for _, path := range []string{"/", "/cases", "/payments", "/closed", "/refused", "/books", "/check"} {
		p := s.open(prefix + path)
		assert.Equal(t, 200, p.status, path)
		assert.Less(t, len(p.html), 60_000, path)
	}
	assert.Equal(t, 12, strings.Count(s.open(s.open(prefix).link("Next page")).text(), "No payment in this period"))
	assert.Contains(t, s.open(prefix+"/?merchant=m17000").text(), "a17000 m17000")
}
