package store

import (
	"context"
	"database/sql"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"
)

// hot is [Queries.raw] for a statement that runs for every payment or tick, and takes
// longer to plan than to run. Each connection prepares it once. So it must use all
// its arguments, and have one good plan whatever their values: it spells out the
// condition of any partial index that it needs.
func (q Queries) hot(query string, args ...any) *bun.RawQuery {
	if q.pooled.Load() {
		return q.raw(query, args...)
	}
	return q.raw(q.ownPlan(query), placeholders(len(args))...).Conn(bound{q.native, parameters(args)})
}

// ownPlan gives a prepared statement a text for each use, so that a connection which
// changes hands runs no plan that was made under other settings.
func (d *dialect) ownPlan(query string) string {
	switch d.use {
	case ForRoutine:
		return query + " -- routine"
	case ForSDK:
		return query + " -- sdk"
	default:
		return query
	}
}

// fewRows is the largest batch whose statement is prepared. A larger one may grow a
// table faster than its statistics, and repays a plan made for the table as it is now.
const fewRows = 100

// batch is [Queries.hot] for a statement about some rows.
func (q Queries) batch(rows int, query string, args ...any) *bun.RawQuery {
	if rows > fewRows {
		return q.raw(query, args...)
	}
	return q.hot(query, args...)
}

func (q Queries) execHot(ctx context.Context, query string, args ...any) (int64, error) {
	return rowsChanged(ctx, q.hot(query, args...))
}

// hotMode prepares a statement where that is safe.
func (d *dialect) hotMode() pgx.QueryExecMode {
	if d.pooled.Load() {
		return pgx.QueryExecModeExec
	}
	return pgx.QueryExecModeCacheStatement
}

// placeholders are what bun pastes for the arguments of a prepared statement.
func placeholders(n int) []any {
	names := make([]any, n)
	for i := range names {
		names[i] = bun.Safe("$" + strconv.Itoa(i+1))
	}
	return names
}

// parameters are bun's arguments as the driver takes them.
func parameters(args []any) []any {
	values := append(make([]any, 0, 1+len(args)), pgx.QueryExecModeCacheStatement)
	for _, arg := range args {
		switch v := arg.(type) {
		case *pgdialect.ArrayValue:
			arg = v.Value()
		case bun.NullTime:
			arg = timestamp(v.Time)
		}
		values = append(values, arg)
	}
	return values
}

// bound is a connection that adds parameters to its statement, which bun would not forward.
type bound struct {
	bun.IConn
	parameters []any
}

func (b bound) QueryContext(ctx context.Context, query string, _ ...any) (*sql.Rows, error) {
	return b.IConn.QueryContext(ctx, query, b.parameters...)
}

func (b bound) ExecContext(ctx context.Context, query string, _ ...any) (sql.Result, error) {
	return b.IConn.ExecContext(ctx, query, b.parameters...)
}
