package sdk_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

// onlyByID makes the stub a provider that cannot be asked by reference.
type onlyByID struct{ sdk.Provider }

func (p onlyByID) FetchStatus(ctx context.Context, q sdk.StatusQuery) (sdk.Transaction, error) {
	if q.TransactionID == "" {
		return sdk.Transaction{}, sdk.ErrUnsupported
	}
	return p.Provider.FetchStatus(ctx, q)
}

func answersOnlyByID(r *rig) { r.config.Accounts[0].Provider = onlyByID{r.a} }

// startedWith turns the declarations into started attempts of ORD-1.
func (r *rig) startedWith(link string) {
	r.exec(`UPDATE payonce.declarations SET order_reference = 'ORD-1', link = '` + link + `'`)
}

func TestADeclarationOnAnAccountThatIsGoneEndsInACase(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	former := r.open(func(c *sdk.Config) { c.Accounts = []sdk.Account{{Name: "gone", Merchant: "seller", Provider: &stub{}}} })
	require.NoError(t, former.Expect(t.Context(), sdk.Declaration{Account: "gone", TransactionID: "T1", Reference: "ORD-1", Amount: sdk.XOF(5000)}))

	r.jump(24 * time.Hour)
	require.Empty(t, r.cases())
	r.jump(time.Hour)
	open := r.onlyCase(sdk.CaseUnconfirmed, sdk.ReasonNeverConfirmed)
	require.Equal(t, sdk.XOF(5000), open.DeclaredAmount)
	require.Equal(t, []string{"seller"}, r.strings(`SELECT merchant FROM payonce.payments`))

	require.NoError(t, r.Client.Dismiss(t.Context(), open.ID, support))
	r.jump(365 * 24 * time.Hour)
	require.Empty(t, r.cases(), "a dismissed case stays so")
	r.jump(30 * 24 * time.Hour)
	require.Zero(t, r.count(`payonce.checks`))
}

func TestRevokedKeysEndInCasesThatNewKeysSettle(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.expect("lapsed", "ORD-0", 5000)
	r.jump(time.Hour)
	r.a.fail(sdk.ErrCredentials)
	r.expect("abandoned", "ORD-1", 5000)
	r.settle(hook{id: "paid"})
	require.NoError(t, r.Client.RequestCheck(t.Context(), "a", sdk.Ref{TransactionID: "asked"}, support))
	r.jump(23 * time.Hour)
	require.Empty(t, r.cases())
	r.jump(2 * time.Hour)
	require.Equal(t, []string{"abandoned", "asked", "paid"}, r.strings(`SELECT transaction_id FROM payonce.payments WHERE state = 'unconfirmed' ORDER BY 1`))

	r.a.fail(nil)
	r.a.set("paid", "ORD-2", sdk.StatusSucceeded, 5000)
	r.Advance(10 * time.Minute)
	require.Equal(t, []string{"paid"}, r.credited())
	require.Empty(t, r.cases())
	require.Contains(t, r.told(), "expired ORD-1")
	r.jump(30 * 24 * time.Hour)
	require.Zero(t, r.count(`payonce.checks`))
}

func TestAnAnswerAfterAnOutageLeavesAnOlderCaseStanding(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.settle(hook{id: "T1"})
	r.jump(25 * time.Hour)
	r.a.fail(sdk.ErrUnavailable)
	require.NoError(t, r.Client.RequestCheck(t.Context(), "a", sdk.Ref{TransactionID: "T1"}, support))
	r.jump(25 * time.Hour)
	r.a.fail(nil)
	r.jump(time.Hour)

	r.jump(30 * 24 * time.Hour)
	require.Zero(t, r.count(`payonce.checks`))
	r.onlyCase(sdk.CaseUnconfirmed, sdk.ReasonNeverConfirmed)
}

func TestAHintThatNamesOnlyTheOrderGoesThroughItsDeclarations(t *testing.T) {
	t.Parallel()
	r := newRig(t, answersOnlyByID)
	r.expect("abandoned", "ORD-1", 5000)
	r.expect("T1", "ORD-1", 5000)
	r.a.set("T1", "ORD-1", sdk.StatusSucceeded, 5000)
	r.settle(hook{ref: "ORD-1"})
	require.Equal(t, sdk.SourceHint, r.payment("T1").Source)

	r.expect("T2", "ORD-2", 5000)
	r.a.set("T2", "ORD-2", sdk.StatusPending, 0)
	r.settle(hook{ref: "ORD-2"})
	for range 6 {
		r.jump(5 * time.Hour)
	}
	require.Equal(t, "ORD-2", r.onlyCase(sdk.CaseUnconfirmed, sdk.ReasonNeverConfirmed).Reference)
	r.jump(30 * 24 * time.Hour)
	require.Zero(t, r.count(`payonce.checks`))
}

func TestAnOrdersHintThatCameBeforeItsDeclarationLeavesNoCase(t *testing.T) {
	t.Parallel()
	r := newRig(t, answersOnlyByID)
	r.settle(hook{ref: "ORD-1"})
	r.onlyCase(sdk.CaseUnconfirmed, sdk.ReasonNeverConfirmed)
	r.expect("T1", "ORD-1", 5000)
	r.a.set("T1", "ORD-1", sdk.StatusSucceeded, 5000)
	r.Advance(10 * time.Second)

	require.Equal(t, []string{"T1"}, r.credited())
	require.Empty(t, r.cases())
}

func TestAVerdictFromBeforeARestoreLapsesNoOtherAttempt(t *testing.T) {
	t.Parallel()
	r := newRig(t, shortWindow)
	r.expect("T1", "ORD-1", 5000)
	r.a.answerWith(func(ctx context.Context, _ sdk.StatusQuery) (sdk.Transaction, error) {
		// As after a restore, the declaration's id is now another attempt's.
		_, err := r.DB.ExecContext(ctx, `UPDATE payonce.declarations SET transaction_id = 'T2', reference = 'ORD-2'; DELETE FROM payonce.checks`)
		return sdk.Transaction{Status: sdk.StatusPending}, err
	})
	r.jump(2 * time.Minute)

	require.Equal(t, []string{"check pending"}, r.story("T1"))
	require.Empty(t, r.told())
}

func TestAnAttemptThatWasNeverOfferedEndsQuietly(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.expect("", "ORD-1-A", 5000)
	r.startedWith("")
	r.a.set("T1", "ORD-1-A", sdk.StatusPending, 0)
	r.Advance(time.Hour)
	require.Equal(t, 1, r.a.calls())

	r.settle(hook{id: "T1", ref: "ORD-1-A"})
	r.jump(25 * time.Hour)
	require.Empty(t, r.cases())
	r.jump(30 * 24 * time.Hour)
	require.Zero(t, r.count(`payonce.checks`))
}

func TestAWithdrawnAttemptIsPolledSlowly(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.expect("T1", "ORD-1-A", 5000)
	r.startedWith("{}")
	r.exec(`UPDATE payonce.declarations SET withdrawn_at = declared_at`)
	r.Advance(20 * time.Minute)
	require.Less(t, r.a.calls(), 12)

	r.a.set("T1", "ORD-1-A", sdk.StatusSucceeded, 5000)
	r.Advance(10 * time.Minute)
	require.Equal(t, sdk.StateHeld, r.payment("T1").State)
}

func TestQuickPollingEndsWithTheWindowEvenIfTheLinkLivesOn(t *testing.T) {
	t.Parallel()
	r := newRig(t, shortWindow)
	require.NoError(t, r.Client.Expect(t.Context(), sdk.Declaration{
		Account: "a", TransactionID: "T1", Reference: "ORD-1", Amount: sdk.XOF(5000), ExpiresAt: r.Clock.Now().Add(24 * time.Hour),
	}))
	r.Advance(24*time.Hour - time.Second)
	require.Less(t, r.a.calls(), 60)
	require.Empty(t, r.told())
	r.Advance(time.Second)
	require.Equal(t, []string{"expired ORD-1"}, r.told())
}

func TestAStartedAttemptWithoutAnIDIsLeftAloneOnceCredited(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.expect("", "ORD-1-A", 5000)
	r.startedWith("{}")
	r.a.set("T1", "ORD-1-A", sdk.StatusSucceeded, 5000)
	r.Advance(time.Hour)

	require.Equal(t, "ORD-1", r.payment("T1").Reference)
	require.Equal(t, 3, r.a.calls())
}

func TestAnUnconfirmedAttemptIsShownUnderItsOrderAndTakesOneRelease(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.expect("", "ORD-1-A", 5000)
	r.startedWith("{}")
	r.a.fail(sdk.ErrUnavailable)
	r.jump(25 * time.Hour)
	open := r.onlyCase(sdk.CaseUnconfirmed, sdk.ReasonNeverConfirmed)
	require.Equal(t, "ORD-1", open.Reference)

	require.NoError(t, r.Client.Release(t.Context(), open.ID, sdk.Release{Decision: support, Amount: new(sdk.XOF(5000)), TransactionID: "T1"}))
	r.Drain()
	require.Equal(t, []string{"ORD-1"}, r.strings(`SELECT reference FROM credits`))
}

func TestAnAttemptThatIsNotClosedIsAskedAboutDailyFor30Days(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	r := newRig(t)
	for id, status := range map[string]sdk.Status{"late": sdk.StatusPending, "never": sdk.StatusPending, "closed": sdk.StatusFailed} {
		r.expect(id, id, 5000)
		r.a.set(id, id, status, 0)
	}
	r.jump(day)
	before := r.a.calls()
	r.Advance(day + time.Hour)
	require.Equal(t, before+2, r.a.calls())

	r.a.set("late", "late", sdk.StatusSucceeded, 5000)
	r.Advance(40 * day)
	require.Equal(t, []string{"late"}, r.credited())
	require.Equal(t, before+2+29, r.a.calls())
	require.Empty(t, r.cases())
}

func TestDailyPollsThatEndWithNoAnswerAreACaseThatMendingSettles(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	for _, outage := range []error{sdk.ErrCredentials, sdk.ErrUnavailable} {
		r := newRig(t)
		for id, status := range map[string]sdk.Status{"late": sdk.StatusPending, "never": sdk.StatusPending, "closed": sdk.StatusFailed} {
			r.expect(id, id, 5000)
			r.a.set(id, id, status, 0)
		}
		r.jump(60 * time.Hour)
		r.a.set("late", "late", sdk.StatusSucceeded, 5000)
		r.a.fail(outage)
		r.jump(27 * day)
		require.Empty(t, r.cases())
		r.jump(6 * day)
		r.jump(20 * day)
		require.Equal(t, []sdk.Reason{sdk.ReasonNeverConfirmed, sdk.ReasonNeverConfirmed}, r.reasons())

		r.a.fail(nil)
		r.Advance(10 * time.Minute)
		require.Equal(t, []string{"late"}, r.credited())
		require.Empty(t, r.cases())
		require.Zero(t, r.count(`payonce.checks`))
	}
}

func TestAnAttemptThatEndsInAnUnknownWordIsACaseAndNeverUnpaid(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	r := newRig(t)
	r.expect("T1", "O", 5000)
	r.expect("T2", "P", 5000)
	r.a.answerWith(func(_ context.Context, q sdk.StatusQuery) (sdk.Transaction, error) {
		return sdk.Transaction{Ref: q.Ref, Status: sdk.StatusPending, ProviderStatus: "SETTLED_V2", UnknownStatus: true}, nil
	})
	r.jump(time.Hour)
	r.jump(day)
	require.Equal(t, []sdk.Reason{sdk.ReasonUnknownStatus, sdk.ReasonUnknownStatus}, r.reasons())
	require.Contains(t, r.stands(sdk.OrderAttention, "").Attempts[0].Answer.Detail, "SETTLED_V2")
	require.NotContains(t, r.told(), "expired O")

	require.NoError(t, r.Client.Dismiss(t.Context(), r.timeline("P").Cases[0].ID, support))
	r.jump(day)
	r.onlyCase(sdk.CaseUnconfirmed, sdk.ReasonUnknownStatus)

	// An upgrade of the adapter teaches it the word.
	r.a.answerWith(nil)
	r.a.set("T1", "O", sdk.StatusSucceeded, 5000)
	r.jump(day)
	require.Equal(t, []string{"T1"}, r.credited())
	require.Empty(t, r.cases())
}
