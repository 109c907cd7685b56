package pg

import (
	"encoding/json"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Source gives a statement's placeholders their values. A slice is an array.
type Source interface {
	Value(name string) (any, bool)
}

// Args are values by name.
type Args map[string]any

// Value implements [Source].
func (a Args) Value(name string) (any, bool) {
	v, found := a[name]
	return v, found
}

// Fields offers the fields of a struct: AccountKey is @account_key.
func Fields[Struct any](row Struct) Source { return fields{reflect.Indirect(reflect.ValueOf(row))} }

type fields struct{ row reflect.Value }

type fieldName struct {
	of   reflect.Type
	name string
}

// fieldIndexes maps a fieldName to its index, which is nil if there is no such field.
var fieldIndexes sync.Map

func (f fields) Value(name string) (any, bool) {
	key := fieldName{f.row.Type(), name}
	index, known := fieldIndexes.Load(key)
	if !known {
		wanted := strings.ReplaceAll(name, "_", "")
		field, _ := key.of.FieldByNameFunc(func(field string) bool { return strings.EqualFold(field, wanted) })
		index = field.Index
		fieldIndexes.Store(key, index)
	}
	if index.([]int) == nil {
		return nil, false
	}
	return f.row.FieldByIndex(index.([]int)).Interface(), true
}

// OrNull makes the zero time NULL.
func OrNull(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return &t
}

// Column returns one field of some rows, to be passed as an array.
func Column[Row, V any](rows []Row, field func(Row) V) []V {
	values := make([]V, len(rows))
	for i, row := range rows {
		values[i] = field(row)
	}
	return values
}

// JSON passes a batch to json_to_recordset, whose columns are the fields' names.
// Updates join it with id = ANY (ARRAY[x]). A plain = lets the planner walk a table that
// it takes for empty, and a range lets it walk any index that ends in id.
func JSON[Row any](rows []Row) string {
	// Rows hold only checked text, numbers and times.
	encoded, _ := json.Marshal(append([]Row{}, rows...))
	return string(encoded)
}

// Milliseconds is a duration as a setting of Postgres.
func Milliseconds(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }
