package health

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/pgtest"
	"github.com/payonce/payonce/sdk/internal/stage/stagetest"
	"github.com/payonce/payonce/sdk/paytype"
)

func diagnosed(t *testing.T, in stagetest.Installation, later time.Duration, merchants ...string) (found []string) {
	t.Helper()
	report, err := (&Reader{Pool: in.Pool, Now: in.Now().Add(later), Merchants: merchants}).Read(t.Context())
	require.NoError(t, err)
	for _, d := range report.Diagnoses.Few {
		found = append(found, d.Row.Topic+" "+d.Account.Merchant)
	}
	return found
}

func TestASuccessEndsOnlyTheFailuresOfItsOwnHost(t *testing.T) {
	t.Parallel()
	in := stagetest.New(t)
	in.Claim("ours", "T1", "", paytype.StatusSucceeded)
	save := func(account, topic, host string, err error) {
		o := accounts.NewOutcome(account, topic, in.Now(), err)
		o.Host = host
		require.NoError(t, accounts.SaveOutcome(t.Context(), in.Pool, o))
	}
	save("ours", accounts.TopicCheckouts, "web", paytype.ErrCredentials)
	save("ours", accounts.TopicKeys, "worker", nil)
	save("theirs", accounts.TopicShop, "worker", paytype.ErrUnavailable)
	save("", accounts.TopicOperator, "worker", paytype.ErrUnavailable)
	require.Equal(t, []string{"checkouts ours", "shop theirs", "operator ", "untested theirs"}, diagnosed(t, in, 0))
	require.Equal(t, []string{"checkouts ours"}, diagnosed(t, in, 0, "ours"))

	save("ours", accounts.TopicKeys, "web", nil)
	require.Equal(t, []string{"retest ours"}, diagnosed(t, in, 0, "ours"), "the keys may still not create payments")
	save("ours", accounts.TopicKeys, "web", paytype.ErrUnavailable)
	save("ours", accounts.TopicCheckouts, "web", nil)
	require.Empty(t, diagnosed(t, in, 0, "ours"))

	for _, err := range []error{paytype.ErrUnavailable, paytype.ErrUnavailable, nil, paytype.ErrUnavailable, paytype.ErrRefused} {
		save("ours", accounts.TopicCheckouts, "web", err)
		require.Empty(t, diagnosed(t, in, 0, "ours"))
	}
	save("ours", accounts.TopicCheckouts, "web", paytype.ErrUnavailable)
	require.Equal(t, []string{"checkouts ours"}, diagnosed(t, in, 0, "ours"))
	save("ours", accounts.TopicKeys, "web", nil)
	require.Equal(t, []string{"checkouts ours"}, diagnosed(t, in, 0, "ours"), "only creation may be down")
}

func TestOneBuyerWhoIsRefusedAgainAndAgainIsNoOutage(t *testing.T) {
	t.Parallel()
	in := stagetest.New(t)
	in.Claim("ours", "T1", "", paytype.StatusSucceeded)
	refuse := func(references ...string) []string {
		for _, reference := range references {
			o := accounts.NewOutcome("ours", accounts.TopicCheckouts, in.Now(), paytype.ErrRefused)
			o.Reference = reference
			require.NoError(t, accounts.SaveOutcome(t.Context(), in.Pool, o))
		}
		return diagnosed(t, in, 0, "ours")
	}
	require.Empty(t, refuse("A", "A", "A", "A", "B"))
	require.Equal(t, []string{"checkouts ours"}, refuse("C"))
}

func TestAStatusCallMayBeAMinuteAheadOfItsWebhook(t *testing.T) {
	t.Parallel()
	in := stagetest.New(t)
	in.Claim("ours", "T1", "", paytype.StatusSucceeded)
	in.Claim("ours", "T2", "", paytype.StatusSucceeded)
	pgtest.Exec(t, in.Pool, `
		UPDATE payonce.audit_log SET kind = 'check', at = at + interval '1 second' WHERE transaction_id = 'T2';
		UPDATE payonce.payments SET source = 'poll' WHERE transaction_id = 'T2'`)
	require.Empty(t, diagnosed(t, in, time.Minute, "ours"))
	require.Equal(t, []string{"webhooks ours"}, diagnosed(t, in, 2*time.Minute, "ours"))
}

func TestManyFailuresOfOneTopicHideNoOther(t *testing.T) {
	t.Parallel()
	keys := Diagnosis{Row: accounts.Outcome{Topic: accounts.TopicKeys, Verdict: paytype.VerdictCredentialsRefused}}
	shop := Diagnosis{Row: accounts.Outcome{Topic: accounts.TopicShop, Verdict: paytype.VerdictUnavailable}}
	untested := Diagnosis{Row: accounts.Outcome{Topic: TopicUntested, Verdict: paytype.VerdictUnsupported}}
	want := Worst[Diagnosis]{Few: append(slices.Repeat([]Diagnosis{keys}, maxNamed-1), shop), Count: 22}
	require.Equal(t, want, worstOfEachTopic(append(slices.Repeat([]Diagnosis{keys}, 20), untested, shop)))
}
