package sdk_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

func (r *rig) healthOf(scope sdk.Scope) sdk.Health {
	r.t.Helper()
	health, err := r.Client.HealthOf(r.t.Context(), scope)
	require.NoError(r.t, err)
	return health
}

func (r *rig) forge(account string, n int) {
	for range n {
		require.Equal(r.t, 401, send(r.Client, account, hook{id: "T1", auth: "forged"}))
	}
}

func twoMerchants(r *rig) { r.config.Accounts[1].Merchant = "other" }

func TestAWrongSecretIsToldFromAStrangersForgeries(t *testing.T) {
	t.Parallel()
	r := newRig(t, twoMerchants)
	wrong := func() []sdk.WrongSecret { return r.healthOf(sdk.Scope{}).WrongSecrets }
	for range 3 {
		r.deliver(paid("good", ""))
		r.forge("a", 6)
		require.Empty(t, wrong())
	}
	r.deliver(paid("good", ""))
	r.Clock.Add(time.Minute)
	r.forge("a", 25)
	require.Len(t, wrong(), 1)
	alert := wrong()[0]
	require.WithinDuration(t, r.Clock.Now(), alert.Since, time.Millisecond)
	require.Equal(t, sdk.WrongSecret{Account: "a", Merchant: "default", Refused: 25, Since: alert.Since, LastCause: alert.LastCause}, alert)
	require.Contains(t, alert.LastCause, "wrong signature")
	require.Empty(t, r.healthOf(sdk.OnlyMerchants("other")).WrongSecrets)

	r.deliver(paid("good", ""))
	require.Empty(t, wrong(), "an authentic webhook clears it")
	r.forge("a", 30)
	require.Empty(t, wrong(), "such a run has had a good one after it before")
	r.Clock.Add(15 * time.Minute)
	require.Empty(t, wrong(), "a quiet quarter of an hour proves nothing")
	r.forge("a", 21)
	require.Len(t, wrong(), 1)
	r.Clock.Add(25 * time.Hour)
	require.Empty(t, wrong())
}

func TestOnAQuietAccountAFewRefusalsMustLookLikeTheProviders(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	wrong := func() []sdk.WrongSecret { return r.healthOf(sdk.Scope{}).WrongSecrets }
	refuse := func(id string, n int) {
		for range n {
			require.Equal(t, 401, send(r.Client, "a", hook{id: id, auth: "forged"}))
		}
	}
	refuse("", 6)
	require.Empty(t, wrong(), "a scanner names no payment")
	refuse("T1", 5)
	require.Len(t, wrong(), 1, "nothing has come through all day")

	r.deliver(paid("good", ""))
	r.Clock.Add(time.Hour)
	refuse("made-up", 5)
	refuse("good", 5)
	require.Empty(t, wrong(), "neither an unknown id nor a copy of a good webhook")

	require.NoError(t, r.Client.Expect(t.Context(), sdk.Declaration{Account: "a", TransactionID: "T2", Reference: "ORD-2", Amount: sdk.XOF(500)}))
	refuse("T2", 1)
	require.Len(t, wrong(), 1, "only the provider knows of T2")
}

func TestAMerchantSeesHerOwnHealthAndRefusals(t *testing.T) {
	t.Parallel()
	r := newRig(t, twoMerchants)
	r.deliver(paid("T1", ""), hook{id: "T2"}, hook{id: "T2"}, failed("T3", ""), hook{status: sdk.StatusSucceeded})
	require.Equal(t, 200, send(r.Client, "b", paid("T4", "")))
	r.forge("a", 3)
	r.forge("b", 1)
	require.Equal(t, 404, send(r.Client, "nobody", hook{}))
	r.Clock.Add(time.Hour)

	hers := sdk.OnlyMerchants(sdk.DefaultMerchant)
	health := r.healthOf(hers)
	require.Equal(t, 2, health.Waiting)
	require.Equal(t, time.Hour, health.WaitingFor.Round(time.Second))
	require.False(t, health.Crediting)
	require.Empty(t, health.Backlogs)
	require.Equal(t, 3, r.healthOf(sdk.Scope{}).Waiting)
	require.Empty(t, r.healthOf(sdk.OnlyMerchants("other")).Cases)
	counts, err := r.Client.CountCases(t.Context(), hers, "a")
	require.NoError(t, err)
	require.Equal(t, map[sdk.CaseKind]int{sdk.CaseUnreadable: 1}, counts)

	refused := func(q sdk.WebhookQuery) (accounts []string) {
		for q.Limit = 2; ; {
			page, err := r.Client.RefusedWebhooks(t.Context(), q)
			require.NoError(t, err)
			for _, w := range page.Items {
				accounts = append(accounts, w.Account)
			}
			if q.Cursor = page.Next; q.Cursor == "" {
				return accounts
			}
		}
	}
	require.Equal(t, []string{"", "b", "a", "a", "a"}, refused(sdk.WebhookQuery{}))
	require.Equal(t, []string{"a", "a", "a"}, refused(sdk.WebhookQuery{Scope: hers}))

	r.Drain()
	require.Zero(t, r.healthOf(hers).Waiting)
}

func TestHealthNamesTheWorstFewOfTenThousandAccounts(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.exec(`
		INSERT INTO payonce.accounts (key, name, merchant) SELECT 'k' || n, 'shop-' || n, 'm' || n FROM generate_series(1, 10000) n;
		INSERT INTO payonce.check_gates (account_key, last_error, credentials_refused) SELECT 'k' || n, 'no', n = 7777 FROM generate_series(1, 10000) n;
		INSERT INTO payonce.account_health SELECT 'k' || n, 'no', now() FROM generate_series(1, 10000) n`)
	r.exec(fmt.Sprintf(`
		INSERT INTO payonce.audit_log (at, account_key, account, transaction_id, reference, kind, verdict)
		SELECT to_timestamp(%d), 'k' || n, '', 'T1', '', 'webhook', 'not_authentic'
		FROM generate_series(1, 2000) n, generate_series(1, CASE n WHEN 42 THEN 9 ELSE 5 END); ANALYZE payonce.audit_log`, r.Clock.Now().Unix()))

	h := r.healthOf(sdk.Scope{})
	require.Equal(t, []int{10, 10, 10}, []int{len(h.FailingAccounts), len(h.UnloadedAccounts), len(h.WrongSecrets)})
	require.Equal(t, []int{10000, 10000, 2000}, []int{h.FailingCount, h.UnloadedCount, h.WrongSecretCount})
	require.Equal(t, []string{"shop-7777", "shop-42"}, []string{h.FailingAccounts[0].Account, h.WrongSecrets[0].Account})
}
