package main

import (
	"context"
	"errors"
	"log/slog"
	"net/url"

	"github.com/payonce/payonce/cmd/payonce/bench"
	"github.com/payonce/payonce/sdk"
)

// seedSchema is the version that histories are written in, to be migrated from
// there. It is released, so the seeds' SQL outlasts any change to the tables.
const seedSchema = 2

// createDatabase returns a new database at [seedSchema], with the app's table.
func (l *lab) createDatabase(ctx context.Context, name string) (*bench.Database, error) {
	migrations, err := sdk.Migrations("")
	if err != nil {
		return nil, err
	}
	address, err := url.Parse(l.Database.URL)
	if err != nil {
		return nil, err
	}
	if err := l.Database.ExecAll(ctx, `CREATE DATABASE `+name); err != nil {
		return nil, err
	}
	address.Path = name
	db, err := bench.OpenDatabase(address.String(), bench.LabConnections)
	if err != nil {
		return nil, err
	}
	statements := []string{bench.CreditsTable}
	for _, m := range migrations[:seedSchema] {
		statements = append(statements, m.SQL)
	}
	if err := db.ExecAll(ctx, statements...); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// migrate is what "payonce migrate" does.
func migrate(ctx context.Context, db *bench.Database) (*sdk.Client, error) {
	return sdk.Open(ctx, sdk.Config{DatabaseURL: db.URL, Logger: slog.New(slog.DiscardHandler)})
}

// openMigrated leaves a seeded database as one that has been in service for a while.
func (l *lab) openMigrated(ctx context.Context, db *bench.Database) (*sdk.Client, error) {
	client, err := migrate(ctx, db)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(client.Close(), db.ExecAll(ctx, `VACUUM ANALYZE`, `CHECKPOINT`)); err != nil {
		return nil, err
	}
	return bench.OpenClient(ctx, db.URL, l.Wave.URL())
}

func (l *lab) startWorker(ctx context.Context, db *bench.Database) (*bench.Rig, error) {
	r, err := l.StartRig(ctx, bench.PayonceSide, l.Wave, db)
	if err != nil {
		return nil, err
	}
	if _, err := r.Start(ctx, bench.PayonceWorker); err != nil {
		r.Stop()
		return nil, err
	}
	return r, nil
}
