package sdk_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/payonce/payonce/sdk"
)

func shortWindow(r *rig) { r.config.PaymentWindow = time.Minute }

func TestDeclaringAgainIsHarmlessUnlessItDiffers(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for _, id := range []string{"T1", ""} {
		d := sdk.Declaration{Account: "a", TransactionID: id, Reference: "ORD-1", Amount: sdk.XOF(5000), Token: "token" + id}
		require.Equal(t, make([]error, 8), atOnce(8, func(int) error { return r.Client.Expect(t.Context(), d) }))
		for _, change := range []func(*sdk.Declaration){
			func(d *sdk.Declaration) { d.Amount.Minor++ },
			func(d *sdk.Declaration) { d.Amount.Currency = "XAF" },
			func(d *sdk.Declaration) { d.Token = "other" },
			func(d *sdk.Declaration) { d.TransactionID, d.Reference = "T1", "ORD-2" },
		} {
			changed := d
			change(&changed)
			require.ErrorIs(t, r.Client.Expect(t.Context(), changed), sdk.ErrDeclarationConflict)
		}
	}
	require.Equal(t, 2, r.count(`payonce.declarations WHERE amount = 5000 AND reference = 'ORD-1'`))

	for want, d := range map[string]sdk.Declaration{
		"Declaration.Reference is required":    {Account: "a", Amount: sdk.XOF(1)},
		"Declaration.Amount.Minor must be":     {Account: "a", Reference: "x", Amount: sdk.XOF(0)},
		"Declaration.Amount.Currency must be":  {Account: "a", Reference: "x", Amount: sdk.Money{Minor: 1, Currency: "FCFA"}},
		"Declaration.Data[k] is not valid":     {Account: "a", Reference: "x", Amount: sdk.XOF(1), Data: map[string]string{"k": "\xff"}},
		"Declaration.ExpiresAt must be within": {Account: "a", Reference: "x", Amount: sdk.XOF(1), ExpiresAt: time.Unix(0, 0)},
		`unknown account "absent"`:             {Account: "absent", Reference: "x", Amount: sdk.XOF(1)},
	} {
		require.ErrorContains(t, r.Client.Expect(t.Context(), d), want)
	}
}

func TestADeclarationCommitsWithTheAppsTransaction(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	undo := errors.New("undo")
	for name, inTx := range map[string]func(func(sdk.Querier) error) error{
		"bun": func(fn func(sdk.Querier) error) error {
			tx, err := bun.NewDB(r.DB, pgdialect.New()).BeginTx(t.Context(), nil)
			require.NoError(t, err)
			if err := fn(tx); err != nil {
				return errors.Join(err, tx.Rollback())
			}
			return tx.Commit()
		},
		"database/sql": func(fn func(sdk.Querier) error) error {
			return bun.NewDB(r.DB, pgdialect.New()).RunInTx(t.Context(), nil, func(_ context.Context, tx bun.Tx) error { return fn(tx.Tx) })
		},
	} {
		d := sdk.Declaration{Account: "a", TransactionID: name, Reference: `? $1 \' ` + name, Amount: sdk.XOF(5000)}
		require.ErrorIs(t, inTx(func(tx sdk.Querier) error { return errors.Join(r.Client.ExpectTx(t.Context(), tx, d), undo) }), undo)
		require.Empty(t, r.story(d.Reference))

		require.NoError(t, inTx(func(tx sdk.Querier) error {
			require.NoError(t, r.Client.ExpectTx(t.Context(), tx, d))
			d.Amount.Minor++
			require.ErrorIs(t, r.Client.ExpectTx(t.Context(), tx, d), sdk.ErrDeclarationConflict)
			return nil
		}))
		require.Equal(t, []string{"declaration declared", "check waiting"}, r.story(d.Reference))
	}
}

func TestPollingIsQuickInTheWindowThenSlowsAndEnds(t *testing.T) {
	t.Parallel()
	r := newRig(t, shortWindow)
	data := map[string]string{"order_id": "ORD-1-2"}
	require.NoError(t, r.Client.Expect(t.Context(), sdk.Declaration{Account: "a", TransactionID: "T1", Reference: "ORD-1", Amount: sdk.XOF(5000), Data: data}))
	r.a.set("T1", "", sdk.StatusFailed, 0)

	r.Advance(time.Minute)
	require.Equal(t, 10, r.a.calls(), "a failure does not end polling")
	require.Equal(t, sdk.StatusQuery{Ref: sdk.Ref{TransactionID: "T1", Reference: "ORD-1"}, Amount: new(sdk.XOF(5000)), Data: data}, r.a.queries[0])
	r.Advance(23 * time.Hour)
	require.Equal(t, 1, r.count(`payonce.checks`))
	r.Advance(time.Hour)

	require.Zero(t, r.count(`payonce.checks`))
	require.Less(t, r.a.calls(), 60)
	require.Equal(t, []string{"failure T1", "expired ORD-1"}, r.told())
	require.Equal(t, []string{"declaration declared", "check accepted", "payment expired"}, r.story("ORD-1"))
}

func TestAPaymentThatAWebhookSettledIsNotPolled(t *testing.T) {
	t.Parallel()
	r := newRig(t, shortWindow)
	r.expect("T1", "ORD-1", 5000)
	r.deliver(paid("T1", "the provider's own reference"))
	r.Advance(time.Hour)

	require.Zero(t, r.a.calls())
	require.Zero(t, r.count(`payonce.checks`))
	require.Equal(t, []string{"ORD-1"}, r.strings(`SELECT reference FROM credits`))
	require.Empty(t, r.told())
}

func TestAnOrderExpiresOnceWhenItsLastAttemptLapsesAndCanStillBePaid(t *testing.T) {
	t.Parallel()
	r := newRig(t, shortWindow)
	r.expect("T1", "ORD-1", 5000)
	r.Advance(30 * time.Second)
	r.expect("T2", "ORD-1", 5000)
	r.Advance(59 * time.Second)
	require.Empty(t, r.told())
	r.Advance(time.Second)
	require.Equal(t, []string{"expired ORD-1"}, r.told())

	r.expect("T3", "ORD-1", 5000)
	r.Advance(2 * time.Minute)
	r.a.set("T1", "", sdk.StatusSucceeded, 5000)
	r.Advance(2 * time.Minute)

	require.Equal(t, []string{"expired ORD-1"}, r.told())
	require.Equal(t, []string{"T1"}, r.credited())
}

func TestAnOrderWithMoneyOnItDoesNotExpire(t *testing.T) {
	t.Parallel()
	r := newRig(t, shortWindow)
	r.expect("T1", "credited", 5000)
	r.expect("T2", "held", 9000)
	for id, reference := range map[string]string{"T3": "credited", "T4": "held"} {
		require.NoError(t, r.Client.Expect(t.Context(), sdk.Declaration{Account: "b", TransactionID: id, Reference: reference, Amount: sdk.XOF(5000)}))
	}
	require.Equal(t, 200, send(r.Client, "b", paid("T3", "credited")))
	require.Equal(t, 200, send(r.Client, "b", hook{id: "T4", amount: "100", status: sdk.StatusSucceeded}))
	r.Advance(2 * time.Minute)

	require.Equal(t, []string{"held amount_differs"}, r.told())
}

func TestPollingByReferenceSeesASecondPayment(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.expect("", "ORD-1", 5000)
	r.a.set("T0", "ORD-1", sdk.StatusFailed, 0)
	r.Advance(10 * time.Second)
	r.a.set("T1", "ORD-1", sdk.StatusSucceeded, 5000)
	r.Advance(time.Minute)
	r.a.set("T2", "ORD-1", sdk.StatusSucceeded, 5000)
	r.Advance(time.Hour)

	require.Equal(t, []string{"T1"}, r.credited())
	require.Equal(t, "T2", r.onlyCase(sdk.CaseHeld, sdk.ReasonOrderAlreadyPaid).TransactionID)
	require.Equal(t, 4, r.a.calls())
	require.Zero(t, r.count(`payonce.checks`))
}

func TestDeclaringAReferenceAgainOpensANewWindow(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.expect("", "ORD-1", 5000)
	r.jump(31 * 24 * time.Hour)
	require.Zero(t, r.count(`payonce.checks`))

	r.expect("", "ORD-1", 5000)
	r.Advance(time.Minute)
	r.a.set("T1", "ORD-1", sdk.StatusSucceeded, 5000)
	r.Advance(10 * time.Second)
	require.Equal(t, []string{"T1"}, r.credited())
}

func TestPastPaymentsCreditNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.settle(paid("live", "ORD-0"))
	r.deliver(paid("waiting", ""))
	past := []sdk.PastPayment{
		{Account: "a", TransactionID: "T1", Reference: "ORD-1", Amount: new(sdk.XOF(5000))},
		{Account: "a", TransactionID: "T1", Reference: "ORD-1"},
		{Account: "a", Reference: "ORD-2"},
		{Account: "a", TransactionID: "live", Reference: "ORD-0"},
		{Account: "a", TransactionID: "waiting", Reference: "ORD-3"},
	}
	for _, want := range []int{3, 0} {
		marked, err := r.Client.MarkSettled(t.Context(), past)
		require.NoError(t, err)
		require.Equal(t, want, marked)
	}
	_, err := r.Client.MarkSettled(t.Context(), []sdk.PastPayment{past[0], {Account: "a"}})
	require.ErrorContains(t, err, "past payment 1: invalid: PastPayment.TransactionID is required")

	r.settle(paid("T1", "ORD-1"), failed("T1", "ORD-1"), hook{id: "T1"}, paid("T2", "ORD-2"), paid("T3", "ORD-1"))

	require.Equal(t, []string{"live"}, r.credited())
	require.Equal(t, []string{"held order_already_paid", "held order_already_paid"}, r.told())
	require.Equal(t, sdk.SourceImport, r.payment("T1").Source)
}

func TestAPastPaymentWhoseHandlerDiedCannotBeRetried(t *testing.T) {
	t.Parallel()
	r := newRig(t, onSuccess(func(context.Context, *sdk.Tx, sdk.Payment) error { return sdk.Permanent(errors.New("already paid")) }))
	r.settle(paid("T1", "ORD-1"))
	require.Equal(t, sdk.ReasonHandlerFailed, r.payment("T1").Reason)

	marked, err := r.Client.MarkSettled(t.Context(), []sdk.PastPayment{{Account: "a", TransactionID: "T1"}})

	require.NoError(t, err)
	require.Equal(t, 1, marked)
	require.Empty(t, r.cases())
	require.Equal(t, sdk.StateCredited, r.payment("T1").State)
}
