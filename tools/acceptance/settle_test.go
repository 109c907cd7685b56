package acceptance_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
)

func TestLostWebhookIsMadeUpForWithinTenSeconds(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, s *shop, a *account) {
		var paid []simulator.Payment
		// The customers pay at different moments between two polls.
		for i, hesitation := range []time.Duration{0, 6 * time.Second, 11 * time.Second, 61 * time.Second} {
			p := a.checkout(fmt.Sprint("ORD-", i))
			s.Advance(hesitation)
			s.requireCredits(paid...)

			a.pay(p)
			s.Advance(10 * time.Second)
			paid = append(paid, p)
			s.requireCredits(paid...)
		}
		require.Equal(t, []string{"poll"}, s.column(`SELECT DISTINCT source FROM credits`))
		s.requireSettled(paid...)
	})
}

func TestWebhookPollAndReturnPageRacingCreditOnce(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, s *shop, a *account) {
		// A slow status API keeps the racers in flight together.
		a.SetFaults(simulator.Faults{Delay: 5 * time.Millisecond})
		var paid []simulator.Payment
		for round := range 8 {
			p := a.checkout(fmt.Sprint("ORD-", round))
			s.Clock.Add(10 * time.Second) // a poll is now due
			a.pay(p)
			paid = append(paid, p)
			webhook := a.webhook(p, simulator.WebhookOptions{})

			var racers sync.WaitGroup
			racers.Go(func() {
				plan := simulator.Plan{Seed: uint64(round), Copies: 3, Concurrency: 3, Delay: time.Duration(round) * 5 * time.Millisecond}
				for _, delivery := range a.Deliver(t.Context(), a.target(), plan, webhook) {
					assert.Equal(t, []int{http.StatusOK}, delivery.StatusCodes)
				}
			})
			for range 2 {
				racers.Go(func() {
					seen, err := s.Client.Check(t.Context(), a.name, sdk.Ref{TransactionID: p.Creation.TransactionID, Reference: p.Reference})
					if assert.NoError(t, err) {
						assert.Contains(t, []sdk.State{sdk.StateReceived, sdk.StateCredited}, seen.State)
					}
				})
			}
			s.Drain()
			racers.Wait()
			s.Drain()
			s.requireCredits(paid...)
		}
		s.requireSettled(paid...)
	})
}

func TestNotificationAheadOfTheStatusAPICreditsOnce(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, s *shop, a *account) {
		a.SetFaults(simulator.Faults{Lag: 30 * time.Second})
		p := a.checkout("ORD-1")
		a.pay(p)
		a.notify(p)
		if a.Protocol().SignsOutcome {
			s.requireCredits(p)
		} else {
			s.requireCredits()
			require.Positive(t, a.Calls())
		}

		s.Advance(40 * time.Second)
		s.requireCredits(p)
		s.requireSettled(p)
	})
}

func TestNotificationBeforeTheDeclarationCreditsOnce(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, s *shop, a *account) {
		p := a.create(simulator.Order{Reference: "ORD-1", Amount: price})
		a.pay(p)
		want := http.StatusOK
		if p.Creation.Token != "" {
			want = http.StatusUnauthorized // nobody has declared the token yet
		}
		require.Equal(t, want, a.post(a.webhook(p, simulator.WebhookOptions{})))
		s.Drain()
		s.requireCredits()

		a.declare(p)
		s.Advance(10 * time.Second)
		s.requireCredits(p)
		a.notify(p)
		s.requireSettled(p)
	})
}

func TestForgedWebhookCreditsNothingAndBlocksNothing(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, s *shop, a *account) {
		p := a.checkout("ORD-1")
		require.Equal(t, http.StatusUnauthorized, a.post(a.webhook(p, simulator.WebhookOptions{Status: sdk.StatusSucceeded, Forged: true})))
		s.Advance(20 * time.Second)
		s.requireCredits()

		a.pay(p)
		a.notify(p)
		s.requireCredits(p)
		s.requireSettled(p)
	})
}

func TestAbandonedOrderExpiresOnceAndCanStillBePaid(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, s *shop, a *account) {
		const expiries = `SELECT reference FROM expiries ORDER BY 1`
		notified, silent := a.checkout("ORD-1"), a.checkout("ORD-2")
		s.skip(29 * time.Minute)
		require.Empty(t, s.column(expiries))
		s.skip(2 * time.Minute)
		require.Equal(t, []string{"ORD-1", "ORD-2"}, s.column(expiries))
		s.skip(3 * time.Hour)
		s.requireCredits()

		a.pay(notified)
		a.pay(silent)
		a.notify(notified)
		s.requireCredits(notified)
		s.requireSettled(notified, silent)
		require.Equal(t, []string{"ORD-1", "ORD-2"}, s.column(expiries))
	})
}

func TestProviderDownPastTheDeadlineLosesNoPayment(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, s *shop, a *account) {
		notified, silent := a.checkout("ORD-1"), a.checkout("ORD-2")
		a.pay(notified)
		a.pay(silent)
		a.SetFaults(simulator.Faults{Down: true})
		a.notify(notified)
		for _, outage := range []simulator.Faults{{Down: true}, {Garbage: true}, {Disconnect: true}} {
			a.SetFaults(outage)
			s.skip(25 * time.Hour)
		}
		if a.Protocol().SignsOutcome {
			s.requireCredits(notified)
		} else {
			s.requireCredits()
		}

		a.SetFaults(simulator.Faults{})
		s.Advance(5 * time.Minute)
		s.requireCredits(notified, silent)
		s.requireSettled(notified, silent)
		require.Empty(t, s.column(`SELECT reference FROM expiries`))
	})
}
