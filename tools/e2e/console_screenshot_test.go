//go:build browser

package e2e_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/tools/e2e/browser"
)

var updateScreenshot = flag.Bool("update-screenshot", false, "rewrite the screenshots in docs/images")

const outOfStock = "CMD-10463"

// trade plays two weeks of a small shop, and leaves four cases open.
func (s *shop) trade() (payments int) {
	random := rand.New(rand.NewPCG(1, 2))
	prices := []int64{5000, 7500, 12500, 15000, 25000, 42000}
	s.Clock.Add(-18*24*time.Hour - 2*time.Hour)
	for day, orders := range []int{9, 12, 14, 11, 15, 22, 27, 13, 15, 18, 16, 21, 29, 24} {
		if day > 0 {
			s.Clock.Add(24 * time.Hour)
		}
		for range orders {
			payments++
			account := []string{wave, wave, wave, orange, orange}[random.IntN(5)]
			p := s.pay(account, fmt.Sprintf("CMD-%d", 10200+payments), prices[random.IntN(len(prices))])
			if luck := random.IntN(100); luck < 3 || (account == orange && luck < 12) {
				s.expect(account, p, p.Amount.Minor)
				continue
			}
			receiver := s.Client.AccountHandler(account)
			s.send(account, p, simulator.WebhookOptions{}, receiver, "/")
			if luck := random.IntN(100); luck < 10 {
				s.send(account, p, simulator.WebhookOptions{Forged: luck >= 8}, receiver, "/")
			}
		}
		s.Advance(30 * time.Second)
	}

	s.leaveUnconfirmed("CMD-10447")
	s.Clock.Add(time.Hour)
	s.notify(wave, s.pay(wave, "CMD-10452", 12500))
	s.notify(orange, s.pay(orange, "CMD-10452", 12500))
	s.Clock.Add(48 * time.Minute)
	s.underpay("CMD-10458")
	s.Clock.Add(21 * time.Minute)
	s.notify(orange, s.pay(orange, outOfStock, 42000))
	s.Clock.Add(4 * time.Minute)
	return payments + 4
}

func creditUnlessOutOfStock(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
	if p.Reference == outOfStock {
		return sdk.Permanent(errors.New("the stock service refused the order"))
	}
	return credit(ctx, tx, p)
}

func TestBrowserDrawsTwoWeeksOfTrade(t *testing.T) {
	s := newShop(t, creditUnlessOutOfStock)
	payments := s.trade()
	s.seemToWork()
	b := s.browse()

	// Statements bring the fees.
	for account, provider := range s.providers {
		var rows strings.Builder
		for _, m := range provider.Movements() {
			fmt.Fprintf(&rows, "%s;%s;%d;%d\r\n", m.PaymentID, m.At.Format(time.RFC3339), m.Gross.Minor, m.Gross.Minor/100)
		}
		b.Open(prefix + "/reconcile?from=2026-02-24&until=2026-03-09&account=" + account)
		sendStatement(t, b, rows.String())
		require.Contains(t, b.Text(), "Only at the provider: 0. Only in our books: 0. Different: 0.")
		b.Submit("[method=post]")
		require.Contains(t, b.Text(), "The statement is kept.")
	}

	b.Open(prefix)
	assert.NotContains(t, b.Text(), "not known")
	assert.Equal(t, payments, browser.Evaluate[int](b, `[...document.querySelectorAll(".periods .muted")].slice(2).reduce((sum, month) => sum + parseInt(month.textContent), 0)`))
	assert.Equal(t, 2*14, browser.Evaluate[int](b, `[...document.querySelectorAll("svg[role=img] g")].filter(bar => bar.getBoundingClientRect().height > 1).length`))

	if *updateScreenshot {
		b.Photograph("../../docs/images/console.png", 1200)
	}
}
