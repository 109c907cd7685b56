package stage

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

func TestADecisionsReasonIsMadeFitToStore(t *testing.T) {
	entry := Env{Now: time.Now}.DecisionEntry(rules.Subject{}, paytype.VerdictDismissed, Decision{By: "support", Why: "paid\x00 in cash, as the till shows"})
	require.Contains(t, entry.Detail, "in cash")
	require.NotContains(t, entry.Detail, "\x00", "Postgres refuses it")
}
