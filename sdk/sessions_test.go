package sdk_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

func TestSessionsBelongToASecretAndExpire(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t), t.Context()
	open := func(secret string, lifetime time.Duration) *sdk.Sessions {
		sessions, err := r.Client.Sessions(secret+" is a long secret", lifetime)
		require.NoError(t, err)
		return sessions
	}
	_, err := r.Client.Sessions("short", time.Hour)
	require.ErrorIs(t, err, sdk.ErrInvalid)
	ours, theirs := open("ours", time.Hour), open("theirs", time.Hour)
	token, err := ours.Start(ctx, "support")
	require.NoError(t, err)
	holder := func(sessions *sdk.Sessions) string {
		name, _, err := sessions.Holder(ctx, token)
		require.NoError(t, err)
		return name
	}

	require.NoError(t, theirs.EndAllExcept(ctx))
	r.Clock.Add(time.Minute)
	require.Equal(t, []string{"support", "", ""}, []string{holder(ours), holder(theirs), holder(open("ours", time.Minute))})
	r.Clock.Add(time.Hour)
	require.Empty(t, holder(open("ours", 8*time.Hour)), "a longer lifetime brings none back")

	_, err = theirs.Start(ctx, "cashier")
	require.NoError(t, err)
	var kept string
	require.NoError(t, r.DB.QueryRowContext(ctx, `SELECT string_agg(holder, ',') FROM payonce.sessions`).Scan(&kept))
	require.Equal(t, "cashier", kept)
}
