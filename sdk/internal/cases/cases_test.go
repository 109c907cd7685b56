package cases

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/internal/audit"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/pgtest"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

var (
	noon    = time.Date(2026, time.March, 10, 12, 0, 0, 0, time.UTC)
	subject = rules.Subject{AccountKey: "k", Account: "k", TransactionID: "T1", Reference: "R"}
)

func listOpen(t *testing.T, q pg.DB) []Case {
	t.Helper()
	open, err := List(t.Context(), q, Filter{AccountKeys: []string{"k"}, Limit: 10})
	require.NoError(t, err)
	return open
}

func onlyOpen(t *testing.T, q pg.DB) Case {
	t.Helper()
	open := listOpen(t, q)
	require.Len(t, open, 1)
	return open[0]
}

func dismiss(t *testing.T, pool *pg.Pool, c Case) (closed bool) {
	t.Helper()
	require.NoError(t, pool.InTx(t.Context(), func(tx *pg.Tx) (err error) {
		closed, err = Close(t.Context(), tx, c, audit.Entry{At: noon, Verdict: paytype.VerdictDismissed})
		return err
	}))
	return closed
}

func fit(t *testing.T, pool *pg.Pool, state paytype.State, reason paytype.Reason) {
	t.Helper()
	p := rules.Payment{ID: 1, Subject: subject, State: state, Reason: reason, ClaimedAt: noon}
	require.NoError(t, pool.InTx(t.Context(), func(tx *pg.Tx) error { return FitPayment(t.Context(), tx, p) }))
}

func TestAFindingOpensOnceUntilItEnds(t *testing.T) {
	t.Parallel()
	ctx, pool := t.Context(), pgtest.NewPool(t, 1, pg.ForSDK)
	find := func(detail string) {
		require.NoError(t, Open(ctx, pool, Case{Subject: subject, Finding: "f", Kind: paytype.CaseDifference, Detail: detail, Since: noon}))
	}
	find("first")
	first := onlyOpen(t, pool)
	find("second")
	require.Equal(t, first.ID, onlyOpen(t, pool).ID)
	require.Equal(t, "second", onlyOpen(t, pool).Detail)

	require.True(t, dismiss(t, pool, first))
	require.False(t, dismiss(t, pool, first))
	require.NoError(t, EndFinding(ctx, pool, "another account", "f"))
	find("third")
	require.Empty(t, listOpen(t, pool), "the dismissal stands while the finding does")

	require.NoError(t, EndFinding(ctx, pool, "k", "f"))
	find("fourth")
	require.NotEqual(t, first.ID, onlyOpen(t, pool).ID)
	require.Equal(t, []string{JobKind, JobKind}, pgtest.Strings(t, pool, `SELECT kind FROM payonce.jobs`), "OnCase hears of each opening")
}

func TestAPaymentsNextReasonIsAnotherCase(t *testing.T) {
	t.Parallel()
	pool := pgtest.NewPool(t, 1, pg.ForSDK)
	fit(t, pool, paytype.StateHeld, paytype.ReasonUndeclared)
	first := onlyOpen(t, pool)
	fit(t, pool, paytype.StateHeld, paytype.ReasonUndeclared)
	require.Equal(t, first.ID, onlyOpen(t, pool).ID)
	_, found, err := Get(t.Context(), pool, []string{"another account"}, first.ID)
	require.NoError(t, err)
	require.False(t, found)

	fit(t, pool, paytype.StateHeld, paytype.ReasonSameMoney)
	require.False(t, dismiss(t, pool, first), "a decision about the first cannot close the second")
	require.NotEqual(t, first.ID, onlyOpen(t, pool).ID)

	fit(t, pool, paytype.StateCredited, "")
	require.Empty(t, listOpen(t, pool))
}

func TestUnreadableWebhooksJoinTheirPaymentsCaseAndOutliveIt(t *testing.T) {
	t.Parallel()
	pool := pgtest.NewPool(t, 1, pg.ForSDK)
	for id := range int64(2) {
		require.NoError(t, Open(t.Context(), pool, Case{Subject: subject, Kind: paytype.CaseUnreadable, WebhookIDs: []int64{id + 1}, Since: noon}))
	}
	first := listOpen(t, pool)[0]

	fit(t, pool, paytype.StateUnconfirmed, paytype.ReasonNeverConfirmed)
	joined := onlyOpen(t, pool)
	require.Equal(t, first.ID, joined.ID)
	require.Equal(t, paytype.CaseUnconfirmed, joined.Kind)
	require.False(t, dismiss(t, pool, first), "whoever read it before has not seen the payment")

	fit(t, pool, paytype.StateCredited, "")
	require.Equal(t, paytype.CaseUnreadable, onlyOpen(t, pool).Kind)
	require.Equal(t, []int64{1, 2}, onlyOpen(t, pool).WebhookIDs)
}

func TestOnlyTheCaseOfARestoreHasItsTime(t *testing.T) {
	at := noon.Add(123456 * time.Microsecond)
	require.Equal(t, at, Case{Finding: RestoreKey(at.In(time.FixedZone("Lagos", 3600)))}.RestoredAt())
	require.Zero(t, Case{Finding: "payee:x"}.RestoredAt())
}
