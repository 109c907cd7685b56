package payments_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/internal/payments"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/pgtest"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/stage/stagetest"
	"github.com/payonce/payonce/sdk/paytype"
)

func TestPagesHoldEachTransactionOnceThoughTheirTimesAreEqual(t *testing.T) {
	t.Parallel()
	in := stagetest.New(t)
	in.Claim("ours", "T1", "", paytype.StatusSucceeded)
	require.Equal(t, paytype.StatusSucceeded, in.Claim("ours", "T1", "", paytype.StatusFailed).Status, "a later failure hides no success")
	in.Claim("theirs", "T2", "", paytype.StatusFailed)
	in.Claim("ours", "T3", "", paytype.StatusSucceeded)
	list := func(limit int, keys ...string) (ids []string) {
		filter := payments.Filter{AccountKeys: keys, Limit: limit}
		for range 4 {
			page, err := payments.List(t.Context(), in.Pool, filter)
			require.NoError(t, err)
			for _, p := range page {
				ids = append(ids, p.TransactionID)
				filter.PastTime, filter.PastID = p.ClaimedAt, p.ID
			}
		}
		return ids
	}
	// With more accounts than a page has rows, the statement is another.
	for _, limit := range []int{1, 2} {
		require.Equal(t, []string{"T3", "T2", "T1"}, list(limit, "ours", "theirs"))
	}
	require.Equal(t, []string{"T3", "T1"}, list(2, "ours"))
}

func TestAHintIsShownAsUnconfirmedOnceAndNotAfterItsSuccess(t *testing.T) {
	t.Parallel()
	ctx, in := t.Context(), stagetest.New(t)
	in.Claim("ours", "paid", "", paytype.StatusSucceeded)
	in.Claim("theirs", "hinted", "", paytype.StatusSucceeded)
	for _, id := range []string{"paid", "hinted", "hinted"} {
		p := rules.Payment{Subject: in.Account("ours").Subject(paytype.Ref{TransactionID: id}), Merchant: "ours", Reason: paytype.ReasonNeverConfirmed, ClaimedAt: in.Now()}
		require.NoError(t, in.Pool.InTx(ctx, func(tx *pg.Tx) error { return payments.AddUnconfirmed(ctx, tx, p) }))
	}
	for _, from := range []string{`payments WHERE state = 'unconfirmed'`, `cases`, `jobs WHERE kind = 'held'`} {
		require.Equal(t, []string{"hinted"}, pgtest.Strings(t, in.Pool, `SELECT transaction_id FROM payonce.`+from), from)
	}
}
