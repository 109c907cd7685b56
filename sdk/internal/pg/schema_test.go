package pg

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var updateSchema = flag.Bool("update-schema", false, "write schema.sql from the migrations")

const schemaHeader = `-- The whole schema as the migrations leave it, for reading. They explain its columns, and
-- docs/architecture.md its tables. After changing one, write this file again:
--
--     go test . -run SchemaFile -update-schema

`

const describeTables = `
	SELECT format(E'CREATE TABLE %s (\n%s\n)%s;', t.oid::regclass, concat_ws(E',\n', (
			SELECT string_agg(rtrim(concat('    ', rpad(attname, greatest(length(attname) + 1, 20)), format_type(atttypid, atttypmod),
				(SELECT ' COLLATE "C"' FROM pg_collation c WHERE c.oid = attcollation AND collname = 'C'), CASE WHEN attnotnull THEN ' NOT NULL' END,
				(SELECT format(CASE attgenerated WHEN '' THEN ' DEFAULT %s' ELSE ' GENERATED ALWAYS AS (%s) STORED' END, pg_get_expr(adbin, adrelid, true))
					FROM pg_attrdef WHERE adrelid = attrelid AND adnum = attnum))), E',\n' ORDER BY attnum)
			FROM pg_attribute WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped
		), (
			SELECT string_agg('    ' || pg_get_constraintdef(oid, true), E',\n' ORDER BY conname) FROM pg_constraint WHERE conrelid = t.oid AND contype <> 'n'
		)), ' WITH (' || array_to_string(reloptions, ', ') || ')')
		|| coalesce((SELECT string_agg(E'\n' || definition || ';', '' ORDER BY definition) FROM (
			SELECT pg_get_indexdef(indexrelid, 0, true) FROM pg_index WHERE indrelid = t.oid AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid AND conrelid = t.oid)
			UNION ALL SELECT pg_get_triggerdef(oid, true) FROM pg_trigger WHERE tgrelid = t.oid AND NOT tgisinternal
		) others (definition)), '')
	FROM pg_class t WHERE relnamespace = 'payonce'::regnamespace AND relkind = 'r' ORDER BY relname`

const describeFunctions = `
	SELECT format('-- FUNCTION %s(%s) RETURNS %s', oid::regproc, pg_get_function_arguments(oid), pg_get_function_result(oid))
	FROM pg_proc WHERE pronamespace = 'payonce'::regnamespace ORDER BY proname`

func TestTheSchemaFileIsWhatTheMigrationsMake(t *testing.T) {
	t.Parallel()
	pool := migratedPool(t)
	tables, err := List[string](t.Context(), pool.Query(describeTables))
	require.NoError(t, err)
	functions, err := List[string](t.Context(), pool.Query(describeFunctions))
	require.NoError(t, err)
	migrated := schemaHeader + strings.Join(tables, "\n\n") + "\n\n" + strings.Join(functions, "\n") + "\n"
	migrated = strings.NewReplacer("::text", "", "timestamp with time zone", "timestamptz", " USING btree", "").Replace(migrated)

	if *updateSchema {
		require.NoError(t, os.WriteFile("schema.sql", []byte(migrated), 0o644))
	}
	file, err := os.ReadFile("schema.sql")
	require.NoError(t, err)
	require.Equal(t, migrated, string(file))
}
