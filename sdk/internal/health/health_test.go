package health

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/pgtest"
	"github.com/payonce/payonce/sdk/internal/stage/stagetest"
	"github.com/payonce/payonce/sdk/paytype"
)

func TestAReportKeepsToItsMerchantsAndLeavesOutRetiredAccounts(t *testing.T) {
	t.Parallel()
	ctx, in := t.Context(), stagetest.New(t, accounts.Account{Name: "retired", Merchant: "ours"})
	in.Claim("ours", "T1", "", paytype.StatusSucceeded)
	in.Claim("theirs", "T2", "", paytype.StatusSucceeded)
	in.Settle("theirs", "T3", "", paytype.StateHeld, paytype.ReasonUndeclared)
	require.NoError(t, accounts.Retire(ctx, in.Pool, "retired"))
	pgtest.Exec(t, in.Pool, `INSERT INTO payonce.check_gates (account_key, last_error, credentials_refused) SELECT key, 'down', key = 'theirs' FROM payonce.accounts`)
	read := func(merchants []string) (report Report, failing []string) {
		report, err := (&Reader{Pool: in.Pool, Now: in.Now().Add(time.Minute), Merchants: merchants}).Read(ctx)
		require.NoError(t, err)
		for _, f := range report.Failing.Few {
			failing = append(failing, f.Account.Name)
		}
		return report, failing
	}

	all, failing := read(nil)
	require.Equal(t, []string{"theirs", "ours"}, failing, "refused keys come first")
	require.Equal(t, 2, all.Waiting)
	require.Equal(t, time.Minute, all.WaitingFor)
	require.Equal(t, map[paytype.CaseKind]int{paytype.CaseHeld: 1}, all.Cases)
	require.NotEmpty(t, all.Backlogs)

	ours, failing := read([]string{"ours"})
	require.Equal(t, []string{"ours"}, failing)
	require.Equal(t, 1, ours.Waiting)
	require.Empty(t, ours.Cases)
	require.Empty(t, ours.Backlogs)

	nobody, failing := read([]string{})
	require.Empty(t, failing)
	require.Zero(t, nobody.Waiting)
}
