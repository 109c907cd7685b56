package pg

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"io"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const beginStatement = "begin isolation level read committed"

// lateTx is a job's transaction, whose BEGIN waits to travel with its first
// statement. That saves a credit one round trip in four.
type lateTx struct {
	ctx  context.Context
	conn *connection
}

func (tx lateTx) Commit() error {
	tag, err := tx.end("commit")
	if err == nil && tag.String() == "ROLLBACK" {
		return pgx.ErrTxCommitRollback
	}
	return err
}

func (tx lateTx) Rollback() error {
	tx.conn.deferred = nil
	_, err := tx.end("rollback")
	return err
}

func (tx lateTx) end(statement string) (pgconn.CommandTag, error) {
	c := tx.conn
	if c.unbegun {
		c.unbegun = false
		return pgconn.CommandTag{}, nil
	}
	tag, err := c.sendDeferred(tx.ctx, statement)
	if err != nil && c.inTransaction() {
		// Closing is the only way left to end it.
		_ = c.Conn.Conn().Close(tx.ctx)
	}
	return tag, err
}

// ErrBusy is the error of a statement that is sent while another's result is being read.
var ErrBusy = errors.New("the handler has rows or a batch open: close them first")

// beginNow precedes a statement that BEGIN cannot travel with.
func (c *connection) beginNow(ctx context.Context) error {
	if c.watch != nil && c.wire().IsBusy() {
		return ErrBusy
	}
	if !c.unbegun {
		return nil
	}
	err := c.run(ctx, beginStatement)
	c.unbegun = err != nil
	return err
}

func (c *connection) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	if err := cmp.Or(c.beginNow(ctx), c.flush(ctx)); err != nil {
		return nil, err
	}
	if c.watch != nil {
		c.watch.eager = true
	}
	return c.Conn.PrepareContext(ctx, query)
}

// isHot reports whether a statement's arguments say that it is prepared.
func isHot(args []driver.NamedValue) bool {
	if len(args) == 0 {
		return false
	}
	mode, _ := args[0].Value.(pgx.QueryExecMode)
	return mode == pgx.QueryExecModeCacheStatement
}

// beginWith sends BEGIN and a hot statement at once. Postgres skips the statement if BEGIN fails.
func (c *connection) beginWith(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	conn := c.Conn.Conn()
	description, err := conn.Prepare(ctx, query, query)
	if err != nil {
		return nil, err
	}
	read := &readRows{columns: Column(description.Fields, func(f pgconn.FieldDescription) string { return f.Name })}
	var batch pgx.Batch
	batch.Queue(beginStatement)
	batch.Queue(query, Column(args[1:], func(arg driver.NamedValue) any { return arg.Value })...).Query(func(rows pgx.Rows) (err error) {
		read.rows, err = pgx.CollectRows(rows, pgx.CollectableRow.Values)
		return err
	})
	err = conn.SendBatch(ctx, &batch).Close()
	if c.unbegun = c.wire().TxStatus() == 'I'; err == nil && c.unbegun {
		err = errors.New("the transaction did not begin")
	}
	return read, err
}

// readRows is a result that has been read whole.
type readRows struct {
	columns []string
	rows    [][]any
}

func (r *readRows) Columns() []string { return r.columns }
func (r *readRows) Close() error      { return nil }

func (r *readRows) Next(values []driver.Value) error {
	if len(r.rows) == 0 {
		return io.EOF
	}
	for i, value := range r.rows[0] {
		values[i] = value
	}
	r.rows = r.rows[1:]
	return nil
}
