package pg

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/payonce/payonce/sdk/paytype"
)

// Each version is a folder, whose files run in the order of their names.
//
//go:embed migrations
var migrationFiles embed.FS

// The lock is taken first because CREATE ... IF NOT EXISTS races with itself.
const migrationLock = `SELECT pg_advisory_xact_lock(hashtextextended('payonce.migrations', 0));`

// The schema is looked up first so that a role without CREATE on the database
// can use a schema that was made for it.
const migrationHeader = migrationLock + `
DO $$ BEGIN
    IF to_regnamespace('"%[1]s"') IS NULL THEN CREATE SCHEMA "%[1]s"; END IF;
END $$;
CREATE TABLE IF NOT EXISTS payonce.migrations (
    version    integer PRIMARY KEY,
    applied_at timestamptz NOT NULL DEFAULT now()
);
INSERT INTO payonce.migrations (version) VALUES (%[2]d);

`

// workerAlive is the code with which a migration refuses to run beside an older worker.
const workerAlive = "55006"

// Migrations returns the SQL of each version for a schema; the first is version
// 1. Each records itself, and fails if it was applied before.
func Migrations(schema string) []string {
	// The files are embedded, so reading them cannot fail.
	versions, _ := fs.Glob(migrationFiles, "migrations/*")
	scripts := make([]string, len(versions))
	for i, version := range versions {
		names, _ := fs.Glob(migrationFiles, version+"/*.sql")
		parts := make([]string, len(names))
		for j, name := range names {
			body, _ := migrationFiles.ReadFile(name)
			parts[j] = string(body)
		}
		scripts[i] = qualify(fmt.Sprintf(migrationHeader, schema, i+1)+strings.Join(parts, "\n"), schema)
	}
	return scripts
}

// SchemaVersion returns the newest applied version, or 0.
func (q Queries) SchemaVersion(ctx context.Context) (int, error) {
	// A catalogue query sees a table that another process has just made;
	// to_regclass may answer from this connection's cache.
	exists, _, err := First[bool](ctx, q.Query(
		`SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = @schema AND tablename = 'migrations')`, Args{"schema": q.schema}))
	if err != nil || !exists {
		return 0, err
	}
	version, _, err := First[int](ctx, q.Query(`SELECT coalesce(max(version), 0) FROM payonce.migrations`))
	return version, err
}

// Migrate applies the missing versions in one transaction. Concurrent callers
// wait for the first.
func (p *Pool) Migrate(ctx context.Context) error {
	return p.InTx(ctx, func(tx *Tx) error {
		// A migration may take long, and so may the wait for another process's.
		if _, err := tx.Query(`SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = 0;` + migrationLock +
			`SET LOCAL lock_timeout TO DEFAULT`).Exec(ctx); err != nil {
			return err
		}
		applied, err := tx.SchemaVersion(ctx)
		if err != nil {
			return err
		}
		scripts := Migrations(p.schema)
		for i := applied; i < len(scripts); i++ {
			_, err := tx.Bun.Tx.ExecContext(ctx, scripts[i])
			if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == workerAlive {
				return fmt.Errorf("%w %s", paytype.ErrWorkerOutdated, refusal.Detail)
			}
			if err != nil {
				return fmt.Errorf("apply migration %d: %w", i+1, err)
			}
		}
		return nil
	})
}

// InstallationID returns the random name that the first migration chose.
func (q Queries) InstallationID(ctx context.Context) (string, error) {
	var id string
	err := q.Query(`SELECT id FROM payonce.installation`).Scan(ctx, &id)
	return id, err
}
