package retention

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/internal/pgtest"
	"github.com/payonce/payonce/sdk/internal/stage/stagetest"
	"github.com/payonce/payonce/sdk/paytype"
)

func TestOnlySettledHistoryIsArchivedAndPurged(t *testing.T) {
	t.Parallel()
	ctx, in := t.Context(), stagetest.New(t)
	in.Settle("ours", "credited", "R1", paytype.StateCredited, "")
	in.Settle("ours", "dismissed", "R2", paytype.StateDismissed, paytype.ReasonUndeclared)
	in.Settle("ours", "flagged", "R3", paytype.StateCredited, paytype.ReasonUndeclared)
	in.Settle("ours", "held", "R4", paytype.StateHeld, paytype.ReasonUndeclared)
	pgtest.Exec(t, in.Pool, `DELETE FROM payonce.jobs`)
	in.Settle("ours", "its order has work", "R5", paytype.StateCredited, "")
	in.Claim("ours", "received", "R5", paytype.StatusSucceeded)
	open := []string{"flagged", "held", "its order has work", "received"}
	ids := func(from string) []string {
		return pgtest.Strings(t, in.Pool, `SELECT DISTINCT transaction_id FROM payonce.`+from+` ORDER BY 1`)
	}

	moved, err := Archive(ctx, in.Pool, in.Now(), nil)
	require.NoError(t, err)
	require.Zero(t, moved, "nothing is old enough")

	later := in.Now().Add(time.Second)
	require.NoError(t, pgtest.Err(Archive(ctx, in.Pool, later, nil)))
	require.Equal(t, open, ids(`payments`))
	require.Equal(t, open, ids(`audit_log`))
	require.Equal(t, []string{"credited", "dismissed"}, ids(`archived_payments WHERE personal <> ''`))
	require.Equal(t, []string{"credited", "dismissed"}, ids(`archived_audit_log WHERE body IS NOT NULL`))

	require.NoError(t, pgtest.Err(Purge(ctx, in.Pool, later, nil)))
	require.Equal(t, []string{"credited", "dismissed"}, ids(`archived_payments WHERE personal = ''`))
	require.Empty(t, ids(`archived_audit_log WHERE body IS NOT NULL`))
	require.Equal(t, open, ids(`payments WHERE personal <> ''`))

	in.Claim("ours", "credited", "R1", paytype.StatusSucceeded)
	require.Equal(t, open, ids(`payments`), "a replay of an archived payment is no new money")
}
