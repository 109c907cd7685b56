package pg

import (
	"context"
	"database/sql/driver"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
)

// Watch notices when the app's code ends a transaction that it was only lent. It
// adds no round trip to one that is used as intended.
type Watch struct {
	ended, settling, leftOpen, over atomic.Bool

	// xid is the transaction's id from before a statement that may have replaced it.
	xid string

	// mu keeps the app's use of pgx and the transaction's end apart. over is set as that end begins.
	mu   sync.Mutex
	conn *connection

	pooled bool

	// eager means that the app's code can send statements unseen, through a prepared
	// statement or the *pgx.Conn. None may then be deferred.
	eager bool

	// savepoints counts those that were opened through pgx.
	savepoints int
}

type watchKey struct{}

// BeginWatched is [Pool.Begin] for a transaction that the app's code will use.
func (p *Pool) BeginWatched(ctx context.Context) (*Tx, *Watch, error) {
	watch := new(Watch)
	tx, err := p.Begin(context.WithValue(ctx, watchKey{}, watch))
	if err != nil {
		return nil, nil, err
	}
	tx.watch, tx.defers = watch, !watch.pooled
	return tx, watch, nil
}

// Commit is the owner's commit.
func (w *Watch) Commit(tx *Tx) error {
	w.settling.Store(true)
	return tx.Bun.Commit()
}

// Ended reports whether someone else committed, or rolled back and could write on.
func (w *Watch) Ended() bool { return w.ended.Load() }

// LeftOpen reports whether the transaction's end found rows or a batch open, and so failed.
func (w *Watch) LeftOpen() bool { return w.leftOpen.Load() }

// watchedTx is a driver's transaction that ends its connection's watch.
type watchedTx struct {
	driver.Tx
	conn *connection
}

func (c *connection) watched(ctx context.Context, tx driver.Tx) driver.Tx {
	if c.watch, _ = ctx.Value(watchKey{}).(*Watch); c.watch == nil {
		return tx
	}
	c.watch.conn, c.watch.pooled = c, c.pooled
	return watchedTx{tx, c}
}

func (tx watchedTx) Commit() error {
	if !tx.conn.watch.settling.Load() {
		tx.conn.watch.ended.Store(true)
	}
	tx.unwatch()
	return tx.Tx.Commit()
}

func (tx watchedTx) Rollback() error {
	tx.unwatch()
	return tx.Tx.Rollback()
}

func (tx watchedTx) unwatch() {
	w := tx.conn.watch
	w.over.Store(true)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.leftOpen.Store(tx.conn.wire().IsBusy())
	tx.conn.observe("")
	tx.conn.watch = nil
}

// observe runs between the statements of a watched transaction. next is the coming one, or "".
func (c *connection) observe(next string) {
	w := c.watch
	if w == nil || w.Ended() {
		return
	}
	if !c.inTransaction() {
		w.ended.Store(true)
		return
	}
	risky := mayBegin(next)
	if (w.xid == "" && !risky) || c.wire().TxStatus() != 'T' {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), Timeout)
	defer cancel()
	var xid string
	// After an error the connection or the transaction is broken, which its next use shows.
	if c.Conn.Conn().QueryRow(ctx, `SELECT pg_catalog.pg_current_xact_id()::text`, pgx.QueryExecModeExec).Scan(&xid) != nil {
		return
	}
	w.ended.Store(w.xid != "" && w.xid != xid)
	if w.xid = ""; risky {
		w.xid = xid
	}
}

// mayBegin reports whether a statement could end one transaction and begin
// another, which the connection's status would not show.
func mayBegin(query string) bool {
	lower := strings.ToLower(query)
	return strings.Contains(lower, "chain") || (strings.Contains(lower, ";") && (strings.Contains(lower, "begin") || strings.Contains(lower, "start")))
}
