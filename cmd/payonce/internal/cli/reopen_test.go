package cli_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

func TestReopenShowsTheDismissalAndCreditsNothing(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	for _, order := range []string{"WRONG", "GONE"} {
		s.declare("tx-"+order, order, 9000)
		s.pay("tx-"+order, order, 5000)
		s.run(t, 0, "dismiss", order, "--by", "desk-1", "--why", "thought it a test")
	}
	_, err := s.Client.RecordRefund(t.Context(), sdk.RefundRecord{
		Decision: sdk.Decision{By: "desk-1", Why: "in cash"}, Account: "test", TransactionID: "tx-GONE",
	})
	require.NoError(t, err)

	s.run(t, 2, "reopen", "WRONG")
	assert.Contains(t, s.run(t, 0, "reopen", "WRONG", "--dry-run").firstLine(), "thought it a test")
	assert.Empty(t, s.cases())
	assert.Contains(t, s.run(t, 1, "reopen", "GONE", "--why", "x").stderr, "refunded")

	reopened := decode[struct {
		Dismissal struct{ By, Why string }
		Case      struct{ ID string }
	}](t, s.run(t, 0, "reopen", "WRONG", "--why", "it was real", "--json"))
	assert.Equal(t, "thought it a test", reopened.Dismissal.Why)
	s.run(t, 3, "reopen", "WRONG", "--why", "again")
	s.Drain()
	assert.Empty(t, s.credits("tx-WRONG"))
	assert.Contains(t, s.run(t, 0, "list", "closed").stdout, "dismissed, then reopened")
	assert.Contains(t, s.run(t, 0, "list", "cases").stderr, "1 held")

	s.run(t, 0, "release", reopened.Case.ID, "--why", "it was real")
	s.Drain()
	assert.Equal(t, []int64{5000}, s.credits("tx-WRONG"))
}

type refusingProvider struct{ plainProvider }

func (*refusingProvider) Verify(context.Context, *sdk.Request) error { return sdk.ErrNotAuthentic }

func TestDoctorNamesAWrongSecretAndAStrandedPayment(t *testing.T) {
	t.Parallel()
	s := newShop(t, sdk.Account{Name: "plain", Provider: &plainProvider{}}, sdk.Account{Name: "rotated", Provider: &refusingProvider{}})
	s.notify("plain", paid("tx-1", "ORD-1", sdk.XOF(5000)))
	_, err := s.DB.ExecContext(t.Context(), `DELETE FROM payonce.jobs`)
	require.NoError(t, err)
	for range 25 {
		s.Client.Handler("").ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/rotated", strings.NewReader("{}")))
	}

	report := s.run(t, 6, "doctor").stdout
	assert.Regexp(t, `problem +secrets +rotated: the last 25 webhooks were refused`, report)
	assert.Regexp(t, `problem +stranded +1 payment without`, report)
	assert.Equal(t, 25, strings.Count(s.run(t, 0, "list", "refused").stdout, "not_authentic"))
	assert.Contains(t, s.run(t, 0, "list", "refused", "--account", "plain").stdout, "No webhook")
}
