package reports_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/internal/scratch"
	"github.com/payonce/payonce/sdk/internal/reports"
	"github.com/payonce/payonce/sdk/internal/store"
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
	pool *store.Pool
}

func newRig(t *testing.T) rig {
	t.Parallel()
	lease, err := scratch.NewDatabase(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, lease.Close()) })
	database, err := store.Parse(lease.URL, store.DefaultSchema)
	require.NoError(t, err)
	r := rig{t, database.Open(6, store.ForSDK)}
	t.Cleanup(func() { require.NoError(t, r.pool.Close()) })
	require.NoError(t, r.pool.Migrate(t.Context()))
	r.exec(`INSERT INTO payonce.accounts (key, name, merchant) VALUES ('a', 'a', 'shop'), ('b', 'b', 'shop')`)
	return r
}

func (r rig) exec(query string, args ...store.Source) {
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
func (r rig) begin(query string) *store.Tx {
	r.t.Helper()
	tx, err := r.pool.Begin(r.t.Context())
	require.NoError(r.t, err)
	_, err = tx.Query(query).Exec(r.t.Context())
	require.NoError(r.t, err)
	return tx
}

// webhook is a payment of 1000 by Awa to account a, in the state that it is claimed in.
func webhook(id string, at time.Time, state paytype.State) []*store.Notice {
	status := paytype.StatusSucceeded
	if state == paytype.StateFailed {
		status = paytype.StatusFailed
	}
	return []*store.Notice{{
		Entry: store.Entry{Subject: store.Subject{AccountKey: "a", Account: "a", TransactionID: id, Reference: "ORD-" + id}, At: at, Kind: "webhook"},
		Claim: &store.Claim{Status: status, State: state, Amount: 1000, Currency: "XOF", Personal: `{"name":"Awa"}`, Source: paytype.SourceWebhook},
	}}
}

func (r rig) claim(id string, at time.Time, state paytype.State) {
	r.t.Helper()
	_, err := r.pool.Record(r.t.Context(), webhook(id, at, state))
	require.NoError(r.t, err)
}
