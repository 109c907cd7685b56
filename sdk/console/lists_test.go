package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/console"
)

func TestHomeShowsCasesThenEachAccountsHealth(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	assert.Regexp(t, "No payment in this period", s.open(prefix).text())

	s.underpay(wave, "ORD-1")
	for range 3 {
		s.notify(wave, paid("T-2", "ORD-2", 5000))
	}
	s.send(wave, "guess", "{}")
	s.expect(wave, "T-3", "ORD-3", 1000)
	s.provider.paid.Store("T-3", paid("T-3", "ORD-3", 1000))
	s.Advance(5 * time.Minute)

	home := s.open(prefix)
	assert.Regexp(t, "Needs your attention 1 .*ORD-1 20 000 FCFA expected 25 000 FCFA On hold Not the expected amount.*wave-sn boutique · 3 payments 26 000 FCFA", home.text())
	assert.Contains(t, home.text(), "Rescued by polling 33.3% Duplicates 40% Rejected 20% Last webhook 5 min ago")
	assert.Contains(t, plain(home.find(`role="img" aria-label="([^"]*)"`)), "The busiest day was 14 Mar, with 3 payments")
	assert.Equal(t, 30, strings.Count(s.open(home.link("30\u00a0days")).html, "<g>"))

	s.provider.outage.Store(&sdk.ErrCredentials)
	s.expect(orange, "T-4", "ORD-4", 1000)
	s.Advance(20 * time.Second)
	s.send(wave, secret, s.encode(paid("T-5", "ORD-5", 1000)))
	s.Clock.Add(2 * time.Minute)
	s.signIn(admin)
	assert.Regexp(t, "No worker is running.*orange-money-sn: the provider refuses.*“credits” queue is 2 min behind.*Status calls failing", s.open(prefix).text())
}

func TestOneSumEverywhereInTheConfiguredZone(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.console = s.newConsole(console.Config{Prefix: prefix, Location: time.FixedZone("WAT", 3600)})
	s.notify(wave, paid("T-1", "MARCH", 1000))
	s.Clock.Add(17*24*time.Hour + 12*time.Hour)
	s.notify(wave, paid("T-2", "LAST-HOUR-OF-MARCH", 300))
	s.Clock.Add(time.Hour) // 23:30 UTC on 31 March, which is April in Cotonou.
	s.notify(wave, paid("T-3", "APRIL", 45000))
	s.underpay(orange, "HELD")
	s.notify(rival, paid("T-4", "THEIRS", 7))
	_, err := s.Client.MarkSettled(t.Context(), []sdk.PastPayment{{Account: wave, TransactionID: "T-0", Reference: "IMPORTED", Amount: new(sdk.XOF(9))}})
	require.NoError(t, err)

	const today = "2 payments Received 65 000 FCFA Credited 45 000 FCFA Refunded 0 FCFA Fees — Net —"
	home := s.open(prefix)
	assert.Regexp(t, "Today "+today+".*Yesterday 1 payment Received 300 FCFA.*This month "+today+".*Last month 2 payments Received 1 300 FCFA", home.text())
	assert.Contains(t, home.text(), "31 Mar 1 0 300 FCFA 1 Apr 1 0 45 000 FCFA")

	list := s.open(home.link("Today"))
	assert.Contains(t, strings.Replace(list.text(), "Download CSV ", "", 1), today)
	assert.NotContains(t, list.text(), "IMPORTED")
	assert.Regexp(t, "5 payments of which 4 are in the sums.*IMPORTED.*Imported", s.open(prefix+"/payments").text())

	file := s.open(list.link("Download CSV"), "Accept-Language", "fr")
	assert.Equal(t, `attachment; filename="payments_2026-04-01_2026-04-01.csv"`, file.header.Get("Content-Disposition"))
	assert.Regexp(t, `^\x{FEFF}.*;.*\n.*HELD.*\n.*APRIL.*\n$`, file.html)
	assert.Equal(t, http.StatusNotFound, s.open(prefix+"/payments.csv?account="+rival).status)
	assert.Contains(t, s.open(prefix+"/payments?from=2026-04-02&until=2026-04-01").text(), "The period ends before it begins")
}

func TestPaymentsAreFilteredAndPaged(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	rows := func(p page) int { return strings.Count(p.html, `class="name"`) }
	s.underpay(orange, "HELD")
	s.Clock.Add(13 * time.Hour) // 23:30 UTC, which is the next day in Cotonou.
	for i := range 52 {
		s.send(wave, secret, s.encode(paid(fmt.Sprint("T-", i), fmt.Sprint("ORD-", i), 1000)))
	}

	first := s.open(prefix + "/payments?account=" + wave)
	second := s.open(first.link("Next page"))
	assert.Equal(t, []int{50, 2, 50}, []int{rows(first), rows(second), rows(s.open(second.link("Previous page")))})

	s.console = s.newConsole(console.Config{Prefix: prefix, Location: time.FixedZone("WAT", 3600)})
	for query, want := range map[string]int{"state=held": 1, "until=2026-03-14": 1, "from=2026-03-15&account=" + orange: 0, "from=2026-03-15&until=9999-12-31": 50, "state=new": 0} {
		p := s.open(prefix + "/payments?" + query)
		assert.Equal(t, http.StatusOK, p.status, query)
		assert.Equal(t, want, rows(p), query)
	}
	assert.Equal(t, 1, rows(s.open(prefix+"/cases?kind=held")))
	assert.Contains(t, s.open(prefix+"/cases?kind=dead").text(), "Nothing matches")
	for _, path := range []string{"/payments?from=soon", "/payments?until=0000-01-01", "/payments?cursor=x", "/payments?state=%00", "/payments?account=%ff", "/cases?kind=%00", "/cases/%00"} {
		assert.Equal(t, http.StatusBadRequest, s.open(prefix+path).status, path)
	}
}
