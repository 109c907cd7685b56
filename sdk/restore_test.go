package sdk_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/internal/scratch"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/sdktest"
)

// restoreUnderATask restores a backup while a task from after it is running, and
// gives the task's id to the job of payment T2. That task's worker runs no handlers.
func restoreUnderATask(t *testing.T) (r *rig, endTask func()) {
	r = newRig(t)
	require.NoError(t, scratch.BackUp(t.Context(), r.servers.DatabaseURL))
	r.deliver(paid("undone", ""))
	require.NoError(t, r.newWorker(r.Client, sdk.WorkerConfig{RedisURL: r.worker.RedisURL, OnSuccess: credit}).Drain(t.Context()))
	taskID := r.strings(`SELECT id FROM payonce.jobs`)

	entered, release := make(chan struct{}), make(chan struct{})
	stop := r.runWithShortLease(r.Client, sdk.WorkerConfig{RedisURL: r.worker.RedisURL, Tasks: map[string]asynq.Handler{
		"receipt": asynq.HandlerFunc(func(context.Context, *asynq.Task) error {
			close(entered)
			<-release
			return nil
		}),
	}})
	endTask = sync.OnceFunc(func() {
		close(release)
		stop()
	})
	t.Cleanup(endTask)
	receive(t, entered)

	require.NoError(t, scratch.Restore(t.Context(), r.servers.DatabaseURL))
	r.await(1, `payonce.cases`)
	r.deliver(paid("T2", ""), paid("T1", ""))
	require.Equal(t, taskID, r.strings(`SELECT id FROM payonce.jobs WHERE transaction_id = 'T2'`))
	return r, endTask
}

func TestATaskFromBeforeARestoreCompletesNoOtherJob(t *testing.T) {
	t.Parallel()
	r, endTask := restoreUnderATask(t)
	endTask()
	r.Drain()
	require.ElementsMatch(t, []string{"T1", "T2"}, r.credited())
}

func TestATaskFromBeforeARestoreRenewsNoOtherJobsLease(t *testing.T) {
	t.Parallel()
	r, _ := restoreUnderATask(t)
	r.exec(`UPDATE payonce.jobs SET state = 'running', lease = 'of a vanished worker', leased_at = now() WHERE transaction_id = 'T2'`)
	r.await(1, `payonce.jobs WHERE transaction_id = 'T2' AND state = 'waiting' AND losses = 1`)
}

func TestTasksInABackupAreSentAgainAndLaterOnesStillRun(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	// Nobody serves this worker's tasks, so they stay in Redis.
	piling := r.newWorker(r.Client, r.worker)
	piling.MountTasks(asynq.NewServeMux())
	queueTask := func(id string) {
		stop := r.run(piling)
		r.deliver(paid(id, ""))
		r.await(1, `payonce.jobs WHERE kind = 'task' AND state = 'queued' AND transaction_id = '`+id+`'`)
		stop()
	}
	queueTask("kept")
	require.NoError(t, scratch.BackUp(t.Context(), r.servers.DatabaseURL))
	require.NoError(t, r.redis().FlushDB(t.Context()).Err())
	queueTask("undone")

	require.NoError(t, scratch.Restore(t.Context(), r.servers.DatabaseURL))
	r.deliver(paid("T1", ""), paid("T2", ""))
	r.runWithShortLease(r.Client, r.worker)
	r.await(0, `payonce.jobs`)
	require.ElementsMatch(t, []string{"kept", "T1", "T2"}, r.credited())
	require.Len(t, r.tasksRun(), 4)
}

func TestWorkersFromBeforeAndAfterANewInstallationIDShareTheWork(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.runWithShortLease(r.Client, r.worker)
	r.exec(`UPDATE payonce.installation SET id = 'restored'`)
	r.runWithShortLease(r.open(), r.worker)
	for i := range 20 {
		r.deliver(paid(fmt.Sprint("T", i), ""))
	}
	r.await(0, `payonce.jobs`)
	require.Len(t, r.credited(), 20)
	require.Len(t, r.tasksRun(), 20)
}

func TestARestoreIsToldAndLoosensNothing(t *testing.T) {
	t.Parallel()
	r, _ := newTill(t, byDefault)
	started := time.Now()
	require.NoError(t, scratch.BackUp(t.Context(), r.servers.DatabaseURL))
	link := r.start(checkoutOf(5000))
	later := r.open(func(c *sdk.Config) {
		c.PublicURL, c.Accounts = "", []sdk.Account{{Name: "new", Merchant: "tenant", Provider: r.b, HoldUndeclared: true}}
	})

	for range 2 {
		require.NoError(t, scratch.Restore(t.Context(), r.servers.DatabaseURL))
		r.deliver(paid(link.TransactionID, link.Reference))
		require.Equal(t, 200, send(later, "new", paid("T2", "")))
		r.await(1, `payonce.accounts WHERE key = 'new'`)
		r.await(1, `payonce.installation WHERE restored_at IS NOT NULL`)
		r.open()
		r.Drain()

		require.Empty(t, r.credited())
		require.ElementsMatch(t, []sdk.Reason{sdk.ReasonUndeclared, sdk.ReasonUndeclared}, slices.DeleteFunc(r.reasons(), func(reason sdk.Reason) bool { return reason == sdk.ReasonRestored }))
		require.Len(t, r.restores(sdk.CaseQuery{Account: "a"}), 1)
		restored := r.restores(sdk.CaseQuery{})[0]
		require.False(t, restored.Since.After(started.Add(time.Minute)) || restored.Until.Before(started), "%+v", restored)
		require.True(t, r.caseAbout(link.TransactionID).LostAttempt)
		require.False(t, r.caseAbout("T2").LostAttempt)
		require.Contains(t, restored.Detail, "record its refunds again")
		require.NoError(t, r.Client.Dismiss(t.Context(), restored.ID, support))
	}
}

func (r *rig) restores(q sdk.CaseQuery) []sdk.Case {
	r.t.Helper()
	q.Reason = sdk.ReasonRestored
	page, err := r.Client.Cases(r.t.Context(), q)
	require.NoError(r.t, err)
	return page.Items
}

func (r *rig) caseAbout(id string) sdk.Case {
	r.t.Helper()
	cases := slices.DeleteFunc(r.cases(), func(c sdk.Case) bool { return c.TransactionID != id })
	require.Len(r.t, cases, 1)
	return cases[0]
}

func TestEachMerchantHasItsOwnCaseOfARestore(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) {
		r.config.Accounts = append(r.config.Accounts, sdk.Account{Name: "c", Merchant: "rival", Provider: &stub{}})
		r.worker.OnCase = func(ctx context.Context, tx *sdk.Tx, c sdk.Case) error { return tell(ctx, tx, "case of", c.Merchant) }
	})
	require.NoError(t, scratch.BackUp(t.Context(), r.servers.DatabaseURL))
	require.NoError(t, scratch.Restore(t.Context(), r.servers.DatabaseURL))
	r.open()
	r.open(func(c *sdk.Config) {
		c.Accounts = []sdk.Account{{Name: "d", Merchant: "forgotten", Provider: &stub{}}, {Name: "e", Merchant: "rival", Provider: &stub{}}}
	})
	r.Drain()
	require.ElementsMatch(t, []string{"case of ", "case of default", "case of rival", "case of forgotten"}, r.told())

	for _, account := range []string{"a", "b"} {
		ours := r.restores(sdk.CaseQuery{Account: account})
		require.Len(t, ours, 1)
		require.Equal(t, sdk.DefaultMerchant, ours[0].Merchant)
		counts, err := r.Client.CountCases(t.Context(), sdk.Scope{}, account)
		require.NoError(t, err)
		require.Equal(t, map[sdk.CaseKind]int{sdk.CaseFlagged: 1}, counts)
	}
	rival := sdk.Decision{By: "rival", Why: "reconciled", Scope: sdk.OnlyMerchants("rival")}
	whole, theirs := r.restores(sdk.CaseQuery{})[0], r.restores(sdk.CaseQuery{Scope: rival.Scope})
	require.Len(t, theirs, 1)
	require.ErrorIs(t, r.Client.Dismiss(t.Context(), whole.ID, rival), sdk.ErrCaseNotFound)
	require.NoError(t, r.Client.Dismiss(t.Context(), theirs[0].ID, rival))
	require.Len(t, r.cases(), 3)

	r.jump(time.Minute)
	require.NoError(t, r.Client.Dismiss(t.Context(), whole.ID, support))
	require.Empty(t, r.cases())
	require.NoError(t, r.Client.Reopen(t.Context(), whole.ID, support))
	require.Len(t, r.cases(), 3)
	require.Empty(t, r.restores(sdk.CaseQuery{Scope: rival.Scope}))
}

func TestARestoreIsToldByTheNextProcessToStart(t *testing.T) {
	t.Parallel()
	config := sdk.Config{DatabaseURL: sdktest.NewServers(t).DatabaseURL, Accounts: []sdk.Account{{Name: "a", Provider: &stub{}}}}
	cases := func() []sdk.Case {
		client, err := sdk.Open(t.Context(), config)
		require.NoError(t, err)
		defer client.Close()
		page, err := client.Cases(t.Context(), sdk.CaseQuery{Scope: sdk.OnlyMerchants(sdk.DefaultMerchant)})
		require.NoError(t, err)
		return page.Items
	}
	require.Empty(t, cases())
	require.NoError(t, scratch.BackUp(t.Context(), config.DatabaseURL))
	require.Empty(t, cases())
	require.NoError(t, scratch.Restore(t.Context(), config.DatabaseURL))
	require.Len(t, cases(), 1)
	require.Len(t, cases(), 1)
}

func TestASnapshotOfTheDiskIsToldByARunningProcess(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.exec(`UPDATE payonce.installation SET alive_at = alive_at - interval '1 hour'`)
	r.await(1, `payonce.installation WHERE restored_at IS NOT NULL`)
	restored := r.caseFor(sdk.ReasonRestored)
	require.GreaterOrEqual(t, restored.Until.Sub(restored.Since), time.Hour)
}
