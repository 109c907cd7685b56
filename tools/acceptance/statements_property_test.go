package acceptance_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/cinetpay/cinetpaytest"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/wave/wavetest"
)

// monthEnd is the days around a month's end, in a zone off UTC.
type monthEnd struct {
	market

	// edges are the starts of the two months, and the second one's end.
	edges [3]time.Time
}

func TestMonthsTieWhateverFilesAreKeptAndRemoved(t *testing.T) {
	t.Parallel()
	for seed := range *bookSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			// CinetPay gives a payment no time, so only its statement can.
			s, a := openBooks(t, false, []simulator.Protocol{wavetest.Signed(), wavetest.Signed(), cinetpaytest.V1()}[seed%3])
			m := monthEnd{market: market{account: a, t: t, random: rand.New(rand.NewPCG(seed, 20))}}
			zone := time.FixedZone("off", []int{3600, -5 * 3600, 19_800}[m.random.IntN(3)])
			for i := range m.edges {
				m.edges[i] = time.Date(s.today().Year(), s.today().Month()+time.Month(1+i), 1, 0, 0, 0, 0, zone)
			}
			m.trade()
			m.shuffleFiles()
			m.close()
			m.shuffleFiles()
			m.requireTie()
		})
	}
}

// trade makes payments and refunds in the hours on either side of midnight.
func (m monthEnd) trade() {
	s, isWave := m.shop, m.Protocol().Books.Refunds
	s.Clock.Add(m.edges[1].Add(-4 * time.Hour).Sub(s.Clock.Now()))
	var refundable []string
	for n := range 24 {
		order := simulator.Order{Reference: fmt.Sprint("ORD-", n), Amount: price}
		switch story := m.random.IntN(6); {
		case story == 0 && isWave:
			paid := m.counter(100 * (1 + m.random.Int64N(500)))
			if refundable = append(refundable, paid.PaymentID); m.chance(2) {
				m.announce(paid.PaymentID)
			}
		case story == 1 && isWave && len(refundable) > 0:
			id := refundable[0]
			refundable = refundable[1:]
			if _, err := s.Client.Refund(m.t.Context(), sdk.RefundRequest{Decision: bookkeeper, Account: m.name, TransactionID: id}); err != nil || m.chance(2) {
				m.tolerate(err)
				m.refundInPortal(simulator.Payment{Order: simulator.Order{ID: id}}, 0)
			}
		case story == 2:
			// Nobody declared it, and its webhook is lost.
			m.pay(m.create(order))
		case story == 3:
			// Its webhook is lost, so a poll finds it, perhaps in the next month.
			m.pay(m.checkout(order.Reference))
			s.Clock.Add(20 * time.Minute)
		default:
			refundable = append(refundable, m.sell(order.Reference).ID)
		}
		s.Drain()
		s.Clock.Add(time.Duration(1+m.random.IntN(30)) * time.Minute)
	}
	s.skip(72 * time.Hour)
}

// file is a month's statement. A careless one lacks rows, has one too many, and may be an hour off.
func (m monthEnd) file(month int, careless bool) sdk.Reconciliation {
	r := sdk.Reconciliation{Account: m.name, From: m.edges[month], Until: m.edges[month+1]}
	var rows []sdk.LedgerRow
	var shift time.Duration
	if careless && m.chance(2) {
		shift = time.Hour
	}
	for _, moved := range m.Movements() {
		row := stated(moved)
		if row.At = row.At.Add(shift); careless && m.chance(8) {
			row.Fee = new(moved.Fee + 1)
		}
		if !row.At.Before(r.From) && row.At.Before(r.Until) && (!careless || !m.chance(4)) {
			rows = append(rows, row)
		}
	}
	if careless {
		invented := fmt.Sprint("T_INVENTED", m.random.Uint32())
		rows = append(rows, stated(simulator.Movement{
			ID: invented, PaymentID: invented, Kind: simulator.Counter, Status: sdk.StatusSucceeded, Gross: sdk.XOF(900), At: r.From.Add(time.Hour), Payer: walkIn,
		}))
	}
	r.Statement = rowsOf(rows...)
	return r
}

// state is all that a person can see, apart from the ids of cases.
func (m monthEnd) state() (state []string) {
	ctx, client := m.t.Context(), m.shop.Client
	payments, err := client.Payments(ctx, sdk.PaymentQuery{Limit: 1000})
	require.NoError(m.t, err)
	for _, p := range payments.Items {
		state = append(state, fmt.Sprint(p.TransactionID, " payment ", p.State, p.Amount, p.Fee, p.Net, p.PaidAt.UTC(), p.Payer))
	}
	refunds, err := client.Refunds(ctx, sdk.RefundQuery{Limit: 1000})
	require.NoError(m.t, err)
	for _, r := range refunds.Items {
		state = append(state, fmt.Sprint(r.TransactionID, " refund ", r.State, r.Amount, r.ReturnedFee, r.RefundedAt.UTC()))
	}
	for _, c := range m.allCases() {
		state = append(state, fmt.Sprint(cmp.Or(c.TransactionID, c.Receipt), " case ", c.Kind, c.Amount))
	}
	books, err := client.Books(ctx, sdk.BooksQuery{Account: m.name, From: m.edges[1].AddDate(0, 0, -2), Days: 4})
	require.NoError(m.t, err)
	for _, day := range books.Days {
		state = append(state, fmt.Sprint("day ", day.Start, day.State == sdk.DayAgrees, day.Totals))
	}
	return state
}

// shuffleFiles keeps and removes files in any order, and ends with none more than it found.
func (m monthEnd) shuffleFiles() {
	s := m.shop
	var kept []string
	stayed := map[string]bool{}
	before := m.state()
	remove := func() {
		i := m.random.IntN(len(kept))
		for _, p := range s.remove(kept[i]).Stayed {
			stayed[p.TransactionID] = true
		}
		kept = slices.Delete(kept, i, i+1)
	}
	for range 4 {
		was := m.state()
		report, err := s.Client.Reconcile(m.t.Context(), m.file(m.random.IntN(2), true))
		if s.Drain(); err != nil {
			require.ErrorContains(m.t, err, "remove it first")
			require.Equal(m.t, was, m.state(), "a file that contradicts another")
			continue
		}
		require.NotEqual(m.t, was, m.state(), "the file changed nothing")
		kept = append(kept, report.StatementID)
		if m.chance(3) {
			remove()
		}
	}
	for len(kept) > 0 {
		remove()
	}
	s.Advance(10 * time.Second)
	m.requireSame(before, m.state(), stayed)
}

func (m monthEnd) requireSame(before, after []string, apart map[string]bool) {
	others := func(state []string) []string {
		return slices.DeleteFunc(state, func(line string) bool { return apart[strings.Fields(line)[0]] })
	}
	require.ElementsMatch(m.t, others(before), others(after))
}

// close keeps each month's true statement, and does what each difference asks.
func (m monthEnd) close() {
	s := m.shop
	for _, month := range m.random.Perm(2) {
		s.reconcile(m.file(month, false))
	}
	for round := 0; len(m.allCases()) > 0; round++ {
		require.Less(m.t, round, 4, m.allCases())
		for _, c := range m.allCases() {
			switch {
			case c.Reason == sdk.ReasonRefundNotRecorded:
				m.recordRefund(c.TransactionID, false)
			case c.Allows(sdk.VerdictAssigned):
				require.NoError(m.t, s.Client.Assign(m.t.Context(), c.ID, sdk.Assignment{Decision: bookkeeper, Reference: "FOR-" + c.ID}))
			}
		}
		s.Drain()
	}
	m.requireTie()
}

// requireTie holds both sides of each month to the provider's true books.
func (m monthEnd) requireTie() {
	for month, from := range m.edges[:2] {
		until := m.edges[month+1]
		truth, ours := m.Totals(from, until)["XOF"], m.shop.sums(from, until.Add(-1).Day())
		require.Equal(m.t, []int64{truth.Gross, truth.Fees, truth.Refunded, truth.Net()},
			[]int64{ours.Received.Minor, ours.Fees.Minor, ours.Refunded.Minor, ours.Net.Minor}, from)
		books, err := m.shop.Client.Books(m.t.Context(), sdk.BooksQuery{Account: m.name, From: from, Days: until.Add(-1).Day()})
		require.NoError(m.t, err)
		require.Equal(m.t, books.Totals, books.Ours, from)
		require.Empty(m.t, books.Explained)
	}
	require.Empty(m.t, m.allCases())
}
