package acceptance_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/wave/wavetest"
)

var bookSeeds = flag.Uint64("book-seeds", 4, "how many seeds TestEveryFrancIsAccountedForOnce tries")

// market plays the stories of many payments, with their steps in any order.
type market struct {
	*account
	t      *testing.T
	random *rand.Rand
	day    time.Time
}

func TestEveryFrancIsAccountedForOnce(t *testing.T) {
	t.Parallel()
	for seed := range *bookSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			s, a := openBooks(t, true, wavetest.Signed())
			m := market{account: a, t: t, random: rand.New(rand.NewPCG(seed, 10)), day: s.today()}
			a.SetBooks(simulator.BookOptions{
				Readings: simulator.Readings(m.random.Uint32() & m.random.Uint32()), Lag: time.Duration(m.random.IntN(3)) * 20 * time.Second, EmptyPages: m.chance(2),
			})
			stories := [][]func(){slices.Repeat([]func(){m.wait, m.wait, m.decide, m.reconcile, m.decide}, 5)}
			for n := range 20 {
				stories = append(stories, m.story(n))
			}
			for len(stories) > 0 {
				i := m.random.IntN(len(stories))
				stories[i][0]()
				if stories[i] = stories[i][1:]; len(stories[i]) == 0 {
					stories = slices.Delete(stories, i, i+1)
				}
				if m.chance(4) {
					s.Clock.Add(3 * time.Second)
					s.Drain()
				}
			}
			for range 2 {
				s.skip(2 * time.Hour)
				s.reconcile(a.day(m.day))
			}
			m.audit()
		})
	}
}

func (m market) chance(oneIn int) bool { return m.random.IntN(oneIn) == 0 }

// story returns a payment, and then some of what can befall it.
func (m market) story(n int) []func() {
	var paid simulator.Movement
	var p simulator.Payment
	late, atCounter := m.chance(4), m.chance(6)
	pay := func() {
		if atCounter {
			paid = m.counter(price.Minor)
		} else {
			// Some orders are paid twice, some too little, and some were never declared.
			p = m.create(simulator.Order{Reference: fmt.Sprint("ORD-", n-m.random.IntN(2)), Amount: sdk.XOF(price.Minor - 5000*int64(m.random.IntN(5)/4))})
			if !m.chance(4) {
				m.declare(p)
			}
			m.pay(p)
			paid = m.movement(p)
		}
		if late {
			require.NoError(m.t, m.HideRow(paid.Number))
		}
	}
	notify := func() {
		if !atCounter {
			m.post(m.webhook(p, simulator.WebhookOptions{}))
		}
	}
	refund := func() {
		_, err := m.shop.Client.Refund(m.t.Context(), sdk.RefundRequest{Decision: bookkeeper, Account: m.name, TransactionID: paid.PaymentID})
		m.tolerate(err)
	}
	record := func(key string, francs int64, outside bool) {
		_, err := m.shop.Client.RecordRefund(m.t.Context(), sdk.RefundRecord{
			Decision: bookkeeper, Account: m.name, TransactionID: paid.PaymentID, Key: key, Amount: new(sdk.XOF(francs)), OutsideProvider: outside,
		})
		m.tolerate(err)
	}
	cash := func() { record(fmt.Sprint("cash-", m.random.IntN(2)), 9000, true) }
	portal := func() {
		// The simulator refuses more than is left.
		if back, err := m.RefundInPortal(paid.PaymentID, 10_000*int64(m.random.IntN(2))); err == nil && m.chance(2) {
			record(strconv.Itoa(back.Number), back.Gross.Minor, false)
		}
	}
	steps := []func(){func() { require.NoError(m.t, m.ShowRow(paid.Number)) }}
	for _, step := range []func(){notify, notify, notify, func() { m.announce(paid.PaymentID) }, refund, refund, cash, cash, portal, portal} {
		if m.chance(3) {
			steps = append(steps, step)
		}
	}
	m.random.Shuffle(len(steps), func(i, j int) { steps[i], steps[j] = steps[j], steps[i] })
	return append([]func(){pay}, steps...)
}

// tolerate takes a refusal, but no failure.
func (m market) tolerate(err error) {
	m.t.Helper()
	refusals := []error{sdk.ErrInvalid, sdk.ErrNotRefundable, sdk.ErrPaymentNotFound, sdk.ErrCaseNotFound}
	if !slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) }) {
		require.NoError(m.t, err)
	}
}

func (m market) wait() {
	m.shop.Clock.Add(time.Duration(m.random.IntN(1200)) * time.Second)
	m.shop.Drain()
}

func (m market) allCases() []sdk.Case {
	page, err := m.shop.Client.Cases(m.t.Context(), sdk.CaseQuery{Limit: 1000})
	require.NoError(m.t, err)
	return page.Items
}

func (m market) decide() {
	for _, c := range m.allCases() {
		switch m.random.IntN(5) {
		case 0:
			m.tolerate(m.shop.Client.Release(m.t.Context(), c.ID, sdk.Release{Decision: bookkeeper}))
		case 1:
			m.tolerate(m.shop.Client.Assign(m.t.Context(), c.ID, sdk.Assignment{Decision: bookkeeper, Reference: fmt.Sprint("ORD-", m.random.IntN(40))}))
		}
	}
}

func (m market) reconcile() {
	r := m.account.day(m.day)
	if m.chance(2) {
		var rows []sdk.LedgerRow
		for _, moved := range m.Movements() {
			rows = append(rows, stated(moved))
		}
		m.random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		r.Statement = rowsOf(rows...)
	}
	m.shop.reconcile(r)
}

func (m market) sum(query, id string) int64 {
	sum, err := strconv.ParseInt(m.shop.column(fmt.Sprintf(query, id))[0], 10, 64)
	require.NoError(m.t, err)
	return sum
}

// audit holds the app's own tables, and the cases, to the provider's true books.
func (m market) audit() {
	t, cases := m.t, m.allCases()
	inCase := func(kinds []sdk.CaseKind, ids ...string) bool {
		return slices.ContainsFunc(cases, func(c sdk.Case) bool { return slices.Contains(kinds, c.Kind) && slices.Contains(ids, c.TransactionID) })
	}
	report := m.shop.reconcile(m.account.day(m.day))
	dry := m.account.day(m.day)
	dry.DryRun = true
	require.Equal(t, report, m.shop.reconcile(dry))
	explained := map[string]bool{}
	for _, f := range report.Findings {
		require.NotEmpty(t, f.CaseID, "%+v", f)
		explained[fmt.Sprint(f.ProviderID, f.Refund)] = true
	}

	var allCredits int64
	for _, paid := range m.Movements() {
		if paid.Outgoing() {
			continue
		}
		id := paid.PaymentID
		credits := m.sum(`SELECT count(*) FROM credits WHERE transaction_id = '%s'`, id)
		kept := m.sum(`SELECT coalesce(sum(amount), 0) FROM (SELECT * FROM refunds UNION ALL SELECT transaction_id, -amount FROM credits) r WHERE transaction_id = '%s'`, id)
		refunded := func(where string) int64 {
			return m.sum(`SELECT coalesce(sum(r.amount), 0) FROM payonce.refunds r JOIN payonce.payments p ON p.id = payment_id
				WHERE transaction_id = '%s' AND r.state = 'done' AND `+where, id)
		}
		back, waits := refunded("true"), inCase([]sdk.CaseKind{sdk.CaseHeld, sdk.CaseUnconfirmed}, id)
		require.LessOrEqual(t, back, paid.Gross.Minor, id)
		switch allCredits += credits; credits {
		case 1:
			require.Equal(t, paid.Gross.Minor-back, -kept, "what the app kept of %s", id)
			require.False(t, waits, "%s is credited and waits", id)
		case 0:
			require.Zero(t, kept, id)
			require.True(t, back == paid.Gross.Minor || waits || explained[fmt.Sprint(paid.ID, false)], "%s is nowhere", id)
		default:
			t.Fatalf("%s was credited %d times", id, credits)
		}

		var booked int64
		for _, r := range m.Refunds(id) {
			if !explained[fmt.Sprint(r.ID, true)] {
				booked += r.Gross.Minor
			}
		}
		require.Equal(t, booked, refunded("ledger_id <> ''"), "the provider's refunds of %s", id)
		require.True(t, refunded("ledger_id = '' AND NOT outside") == 0 || inCase([]sdk.CaseKind{sdk.CaseDifference}, id), "a refund of %s has no row", id)
	}
	require.Positive(t, allCredits)
	require.Equal(t, []string{fmt.Sprint(allCredits)}, m.shop.column(`SELECT count(*) FROM credits`), "a credit that nobody paid")
	t.Log(allCredits, "credits,", len(cases), "cases,", m.shop.column(`SELECT count(*) FROM payonce.refunds`), "refunds,", reasons(report))
}
