package sdk

import (
	"context"
	"database/sql"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/uptrace/bun"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
)

// Tx is a handler's transaction. The SDK commits it, together with the mark that
// the handler has run, when the handler returns nil. An error, a panic, a timeout
// or a failed statement rolls everything back.
//
// It is used like a bun.DB, with ? placeholders. Only what goes through it
// happens exactly once.
type Tx struct {
	bun.IDB

	tx      *pg.Tx
	subject rules.Subject
	now     func() time.Time

	// taskTarget is the TargetID of the tasks that it adds.
	taskTarget int64
}

// SQL returns the same transaction for database/sql, sqlc or GORM, with $1
// placeholders. Do not commit it or roll it back.
func (tx *Tx) SQL() *sql.Tx { return tx.tx.Bun.Tx }

// Pgx returns the same transaction for pgx, or for sqlc's pgx flavour. Its Commit and
// Rollback only return an error; Begin opens a savepoint. Once the handler has returned,
// it fails with [pgx.ErrTxClosed]. Use the three faces in turn, never at once.
func (tx *Tx) Pgx() pgx.Tx { return tx.tx.Pgx() }

// RunInTx runs fn in a savepoint. The options are ignored.
func (tx *Tx) RunInTx(ctx context.Context, opts *sql.TxOptions, fn func(ctx context.Context, tx bun.Tx) error) error {
	// bun rolls a savepoint back with the context that opened it. Had that
	// expired, fn's writes would stay.
	return tx.IDB.RunInTx(context.WithoutCancel(ctx), opts, func(_ context.Context, savepoint bun.Tx) error {
		return fn(ctx, savepoint)
	})
}
