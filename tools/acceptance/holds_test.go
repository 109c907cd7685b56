package acceptance_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
)

func TestUnderpaymentIsHeldUntilReleased(t *testing.T) {
	t.Parallel()
	for _, protocol := range protocols() {
		// Without an amount from the provider there is nothing to compare.
		if !protocol.ReportsAmount {
			continue
		}
		t.Run(protocol.Name, func(t *testing.T) {
			t.Parallel()
			s := openShop(t, protocol)
			a := s.accounts[0]
			p := a.create(simulator.Order{Reference: "ORD-1", Amount: sdk.XOF(2500)})
			a.declare(p)
			a.pay(p)
			a.notify(p)
			s.skip(48 * time.Hour)

			s.requireCredits()
			held := s.requireHeld(p, sdk.ReasonAmountDiffers)
			require.Equal(t, price, held.DeclaredAmount)
			s.releaseTwiceAtOnce(held)
			s.requireSettled(p)
		})
	}
}

func TestSecondPaymentThroughAnotherProviderIsHeldUntilReleased(t *testing.T) {
	t.Parallel()
	all := protocols()
	for i, protocol := range all {
		other := all[(i+3)%len(all)] // far enough along to be another aggregator's
		t.Run(other.Name+" then "+protocol.Name, func(t *testing.T) {
			t.Parallel()
			s := openShop(t, other, protocol)
			first, second := s.accounts[0].checkout("ORD-1"), s.accounts[1].checkout("ORD-1")
			s.accounts[0].pay(first)
			s.accounts[0].notify(first)
			s.accounts[1].pay(second)
			s.accounts[1].notify(second)
			s.skip(48 * time.Hour)

			s.requireCredits(first)
			s.releaseTwiceAtOnce(s.requireHeld(second, sdk.ReasonOrderAlreadyPaid))
			s.requireSettled(first, second)
		})
	}
}

// requireHeld checks that p is the only case, and that the app was told once.
func (s *shop) requireHeld(p simulator.Payment, reason sdk.Reason) sdk.Case {
	s.t.Helper()
	cases := s.cases()
	require.Len(s.t, cases, 1)
	require.Equal(s.t, sdk.CaseHeld, cases[0].Kind)
	require.Equal(s.t, reason, cases[0].Reason)
	require.Equal(s.t, p.ID, cases[0].TransactionID)
	require.Equal(s.t, p.Amount, cases[0].Amount)
	require.Equal(s.t, []string{string(reason)}, s.column(`SELECT reason FROM holds`))
	return cases[0]
}

func (s *shop) releaseTwiceAtOnce(held sdk.Case) {
	s.t.Helper()
	results := make(chan error)
	for _, by := range []string{"support-1", "support-2"} {
		go func() {
			results <- s.Client.Release(s.t.Context(), held.ID, sdk.Release{Decision: sdk.Decision{By: by, Why: "agreed with the customer"}})
		}()
	}
	won, lost := <-results, <-results
	if won != nil {
		won, lost = lost, won
	}
	require.NoError(s.t, won)
	require.ErrorIs(s.t, lost, sdk.ErrCaseNotFound)
}
