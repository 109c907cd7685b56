package sdk_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

func (r *rig) closedCases(q sdk.CaseQuery) []sdk.ClosedCase {
	r.t.Helper()
	var all []sdk.ClosedCase
	for q.Limit = 4; ; {
		page, err := r.Client.ClosedCases(r.t.Context(), q)
		require.NoError(r.t, err)
		if all, q.Cursor = append(all, page.Items...), page.Next; q.Cursor == "" {
			return all
		}
	}
}

// dismissAll gives each case's transaction id as the reason.
func (r *rig) dismissAll() {
	for _, open := range r.cases() {
		require.NoError(r.t, r.Client.Dismiss(r.t.Context(), open.ID, sdk.Decision{By: "support-2", Why: "about " + open.TransactionID}))
	}
	require.Empty(r.t, r.cases())
}

// archiveAll has a worker put away everything that is settled.
func (r *rig) archiveAll() {
	r.Clock.Add(400 * 24 * time.Hour)
	r.Drain()
	r.Clock.Add(400 * 24 * time.Hour)
	stop := r.run(r.newWorker(r.Client, r.worker))
	r.await(0, `payonce.audit_log`)
	stop()
}

func sketch(cases []sdk.Case) (lines []string) {
	for _, c := range cases {
		lines = append(lines, fmt.Sprint(c.Kind, c.TransactionID, c.Reference, c.Reason, c.Detail, c.Work, c.Amount, c.DeclaredAmount, c.Merchant))
	}
	return lines
}

func TestADismissalOfEveryKindCanBeUndone(t *testing.T) {
	t.Parallel()
	for _, archived := range []bool{false, true} {
		t.Run(fmt.Sprint("archived ", archived), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, hearingOfCases, failingForSome)
			r.openEveryKind()
			before, credited := r.cases(), r.credited()
			r.dismissAll()
			if archived {
				r.archiveAll()
			}
			require.Empty(t, r.closedCases(sdk.CaseQuery{Scope: sdk.OnlyMerchants("other")}))
			closed := r.closedCases(sdk.CaseQuery{})
			require.Len(t, closed, len(before))

			r.exec(`DELETE FROM told`)
			for _, c := range closed {
				require.Contains(t, before, c.Case)
				require.Equal(t, "support-2: about "+c.TransactionID, c.By+": "+c.Why)
				require.Empty(t, c.Obstacle, c.ID)
				require.ErrorIs(t, r.Client.Reopen(t.Context(), c.ID, sdk.Decision{By: "x", Why: "y", Scope: sdk.OnlyMerchants("other")}), sdk.ErrCaseNotFound)
				errs := atOnce(3, func(int) error { return r.Client.Reopen(t.Context(), c.ID, support) })
				require.Equal(t, []error{nil}, slices.DeleteFunc(errs, func(err error) bool { return errors.Is(err, sdk.ErrCaseNotFound) }), c.ID)
			}
			r.Drain()
			require.ElementsMatch(t, sketch(before), sketch(r.cases()))
			require.Equal(t, credited, r.credited())
			require.Len(t, r.told(), len(before))
			require.Contains(t, r.story("held"), "decision reopened")
			require.Equal(t, sdk.StateDead, r.payment("dead-handler").State)
			require.Equal(t, []string{"dead-task"}, r.strings(`SELECT convert_from(payload, 'UTF8') FROM payonce.jobs WHERE kind = 'task'`))

			r.release(r.caseOf("held"))
			require.Equal(t, append(credited, "held"), r.credited())
			latest := r.closedCases(sdk.CaseQuery{Search: "ORD-1"})
			require.Equal(t, []sdk.Obstacle{sdk.ObstacleNotDismissed, sdk.ObstacleReopened}, []sdk.Obstacle{latest[0].Obstacle, latest[1].Obstacle})
			require.ErrorIs(t, r.Client.Reopen(t.Context(), latest[0].ID, support), sdk.ErrInvalid)
		})
	}
}

func TestWhatHasChangedSinceADismissalCannotBeReopened(t *testing.T) {
	t.Parallel()
	r := newRig(t, failingForSome)
	r.openEveryKind()
	r.dismissAll()
	r.settle(paid("unconfirmed", ""))
	_, err := r.Client.RecordRefund(t.Context(), sdk.RefundRecord{Decision: support, Account: "a", TransactionID: "held"})
	require.NoError(t, err)
	r.archiveAll()
	_, err = r.Client.Purge(t.Context(), sdk.PurgeOptions{Before: r.Clock.Now()})
	require.NoError(t, err)

	for id, want := range map[string]sdk.Obstacle{"held": sdk.ObstacleRefunded, "unconfirmed": sdk.ObstacleOvertaken, "dead-task": sdk.ObstaclePayloadGone} {
		closed := r.closedCases(sdk.CaseQuery{Search: id})[0]
		require.Equal(t, want, closed.Obstacle)
		require.ErrorContains(t, r.Client.Reopen(t.Context(), closed.ID, support), "cannot be reopened")
	}
	require.Empty(t, r.cases())
}
