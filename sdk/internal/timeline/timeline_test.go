package timeline

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/stage/stagetest"
	"github.com/payonce/payonce/sdk/paytype"
)

func TestANameLeadsToItsWholeOrderAndNoOther(t *testing.T) {
	t.Parallel()
	ctx, in := t.Context(), stagetest.New(t, accounts.Account{Name: "second", Merchant: "ours"})
	in.Claim("ours", "T1", "R", paytype.StatusFailed)
	in.Claim("ours", "T2", "R", paytype.StatusSucceeded)
	in.Claim("second", "T2", "other", paytype.StatusSucceeded)
	in.Claim("theirs", "T3", "R", paytype.StatusSucceeded)
	for _, c := range []struct {
		name      string
		merchants []string
		want      []string
		oneOrder  bool
	}{
		{"T1", nil, []string{"ours T1", "ours T2"}, true},
		{"R", []string{"ours"}, []string{"ours T1", "ours T2"}, true},
		{"R", nil, []string{"ours T1", "ours T2", "theirs T3"}, false},
		{"T2", nil, []string{"ours T1", "ours T2", "second T2"}, false},
		{"T3", []string{"ours"}, nil, true},
	} {
		scope, err := accounts.List(ctx, in.Pool, accounts.Scope{Merchants: c.merchants})
		require.NoError(t, err)
		timeline, err := Read(ctx, in.Pool, scope, c.name, in.Now())
		require.NoError(t, err)
		var paid, logged []string
		for _, p := range timeline.Payments {
			paid = append(paid, p.Account+" "+p.TransactionID)
		}
		for _, e := range timeline.Entries {
			logged = append(logged, e.Account+" "+e.TransactionID)
		}
		require.ElementsMatch(t, c.want, paid, c)
		require.ElementsMatch(t, c.want, logged, c)
		require.Equal(t, c.oneOrder, timeline.Order != nil, c)
	}
}
