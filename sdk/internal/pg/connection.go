package pg

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	readOnlyTransaction = "25006"

	// A session that starts read-only stays so after the database is writable again.
	readOnlyLifetime = time.Second

	// A pooler replaces its sessions unseen, so their settings are read again.
	pooledLifetime = time.Minute

	// A table can outgrow a prepared statement's plan long before it is analysed.
	planLifetime = 15 * time.Second

	// A connection that was idle for longer is tried before it is used.
	trustedIdleTime = time.Second
)

// connector lends database/sql a connection of the pool's budget, for one use.
type connector struct{ pool *Pool }

func (connector) Driver() driver.Driver { return stdlib.GetDefaultDriver() }

func (cr connector) Connect(ctx context.Context) (driver.Conn, error) {
	c, err := cr.pool.budget.borrow(ctx, cr.pool)
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (b *Budget) connect(ctx context.Context, use Use) (*connection, error) {
	c := &connection{budget: b}
	config := b.database.config.Copy()
	config.OnPgError = func(conn *pgconn.PgConn, err *pgconn.PgError) bool {
		c.refusedWrite = c.refusedWrite || err.Code == readOnlyTransaction
		return b.database.config.OnPgError(conn, err)
	}
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) {
		if notice.Code == newWork {
			c.added = withTopic(c.added, Topic(notice.Message))
		}
	}
	opened, err := stdlib.GetConnector(*config).Connect(ctx)
	if err != nil {
		return nil, err
	}
	c.Conn = opened.(*stdlib.Conn)
	b.open.Add(1)
	if err := c.setUp(ctx, use); err != nil {
		c.disconnect()
		return nil, err
	}
	return c, nil
}

// connection gives every statement the [requiredSettings], and leaves its pool
// once it is read-only. It never asks for the right to write.
type connection struct {
	*stdlib.Conn
	budget       *Budget
	pooled       bool
	refusedWrite bool

	// pool is the borrower, and use what the session is set up for.
	pool *Pool
	use  Use

	// initial are the settings that the session began with.
	initial   settings
	idleSince time.Time

	// added is the work that the borrower has added.
	added []Topic

	// retireAt is zero for a connection that may stay.
	retireAt time.Time

	replanAt time.Time

	// corrections start each transaction behind a pooler whose sessions have
	// unsuitable settings. A lone statement then gets a transaction too.
	corrections string

	// watch is set during a transaction of [Pool.BeginWatched].
	watch *Watch

	// unbegun is set while a [lateTx] has sent nothing.
	unbegun bool

	// deferred are the statements that wait to travel with the next.
	deferred []deferredStatement

	// exposed means that the app's code has had the *pgx.Conn, and may still use it.
	exposed bool
}

// setUp tells a pooler by the process id that it announces, which is of its own
// making. Session settings are only safe without one.
func (c *connection) setUp(ctx context.Context, use Use) error {
	current, backend, err := readSettings(ctx, c.Conn.Conn())
	if err != nil {
		return err
	}
	c.initial, c.pooled, c.replanAt = current, backend != c.wire().PID(), time.Now().Add(planLifetime)
	if c.pooled {
		c.retireAt = time.Now().Add(pooledLifetime)
	}
	if current["transaction_read_only"] == "on" {
		c.retireAt = time.Now().Add(readOnlyLifetime)
	}
	return c.adapt(ctx, use)
}

// adapt leaves nothing of the last use's settings, nor of any that a handler made.
func (c *connection) adapt(ctx context.Context, use Use) error {
	c.use = use
	if c.pooled {
		c.corrections = c.initial.corrections(use, true)
		return nil
	}
	return c.run(ctx, "RESET ROLE; RESET ALL;"+c.initial.corrections(use, false)+string(use))
}

// reuse readies an idle connection. After an error it must be closed.
func (c *connection) reuse(ctx context.Context, use Use) error {
	now := time.Now()
	switch {
	case !c.retireAt.IsZero() && now.After(c.retireAt):
		return driver.ErrBadConn
	case use != c.use:
		if err := c.adapt(ctx, use); err != nil {
			return err
		}
	}
	switch {
	case use == ForRoutine && !c.pooled && now.After(c.replanAt):
		c.replanAt = now.Add(planLifetime)
		return c.run(ctx, "DISCARD PLANS")
	case now.Sub(c.idleSince) > trustedIdleTime:
		return c.ping(ctx)
	default:
		return nil
	}
}

// ping makes a round trip that, unlike an empty statement, is no transaction.
func (c *connection) ping(ctx context.Context) error {
	if c.pooled {
		return c.wire().Ping(ctx)
	}
	pipeline := c.wire().StartPipeline(ctx)
	return errors.Join(pipeline.Sync(), pipeline.Close())
}

func (c *connection) wire() *pgconn.PgConn { return c.Conn.Conn().PgConn() }

func (c *connection) run(ctx context.Context, statements string) error {
	return c.wire().Exec(ctx, statements).Close()
}

func (c *connection) inTransaction() bool { return c.unbegun || c.wire().TxStatus() != 'I' }

// Close gives the connection back. Its transaction has ended, so this is when
// workers can see what it added.
func (c *connection) Close() error {
	if len(c.added) > 0 {
		c.budget.database.Waker.wakeAll(c.added...)
		c.added = nil
	}
	if !c.refusedWrite && !c.exposed && c.watch == nil && !c.wire().IsClosed() && !c.wire().IsBusy() && !c.inTransaction() {
		c.budget.giveBack(c.pool, c)
		return nil
	}
	c.disconnect()
	if c.refusedWrite {
		// The others lead to the same server, and the statement is about to be tried again.
		c.budget.closeIdle(func(*connection) bool { return true })
	}
	c.budget.giveBack(c.pool, nil)
	return nil
}

func (c *connection) disconnect() {
	defer c.budget.open.Add(-1)
	if c.pooled && c.refusedWrite {
		// A pooler would keep the read-only session for its next client, but it
		// drops one that is left inside a transaction.
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = c.run(ctx, "BEGIN")
	}
	_ = c.Conn.Close()
}

func (c *connection) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	if ctx.Value(watchKey{}) != nil && !c.pooled && !c.wire().IsClosed() {
		c.unbegun = true
		return c.watched(ctx, lateTx{ctx, c}), nil
	}
	tx, err := c.Conn.BeginTx(ctx, options)
	if err != nil {
		return nil, err
	}
	if c.corrections != "" {
		if err := c.run(ctx, c.corrections); err != nil {
			return nil, errors.Join(err, tx.Rollback())
		}
	}
	return c.watched(ctx, tx), nil
}

func (c *connection) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if err := c.beginNow(ctx); err != nil {
		return nil, err
	}
	if len(args) > 0 && isDeferral(args[0]) {
		return driver.ResultNoRows, c.deferStatement(ctx, query, args[1:])
	}
	c.observe(query)
	defer c.observe("")
	if len(c.deferred) > 0 && len(args) == 0 && !strings.Contains(query, ";") {
		tag, err := c.sendDeferred(ctx, query)
		return driver.RowsAffected(tag.RowsAffected()), err
	}
	if err := c.flush(ctx); err != nil {
		return nil, err
	}
	args = withMode(args)
	if c.inTransaction() {
		return c.Conn.ExecContext(ctx, query, args)
	}
	if err := c.beginLone(ctx); err != nil {
		return nil, err
	}
	result, err := c.Conn.ExecContext(ctx, query, args)
	return result, c.endLone(ctx, err)
}

func (c *connection) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if c.unbegun && isHot(args) {
		return c.beginWith(ctx, query, args)
	}
	if err := c.beginNow(ctx); err != nil {
		return nil, err
	}
	if err := c.flush(ctx); err != nil {
		return nil, err
	}
	args = withMode(args)
	c.observe(query)
	if c.inTransaction() {
		return c.Conn.QueryContext(ctx, query, args)
	}
	if err := c.beginLone(ctx); err != nil {
		return nil, err
	}
	rows, err := c.Conn.QueryContext(ctx, query, args)
	if err != nil {
		return nil, c.endLone(ctx, err)
	}
	if c.corrections == "" {
		return rows, nil
	}
	return &committingRows{Rows: rows, end: func(err error) error { return c.endLone(ctx, err) }}, nil
}

// withMode keeps a statement from being described first: every bun query has a text of its own.
func withMode(args []driver.NamedValue) []driver.NamedValue {
	if len(args) > 0 {
		if _, named := args[0].Value.(pgx.QueryExecMode); named {
			return args
		}
	}
	return append([]driver.NamedValue{{Value: pgx.QueryExecModeExec}}, args...)
}

// beginLone precedes a statement that is in no transaction.
func (c *connection) beginLone(ctx context.Context) error {
	if c.corrections == "" {
		return nil
	}
	if err := c.run(ctx, "BEGIN ISOLATION LEVEL READ COMMITTED;"+c.corrections); err != nil {
		// The statement was not sent, so database/sql may try another connection.
		return fmt.Errorf("%w: %w", driver.ErrBadConn, err)
	}
	return nil
}

// endLone takes the statement's error, and returns the one to report.
func (c *connection) endLone(ctx context.Context, err error) error {
	switch {
	case err != nil && c.refusedWrite:
		// Nothing was written, and a new session may find the database writable.
		return fmt.Errorf("%w: %w", driver.ErrBadConn, err)
	case c.corrections == "":
		return err
	case err != nil:
		// If this fails too, the connection is not used again.
		_ = c.run(ctx, "ROLLBACK")
		return err
	default:
		return c.run(ctx, "COMMIT")
	}
}

// committingRows report their end only once their statement is committed, as
// they would without a transaction.
type committingRows struct {
	driver.Rows
	end func(error) error
}

func (r *committingRows) Next(values []driver.Value) error {
	err := r.Rows.Next(values)
	if errors.Is(err, io.EOF) {
		if err := r.Close(); err != nil {
			return err
		}
	}
	return err
}

func (r *committingRows) Close() error {
	end := r.end
	if end == nil {
		return nil
	}
	r.end = nil
	return end(r.Rows.Close())
}
