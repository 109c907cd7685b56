//go:build compat

package compat_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
)

const (
	// The account "till" was first called "caisse". Only the release's "strict" holds undeclared payments.
	firstAccounts    = `-accounts=[{"Name": "caisse", "Key": "till"}]`
	releasedAccounts = `-accounts=[{"Name": "till"}, {"Name": "strict", "HoldUndeclared": true}, {"Name": "wallet", "ReadLedger": true}]`
	todaysAccounts   = `-accounts=[{"Name": "till", "CreditUndeclared": true}, {"Name": "strict", "CreditUndeclared": true},
		{"Name": "wallet", "ReadLedger": true, "CreditUndeclared": true}]`

	// oddOrder is in a transaction id, from which a refund's id is made.
	oddOrder = `l'"été"\à`

	// news is what the app has heard, without the ids of cases and refunds.
	news = `SELECT reference || ': ' || regexp_replace(effect, '^((case|refund) \S+) .*', '\1') FROM effects`

	exitUnhealthy = 6
)

// shopFloor is a site whose app uses all that came with schema 2.
type shopFloor struct {
	*site
	receiver app

	// heard is what the app must have heard by now, as news words it.
	heard []string
}

// testOrdersAndBooks upgrades started attempts, refunds, ledgers, accounts and announcements.
func testOrdersAndBooks(t *testing.T, released, today version) {
	f := &shopFloor{site: newSite(t)}
	f.leaveHistory(released)
	worker := f.open(released, "-faulty", releasedAccounts)
	f.leaveOrdersAndRefunds(released)
	f.leaveDifferences(released)
	f.awaitRows(news, f.heard...)
	worker.stop()
	f.leaveUnseen(released)

	questions := []string{"list", "list --account caisse", "list cases", "list closed", "list refunds", "show archived", "show open", "show withdrawn",
		"show started", "show closing", "show listed", "show failing-refund", "show refused-refund", "show " + oddOrder}
	searches := []string{"find archived", "find R-started", "find été", "find open", "find T-listed", "find stranger"}
	before, found, sums := f.records(released, questions...), f.records(released, searches...), f.sums()
	cases, refunds := f.cases(t, released, "cases"), f.refunds(released)
	f.receiver.kill()

	f.migrate(today)
	f.receiver = f.start(today, "-full", todaysAccounts)
	assertKept(t, before, f.records(today, questions...))
	// A refund has moved to its own day, and is still in the sum of all days.
	maps.DeleteFunc(sums, func(path, _ string) bool {
		return strings.HasPrefix(path, "days.") && strings.Contains(path, ".Refunded.")
	})
	// So has the stranger's payment: it was made yesterday, and found today.
	delete(sums, "days.299.Sums")
	for path, moved := range map[string]int{"Listed": 1, "Payments": 1, "Sums.0.Payments": 1, "Sums.0.Received.Minor": 7000, "Sums.0.Fees.Minor": 50} {
		was, err := strconv.Atoi(sums["days.300."+path])
		require.NoError(t, err, path)
		sums["days.299."+path], sums["days.300."+path] = strconv.Itoa(moved), strconv.Itoa(was-moved)
	}
	assertKept(t, sums, f.sums())
	f.receiver.stop()

	worker = f.open(today, "-ahead=10m", todaysAccounts)
	f.hear("strict: held", "strict: case held", ": case unreadable", "failing-case: case held",
		"pending-refund: refund 5000", "failing-refund: refund 5000", oddOrder+": refund 2000")
	f.awaitRows(news, f.heard...)
	// A worker may have had to build the index again.
	await(t, func(c *assert.CollectT) { assertKept(c, found, f.records(today, searches...)) })
	f.finishOrders()
	f.finishBooks(today)

	f.awaitRows(news, f.heard...)
	f.awaitIdle(f.receiver)
	worker.stop()
	assert.ElementsMatch(t, f.heard, f.rows(t, news))
	everything := f.rows(t, effects)
	for _, c := range cases {
		assert.Contains(t, everything, fmt.Sprint(c.Reference, ": case ", c.Kind, " ", c.ID))
	}
	for _, r := range refunds {
		if r.Reference != "refused-refund" {
			assert.Contains(t, everything, fmt.Sprint(r.Reference, ": refund ", r.Amount.Minor, " ", r.ID))
		}
	}
	assert.ElementsMatch(t, []string{"withdrawn", "closing"}, f.rows(t, `SELECT reference FROM attempts WHERE work = 'close' AND reference <> 'hung-creation'`))
	assert.ElementsMatch(t, []string{"refused-refund", "pending-refund"},
		f.rows(t, `SELECT reference FROM attempts WHERE work = 'refund' AND reference <> 'failing-refund'`))
}

// open starts a receiver, and returns a worker.
func (f *shopFloor) open(v version, flags ...string) app {
	f.receiver = f.start(v, append(flags, "-full")...)
	return f.start(v, append(flags, "-full", "-worker")...)
}

func (f *shopFloor) hear(news ...string) { f.heard = append(f.heard, news...) }

// pay sends undeclared payments, and waits for their credits.
func (f *shopFloor) pay(account string, orders ...string) {
	f.t.Helper()
	for _, order := range orders {
		post(f.receiver, "/webhooks/"+account, webhook(sdk.StatusSucceeded, order))
	}
	f.hear(credits(orders...)...)
	f.awaitAmong(news, credits(orders...)...)
}

func checkout(order string) sdk.Checkout {
	return sdk.Checkout{Account: "till", Reference: order, Description: order, Amount: sdk.XOF(5000), ReturnURL: "https://shop.example/thanks"}
}

// payAttempt sends the webhook of an order's one started attempt, which knows only its own reference.
func (f *shopFloor) payAttempt(order string) {
	f.t.Helper()
	paid := webhook(sdk.StatusSucceeded, order)
	require.NoError(f.t, f.db.NewRaw(`SELECT attempt_reference FROM created WHERE reference = ?`, order).Scan(f.t.Context(), &paid.Reference))
	post(f.receiver, "/webhooks/till", paid)
}

// leaveHistory leaves a refunded payment that is old enough to be archived, under the account's first name.
func (f *shopFloor) leaveHistory(released version) {
	worker := f.open(released, "-ahead=-2400h", firstAccounts)
	f.pay("caisse", "archived")
	f.receiver.stop()
	f.payonce(released, "refund", "archived", "--record", "--amount", "1000", "--why", "one item came back")
	worker.stop()

	// The first worker tells of the refund, and the next archives as it starts.
	f.hear("archived: refund 1000")
	for _, query := range []string{`SELECT reference FROM effects WHERE effect LIKE 'refund%'`, `SELECT reference FROM payonce.archived_payments`} {
		worker = f.start(released, "-full", "-worker", firstAccounts)
		f.awaitRows(query, "archived")
		worker.stop()
	}
}

func (f *shopFloor) leaveOrdersAndRefunds(released version) {
	for _, order := range []string{"open", "started", "withdrawn", "closing"} {
		post(f.receiver, "/start", checkout(order))
	}
	f.payAttempt("started")
	post(f.receiver, "/cancel", sdk.OrderRef{Reference: "withdrawn"})
	f.hear(credits("started")...)

	for _, order := range []string{"heard", "failing-case"} {
		f.receiver.declare(order, 9000, time.Hour)
		f.receiver.notify(sdk.StatusSucceeded, order)
	}
	f.hear("heard: held", "heard: case held", "failing-case: held")

	f.pay("till", "failing-refund", "refused-refund", "pending-refund", oddOrder)
	f.payonceExits(1, released, "refund", "refused-refund", "--why", "paid twice")
	f.payonceExits(exitNoAnswerYet, released, "refund", "failing-refund", "--why", "paid twice", "--wait", "1s")
	f.hear("failing-refund: case refund")
	f.awaitAmong(attempts, "withdrawn: close", "failing-case: case", "failing-refund: refund")
}

func (f *shopFloor) leaveDifferences(released version) {
	f.pay("wallet", "listed", "differs")
	for order, francs := range map[string]int64{"listed": 5000, "differs": 4000, "stranger": 7000} {
		row := paytype.LedgerRow{
			ID: "L-" + order, Kind: paytype.LedgerPayment, Status: sdk.StatusSucceeded, Ref: sdk.Ref{TransactionID: "T-" + order},
			Gross: sdk.XOF(francs), Fee: new(int64(50)), At: time.Now(),
		}
		if order == "stranger" {
			row.At = row.At.Truncate(24 * time.Hour).Add(-2 * time.Hour)
		}
		encoded, err := json.Marshal(row)
		require.NoError(f.t, err)
		f.exec(`INSERT INTO ledger VALUES ($1)`, string(encoded))
	}
	f.reconcile(released)
	f.hear("differs: case difference", ": held", ": case held")
}

// reconcile returns the figures of the wallet's last two days, which have differences.
func (f *shopFloor) reconcile(v version) (figures struct{ Matched, Different int }) {
	f.t.Helper()
	now := time.Now().UTC()
	report := f.payonceExits(exitUnhealthy, v, "reconcile", "wallet", "--json",
		"--from", now.AddDate(0, 0, -1).Format(time.DateOnly), "--to", now.Format(time.DateOnly))
	require.NoError(f.t, json.Unmarshal([]byte(report), &figures))
	return figures
}

// leaveUnseen leaves work that no worker has seen.
func (f *shopFloor) leaveUnseen(released version) {
	post(f.receiver, "/cancel", sdk.OrderRef{Reference: "closing"})
	post(f.receiver, "/webhooks/strict", webhook(sdk.StatusSucceeded, "strict"))
	f.receiver.notify(sdk.StatusSucceeded, "unreadable")
	f.payonceExits(exitNoAnswerYet, released, "refund", "pending-refund", "--why", "paid twice", "--wait", "1s")
	f.payonce(released, "refund", oddOrder, "--record", "--amount", "2000", "--why", "one item came back")

	var states []string
	for _, r := range f.refunds(released) {
		states = append(states, r.State)
	}
	require.ElementsMatch(f.t, []string{"pending", "unanswered", "refused", "done", "done"}, states)

	// The call ends when the receiver is killed.
	go send(f.receiver, "/start", checkout("hung-creation"))
	f.awaitAmong(attempts, "hung-creation: creation")
}

func (f *shopFloor) finishOrders() {
	var link sdk.Link
	require.NoError(f.t, json.Unmarshal(post(f.receiver, "/start", checkout("open")), &link))
	assert.Equal(f.t, []string{link.Reference}, f.rows(f.t, `SELECT attempt_reference FROM created WHERE reference = 'open'`), "the same link")
	status, answer := send(f.receiver, "/start", checkout("started"))
	assert.Contains(f.t, string(answer), sdk.ErrAlreadyPaid.Error(), status)

	f.awaitAmong(attempts, "closing: close")
	for _, order := range []string{"open", "hung-creation", "withdrawn", "closing", "started"} {
		f.payAttempt(order)
	}
	f.hear(credits("open", "hung-creation")...)
	f.hear("withdrawn: held", "withdrawn: case held", "closing: held", "closing: case held")

	// A replay under the account's new name, and a second payment of an archived order.
	f.receiver.notify(sdk.StatusSucceeded, "archived")
	second := webhook(sdk.StatusSucceeded, "second")
	second.Reference = "archived"
	post(f.receiver, "/webhooks/till", second)
	f.hear("archived: held", "archived: case held")
}

func (f *shopFloor) finishBooks(today version) {
	f.payonce(today, "refund", oddOrder, "--record", "--amount", "2000", "--why", "a repeat")

	figures := f.reconcile(today)
	assert.Equal(f.t, 1, figures.Different)
	assert.Positive(f.t, figures.Matched)
	f.payonce(today, "assign", "T-stranger", "--to", "assigned", "--why", "the buyer called")
	f.hear("assigned: credit 7000 XOF", "assigned: receipt")
}

type listedRefund struct {
	ID, Reference, State string
	Amount               struct{ Minor int64 }
}

func (f *shopFloor) refunds(v version) []listedRefund {
	var list struct{ Refunds []listedRefund }
	require.NoError(f.t, json.Unmarshal([]byte(f.payonce(v, "list", "refunds", "--json")), &list))
	return list.Refunds
}

// sums returns the app's own view of its totals and orders, as JSON values by their path.
func (f *shopFloor) sums() map[string]string {
	values := map[string]string{}
	day := time.Now().UTC().Truncate(24 * time.Hour)
	year := sdk.PaymentQuery{From: day.AddDate(0, 0, -300), Until: day.AddDate(0, 0, 2)}
	flatten(values, "days", post(f.receiver, "/days", year))
	for _, year.Account = range []string{"", "till", "wallet"} {
		flatten(values, "totals of "+year.Account, post(f.receiver, "/totals", year))
	}
	for _, order := range []string{"archived", "open", "started", "withdrawn", "closing", "heard", "pending-refund"} {
		flatten(values, "status of "+order, post(f.receiver, "/status", sdk.OrderRef{Reference: order}))
	}
	// This says whether a worker is alive, which is not a record.
	maps.DeleteFunc(values, func(path, _ string) bool { return strings.HasSuffix(path, ".Waiting") })
	return values
}
