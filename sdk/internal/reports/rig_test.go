package reports_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/internal/audit"
	"github.com/payonce/payonce/sdk/internal/claim"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/pgtest"
	"github.com/payonce/payonce/sdk/internal/reports"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

const day = 24 * time.Hour

var (
	monday = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
	later  = monday.Add(30 * day)
)

// rig is a database with the accounts a and b.
type rig struct {
	t    *testing.T
	pool *pg.Pool
}

func newRig(t *testing.T) rig {
	t.Parallel()
	r := rig{t, pgtest.NewPool(t, 6, pg.ForSDK)}
	r.exec(`INSERT INTO payonce.accounts (key, name, merchant) VALUES ('a', 'a', 'shop'), ('b', 'b', 'shop')`)
	return r
}

func (r rig) exec(query string, args ...pg.Source) {
	r.t.Helper()
	_, err := r.pool.Query(query, args...).Exec(r.t.Context())
	require.NoError(r.t, err)
}

func (r rig) count(from string) (n int) {
	r.t.Helper()
	require.NoError(r.t, r.pool.Query(`SELECT count(*) FROM `+from).Scan(r.t.Context(), &n))
	return n
}

func (r rig) refresh(now time.Time) {
	r.t.Helper()
	require.NoError(r.t, reports.Refresh(r.t.Context(), r.pool, now))
}

// begin runs a statement in a transaction that is still open.
func (r rig) begin(query string) *pg.Tx {
	r.t.Helper()
	tx, err := r.pool.Begin(r.t.Context())
	require.NoError(r.t, err)
	_, err = tx.Query(query).Exec(r.t.Context())
	require.NoError(r.t, err)
	return tx
}

// webhook is a payment of 1000 by Awa to account a, in the state that it is claimed in.
func webhook(id string, at time.Time, state paytype.State) []*claim.Notice {
	status := paytype.StatusSucceeded
	if state == paytype.StateFailed {
		status = paytype.StatusFailed
	}
	return []*claim.Notice{{
		Entry: audit.Entry{Subject: rules.Subject{AccountKey: "a", Account: "a", TransactionID: id, Reference: "ORD-" + id}, At: at, Kind: "webhook"},
		Claim: &claim.Claim{Status: status, State: state, Amount: 1000, Currency: "XOF", Personal: `{"name":"Awa"}`, Source: paytype.SourceWebhook},
	}}
}

func (r rig) claim(id string, at time.Time, state paytype.State) {
	r.t.Helper()
	_, err := claim.Record(r.t.Context(), r.pool, webhook(id, at, state))
	require.NoError(r.t, err)
}
