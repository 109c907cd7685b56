package scratch

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/jackc/pgx/v5"
)

const databasePrefix = "payonce_scratch_"

// NewDatabase creates an empty database on the server named by
// [DatabaseURLVariable], else on one shared within this process, which stops
// when its last lease is closed unless [KeepPostgres] was called.
func NewDatabase(ctx context.Context) (*Lease, error) {
	if serverURL := os.Getenv(DatabaseURLVariable); serverURL != "" {
		lease, err := createDatabase(ctx, serverURL)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", DatabaseURLVariable, err)
		}
		return lease, nil
	}
	return shared.newDatabase(ctx)
}

// createDatabase keeps a connection named after the database for as long as
// the lease lasts. A database without one belonged to a process that died.
func createDatabase(ctx context.Context, serverURL string) (*Lease, error) {
	server, err := parseServerURL(serverURL, "postgres", "postgresql")
	if err != nil {
		return nil, err
	}
	config, err := pgx.ParseConfig(serverURL)
	if err != nil {
		return nil, err
	}
	name := databasePrefix + randomName()
	config.RuntimeParams["application_name"] = name
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	holder, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	dropAbandoned(ctx, holder)
	if _, err := holder.Exec(ctx, "CREATE DATABASE "+name+" TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C'"); err != nil {
		return nil, errors.Join(fmt.Errorf("create database: %w", err), holder.Close(ctx))
	}
	return newLease(withDatabase(*server, name, "dbname", "database"), func(ctx context.Context) error {
		defer holder.Close(ctx)
		// A new connection, as the test may have cut the holder.
		conn, err := pgx.ConnectConfig(ctx, config)
		if err != nil {
			return fmt.Errorf("drop database %s: %w", name, err)
		}
		defer conn.Close(ctx)
		return dropDatabase(ctx, conn, name)
	}), nil
}

func dropDatabase(ctx context.Context, conn *pgx.Conn, name string) error {
	if _, err := conn.Exec(ctx, "DROP DATABASE IF EXISTS "+pgx.Identifier{name}.Sanitize()+" WITH (FORCE)"); err != nil {
		return fmt.Errorf("drop database %s: %w", name, err)
	}
	return nil
}

// dropAbandoned is a courtesy: its failure must not fail an unrelated test.
func dropAbandoned(ctx context.Context, conn *pgx.Conn) {
	rows, _ := conn.Query(ctx, `
		SELECT d.datname FROM pg_database d
		WHERE d.datname ~ $1 AND pg_get_userbyid(d.datdba) = current_user
		AND NOT EXISTS (SELECT FROM pg_stat_activity a WHERE a.application_name = d.datname OR a.datid = d.oid)`,
		"^"+databasePrefix+"[a-z2-7]{26}$")
	names, _ := pgx.CollectRows(rows, pgx.RowTo[string])
	for _, name := range names {
		_ = dropDatabase(ctx, conn, name)
	}
}
