package claim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/paytype"
)

// incomingRow is a notice as [Record] sends it.
type incomingRow struct {
	*Notice

	// verdict stands unless the statement decides otherwise.
	verdict paytype.Verdict

	// claim is empty if the notice competes for none.
	claim *Claim
}

type incomingRows []incomingRow

// Value makes the rows a [Source] of arrays.
func (rows incomingRows) Value(name string) (any, bool) {
	i := slices.IndexFunc(incomingColumns, func(c incomingColumn) bool { return c.name == name })
	if i < 0 {
		return nil, false
	}
	return incomingColumns[i].values(rows), true
}

// incomingColumns are the columns of "incoming" in [recordStatement]. To store
// another field, add a line anywhere here, and name it in the INSERT that keeps it.
var incomingColumns = []incomingColumn{
	incoming("account_key", "text", func(r incomingRow) string { return r.AccountKey }),
	incoming("account", "text", func(r incomingRow) string { return r.Account }),
	incoming("transaction_id", "text", func(r incomingRow) string { return r.TransactionID }),
	incoming("reference", "text", func(r incomingRow) string { return r.Reference }),
	incoming("at", "timestamptz", func(r incomingRow) time.Time { return r.At }),
	incoming("kind", "text", func(r incomingRow) string { return string(r.Kind) }),
	incoming("verdict", "text", func(r incomingRow) string { return string(r.verdict) }),
	incoming("detail", "text", func(r incomingRow) string { return r.Detail }),
	incoming("actor", "text", func(r incomingRow) string { return r.Actor }),
	incoming("requests", "int4", func(r incomingRow) int32 { return max(r.Requests, 1) }),

	incoming("method", "text", func(r incomingRow) string { return r.Method }),
	incoming("target", "text", func(r incomingRow) string { return r.Target }),
	incoming("client_addr", "text", func(r incomingRow) string { return r.ClientAddr }),
	incoming("headers", "bytea", func(r incomingRow) []byte { return r.Headers }),
	incoming("body", "bytea", func(r incomingRow) []byte { return r.Body }),
	incoming("body_size", "int4", func(r incomingRow) int32 { return r.BodySize }),
	incoming("body_sha256", "bytea", func(r incomingRow) []byte { return r.BodySHA256 }),

	incoming("hint", "bool", func(r incomingRow) bool { return r.Hint }),
	incoming("unlogged", "bool", func(r incomingRow) bool { return r.Unlogged }),
	incoming("trace", "text", func(r incomingRow) string { return r.Trace }),

	incoming("merchant", "text", func(r incomingRow) string { return r.claim.Merchant }),
	incoming("undeclared", "text", func(r incomingRow) string { return string(r.claim.Undeclared) }),
	incoming("test", "bool", func(r incomingRow) bool { return r.claim.Test }),
	incoming("status", "text", func(r incomingRow) string { return string(r.claim.Status) }),
	incoming("state", "text", func(r incomingRow) string { return string(r.claim.State) }),
	incoming("waived", "text", func(r incomingRow) string { return string(r.claim.Waived) }),
	incoming("amount", "int8", func(r incomingRow) int64 { return r.claim.Amount }),
	incoming("currency", "text", func(r incomingRow) string { return r.claim.Currency }),
	incoming("receipt", "text", func(r incomingRow) string { return r.claim.Receipt }),
	incoming("provider_status", "text", func(r incomingRow) string { return r.claim.ProviderStatus }),
	incoming("personal", "text", func(r incomingRow) string { return r.claim.Personal }),
	incoming("source", "text", func(r incomingRow) string { return string(r.claim.Source) }),
	incoming("paid_at", "timestamptz", func(r incomingRow) pgtype.Timestamptz {
		return pgtype.Timestamptz{Time: r.claim.PaidAt, Valid: !r.claim.PaidAt.IsZero()}
	}),
}

// incomingColumn travels as one array parameter.
type incomingColumn struct {
	name, sqlType string
	values        func([]incomingRow) pgtype.ArrayGetter
}

// A FlatArray spares pgx reflection.
func incoming[V any](name, sqlType string, field func(incomingRow) V) incomingColumn {
	return incomingColumn{name, sqlType, func(rows []incomingRow) pgtype.ArrayGetter { return pgtype.FlatArray[V](pg.Column(rows, field)) }}
}

// selectIncoming returns a select list that unnests the named columns or, given no
// name, all of them. A select list copies the values less often than FROM would.
func selectIncoming(names ...string) string {
	var list []string
	for _, c := range incomingColumns {
		if len(names) == 0 || slices.Contains(names, c.name) {
			list = append(list, fmt.Sprintf("unnest(@%s::%s[]) AS %[1]s", c.name, c.sqlType))
		}
	}
	return strings.Join(list, ", ")
}
