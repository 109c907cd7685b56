package pg

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"
)

// Statement is SQL with the values of its @name placeholders.
type Statement struct {
	q      Queries
	text   *statementText
	values []any
	err    error

	// prepared statements send their values as parameters. The others get a plan
	// for their very values, which bun pastes in.
	prepared bool
}

// Query returns a statement that is planned each time. Each placeholder takes
// its value from the first source that has it.
func (q Queries) Query(query string, sources ...Source) Statement {
	s := Statement{q: q, text: q.parse(query)}
	s.values = make([]any, len(s.text.names))
	for i, name := range s.text.names {
		if !slices.ContainsFunc(sources, func(source Source) (found bool) {
			s.values[i], found = source.Value(name)
			return found
		}) {
			s.err = fmt.Errorf("the statement has no value for @%s", name)
		}
	}
	return s
}

// Hot is [Queries.Query] for a statement that runs for every payment or tick, and takes
// longer to plan than to run. Each connection prepares it once. So it must have one good
// plan whatever its values: it spells out the condition of any partial index that it needs.
func (q Queries) Hot(query string, sources ...Source) Statement {
	s := q.Query(query, sources...)
	s.prepared = !q.pooled.Load()
	return s
}

// fewRows is the largest batch whose statement is prepared. A larger one may grow a
// table faster than its statistics, and repays a plan made for the table as it is now.
const fewRows = 100

// Batch is [Queries.Hot] for a statement about some rows.
func (q Queries) Batch(rows int, query string, sources ...Source) Statement {
	s := q.Hot(query, sources...)
	s.prepared = s.prepared && rows <= fewRows
	return s
}

// Bound is [Queries.Hot] for values that must never be pasted, such as payloads.
// Behind a pooler they go as parameters too, of a statement that is not kept.
func (q Queries) Bound(query string, sources ...Source) Statement {
	s := q.Query(query, sources...)
	s.prepared = true
	return s
}

// Run is for a statement whose result does not matter.
func (s Statement) Run(ctx context.Context) error {
	_, err := s.Exec(ctx)
	return err
}

// Exec returns the number of rows that the statement changed or selected.
func (s Statement) Exec(ctx context.Context) (int64, error) {
	if s.err != nil {
		return 0, s.err
	}
	var result sql.Result
	var err error
	if s.prepared {
		result, err = s.q.native.ExecContext(ctx, s.text.prepared, s.parameters()...)
	} else {
		result, err = s.pasted().Exec(ctx)
	}
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// Scan reads the result into a slice, a struct or a variable for each column.
func (s Statement) Scan(ctx context.Context, dest ...any) error {
	if s.err != nil {
		return s.err
	}
	conn := &scanConn{IConn: s.q.native}
	var query *bun.RawQuery
	if s.prepared {
		query, conn.parameters = s.q.conn.NewRaw(s.text.prepared), s.parameters()
	} else {
		query = s.pasted()
	}
	if err := query.Conn(conn).Scan(ctx, dest...); err != nil {
		return err
	}
	// For variables, bun reads one row and ignores what follows it. But Postgres
	// sends a lone statement's rows before its commit, which may still fail.
	return conn.rows.Err()
}

// List returns a statement's rows.
func List[T any](ctx context.Context, s Statement) ([]T, error) {
	var rows []T
	err := s.Scan(ctx, &rows)
	return rows, err
}

// First reports false if the statement gives no row.
func First[T any](ctx context.Context, s Statement) (T, bool, error) {
	var row T
	err := s.Scan(ctx, &row)
	if errors.Is(err, sql.ErrNoRows) {
		return row, false, nil
	}
	return row, err == nil, err
}

// Portable returns the statement for a session of the app's. That may take ? or $1, and
// may read backslashes as escapes; text in hex is safe under all of them.
func (s Statement) Portable() string {
	s.values = slices.Clone(s.values)
	for i, value := range s.values {
		switch v := value.(type) {
		case string:
			s.values[i] = bun.Safe(fmt.Sprintf(`convert_from(decode('%x', 'hex'), 'UTF8')`, v))
		case time.Time:
			s.values[i] = bun.Safe("'" + v.UTC().Format("2006-01-02 15:04:05.000000") + "+00'::timestamptz")
		}
	}
	return s.pasted().String()
}

func (s Statement) pasted() *bun.RawQuery {
	values := make([]any, len(s.values))
	for i, value := range s.values {
		if array, ok := asArray(value); ok {
			value = pgdialect.Array(array)
		}
		values[i] = value
	}
	return s.q.conn.NewRaw(s.text.pasted, values...)
}

func (s Statement) parameters() []any {
	values := append(make([]any, 0, 1+len(s.values)), pgx.QueryExecModeCacheStatement)
	if s.q.pooled.Load() {
		values[0] = pgx.QueryExecModeExec
	}
	for _, value := range s.values {
		if array, ok := asArray(value); ok {
			value = array
		}
		values = append(values, value)
	}
	return values
}

// asArray keeps a nil slice from becoming NULL.
func asArray(value any) (any, bool) {
	v := reflect.ValueOf(value)
	switch {
	case v.Kind() != reflect.Slice || v.Type().Elem().Kind() == reflect.Uint8:
		return nil, false
	case v.IsNil():
		return reflect.MakeSlice(v.Type(), 0, 0).Interface(), true
	default:
		return value, true
	}
}

// scanConn runs one statement for bun. It adds the parameters, which bun would not
// forward, and keeps the rows, which bun closes.
type scanConn struct {
	bun.IConn
	parameters []any
	rows       *sql.Rows
}

func (c *scanConn) QueryContext(ctx context.Context, query string, _ ...any) (_ *sql.Rows, err error) {
	c.rows, err = c.IConn.QueryContext(ctx, query, c.parameters...)
	return c.rows, err
}

// statementText is a statement for one schema, with bun's placeholders and with Postgres's.
type statementText struct {
	pasted, prepared string
	names            []string
}

var placeholder = regexp.MustCompile(`@[a-z][a-z0-9_]*`)

func (d *dialect) parse(query string) *statementText {
	if known, ok := d.texts.Load(query); ok {
		return known.(*statementText)
	}
	text := new(statementText)
	numbered := func(prefix string, first int) string {
		return placeholder.ReplaceAllStringFunc(qualify(query, d.schema), func(match string) string {
			if !slices.Contains(text.names, match[1:]) {
				text.names = append(text.names, match[1:])
			}
			return prefix + strconv.Itoa(first+slices.Index(text.names, match[1:]))
		})
	}
	text.pasted, text.prepared = numbered("?", 0), d.ownPlan(numbered("$", 1))
	d.texts.Store(query, text)
	return text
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
