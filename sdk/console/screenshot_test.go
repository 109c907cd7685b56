//go:build browser

package console_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

var (
	updateScreenshot = flag.Bool("update-screenshot", false, "rewrite docs/images/console.png")
	gallery          = flag.String("gallery", "", "a directory to fill with a screenshot of each page")
)

// trade plays two weeks of a small shop, and leaves four cases open.
func (s *shop) trade() (payments int) {
	random := rand.New(rand.NewPCG(1, 2))
	prices := []int64{5000, 7500, 12500, 15000, 25000, 42000}
	s.Clock.Add(-13*24*time.Hour - 2*time.Hour)
	for day, orders := range []int{9, 12, 14, 11, 15, 22, 27, 13, 15, 18, 16, 21, 29, 24} {
		if day > 0 {
			s.Clock.Add(24 * time.Hour)
		}
		for range orders {
			payments++
			account := []string{wave, wave, wave, orange, orange}[random.IntN(5)]
			t := paid(fmt.Sprintf("tx-%012x", random.Uint64()>>16), fmt.Sprintf("CMD-%d", 10200+payments), prices[random.IntN(len(prices))])
			if luck := random.IntN(100); luck < 3 || (account == orange && luck < 12) {
				s.expect(account, t.TransactionID, t.Reference, t.Amount.Minor)
				s.provider.paid.Store(t.TransactionID, t)
				continue
			}
			s.send(account, secret, s.encode(t))
			switch luck := random.IntN(100); {
			case luck < 8:
				s.send(account, secret, s.encode(t))
			case luck < 10:
				s.send(account, "guess", s.encode(t))
			}
		}
		s.Advance(30 * time.Second)
	}

	s.leaveUnconfirmed(sdk.Ref{TransactionID: "tx-5be02c7741d9", Reference: "CMD-10447"})
	s.Clock.Add(time.Hour)
	s.notify(wave, paid("tx-90c1f3a6e27b", "CMD-10452", 12500))
	s.notify(orange, paid("tx-1d84b09c5fa3", "CMD-10452", 12500))
	s.Clock.Add(48 * time.Minute)
	s.underpay(wave, "CMD-10458")
	s.Clock.Add(21 * time.Minute)
	during(&s.appDown, func() { s.notify(orange, paid("tx-c47e8812ab60", "CMD-10463", 42000)) })
	s.Clock.Add(4 * time.Minute)
	return payments + 4
}

func (b browser) photograph(file, path string, width int64, scheme string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	require.NoError(b.t, err)
	b.do(chromedp.EmulateViewport(width, 700, chromedp.EmulateScale(1.5)))
	b.open(path)
	image, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	require.NoError(b.t, err)
	require.NoError(b.t, os.MkdirAll(filepath.Dir(file), 0o755))
	require.NoError(b.t, os.WriteFile(file, image, 0o644))
}

func TestBrowserDrawsTwoWeeksOfTrade(t *testing.T) {
	s := newShop(t)
	payments := s.trade()
	b := newBrowser(t, s)

	b.open(prefix)
	assert.Contains(t, b.text(), fmt.Sprintf("%d payments", payments))
	assert.Equal(t, 2*14, evaluate[int](b, `[...document.querySelectorAll("svg[role=img] g")].filter(bar => bar.getBoundingClientRect().height > 1).length`))

	if *updateScreenshot {
		b.photograph("../../docs/images/console.png", prefix, 1200, "light")
	}
	if *gallery == "" {
		return
	}
	s.signIn(admin)
	for name, path := range map[string]string{
		"home": prefix + "?", "cases": prefix + "/cases?", "payments": prefix + "/payments?state=held",
		"order": prefix + "/search?q=CMD-10458", "release": s.search("CMD-10447").link("Release") + "?",
	} {
		b.photograph(filepath.Join(*gallery, name+"-desktop-en.png"), path+"&lang=en", 1200, "light")
		b.photograph(filepath.Join(*gallery, name+"-desktop-fr.png"), path+"&lang=fr", 1200, "dark")
		b.photograph(filepath.Join(*gallery, name+"-phone-en.png"), path+"&lang=en", 360, "dark")
		b.photograph(filepath.Join(*gallery, name+"-phone-fr.png"), path+"&lang=fr", 360, "light")
	}
}
