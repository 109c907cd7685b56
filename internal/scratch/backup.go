package scratch

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// The copies are kept in the database itself, so that no client program is needed.
const backUp = `
BEGIN ISOLATION LEVEL REPEATABLE READ;
DROP SCHEMA IF EXISTS scratch_backup CASCADE;
CREATE SCHEMA scratch_backup;
CREATE TABLE scratch_backup.tables AS
	SELECT c.oid::regclass::text AS name, 'scratch_backup.t' || c.oid AS copy, string_agg(quote_ident(attname), ', ') AS columns
	FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_attribute ON attrelid = c.oid
	WHERE relkind = 'r' AND nspname !~ '^(pg_|information_schema$|scratch_backup$)'
		AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
	GROUP BY c.oid;
CREATE TABLE scratch_backup.sequences AS
	SELECT format('%I.%I', schemaname, sequencename) AS name, last_value, start_value FROM pg_sequences;
DO $$ DECLARE t record; BEGIN
	FOR t IN SELECT * FROM scratch_backup.tables LOOP
		EXECUTE format('CREATE UNLOGGED TABLE %s AS SELECT %s FROM %s', t.copy, t.columns, t.name);
	END LOOP;
END $$;
COMMIT`

const restore = `
DO $$ DECLARE t record; BEGIN
	EXECUTE 'TRUNCATE ' || (SELECT string_agg(name, ', ') FROM scratch_backup.tables);
	FOR t IN SELECT * FROM scratch_backup.tables LOOP
		-- What triggers wrote is in the backup already.
		EXECUTE format('ALTER TABLE %1$s DISABLE TRIGGER USER; INSERT INTO %1$s (%2$s) OVERRIDING SYSTEM VALUE TABLE %3$s;
			ALTER TABLE %1$s ENABLE TRIGGER USER', t.name, t.columns, t.copy);
	END LOOP;
	PERFORM setval(name, coalesce(last_value, start_value), last_value IS NOT NULL) FROM scratch_backup.sequences;
END $$`

// BackUp saves a database's rows and sequences as of one moment, in place of any
// earlier backup. A crash of the server empties the backup.
func BackUp(ctx context.Context, databaseURL string) error {
	if err := execOnce(ctx, databaseURL, backUp); err != nil {
		return fmt.Errorf("back up the database: %w", err)
	}
	return nil
}

// Restore takes a database back to its [BackUp], so that ids given out since then
// are given out again. Its clients may stay connected.
func Restore(ctx context.Context, databaseURL string) error {
	const deadlock = "40P01"
	for {
		err := execOnce(ctx, databaseURL, restore)
		if err == nil {
			return nil
		}
		if pgErr, ok := errors.AsType[*pgconn.PgError](err); !ok || pgErr.Code != deadlock {
			return fmt.Errorf("restore the database: %w", err)
		}
	}
}

func execOnce(ctx context.Context, databaseURL, statements string) error {
	conn, err := pgx.Connect(ctx, databaseURL)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statements)
	return err
}
