package audit

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/pgtest"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

func TestAnEntryIsReadAsItWasLogged(t *testing.T) {
	t.Parallel()
	ctx, pool := t.Context(), pgtest.NewPool(t, 1, pg.ForSDK)
	entry := Entry{
		Subject: rules.Subject{AccountKey: "key", Account: "name", TransactionID: "T1", Reference: "R"},
		At:      time.Date(2026, time.March, 10, 12, 0, 0, 0, time.UTC), Kind: paytype.EventDecision, Verdict: paytype.VerdictDismissed,
		Detail: `l'été \ ? $1 @actor payonce.cases`, Actor: "support", Requests: 1,
	}
	require.NoError(t, Log(ctx, pool, entry))
	got, err := Get(ctx, pool, 1)
	require.NoError(t, err)
	got.At = got.At.UTC()
	require.Equal(t, entry, got)
}
