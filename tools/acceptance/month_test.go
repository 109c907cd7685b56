//go:build long

package acceptance_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/payonce/payonce/adapters/simulator"
)

// letter is a webhook on its way to an account.
type letter struct {
	to      *account
	webhook simulator.Webhook
}

func TestMonthOfAShop(t *testing.T) {
	t.Parallel()
	const (
		days, ordersPerDay = 30, 100
		orders             = days * ordersPerDay
		lost, repeated     = orders * 2 / 100, orders * 8 / 100
	)
	s := openShop(t, protocols()...)
	require.Len(t, s.accounts, 8)
	random := rand.New(rand.NewPCG(1, 2))
	fates := random.Perm(orders)

	start := s.today()
	var overnight []letter
	for day := range days {
		today := overnight
		overnight = nil
		for n := day * ordersPerDay; n < (day+1)*ordersPerDay; n++ {
			a := s.accounts[n%len(s.accounts)]
			p := a.checkout(fmt.Sprintf("ORD-%04d", n))
			a.pay(p)
			if fates[n] < lost {
				continue
			}
			paid := letter{a, a.webhook(p, simulator.WebhookOptions{})}
			today = append(today, paid)
			if fates[n] < lost+repeated {
				// 2 to 5 copies, the last of which comes among the next day's.
				for range random.IntN(4) {
					today = append(today, paid)
				}
				overnight = append(overnight, paid)
			}
		}
		random.Shuffle(len(today), func(i, j int) { today[i], today[j] = today[j], today[i] })
		deliver(t, today)
		s.Drain()
		s.Clock.Add(24 * time.Hour)
		s.Drain()
	}
	deliver(t, overnight)
	s.skip(48 * time.Hour)

	require.Equal(t, []string{"3000 credits, 75000000 FCFA"}, s.column(`SELECT count(*) || ' credits, ' || sum(amount) || ' FCFA' FROM credits`))
	var ledger []string
	for _, a := range s.accounts {
		for _, p := range a.Ledger() {
			ledger = append(ledger, p.Reference+" "+a.name+" "+p.ID)
		}
	}
	require.Equal(t, sorted(ledger), sorted(s.column(`SELECT concat_ws(' ', reference, account, transaction_id) FROM credits`)))
	require.Equal(t, []string{strconv.Itoa(lost) + " on 8 accounts"},
		s.column(`SELECT count(*) || ' on ' || count(DISTINCT account) || ' accounts' FROM credits WHERE source = 'poll'`))
	require.Empty(t, s.cases())
	require.Empty(t, s.column(`SELECT reference FROM expiries`))

	closeTheMonth(t, s, start)
}

func sorted(values []string) []string { return slices.Sorted(slices.Values(values)) }

// deliver posts letters concurrently, each signed as it leaves.
func deliver(t *testing.T, letters []letter) {
	t.Helper()
	var posts errgroup.Group
	posts.SetLimit(16)
	for _, l := range letters {
		posts.Go(func() error {
			code, err := l.to.target()(t.Context(), l.to.Sign(l.webhook))
			if err == nil && code != http.StatusOK {
				err = fmt.Errorf("%s answered %d about %s", l.to.name, code, l.webhook.TransactionID)
			}
			return err
		})
	}
	require.NoError(t, posts.Wait())
}
