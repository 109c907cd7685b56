package reports_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/internal/claim"
	"github.com/payonce/payonce/sdk/internal/reports"
	"github.com/payonce/payonce/sdk/internal/retention"
	"github.com/payonce/payonce/sdk/paytype"
)

// search lists the references of the payments, and then of the attempts in brackets.
func (r rig) search(text string) (found []string) {
	r.t.Helper()
	matches, err := reports.Search(r.t.Context(), r.pool, reports.Query{Text: text, AccountKeys: []string{"a"}, Limit: 3, Narrow: true})
	require.NoError(r.t, err)
	for _, p := range matches.Payments {
		found = append(found, p.Reference)
	}
	for _, attempt := range matches.Attempts {
		found = append(found, "["+attempt.Reference+"]")
	}
	return found
}

// requireFound checks a search before and after a refresh.
func (r rig) requireFound(text string, want ...string) {
	r.t.Helper()
	for range 2 {
		require.Equal(r.t, want, r.search(text), text)
		r.refresh(later)
	}
}

func TestACommitAfterLaterRowsWereIndexedIsFound(t *testing.T) {
	r := newRig(t)
	slow := r.begin(`SELECT`)
	_, err := claim.Record(t.Context(), slow, webhook("1", monday, paytype.StateReceived))
	require.NoError(t, err)
	r.claim("2", monday, paytype.StateReceived)
	r.requireFound("awa", "ORD-2")
	require.NoError(t, slow.Bun.Commit())
	r.requireFound("awa", "ORD-2", "ORD-1")
}

func TestSearchFollowsWhatAReceivedPaymentLearns(t *testing.T) {
	r := newRig(t)
	r.claim("1", monday, paytype.StateReceived)
	r.refresh(later)
	for change, text := range map[string]string{
		`amount = 2500`: "2 500 F", `receipt = 'MP.1'`: "mp1", `personal = '{"name":"Ɛdɔh Koné"}'`: "ɛdɔh KONE",
	} {
		r.exec(`UPDATE payonce.payments SET ` + change)
		r.requireFound(text, "ORD-1")
	}
	r.exec(`UPDATE payonce.payments SET reference = 'ORD-31'`)
	require.Empty(t, r.search("ord 1"))
	r.requireFound("nº 31", "ORD-31")
}

func TestAPurgedPayerLeavesTheIndexAtOnce(t *testing.T) {
	r := newRig(t)
	r.claim("1", monday, paytype.StateCredited)
	r.requireFound("awa", "ORD-1")
	_, err := retention.Archive(t.Context(), r.pool, later, nil)
	require.NoError(t, err)
	_, err = retention.Purge(t.Context(), r.pool, later, nil)
	require.NoError(t, err)
	require.Zero(t, r.count(`payonce.search_terms WHERE terms::text ~ 'awa'`))
	require.Equal(t, []string{"ORD-1"}, r.search("ord 1"))
	r.requireFound("awa")
}

func TestExactNamesNeedNoIndex(t *testing.T) {
	r := newRig(t)
	r.claim("T1", monday, paytype.StateCredited)
	r.exec(`TRUNCATE payonce.changed_rows`)
	require.Empty(t, r.search("awa"))
	require.Equal(t, []string{"ORD-T1"}, r.search("T1"))
	require.Equal(t, []string{"ORD-T1"}, r.search("ORD-T1"))
}
