package store

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/uptrace/bun"

	"github.com/payonce/payonce/internal/scratch"
	"github.com/payonce/payonce/sdk/internal/rules"
)

var moment = time.Date(2026, time.March, 14, 10, 30, 0, 0, time.UTC)

func migratedPool(t *testing.T) *Pool {
	lease, err := scratch.NewDatabase(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, lease.Close()) })
	database, err := Parse(lease.URL, DefaultSchema)
	require.NoError(t, err)
	pool := database.Open(1, ForRoutine)
	t.Cleanup(func() { require.NoError(t, pool.Close()) })
	require.NoError(t, pool.Migrate(t.Context()))
	return pool
}

func TestAPlanIsMadeAgainOnceItIsOld(t *testing.T) {
	t.Parallel()
	pool := migratedPool(t)
	run := func(query string) {
		_, err := pool.Query(query).Exec(t.Context())
		require.NoError(t, err)
	}
	plan := func() []string {
		lines, err := List[string](t.Context(), pool.Query(`EXPLAIN EXECUTE everything`))
		require.NoError(t, err)
		return lines
	}
	run(`CREATE TABLE growing (n int) WITH (autovacuum_enabled = false)`)
	run(`PREPARE everything AS SELECT n FROM growing`)
	whileEmpty := plan()
	run(`INSERT INTO growing SELECT generate_series(1, 10000)`)
	require.Equal(t, whileEmpty, plan())

	conn, err := pool.db.Conn(t.Context())
	require.NoError(t, err)
	require.NoError(t, conn.Raw(func(driverConn any) error {
		c := driverConn.(*connection)
		c.replanAt = c.replanAt.Add(-planLifetime)
		return nil
	}))
	require.NoError(t, conn.Close())
	require.NotEqual(t, whileEmpty, plan())
}

func TestNoHotStatementReadsAWholeTable(t *testing.T) {
	t.Parallel()
	for name, setUp := range map[string]string{
		"never analysed":       `SELECT`,
		"analysed while empty": `ANALYZE`,
		"only Expect was used": `
			INSERT INTO payonce.declarations (account_key, account, merchant, transaction_id, reference, amount, currency, token_hash, data, declared_at, expires_at)
			SELECT 'k', 'k', 'm', 't' || n, 'r' || n, 1, 'XOF', '', 'null', now(), now() FROM generate_series(1, 1000) n;
			ANALYZE payonce.declarations`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pool := migratedPool(t)
			_, err := pool.Query(setUp).Exec(t.Context())
			require.NoError(t, err)
			runHotStatements(t, pool)
			requireNoWholeReads(t, pool)
		})
	}
}

func requireNoWholeReads(t *testing.T, pool *Pool) {
	prepared, err := List[struct {
		Name, Statement string
		Parameters      int
	}](t.Context(), pool.Query(`SELECT name, statement, cardinality(parameter_types) AS parameters FROM pg_prepared_statements`))
	require.NoError(t, err)
	require.Greater(t, len(prepared), 40)
	for _, p := range prepared {
		var encoded []byte
		nulls := strings.Join(slices.Repeat([]string{"NULL"}, p.Parameters), ", ")
		require.NoError(t, pool.Query(`EXPLAIN (FORMAT JSON) EXECUTE @name (@values)`, Args{"name": bun.Ident(p.Name), "values": bun.Safe(nulls)}).Scan(t.Context(), &encoded))
		var plans []struct{ Plan planNode }
		require.NoError(t, json.Unmarshal(encoded, &plans))
		assert.Subset(t, mayBeReadWhole(p.Statement), plans[0].Plan.wholeReads(), p.Statement)
	}
}

type planNode struct {
	Type      string `json:"Node Type"`
	Table     string `json:"Relation Name"`
	Index     string `json:"Index Name"`
	Condition string `json:"Index Cond"`
	Plans     []planNode
}

// mayBeReadWhole names what grows slowly or not at all, and the accounts' rows for
// the two statements that look for work among all accounts.
func mayBeReadWhole(statement string) []string {
	few := []string{"workers", "accounts_pkey", "accounts_merchant_idx"}
	switch {
	case strings.Contains(statement, "UNION SELECT account_key"):
		return append(few, "ledger_reads")
	case strings.Contains(statement, "SET covered = false"):
		return append(few, "check_gates")
	default:
		return few
	}
}

func (n planNode) wholeReads() (names []string) {
	if n.Type == "Seq Scan" || (n.Index != "" && n.Condition == "") {
		names = append(names, cmp.Or(n.Index, n.Table))
	}
	for _, child := range n.Plans {
		names = append(names, child.wholeReads()...)
	}
	return names
}

func runHotStatements(t *testing.T, pool *Pool) {
	ctx, keys := t.Context(), []string{"k"}
	subject := Subject{AccountKey: "k", TransactionID: "T", Reference: "R"}
	attempt := Declaration{Subject: subject, OrderReference: "O", DeclaredAt: moment, ExpiresAt: moment}
	job := Job{Subject: subject, Kind: JobTask, DueAt: moment}
	period := rules.Period{Since: moment, Until: moment}
	require.NoError(t, errors.Join(
		errorOf(pool.Declare(ctx, nil, attempt, moment, "")), errorOf(pool.Declare(ctx, nil, attempt, moment, "")),
		errorOfThree(pool.FindToken(ctx, "k", "hash")), errorOf(pool.Record(ctx, []*Notice{{Entry: Entry{Subject: subject}}})),

		pool.AddJob(ctx, job), pool.CompleteTask(ctx, job, moment, ""), pool.Heartbeat(ctx, Worker{}, nil, moment),
		errorOfThree(pool.DispatchTasks(ctx, nil, nil, moment, "")), errorOf(pool.StartTasks(ctx, Dispatch{}, "")),
		errorOf(pool.StartJobs(ctx, JobRequest{})), errorOf(pool.OldestWaiting(ctx, moment)), errorOf(pool.EarliestWork(ctx, moment, nil)),

		errorOf(pool.CheckNews(ctx, moment, CheckCursor{})), errorOf(pool.FoldCheckRequests(ctx, moment, 0)),
		pool.FinishChecks(ctx, FinishedCheck{}), pool.WithdrawOrderCases(ctx, []Check{{}}),
		pool.SetLedgerCover(ctx, "other", moment, moment), errorOf(pool.ResumePolls(ctx, moment, time.Minute)),

		errorOf(pool.DueBooks(ctx, moment)), errorOfThree(pool.LeaseRead(ctx, "k", moment, "", time.Minute)), pool.SaveRead(ctx, LedgerRead{}),
		errorOf(pool.OldestPendingRow(ctx, "k", moment)), errorOf(pool.LedgerLacks(ctx, "k", period)),
		errorOf(pool.DueRows(ctx, "k", moment, 1)), errorOfThree(pool.LeaseQuestion(ctx, "k", moment, moment)),

		pool.InTx(ctx, func(tx *Tx) error {
			return errors.Join(
				errorOf(tx.LockDossier(ctx, "m", "O", Dossier.RefuseStart)), tx.BeginAttempt(ctx, attempt, time.Minute),
				tx.OfferAttempt(ctx, Declaration{}, moment, ""), tx.SavePayment(ctx, Payment{}), errorOf(tx.TakeJob(ctx, job, time.Minute)),
				tx.LapseDeclaration(ctx, subject, moment), errorOf(tx.LockGate(ctx, "other")), tx.SpendGate(ctx, "k", moment))
		}),
		pool.InTx(ctx, func(tx *Tx) error {
			return errors.Join(
				errorOf(tx.LockGates(ctx, keys)), errorOf(tx.StandPollsDown(ctx, keys, moment, time.Minute, time.Hour)),
				errorOf(tx.Candidates(ctx, nil, moment, time.Minute)), errorOf(tx.LeaseChecks(ctx, CheckLease{})))
		}),
		pool.InTx(ctx, func(tx *Tx) error {
			ledger, err := tx.Ledger(ctx, "k")
			return errors.Join(err, ledger.Lock(ctx),
				errorOf(ledger.Add(ctx, nil, period, moment)), errorOf(ledger.Rows(ctx, nil)), errorOf(ledger.Ours(ctx, make([]rules.LedgerRow, 1))),
				errorOf(tx.AddDetails(ctx, nil)), errorOf(tx.Differences(ctx, "k", keys)), ledger.Save(ctx, nil))
		}),
	))
}

func errorOf[T any](_ T, err error) error              { return err }
func errorOfThree[T, U any](_ T, _ U, err error) error { return err }
