package sdk_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

const day = 24 * time.Hour

func TestTheTimelineIsFoundByIDReferenceOrReceipt(t *testing.T) {
	t.Parallel()
	var tried bool
	r := newRig(t, onSuccess(func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
		if !tried {
			tried = true
			return errors.New("no stock")
		}
		return credit(ctx, tx, p)
	}), func(r *rig) { r.config.Accounts[1].Merchant = "other" })
	r.expect("T1", "ORD-1", 9000)
	r.Advance(time.Minute)
	require.Equal(t, 401, send(r.Client, "a", hook{id: "T1", auth: "forged"}))
	r.deliver(paid("T1", ""), paid("T1", ""))
	r.Drain()
	r.release(r.cases()[0])
	r.Advance(time.Minute)
	require.Equal(t, 200, send(r.Client, "b", paid("T9", "ORD-1")))

	for _, name := range []string{"T1", "R-T1"} {
		require.Equal(t, []string{
			"declaration declared", "check not_found", "webhook not_authentic", "webhook accepted", "webhook duplicate",
			"payment held", "decision released", "attempt failed", "payment credited", "task done",
		}, r.story(name), name)
	}
	events := r.timeline("T1").Events
	require.Equal(t, "not authentic: wrong signature", events[2].Detail)
	require.Equal(t, "support-1", events[6].By)
	require.Equal(t, "success: attempt 1: no stock", events[7].Detail)

	require.Len(t, r.timeline("ORD-1").Payments, 2)
	scoped, err := r.Client.Timeline(t.Context(), sdk.TimelineQuery{Search: "ORD-1", Scope: sdk.OnlyMerchants("other")})
	require.NoError(t, err)
	require.Equal(t, r.timeline("T9"), scoped)
	require.Equal(t, []string{"webhook accepted", "attempt waiting"}, r.story("T9"))
	require.Empty(t, r.story("ORD"))
}

func TestATimelineKeepsToTheOrderThatWasNamed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	require.Equal(t, 200, send(r.Client, "b", paid("77", "PAID")))
	r.expect("77", "SAME-ID", 5000)
	r.expect("T2", "R-77", 5000)

	require.Len(t, r.timeline("PAID").Payments, 1)
	for _, unpaid := range []string{"SAME-ID", "R-77"} {
		require.Equal(t, []string{unpaid}, r.timeline(unpaid).Orders)
		require.Empty(t, r.timeline(unpaid).Payments, unpaid)
		require.Equal(t, []string{"declaration declared", "check waiting"}, r.story(unpaid))
	}
	require.Equal(t, []string{"R-77"}, r.timeline("T2").Orders)
	require.Equal(t, []string{"PAID", "SAME-ID"}, r.timeline("77").Orders)
}

func TestListsFilterAndPage(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) { r.config.Accounts[1].Merchant = "other" })
	start := r.Clock.Now()
	r.settle(failed("0", "ORD"), paid("0", "ORD"), paid("1", "ORD"), paid("2", "ORD"), failed("3", ""))
	r.Clock.Add(time.Hour)
	require.Equal(t, 200, send(r.Client, "b", paid("4", "")))

	list := func(q sdk.PaymentQuery) (ids []string) {
		for q.Limit = 2; ; {
			page, err := r.Client.Payments(t.Context(), q)
			require.NoError(t, err)
			for _, p := range page.Items {
				ids = append(ids, p.TransactionID)
			}
			if q.Cursor = page.Next; q.Cursor == "" {
				return ids
			}
		}
	}
	require.Equal(t, []string{"4", "3", "2", "1", "0"}, list(sdk.PaymentQuery{}))
	require.Equal(t, []string{"2", "1"}, list(sdk.PaymentQuery{State: sdk.StateHeld}))
	for state, want := range map[sdk.State]string{sdk.StateCredited: "0", sdk.StateFailed: "3", sdk.StateReceived: "4"} {
		require.Equal(t, []string{want}, list(sdk.PaymentQuery{State: state}))
	}
	require.Equal(t, []string{"4"}, list(sdk.PaymentQuery{Account: "b"}))
	require.Equal(t, []string{"4"}, list(sdk.PaymentQuery{Scope: sdk.OnlyMerchants("other")}))
	require.Equal(t, []string{"4"}, list(sdk.PaymentQuery{From: start.Add(time.Hour)}))
	require.Len(t, list(sdk.PaymentQuery{From: start, Until: start.Add(time.Hour)}), 4)
	require.Empty(t, list(sdk.PaymentQuery{Scope: sdk.OnlyMerchants()}))
	for _, cursor := range []string{"?", base64.RawURLEncoding.EncodeToString([]byte(`{"t":"0000-01-01T00:00:00Z"}`))} {
		_, err := r.Client.Payments(t.Context(), sdk.PaymentQuery{Cursor: cursor})
		require.ErrorIs(t, err, sdk.ErrInvalid)
	}
	accounts, err := r.Client.Accounts(t.Context(), sdk.OnlyMerchants("other"))
	require.NoError(t, err)
	require.Equal(t, []sdk.AccountInfo{{Name: "b", Key: "b", Merchant: "other"}}, accounts)
	_, err = r.Client.Payments(t.Context(), sdk.PaymentQuery{Account: "a", Scope: sdk.OnlyMerchants("other")})
	require.ErrorIs(t, err, sdk.ErrUnknownAccount)

	first, err := r.Client.Cases(t.Context(), sdk.CaseQuery{Limit: 1})
	require.NoError(t, err)
	for _, q := range []sdk.CaseQuery{{Cursor: first.Next}, {Search: "2"}, {Search: r.cases()[1].ID, Kind: sdk.CaseHeld}} {
		page, err := r.Client.Cases(t.Context(), q)
		require.NoError(t, err)
		require.Equal(t, sdk.Page[sdk.Case]{Items: r.cases()[1:]}, page)
	}
}

func TestStatsAndHealth(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Clock.Add(r.Clock.Now().Truncate(day).Add(day).Sub(r.Clock.Now()))
	r.settle(paid("T1", "ORD-1"), paid("T1", "ORD-1"))
	r.Clock.Add(day)
	r.settle(paid("T2", "ORD-1"))
	lastWebhook := r.Clock.Now()
	r.expect("T3", "ORD-3", 100)
	r.a.set("T3", "", sdk.StatusSucceeded, 100)
	r.Advance(time.Minute)
	require.Equal(t, 200, send(r.Client, "b", paid("T4", "")))
	r.Clock.Add(time.Minute)

	stats, err := r.Client.Stats(t.Context(), sdk.StatsQuery{Days: 3})
	require.NoError(t, err)
	today := lastWebhook.UTC()
	require.Equal(t, []sdk.DayStats{
		{Day: today.Add(-2 * day)},
		{Day: today.Add(-day), Payments: 1, Totals: []sdk.Money{sdk.XOF(5000)}},
		{Day: today, Payments: 2, Polled: 1, Totals: []sdk.Money{sdk.XOF(5100)}},
	}, stats[0].Days)
	require.Equal(t, map[sdk.Verdict]int{sdk.VerdictAccepted: 2, sdk.VerdictDuplicate: 1}, stats[0].Webhooks)
	require.True(t, lastWebhook.Equal(stats[0].LastWebhookAt))
	require.Equal(t, map[sdk.CaseKind]int{sdk.CaseHeld: 1}, stats[0].Cases)

	health, err := r.Client.Health(t.Context())
	require.NoError(t, err)
	require.Equal(t, []sdk.Backlog{{Queue: "events", Size: 1, Age: time.Minute}}, health.Backlogs)
	require.Empty(t, health.Workers)
	r.run(r.newWorker(r.Client, r.worker))
	r.await(1, `payonce.workers`)
	health, err = r.Client.Health(t.Context())
	require.NoError(t, err)
	require.ElementsMatch(t, []string{"events", "checks", "task:receipt", "queues"}, health.Workers[0].Queues)
}

func TestSettledHistoryMovesToTheArchiveAndOpenHistoryStays(t *testing.T) {
	t.Parallel()
	r := newRig(t, onReceipt(func(_ context.Context, task *asynq.Task) error {
		if string(task.Payload()) == "dead task" {
			return asynq.SkipRetry
		}
		return nil
	}))
	const old = 520
	answers := atOnce(old, func(i int) int { return send(r.Client, "a", failed(fmt.Sprint(i), "")) })
	require.Equal(t, slices.Repeat([]int{200}, old), answers)
	r.expect("T1", "ORD-1", 5000)
	r.expect("held", "ORD-2", 9000)
	r.settle(paid("T1", "ORD-1"), paid("held", "ORD-2"), paid("dead task", ""), hook{status: sdk.StatusSucceeded})
	r.jump(time.Minute)
	r.Clock.Add(2 * day)
	r.settle(paid("recent", ""))
	r.Clock.Add(89 * day)
	before, cases, rows := r.timeline("T1"), r.cases(), r.count(`payonce.audit_log`)

	// The first move commits, but its worker never hears so.
	client, postgres := r.openBehindProxy()
	lost := postgres.LoseReply("archived_payments")
	stop := r.run(r.newWorker(client, r.worker))
	receive(t, lost)
	stop()
	r.run(r.newWorker(r.Client, r.worker))
	r.await(old+2, `payonce.archived_audit_log`)

	require.Equal(t, old+1, r.count(`payonce.archived_payments`))
	require.Equal(t, rows-old-2, r.count(`payonce.audit_log`))
	require.Equal(t, []string{"dead task", "held", "recent"}, r.strings(`SELECT transaction_id FROM payonce.payments ORDER BY 1`))
	require.Equal(t, before, r.timeline("T1"))
	require.Equal(t, cases, r.cases())

	r.expect("second", "ORD-1", 5000)
	r.deliver(paid("T1", "ORD-1"), failed("T1", "ORD-1"), paid("second", "ORD-1"))
	r.await(1, `told WHERE about = 'order_already_paid'`)
	require.Equal(t, 1, r.count(`credits WHERE reference = 'ORD-1'`))
	require.Zero(t, r.count(`told WHERE about = 'T1'`))

	purged, err := r.Client.Purge(t.Context(), sdk.PurgeOptions{Before: r.Clock.Now()})
	require.NoError(t, err)
	require.EqualValues(t, 2*(old+1)+2, purged, "the recent payment and its webhook go too")
	require.Zero(t, r.payment("T1").Payer)
	require.Equal(t, sdk.XOF(5000), r.payment("T1").Amount)
	require.Nil(t, r.timeline("T1").Events[1].Request.Body)
	require.NotZero(t, r.payment("held").Payer)
}

func TestWorkersPurgeWhenAskedTo(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) { r.worker.ArchiveAfter, r.worker.PurgeAfter = day, 3*day })
	r.settle(paid("old", ""))
	r.Clock.Add(2 * day)
	r.settle(paid("newer", ""))
	r.Clock.Add(2 * day)
	r.run(r.newWorker(r.Client, r.worker))

	r.await(1, `payonce.archived_payments WHERE personal = '' AND transaction_id = 'old'`)
	require.Equal(t, 1, r.count(`payonce.archived_payments WHERE personal <> ''`))
}

func TestPayersAreGoneAtPurgeAfterWhateverArchiveAfterIs(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	r := newRig(t, func(r *rig) { r.worker.PurgeAfter = 30 * day })
	r.settle(paid("old", "O"))
	r.jump(2 * day)
	r.settle(paid("young", "P"))
	r.jump(29 * day)

	r.run(r.newWorker(r.Client, r.worker))
	r.await(1, `payonce.archived_payments WHERE personal = ''`)
	require.Empty(t, r.payment("old").Payer)
	require.Nil(t, r.timeline("old").Events[0].Request.Body)
	require.NotEmpty(t, r.payment("young").Payer)

	_, err := r.Client.Purge(t.Context(), sdk.PurgeOptions{Before: r.Clock.Now()})
	require.NoError(t, err)
	require.Empty(t, r.payment("young").Payer)
}
