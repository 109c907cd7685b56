package sdk_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/internal/scratch"
	"github.com/payonce/payonce/sdk"
)

var errNoStock = sdk.Permanent(errors.New("no stock"))

// hearingOfCases makes OnCase the only handler that tells.
func hearingOfCases(r *rig) {
	r.worker.OnHeld, r.worker.OnExpired = nil, nil
	r.worker.OnCase = func(ctx context.Context, tx *sdk.Tx, c sdk.Case) error {
		return tell(ctx, tx, string(c.Kind), c.Merchant+" "+c.TransactionID)
	}
}

// failingForSome fails the handler of "dead-handler" and the task of "dead-task".
func failingForSome(r *rig) {
	r.worker.OnSuccess = func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
		if p.TransactionID == "dead-handler" {
			return errNoStock
		}
		return credit(ctx, tx, p)
	}
	r.worker.Tasks["receipt"] = asynq.HandlerFunc(func(_ context.Context, task *asynq.Task) error {
		if string(task.Payload()) == "dead-task" {
			return errNoStock
		}
		return nil
	})
}

// openEveryKind needs failingForSome. Each case's transaction id says what it is.
func (r *rig) openEveryKind() {
	r.t.Helper()
	r.a.fail(sdk.ErrUnsupported)
	r.a.set("held", "ORD-1", sdk.StatusSucceeded, 5000)
	r.deliver(paid("held", "ORD-1"))
	r.expect("held", "ORD-1", 9000)
	r.settle(paid("dead-handler", ""), paid("dead-task", ""), paid("flagged", "ORD-2"), hook{id: "unconfirmed"}, hook{status: sdk.StatusSucceeded})
	r.expect("flagged", "ORD-2", 9000)
	r.Drain()
	require.Len(r.t, r.cases(), 6)
}

func (r *rig) caseOf(transactionID string) sdk.Case {
	r.t.Helper()
	for _, c := range r.cases() {
		if c.TransactionID == transactionID {
			return c
		}
	}
	require.FailNow(r.t, "no case", transactionID)
	return sdk.Case{}
}

func TestOnCaseHearsOnceOfEachOpening(t *testing.T) {
	t.Parallel()
	r := newRig(t, hearingOfCases, failingForSome)
	r.openEveryKind()
	r.jump(time.Minute)
	require.ElementsMatch(t, []string{
		"held default held", "dead default dead-handler", "dead default dead-task", "flagged default flagged",
		"unconfirmed default unconfirmed", "unreadable default ",
	}, r.told())
	require.Equal(t, "receipt", r.caseOf("dead-task").Work)

	r.exec(`DELETE FROM told`)
	for range 2 {
		require.NoError(t, r.Client.Retry(t.Context(), r.caseOf("dead-task").ID, support))
		r.Drain()
	}
	require.Equal(t, []string{"dead default dead-task", "dead default dead-task"}, r.told())
}

func TestOnCaseDoesNotHearOfItsOwnFailure(t *testing.T) {
	t.Parallel()
	r := newRig(t, failingForSome, func(r *rig) {
		r.worker.OnCase = func(ctx context.Context, tx *sdk.Tx, c sdk.Case) error {
			if c.TransactionID == "dead-handler" {
				return errNoStock
			}
			return tx.Enqueue(ctx, sdk.Task{Type: "receipt", Payload: []byte("dead-task")})
		}
	})
	r.settle(paid("dead-handler", ""), paid("dead-task", ""))

	var dead []string
	for _, c := range r.cases() {
		dead = append(dead, c.Work)
	}
	require.ElementsMatch(t, []string{"success", "case", "receipt", "receipt"}, dead)
}

func TestRunningWorkersHearOnceOfCasesThatOpenedWithoutOnCase(t *testing.T) {
	t.Parallel()
	r := newRig(t, failingForSome, func(r *rig) { r.worker.OnHeld = nil })
	r.openEveryKind()
	require.NoError(t, r.Client.Dismiss(t.Context(), r.caseOf("held").ID, support))

	r.run(r.newWorker(r.open(), r.worker))
	hearingOfCases(r)
	for range 2 {
		// The first worker may take a case's job again, and leave it to their next look.
		worker := r.newWorker(r.open(), r.worker)
		worker.SetAnnounceInterval(50 * time.Millisecond)
		r.run(worker)
	}
	r.await(5, `(SELECT DISTINCT what, about FROM told) heard`)
	r.await(0, `payonce.jobs WHERE kind = 'case'`)
	require.Len(t, r.told(), 5)
}

func TestAnUnreadableWebhookThatIsNeverConfirmedIsOneCase(t *testing.T) {
	t.Parallel()
	for name, decide := range map[string]func(*rig, string) error{
		"release": func(r *rig, id string) error {
			return r.Client.Release(r.t.Context(), id, sdk.Release{Decision: support, Amount: new(sdk.XOF(5000))})
		},
		"reprocess": func(r *rig, id string) error {
			r.a.fixParser()
			return r.Client.Reprocess(r.t.Context(), id, support)
		},
		"dismiss": func(r *rig, id string) error { return r.Client.Dismiss(r.t.Context(), id, support) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, hearingOfCases)
			unreadable := hook{id: "T1", ref: "ORD-1", status: sdk.StatusSucceeded, amount: "five thousand"}
			r.a.fail(sdk.ErrUnavailable)
			r.settle(unreadable)
			first := r.onlyCase(sdk.CaseUnreadable, "")

			r.a.fail(sdk.ErrUnsupported)
			r.jump(time.Hour)
			r.settle(unreadable)
			one := r.onlyCase(sdk.CaseUnconfirmed, sdk.ReasonNeverConfirmed)
			require.Equal(t, first.ID, one.ID)
			require.Contains(t, one.Detail, "five thousand")
			asUnreadable, err := r.Client.Cases(t.Context(), sdk.CaseQuery{Kind: sdk.CaseUnreadable})
			require.NoError(t, err)
			require.Equal(t, []sdk.Case{one}, asUnreadable.Items)

			require.NoError(t, decide(r, one.ID))
			r.Drain()
			require.Empty(t, r.cases())
			told := r.told()
			if name == "reprocess" {
				// Until the webhook is read, the payment waits in a case of its own.
				told = told[:1]
			}
			require.Equal(t, []string{"unreadable default T1"}, told)
			require.Equal(t, name != "dismiss", len(r.credited()) == 1)
		})
	}
}

func TestACaseIDFromBeforeARestoreNamesNoOtherCase(t *testing.T) {
	t.Parallel()
	r := newRig(t, failingForSome, func(r *rig) { r.worker.HoldUndeclared = true })
	require.NoError(t, scratch.BackUp(t.Context(), r.servers.DatabaseURL))
	r.settle(paid("undone", ""), hook{status: sdk.StatusSucceeded})
	before := r.cases()

	require.NoError(t, scratch.Restore(t.Context(), r.servers.DatabaseURL))
	r.Clock.Add(time.Minute)
	r.settle(paid("another", ""), hook{status: sdk.StatusSucceeded})
	require.Len(t, before, 2)
	for _, stale := range before {
		require.ErrorIs(t, r.Client.Dismiss(t.Context(), stale.ID, support), sdk.ErrCaseNotFound)
	}
	require.Subset(t, r.reasons(), []sdk.Reason{sdk.ReasonUndeclared, ""})
}
