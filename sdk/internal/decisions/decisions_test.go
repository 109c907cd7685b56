package decisions

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/internal/pgtest"
	"github.com/payonce/payonce/sdk/internal/stage"
	"github.com/payonce/payonce/sdk/internal/stage/stagetest"
	"github.com/payonce/payonce/sdk/paytype"
)

// rulingOnOnlyCase is a decision by someone who may act on "ours".
func rulingOnOnlyCase(t *testing.T, in stagetest.Installation) Ruling {
	t.Helper()
	ids := pgtest.Strings(t, in.Pool, `SELECT id FROM payonce.cases WHERE closed_at IS NULL`)
	require.Len(t, ids, 1)
	return Ruling{Decision: stage.Decision{By: "support", Why: "checked"}, CaseID: ids[0], AccountKeys: []string{"ours"}}
}

func successJobs(t *testing.T, in stagetest.Installation) []string {
	t.Helper()
	return pgtest.Strings(t, in.Pool, `SELECT transaction_id FROM payonce.jobs WHERE kind = 'success'`)
}

func TestAReopenedCaseHasANewID(t *testing.T) {
	t.Parallel()
	ctx, in := t.Context(), stagetest.New(t)
	desk, p := Desk{Env: in.Env, Pool: in.Pool}, in.Settle("ours", "T1", "R", paytype.StateHeld, paytype.ReasonUndeclared)
	first := rulingOnOnlyCase(t, in)
	require.NoError(t, desk.Dismiss(ctx, first))
	require.Equal(t, paytype.StateDismissed, in.Payment(p.Subject).State)

	require.NoError(t, desk.Reopen(ctx, first))
	require.Equal(t, paytype.StateHeld, in.Payment(p.Subject).State)
	require.NotEqual(t, first.CaseID, rulingOnOnlyCase(t, in).CaseID)
	require.ErrorIs(t, desk.Reopen(ctx, first), paytype.ErrCaseNotFound)
	require.ErrorIs(t, desk.Release(ctx, first, Supplement{}), paytype.ErrCaseNotFound)
	require.Empty(t, successJobs(t, in))
}

func TestARefusedDecisionLeavesTheCaseOpenAndAReleaseCountsOnce(t *testing.T) {
	t.Parallel()
	ctx, in := t.Context(), stagetest.New(t)
	desk := Desk{Env: in.Env, Pool: in.Pool}
	in.Settle("ours", "T1", "R", paytype.StateHeld, paytype.ReasonUndeclared)
	ruling := rulingOnOnlyCase(t, in)
	stranger := ruling
	stranger.AccountKeys = []string{"theirs"}

	require.ErrorIs(t, desk.Release(ctx, stranger, Supplement{}), paytype.ErrCaseNotFound)
	require.ErrorContains(t, desk.Retry(ctx, ruling), "cannot be retried")
	require.ErrorContains(t, desk.Release(ctx, ruling, Supplement{Amount: &paytype.Money{Minor: 9000, Currency: "XOF"}}), "differs from the payment's")
	require.ErrorContains(t, desk.Release(ctx, ruling, Supplement{TransactionID: "T2"}), "differs from the payment's")

	require.NoError(t, desk.Release(ctx, ruling, Supplement{}))
	require.ErrorIs(t, desk.Release(ctx, ruling, Supplement{}), paytype.ErrCaseNotFound)
	require.ErrorContains(t, desk.Reopen(ctx, ruling), "only a dismissal can be undone")
	require.Equal(t, []string{"T1"}, successJobs(t, in))
	require.Equal(t, []string{"support released checked"},
		pgtest.Strings(t, in.Pool, `SELECT concat_ws(' ', actor, verdict, detail) FROM payonce.audit_log WHERE kind = 'decision'`))
}

func TestAdoptingEndsAHoldAndRunsNoHandler(t *testing.T) {
	t.Parallel()
	in := stagetest.New(t)
	in.Settle("ours", "held", "R1", paytype.StateHeld, paytype.ReasonUndeclared)
	var past []PastPayment
	for _, ref := range []paytype.Ref{{TransactionID: "held", Reference: "R1"}, {TransactionID: "new", Reference: "R2"}, {Reference: "R3"}} {
		past = append(past, PastPayment{Account: "ours", Transaction: paytype.Transaction{Ref: ref, Status: paytype.StatusSucceeded}})
	}
	for _, want := range []int{3, 0} {
		adopted, err := Desk{Env: in.Env, Pool: in.Pool}.Adopt(t.Context(), past)
		require.NoError(t, err)
		require.Equal(t, want, adopted)
	}
	require.Equal(t, []string{"R1", "R2", "R3"}, pgtest.Strings(t, in.Pool, `SELECT reference FROM payonce.orders WHERE paid ORDER BY 1`))
	require.Empty(t, pgtest.Strings(t, in.Pool, `SELECT id FROM payonce.cases`))
	require.Empty(t, successJobs(t, in))
}
