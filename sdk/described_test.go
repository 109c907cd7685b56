package sdk_test

import (
	"bytes"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
)

// cameroonian is a stub whose account is in XAF.
type cameroonian struct{ *stub }

func (cameroonian) Describe() paytype.Description {
	return paytype.Description{Currency: "XAF", Warnings: []string{"this account is a sandbox"}}
}

func inCameroon(r *rig) { r.config.Accounts[0].Provider = cameroonian{r.a} }

func TestAnAdaptersWarningsAreLoggedOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, inCameroon)
	var log bytes.Buffer
	client := r.open(func(c *sdk.Config) { c.Logger = slog.New(slog.NewTextHandler(&log, nil)) })
	require.Equal(t, 200, send(client, "a", paid("T1", "")))
	require.Equal(t, 1, strings.Count(log.String(), `msg="this account is a sandbox" account=a`))
}

func TestALocalNameIsTheAccountsCurrencyOrRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, inCameroon)
	ctx := t.Context()
	in := func(unit string) sdk.Money { return sdk.Money{Minor: 25_000, Currency: unit} }
	r.settle(hook{id: "T1", status: sdk.StatusSucceeded})
	open := r.onlyCase(sdk.CaseHeld, sdk.ReasonNoAmount)
	give := func(account string, amount sdk.Money) []error {
		_, err := r.Client.MarkSettled(ctx, []sdk.PastPayment{{Account: account, TransactionID: "past", Amount: &amount}})
		return []error{err, r.Client.Expect(ctx, sdk.Declaration{Account: account, TransactionID: "T2", Reference: "ORD-2", Amount: amount})}
	}

	for _, unit := range []string{"XYZ", "FG", ""} {
		for _, err := range append(give("a", in(unit)), r.Client.Release(ctx, open.ID, sdk.Release{Decision: support, Amount: new(in(unit))})) {
			require.ErrorContains(t, err, "ISO 4217", unit)
		}
	}
	for _, err := range give("b", in("CFA")) {
		require.ErrorIs(t, err, sdk.ErrInvalid, "the account names no currency")
	}

	require.Equal(t, []error{nil, nil}, give("a", in("F CFA")))
	require.NoError(t, r.Client.Release(ctx, open.ID, sdk.Release{Decision: support, Amount: new(in("CFA"))}))
	r.Drain()
	require.Equal(t, []sdk.Money{in("XAF"), in("XAF"), in("XAF")}, []sdk.Money{r.payment("T1").Amount, r.payment("past").Amount, r.timeline("T2").Events[0].Amount})
}

func TestACheckThatTheURLIsReachableIsAnswered(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for _, method := range []string{http.MethodHead, http.MethodOptions} {
		for path, want := range map[string]int{"/a": 200, "/a/notifications": 200, "/nobody": 404} {
			answer := httptest.NewRecorder()
			r.Client.Handler("").ServeHTTP(answer, httptest.NewRequest(method, path, strings.NewReader(paid("T1", "").body())))
			require.Equal(t, want, answer.Code, "%s %s", method, path)
		}
	}
	require.Zero(t, r.count(`payonce.payments`))
}

func TestAFloodOfAuthenticCopiesIsCappedAndCounted(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	receiver, err := sdk.Open(t.Context(), r.config)
	require.NoError(t, err)
	for _, h := range []hook{paid("T1", ""), {id: "T2"}, {status: sdk.StatusSucceeded}} {
		for range 130 {
			require.Equal(t, 200, send(receiver, "a", h))
		}
	}
	require.Equal(t, 300, r.count(`payonce.audit_log WHERE method = 'POST'`))

	r.exec(`TRUNCATE payonce.processed_events`)
	require.Equal(t, 200, send(receiver, "a", paid("T1", "")))
	require.Equal(t, 2, r.count(`payonce.audit_log WHERE verdict = 'accepted'`), "a copy past the cap can still claim")

	require.NoError(t, receiver.Close())
	require.Equal(t, []string{"391"}, r.strings(`SELECT sum(requests) FROM payonce.audit_log`))
	require.Equal(t, 100, r.count(`payonce.cases`), "a count is no case")
}
