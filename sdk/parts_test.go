package sdk_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

func partOf(francs int64) sdk.Checkout {
	order := checkoutOf(francs)
	order.Total = sdk.XOF(term)
	return order
}

func TestALinkIsPaidInParts(t *testing.T) {
	t.Parallel()
	r, p := newSchool(t)
	token := r.link(termIn(50_000))
	for francs, complaint := range map[int64]string{49_999: "at least 50000 XOF", term + 1: "at most 150000 XOF", term - 5: "would leave 5 XOF"} {
		_, err := r.tryPart(token, francs)
		require.ErrorContains(t, err, complaint)
	}
	abandoned := r.startPart(token, 70_000)
	r.settle(r.startPart(token, 50_000))
	r.requireOrder(sdk.OrderPartlyPaid, 100_000)
	require.Empty(t, p.closed, "one part withdraws no other")

	r.settle(r.startPart(token, 80_000))
	require.Equal(t, sdk.XOF(20_000), r.visit(token).Least, "the last part may be under the minimum")
	r.refundAll("T2")
	r.requireOrder(sdk.OrderPartlyPaid, 20_000)

	r.settle(r.startPart(token, 20_000))
	r.requireOrder(sdk.OrderPaid, 0)
	require.Equal(t, []string{"left 100000", "left 20000", "left 0"}, r.told())
	require.Equal(t, []string{abandoned.id}, p.closed)

	r.settle(abandoned)
	r.onlyCase(sdk.CaseHeld, sdk.ReasonOrderAlreadyPaid)
	require.True(t, r.visit(token).AwaitsPerson)
}

func TestStartTakesPartsWithoutALink(t *testing.T) {
	t.Parallel()
	r, _ := newSchool(t)
	big, small := r.start(partOf(120_000)), r.start(partOf(50_000))
	r.settle(paying(small, 50_000))
	r.jump(time.Hour)
	r.requireOrder(sdk.OrderPartlyPaid, 100_000)
	require.Equal(t, 1, r.count("payonce.declarations WHERE lapsed_at IS NOT NULL"))

	repriced := partOf(50_000)
	repriced.Total.Minor = 60_000
	for complaint, order := range map[string]sdk.Checkout{
		"Total must be 150000 XOF": checkoutOf(100_000), "since the order is partly paid": repriced, "at most 100000 XOF": partOf(100_001),
	} {
		_, err := r.Client.Start(t.Context(), order)
		require.ErrorContains(t, err, complaint)
	}

	r.settle(paying(big, 120_000))
	tooMuch := r.onlyCase(sdk.CaseHeld, sdk.ReasonExceedsRemaining)
	r.requireOrder(sdk.OrderPartlyPaid, 100_000)
	_, err := r.Client.Start(t.Context(), partOf(100_000))
	require.ErrorIs(t, err, sdk.ErrAlreadyPaid, "the buyer may have paid enough")

	require.NoError(t, r.Client.Release(t.Context(), tooMuch.ID, sdk.Release{Decision: support}))
	r.Drain()
	r.requireOrder(sdk.OrderPaid, 0)
	require.Equal(t, []string{"left 100000", "held exceeds_remaining", "left 0"}, r.told())
}

func TestAnotherTotalRepricesAnOrderThatNothingIsPaidOf(t *testing.T) {
	t.Parallel()
	r, _ := newSchool(t)
	part := r.start(partOf(50_000))
	whole := r.start(checkoutOf(40_000))
	r.settle(paying(part, 50_000))
	r.onlyCase(sdk.CaseHeld, sdk.ReasonWithdrawn)
	r.settle(paying(whole, 40_000))
	r.requireOrder(sdk.OrderPaid, 0)
	require.False(t, r.payment(whole.TransactionID).Part)
}

func TestAPartlyPaidOrderThatEndsIsACase(t *testing.T) {
	t.Parallel()
	for state, end := range map[sdk.OrderState]func(*rig){
		sdk.OrderCancelled: func(r *rig) {
			require.NoError(t, errors.Join(r.Client.Cancel(t.Context(), theOrder), r.Client.Cancel(t.Context(), theOrder)))
		},
		sdk.OrderExpired: func(r *rig) { r.Advance(3 * time.Minute) },
	} {
		t.Run(string(state), func(t *testing.T) {
			t.Parallel()
			r, _ := newSchool(t)
			request := termIn(10_000)
			request.ExpiresAt = r.Clock.Now().Add(time.Minute)
			token := r.link(request)
			r.settle(r.startPart(token, 50_000), r.startPart(token, 30_000))
			late := r.startPart(token, 20_000)
			end(r)
			r.requireOrder(state, 70_000)
			open := r.onlyCase(sdk.CaseFlagged, sdk.ReasonPartlyPaid)
			require.Equal(t, []sdk.Money{sdk.XOF(80_000), sdk.XOF(term)}, []sdk.Money{open.Amount, open.DeclaredAmount})
			require.NotContains(t, r.told(), "expired O", "it did not go unpaid")

			_, visitErr := r.tryPart(token, 70_000)
			_, startErr := r.Client.Start(t.Context(), partOf(70_000))
			_, linkErr := r.Client.CreateLink(t.Context(), termIn(10_000))
			for _, err := range []error{visitErr, startErr, linkErr} {
				require.ErrorIs(t, err, sdk.ErrWithdrawn)
			}

			r.settle(late)
			require.NoError(t, r.Client.Release(t.Context(), r.caseFor(sdk.ReasonWithdrawn).ID, sdk.Release{Decision: support}))
			r.Drain()
			r.refundAll("T1")
			left := r.onlyCase(sdk.CaseFlagged, sdk.ReasonPartlyPaid)
			require.Equal(t, open.ID, left.ID)
			require.Equal(t, sdk.XOF(50_000), left.Amount)

			r.refundAll("T2")
			r.refundAll("T3")
			require.Empty(t, r.cases())
			r.requireOrder(sdk.OrderRefunded, 50_000)
		})
	}
}

func TestPartsRaceRefundsAndCancelling(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			r, _ := newSchool(t)
			client := r.open(func(c *sdk.Config) { c.Now = time.Now })
			stop := r.runWithShortLease(client, r.worker)
			random := rand.New(rand.NewPCG(seed, 23))
			var orders []sdk.OrderRef
			var sent int64
			for n := range 12 {
				order := sdk.OrderRef{Reference: fmt.Sprint("O", n)}
				acts, francs := raceOf(r, client, order, random)
				require.NoError(t, errors.Join(atOnce(len(acts), func(i int) error { return acts[i]() })...))
				orders, sent = append(orders, order), sent+francs
			}
			r.await(0, "payonce.jobs WHERE kind <> 'task'")
			stop()

			var accounted int64
			for _, order := range orders {
				accounted += accountFor(r, order)
			}
			require.Equal(t, sent, accounted)
		})
	}
}

// raceOf starts some parts of an order, and returns what then happens at once and the sum that is paid.
func raceOf(r *rig, client *sdk.Client, order sdk.OrderRef, random *rand.Rand) (acts []func() error, sent int64) {
	ctx := context.Background()
	allowing := func(err error, expected ...error) error {
		if slices.ContainsFunc(expected, func(kind error) bool { return errors.Is(err, kind) }) {
			return nil
		}
		return err
	}
	if random.IntN(2) == 0 {
		request := termIn(10_000)
		request.Reference = order.Reference
		r.link(request)
	}
	var paidFirst func() error
	for i := range 2 + random.IntN(4) {
		part := partOf([]int64{25_000, 50_000, 75_000, 100_000}[random.IntN(4)])
		part.Reference, part.Payer.FirstName = order.Reference, fmt.Sprint("payer ", i)
		webhook, refunded := paying(r.start(part), part.Amount.Minor), random.IntN(3) == 0
		sent += part.Amount.Minor
		pay := func() error {
			if code := send(client, "a", webhook); code != 200 {
				return fmt.Errorf("the webhook got %d", code)
			}
			return nil
		}
		acts, paidFirst = append(acts, pay, func() error {
			if err := pay(); err != nil || !refunded {
				return err
			}
			_, err := client.RecordRefund(ctx, sdk.RefundRecord{Decision: support, Account: "a", TransactionID: webhook.id, Amount: new(sdk.XOF(25_000))})
			return err
		}), pay
	}
	if random.IntN(2) == 0 {
		acts = append(acts, func() error {
			return cmp.Or(paidFirst(), allowing(client.Cancel(ctx, order), sdk.ErrAlreadyPaid))
		})
	}
	return acts, sent
}

// accountFor returns the francs of an order that were credited, went back or are in a case.
func accountFor(r *rig, ref sdk.OrderRef) (accounted int64) {
	order, err := r.Client.OrderStatus(r.t.Context(), ref)
	require.NoError(r.t, err)
	credited, err := strconv.ParseInt(r.strings(`SELECT coalesce(sum(amount), 0) FROM credits WHERE reference = '` + ref.Reference + `'`)[0], 10, 64)
	require.NoError(r.t, err)
	require.LessOrEqual(r.t, credited, int64(term), ref.Reference)
	require.Equal(r.t, term-credited, order.Remaining.Minor, ref.Reference)

	var kept, unfinished int64
	for _, p := range order.Payments {
		inCase := slices.ContainsFunc(order.Cases, func(c sdk.Case) bool { return c.TransactionID == p.TransactionID })
		if p.State == sdk.StateCredited {
			kept += p.Amount.Minor - p.Refunded.Minor
		}
		if p.State == sdk.StateCredited || inCase || p.Refunded == p.Amount {
			accounted += p.Amount.Minor
		}
	}
	for _, c := range order.Cases {
		if c.Reason == sdk.ReasonPartlyPaid {
			unfinished += c.Amount.Minor
		}
	}
	if order.State == sdk.OrderPaid || order.State == sdk.OrderPartlyPaid {
		kept = 0
	}
	require.Equal(r.t, kept, unfinished, "%s is %s", ref.Reference, order.State)
	return accounted
}

func TestMarkSettledCountsAPartAsAPart(t *testing.T) {
	t.Parallel()
	r, p := newSchool(t)
	token := r.link(termIn(10_000))
	abandoned, short := r.startPart(token, 70_000), r.startPart(token, 50_000)
	short.amount = "40000"
	r.settle(short)
	r.onlyCase(sdk.CaseHeld, sdk.ReasonAmountDiffers)
	past := []sdk.PastPayment{
		{Account: "a", TransactionID: short.id, Reference: "O"},
		{Account: "a", TransactionID: "counter", Reference: "O", Amount: new(sdk.XOF(30_000))},
	}
	for range 2 {
		_, err := r.Client.MarkSettled(t.Context(), past)
		require.NoError(t, err)
		r.requireOrder(sdk.OrderPartlyPaid, 80_000)
	}

	_, err := r.Client.MarkSettled(t.Context(), []sdk.PastPayment{{Account: "a", TransactionID: "rest", Reference: "O", Amount: new(sdk.XOF(80_000))}})
	require.NoError(t, err)
	r.Drain()
	r.requireOrder(sdk.OrderPaid, 0)
	require.Equal(t, []string{abandoned.id}, p.closed)
	require.Empty(t, r.cases())
}
