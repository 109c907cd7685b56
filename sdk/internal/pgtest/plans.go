package pgtest

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/uptrace/bun"

	"github.com/payonce/payonce/sdk/internal/pg"
)

// statistics are the states in which the planner misjudges a table.
var statistics = map[string]string{
	"never analysed":       `SELECT`,
	"analysed while empty": `ANALYZE`,
	"only Expect was used": `
		INSERT INTO payonce.declarations (account_key, account, merchant, transaction_id, reference, amount, currency, token_hash, data, declared_at, expires_at)
		SELECT 'k', 'k', 'm', 't' || n, 'r' || n, 1, 'XOF', '', 'null', now(), now() FROM generate_series(1, 1000) n;
		ANALYZE payonce.declarations`,
}

// slowGrowing may be read whole by any statement.
var slowGrowing = []string{"workers", "accounts_pkey", "accounts_merchant_idx"}

// RequireIndexedPlans fails if a statement that run prepares would read a whole table
// or index, other than those allowed.
func RequireIndexedPlans(t *testing.T, run func(*pg.Pool) error, allowed ...string) {
	t.Helper()
	for name, setUp := range statistics {
		t.Run(name, func(t *testing.T) {
			pool := NewPool(t, 1, pg.ForRoutine)
			require.NoError(t, pool.Query(setUp).Run(t.Context()))
			require.NoError(t, run(pool))
			prepared, err := pg.List[struct {
				Name, Statement string
				Parameters      int
			}](t.Context(), pool.Query(`SELECT name, statement, cardinality(parameter_types) AS parameters FROM pg_prepared_statements`))
			require.NoError(t, err)
			require.NotEmpty(t, prepared)
			for _, p := range prepared {
				var encoded []byte
				nulls := strings.Join(slices.Repeat([]string{"NULL"}, p.Parameters), ", ")
				explain := pool.Query(`EXPLAIN (FORMAT JSON) EXECUTE @name (@values)`, pg.Args{"name": bun.Ident(p.Name), "values": bun.Safe(nulls)})
				require.NoError(t, explain.Scan(t.Context(), &encoded))
				var plans []struct{ Plan planNode }
				require.NoError(t, json.Unmarshal(encoded, &plans))
				assert.Subset(t, slices.Concat(slowGrowing, allowed), plans[0].Plan.wholeReads(), p.Statement)
			}
		})
	}
}

// Err is the error of a call that returns one value besides.
func Err[T any](_ T, err error) error { return err }

// Err2 is [Err] for two.
func Err2[T, U any](_ T, _ U, err error) error { return err }

type planNode struct {
	Type      string `json:"Node Type"`
	Table     string `json:"Relation Name"`
	Index     string `json:"Index Name"`
	Condition string `json:"Index Cond"`
	Plans     []planNode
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
