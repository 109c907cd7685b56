package pg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

var (
	errOwned    = errors.New("the SDK commits or rolls back a handler's transaction: return nil or an error instead")
	errReturned = fmt.Errorf("the handler has returned or timed out: %w", pgx.ErrTxClosed)
)

// Pgx returns a transaction of [Pool.BeginWatched] as pgx's.
func (tx *Tx) Pgx() pgx.Tx { return &pgxTx{watch: tx.watch} }

// pgxTx is the transaction itself, or a savepoint in it.
type pgxTx struct {
	// Tx is nil. pgx adds methods to its interfaces, which must not break an app's build.
	pgx.Tx

	watch *Watch

	savepoint string
	closed    bool
}

// use runs fn unless the transaction has ended, and keeps it from ending meanwhile.
func (w *Watch) use(fn func(*connection)) error {
	// Waiting would never end in a callback of another call.
	locked := w.mu.TryLock()
	if locked {
		defer w.mu.Unlock()
	}
	switch {
	case w.over.Load():
		return errReturned
	case !locked:
		return ErrBusy
	}
	fn(w.conn)
	return nil
}

// send is [Watch.use] for a call that sends statements.
func (tx *pgxTx) send(ctx context.Context, statements string, fn func(*pgx.Conn) error) (err error) {
	if tx.closed {
		return pgx.ErrTxClosed
	}
	if ended := tx.watch.use(func(c *connection) {
		if err = cmp.Or(c.beginNow(ctx), c.flush(ctx)); err == nil {
			c.observe(statements)
			err = fn(c.Conn.Conn())
		}
	}); ended != nil {
		return ended
	}
	return err
}

func (tx *pgxTx) Exec(ctx context.Context, sql string, args ...any) (tag pgconn.CommandTag, err error) {
	err = tx.send(ctx, sql, func(conn *pgx.Conn) (err error) {
		tag, err = conn.Exec(ctx, sql, args...)
		return err
	})
	return tag, err
}

func (tx *pgxTx) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	rows := &pgxRows{watch: tx.watch}
	rows.err = tx.send(ctx, sql, func(conn *pgx.Conn) (err error) {
		rows.Rows, err = conn.Query(ctx, sql, args...)
		return err
	})
	return rows, rows.err
}

func (tx *pgxTx) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	row := pgxRow{watch: tx.watch}
	row.err = tx.send(ctx, sql, func(conn *pgx.Conn) error {
		row.row = conn.QueryRow(ctx, sql, args...)
		return nil
	})
	return row
}

func (tx *pgxTx) SendBatch(ctx context.Context, batch *pgx.Batch) pgx.BatchResults {
	results := &pgxBatch{watch: tx.watch}
	statements := strings.Join(Column(batch.QueuedQueries, func(q *pgx.QueuedQuery) string { return q.SQL }), ";")
	results.err = tx.send(ctx, statements, func(conn *pgx.Conn) error {
		results.BatchResults = conn.SendBatch(ctx, batch)
		return nil
	})
	return results
}

func (tx *pgxTx) CopyFrom(ctx context.Context, table pgx.Identifier, columns []string, source pgx.CopyFromSource) (n int64, err error) {
	err = tx.send(ctx, "", func(conn *pgx.Conn) (err error) {
		n, err = conn.CopyFrom(ctx, table, columns, source)
		return err
	})
	return n, err
}

func (tx *pgxTx) Prepare(ctx context.Context, name, sql string) (description *pgconn.StatementDescription, err error) {
	err = tx.send(ctx, "", func(conn *pgx.Conn) (err error) {
		description, err = conn.Prepare(ctx, name, sql)
		return err
	})
	return description, err
}

func (tx *pgxTx) Begin(ctx context.Context) (pgx.Tx, error) {
	nested := &pgxTx{watch: tx.watch}
	err := tx.send(ctx, "", func(conn *pgx.Conn) error {
		tx.watch.savepoints++
		nested.savepoint = "payonce_" + strconv.Itoa(tx.watch.savepoints)
		_, err := conn.Exec(ctx, "SAVEPOINT "+nested.savepoint)
		return err
	})
	if err != nil {
		return nil, err
	}
	return nested, nil
}

func (tx *pgxTx) Commit(ctx context.Context) error { return tx.end(ctx, "RELEASE SAVEPOINT ") }

// Rollback outlives ctx, or the savepoint's writes would stay once that has expired.
func (tx *pgxTx) Rollback(ctx context.Context) error {
	return tx.end(context.WithoutCancel(ctx), "ROLLBACK TO SAVEPOINT ")
}

// end leaves a savepoint open after an error, so that a deferred Rollback still undoes it.
func (tx *pgxTx) end(ctx context.Context, command string) error {
	if tx.savepoint == "" {
		return errOwned
	}
	_, err := tx.Exec(ctx, command+tx.savepoint)
	tx.closed = tx.closed || err == nil
	return err
}

// Conn returns nil once the transaction has ended. The connection is closed at that
// end, since nothing else could stop its use in another's transaction.
func (tx *pgxTx) Conn() *pgx.Conn { return tx.watch.expose() }

func (w *Watch) expose() (conn *pgx.Conn) {
	_ = w.use(func(c *connection) {
		ctx, cancel := context.WithTimeout(context.Background(), Timeout)
		defer cancel()
		if c.flush(ctx) != nil {
			// What is sent from here on must not be committed without those statements.
			_ = c.Conn.Conn().Close(ctx)
		}
		c.exposed, w.eager, conn = true, true, c.Conn.Conn()
	})
	return conn
}

// LargeObjects needs one of pgx's own transactions, so it makes one that begins nothing.
func (tx *pgxTx) LargeObjects() pgx.LargeObjects {
	conn := tx.Conn()
	if conn == nil {
		panic(errReturned)
	}
	ctx, cancel := context.WithTimeout(context.Background(), Timeout)
	defer cancel()
	own, err := conn.BeginTx(ctx, pgx.TxOptions{BeginQuery: "SELECT"})
	if err != nil {
		// The interface has no place for an error. The SDK records the panic as the handler's failure.
		panic(err)
	}
	return own.LargeObjects()
}
