package cli_test

import (
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

type shown struct {
	Outcome  string
	Next     string
	Payments []listedPayment
	Events   []struct{ Kind, Verdict, By, Detail string }
}

type listedPayment struct {
	TransactionID string `json:"transaction_id"`
	Reference     string
}

type listed struct {
	Payments []listedPayment
	Cases    []listedPayment
	More     bool
}

func ids(payments []listedPayment) (ids []string) {
	for _, p := range payments {
		ids = append(ids, p.TransactionID)
	}
	return ids
}

func TestShowAnswersInOneLine(t *testing.T) {
	t.Parallel()
	provider := &plainProvider{}
	s := newShop(t, sdk.Account{Name: "plain", Provider: provider, ChecksPerSecond: 1e6})
	s.pay("tx-flagged", "FLAGGED", 500)
	s.declare("tx-flagged", "FLAGGED", 5000)
	s.declare("tx-expired", "EXPIRED", 5000)
	s.SetStatus(sdk.Transaction{Ref: sdk.Ref{TransactionID: "tx-expired", Reference: "EXPIRED"}, Status: sdk.StatusPending})
	s.post("plain", `{"TransactionID": "tx-hint", "Reference": "UNCONFIRMED"}`)
	s.Drain()
	s.Clock.Add(25 * time.Hour)
	s.Drain()

	s.buy("tx-ok", "OK")
	s.declare("tx-second", "TWICE", 5000)
	s.buy("tx-first", "TWICE")
	s.pay("tx-second", "TWICE", 5000)
	s.declare("tx-short", "SHORT", 5000)
	s.pay("tx-short", "SHORT", 500)
	s.declare("tx-dead", "DEAD", 5000)
	s.payAndDie("tx-dead", "DEAD", "out of stock")
	s.taskError.Store(new("mail server is down"))
	s.buy("tx-mail", "MAIL")
	s.Notify(sdk.Transaction{Ref: sdk.Ref{TransactionID: "tx-failed", Reference: "FAILED"}, Status: sdk.StatusFailed, ProviderStatus: "no_funds"})
	s.declare("tx-pending", "PENDING", 5000)
	provider.broken.Store(true)
	s.notify("plain", paid("tx-odd", "ODD", sdk.XOF(5000)))
	s.Drain()
	s.declare("tx-new", "NEW", 5000)
	s.Notify(paid("tx-new", "NEW", sdk.XOF(5000)))

	for _, c := range []struct{ id, outcome, says, next string }{
		{"OK", "credited", "Paid and credited: 5000 XOF through test on ", ""},
		{"tx-ok", "credited", "Paid and credited", ""},
		{" R-tx-ok ", "credited", "Paid and credited", ""},
		{"TWICE", "held", "because the order was already paid. Another payment was credited", "payonce release case-"},
		{"SHORT", "held", "500 XOF through test is held, because the order was for 5000 XOF", "payonce release case-"},
		{"FLAGGED", "credited", "but flagged, because the order was for 5000 XOF", "payonce dismiss case-"},
		{"DEAD", "dead", "out of stock", "payonce retry case-"},
		{"MAIL", "credited", "mail server is down", "payonce retry case-"},
		{"NEW", "received", "waits for a worker", "payonce doctor"},
		{"FAILED", "failed", "Not paid: the provider reports that the attempt through test failed (no_funds)", "payonce check"},
		{"PENDING", "pending", "No payment seen yet", "payonce doctor"},
		{"EXPIRED", "expired", "the payment window closed", "payonce check"},
		{"UNCONFIRMED", "unconfirmed", "Not confirmed", "payonce release case-"},
		{"ODD", "unreadable", "Perhaps paid", "payonce reprocess case-"},
	} {
		assert.Contains(t, s.run(t, 0, "show", c.id).firstLine(), c.says)
		document := decode[shown](t, s.try(t.Context(), "show", c.id, "--json"))
		assert.Equal(t, c.outcome, document.Outcome, c.id)
		assert.Contains(t, document.Next, c.next)
	}
	for _, c := range s.cases() {
		assert.Contains(t, s.try(t.Context(), "show", c.ID).stdout, c.TransactionID)
	}
	assert.Contains(t, s.run(t, 3, "show", "NOBODY").firstLine(), "No trace")
}

func TestShowNeverAnswersForAnotherMerchantsOrder(t *testing.T) {
	t.Parallel()
	s := newShop(t, sdk.Account{Name: "other", Merchant: "bakery", Provider: &plainProvider{}})
	s.pay("tx-1", "ORD-1", 5000)
	require.NoError(t, s.Client.Expect(t.Context(), sdk.Declaration{Account: "other", Reference: "ORD-1", Amount: sdk.XOF(900)}))

	o := s.run(t, 4, "show", "ORD-1")
	assert.Contains(t, o.stderr, "bakery, default")
	assert.Empty(t, o.stdout)
	assert.Contains(t, s.run(t, 0, "show", "ORD-1", "--merchant", "bakery").firstLine(), "No payment seen")
	assert.Contains(t, s.run(t, 0, "show", "tx-1").firstLine(), "Paid and credited")
}

func TestListFilters(t *testing.T) {
	t.Parallel()
	s := newShop(t, sdk.Account{Name: "other", Merchant: "bakery", Provider: &plainProvider{}})
	s.pay("tx-1", "ORD-1", 5000)
	s.pay("tx-2", "ORD-1", 5000)
	s.payAndDie("tx-3", "ORD-3", "out of stock")
	s.notify("other", paid("tx-4", "ORD-4", sdk.XOF(1)))

	list := func(args ...string) listed {
		return decode[listed](t, s.run(t, 0, append([]string{"list", "--json"}, args...)...))
	}
	assert.Equal(t, []string{"tx-4", "tx-3", "tx-2", "tx-1"}, ids(list("payments").Payments))
	assert.Equal(t, []string{"tx-2"}, ids(list("--state", "held").Payments))
	assert.Equal(t, []string{"tx-4"}, ids(list("--merchant", "bakery").Payments))
	assert.Empty(t, list("--to", "2020-01-01").Payments)
	assert.True(t, list("--limit", "3").More)
	assert.False(t, list("--limit", "4").More)
	assert.ElementsMatch(t, []string{"tx-2", "tx-3"}, ids(list("cases").Cases))
	assert.Equal(t, []string{"tx-3"}, ids(list("cases", "--kind", "dead").Cases))
	assert.Contains(t, s.run(t, 3, "list", "--account", "wave").stderr, `unknown account "wave"`)
}

func TestOutsideTextCannotReachTheTerminal(t *testing.T) {
	t.Parallel()
	const hostile = "é\x1b[2J\u009b31m\u202e\r\nfake\trow\x7f\U000e0041"
	s := newShop(t, sdk.Account{Name: "plain", Provider: &plainProvider{}})
	s.payAndDie("tx"+hostile, hostile, hostile)
	s.post("plain", "\xff\x9b"+hostile)
	unreadable := s.cases()[0].ID
	if !strings.HasPrefix(unreadable, "webhook") {
		unreadable = s.cases()[1].ID
	}

	for _, args := range [][]string{
		{"list"}, {"list", "--json"}, {"list", "cases"}, {"show", hostile, "--payloads"}, {"show", hostile, "--payloads", "--json"},
		{"show", unreadable}, {"retry", "--all", "--dry-run"}, {"release", hostile, "--why", "x"}, {"export", "--state", "dead"}, {"list", "--" + hostile},
	} {
		o := s.try(t.Context(), args...)
		text := o.stdout + o.stderr
		assert.NotEmpty(t, text)
		assert.True(t, utf8.ValidString(text), "%q", args)
		assert.False(t, strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }), "%q gave %q", args, text)
		assert.NotContains(t, text, "\nfake")
	}
	assert.Equal(t, 2, strings.Count(s.run(t, 0, "list").stdout, "\n"))
	assert.Equal(t, hostile, decode[listed](t, s.run(t, 0, "list", "--json")).Payments[0].Reference)
}

func TestPurgeErasesOldPayloadsThatAreNotYetArchived(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	payWithPhone := func(id string) {
		transaction := paid(id, "ORD-"+id, sdk.XOF(5000))
		transaction.Payer.Phone = "+221700000001"
		s.Notify(transaction)
		s.Drain()
	}
	payWithPhone("old")
	s.Clock.Add(30 * 24 * time.Hour)
	payWithPhone("new")
	before := s.Clock.Now().AddDate(0, 0, -1).Format(time.DateOnly)

	assert.Contains(t, s.run(t, 2, "purge", "--before", before).stderr, "--yes")
	assert.Contains(t, s.run(t, 0, "show", "old", "--payloads").stdout, "+221700000001")
	purged := decode[struct{ Rows int }](t, s.run(t, 0, "purge", "--before", before, "--yes", "--json")).Rows
	assert.Equal(t, 2, purged, "the payment and its webhook")
	assert.NotContains(t, s.run(t, 0, "show", "old", "--payloads", "--json").stdout, "+221700000001")
	assert.Contains(t, s.run(t, 0, "show", "new", "--payloads").stdout, "+221700000001")
	s.Notify(paid("old", "ORD-old", sdk.XOF(5000)))
	assert.Regexp(t, `webhook +duplicate`, s.run(t, 0, "show", "old").stdout)
}

func TestShowNamesTheRetryThatCredits(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.noticeError.Store(new("chat is down"))
	s.declare("tx-1", "ORD-1", 9000)
	s.pay("tx-1", "ORD-1", 5000)
	s.run(t, 0, "release", "ORD-1", "--why", "the rest in cash")
	s.handlerError.Store(new("out of stock"))
	s.Drain()
	s.handlerError.Store(nil)
	require.Len(t, s.cases(), 2)

	assert.Contains(t, s.run(t, 0, "show", "ORD-1").firstLine(), "out of stock")
	_, caseID, _ := strings.Cut(decode[shown](t, s.run(t, 0, "show", "ORD-1", "--json")).Next, "payonce retry ")
	s.run(t, 0, "retry", caseID)
	s.Drain()
	assert.Equal(t, []int64{5000}, s.credits("tx-1"))
}

func TestShowTellsOfAnOlderCreditInTrouble(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.taskError.Store(new("mail server is down"))
	s.pay("tx-1", "ORD-1", 5000)
	s.taskError.Store(nil)
	s.pay("tx-2", "ORD-1", 700)
	s.run(t, 0, "release", "ORD-1", "--why", "a second ticket")
	s.Drain()

	assert.Regexp(t, `5000 XOF.*mail server is down.*Another payment was credited: 700 XOF`, s.run(t, 0, "show", "ORD-1").firstLine())
}

func TestShowNeverAnswersForAnotherOrder(t *testing.T) {
	t.Parallel()
	s := newShop(t, sdk.Account{Name: "plain", Provider: &plainProvider{}})
	s.notify("plain", paid("77", "PAID", sdk.XOF(900)))
	s.Drain()
	s.declare("77", "SAME-ID", 5000)
	s.declare("tx-2", "R-77", 5000)
	s.Drain()

	for order, outcome := range map[string]string{"PAID": "credited", "SAME-ID": "pending", "R-77": "pending"} {
		assert.Equal(t, outcome, decode[shown](t, s.run(t, 0, "show", order, "--json")).Outcome, order)
	}
	assert.Empty(t, decode[shown](t, s.run(t, 0, "show", "SAME-ID", "--json")).Payments)
	assert.Contains(t, s.run(t, 4, "show", "77").stderr, `["PAID" "SAME-ID"]`)

	s.pay("77", "SAME-ID", 500)
	assert.Regexp(t, `500 XOF through test is held, because the order was for 5000 XOF\.$`, s.run(t, 0, "show", s.cases()[0].ID).firstLine())
}

func TestAnUnreadableWebhookGoesByItsCaseID(t *testing.T) {
	t.Parallel()
	provider := &plainProvider{}
	s := newShop(t, sdk.Account{Name: "plain", Provider: provider})
	provider.broken.Store(true)
	s.notify("plain", paid("tx-1", "ORD-1", sdk.XOF(5000)))
	provider.broken.Store(false)
	s.notify("plain", paid("tx-1", "ORD-1", sdk.XOF(5000)))
	s.post("plain", "not JSON")
	s.Drain()
	named, nameless := s.cases()[0].ID, s.cases()[1].ID

	assert.Contains(t, s.run(t, 0, "show", named).firstLine(), "Paid and credited")
	assert.Contains(t, s.run(t, 0, "show", nameless, "--payloads").stdout, "| not JSON")
	s.run(t, 0, "reprocess", named)
	s.run(t, 0, "dismiss", nameless, "--why", "a probe")
	assert.Empty(t, s.cases())
}

func TestAScopeThatNamesNobodyIsRefused(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.payAndDie("tx-1", "ORD-1", "out of stock")
	for _, args := range [][]string{{"export"}, {"list"}, {"list", "cases"}, {"show", "ORD-1"}, {"retry", "--all"}} {
		assert.Contains(t, s.run(t, 3, append(args, "--merchant", "bakry")...).stderr, `unknown merchant "bakry"`)
		for _, flag := range []string{"--merchant", "--account"} {
			assert.Empty(t, s.run(t, 2, append(args, flag, "")...).stdout)
		}
	}
	assert.Len(t, s.cases(), 1)
}

func TestErrorsQuoteAnIDAsItWasTyped(t *testing.T) {
	t.Parallel()
	assert.Contains(t, newShop(t).run(t, 3, "show", "Release.Amount  2").stderr, `"Release.Amount  2" was not found`)
}

func TestShowFoldsRepeatedWebhooks(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.pay("tx-1", "ORD-1", 5000)
	s.Advance(time.Minute)
	for range 3 {
		s.pay("tx-1", "ORD-1", 5000)
	}

	table := s.run(t, 0, "show", "ORD-1").stdout
	assert.Contains(t, table, "duplicate ×3")
	assert.Equal(t, 1, strings.Count(table, "duplicate"))
	assert.Equal(t, 3, strings.Count(s.run(t, 0, "show", "ORD-1", "--json").stdout, `"duplicate"`))
}
