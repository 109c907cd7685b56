package store

import (
	"context"
	"time"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"
)

// SQL that the stages with statements of their own share.
const (
	AllPayments        = allPayments
	NotSuperseded      = notSuperseded
	DeclarationColumns = declarationColumns
)

// Raw prepares a statement for the configured schema.
func (q Queries) Raw(query string, args ...any) *bun.RawQuery { return q.raw(query, args...) }

// Exec returns the number of rows that the statement changed.
func (q Queries) Exec(ctx context.Context, query string, args ...any) (int64, error) {
	return q.exec(ctx, query, args...)
}

// List returns a query's rows.
func List[T any](ctx context.Context, query *bun.RawQuery) ([]T, error) { return list[T](ctx, query) }

// Array passes values as one argument, which is never NULL.
func Array[T string | int64 | bool](values []T) *pgdialect.ArrayValue { return array(values) }

func times(values []time.Time) *pgdialect.ArrayValue {
	return array(column(values, func(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.999999Z") }))
}
