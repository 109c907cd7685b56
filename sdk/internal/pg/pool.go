// Package pg connects to Postgres, migrates it, and runs the stages' statements.
//
// Statements name the schema "payonce", which is replaced by the configured one.
// Text that reaches this package has passed package text, because bun pastes
// arguments into the SQL.
//
// Due times follow the caller's clock, which tests replace. Leases and rate
// limits follow the database's, which is the same for every process.
package pg

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"
)

// DefaultSchema is the schema that statements name.
const DefaultSchema = "payonce"

const connectTimeout = 5 * time.Second

// Database is a parsed address and a schema, from which pools are opened.
type Database struct {
	config *pgx.ConnConfig
	schema string

	// Now is the clock of due times.
	Now func() time.Time

	// Waker hears of the work that any of those pools adds.
	Waker *Waker
}

// Parse reads a Postgres URL or keyword string. Its error never quotes the URL.
func Parse(url, schema string) (Database, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return Database{}, errors.New("is not a valid Postgres connection string")
	}
	// bun's quoting is only safe with these two settings.
	config.RuntimeParams["standard_conforming_strings"] = "on"
	config.RuntimeParams["client_encoding"] = "UTF8"
	// This is for the app's use of pgx. It knows each parameter's type, and needs no
	// prepared statement, which a pooler may lose. Other statements name their mode.
	config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	config.DescriptionCacheCapacity = max(config.DescriptionCacheCapacity, 1)
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	return Database{config: config, schema: schema, Now: time.Now, Waker: newWaker()}, nil
}

// Pool is one purpose's way to a [Budget].
type Pool struct {
	Queries
	db     *bun.DB
	budget *Budget

	// The budget's lock guards these: how many connections it may have, and has.
	most, held int
}

// DB is a [Pool], a [Tx] or a snapshot.
type DB interface {
	Query(query string, sources ...Source) Statement
	Hot(query string, sources ...Source) Statement
	Batch(rows int, query string, sources ...Source) Statement
	Bound(query string, sources ...Source) Statement

	// Now is the clock of due times.
	Now() time.Time
}

// Queries runs statements, on a [Pool] or in a [Tx].
type Queries struct {
	conn bun.IDB

	// native takes $1 arguments, which bun does not forward.
	native bun.IConn

	// defers is set in a transaction whose statements may use [Statement.Defer].
	defers bool
	*dialect
}

type dialect struct {
	schema string
	use    Use
	now    func() time.Time

	// texts holds the statements that have been parsed.
	texts sync.Map

	// pooled is set behind a pooler such as PgBouncer, where a prepared
	// statement may not be there for the next transaction.
	pooled atomic.Bool
}

func (d *dialect) Now() time.Time { return d.now() }

// Pool returns a pool that takes at most so many connections at once, without connecting.
func (b *Budget) Pool(most int, use Use) *Pool {
	p := &Pool{budget: b, most: most}
	native := sql.OpenDB(connector{p})
	// The budget keeps the idle connections.
	native.SetMaxIdleConns(0)
	p.db = bun.NewDB(native, pgdialect.New())
	p.Queries = Queries{conn: p.db, native: native, dialect: &dialect{schema: b.database.schema, use: use, now: b.database.Now}}
	p.pooled.Store(true)
	return p
}

// Open returns a pool with a budget of its own.
func (d Database) Open(size int, use Use) *Pool { return d.Share(size).Pool(size, use) }

// SetMost changes how many connections the pool takes at once.
func (p *Pool) SetMost(most int) {
	p.budget.mu.Lock()
	defer p.budget.mu.Unlock()
	p.most = most
	p.budget.grant()
}

// Fill opens the connections of a reserved budget that are not open yet.
func (p *Pool) Fill(ctx context.Context) error {
	for p.budget.open.Load() < int64(p.budget.limit) {
		conn, err := p.db.Conn(ctx)
		if err != nil {
			return err
		}
		defer conn.Close()
	}
	return nil
}

// Closed reports whether the pool's budget is.
func (p *Pool) Closed() bool {
	p.budget.mu.Lock()
	defer p.budget.mu.Unlock()
	return p.budget.closed
}

// Close closes the pool and its budget.
func (p *Pool) Close() error {
	p.budget.Close()
	return p.db.Close()
}

// Tx is a READ COMMITTED transaction: each statement sees what was committed
// before the locks that the transaction already holds.
type Tx struct {
	Queries
	Bun bun.Tx

	// watch is nil unless the app's code will use it.
	watch *Watch
}

// Begin starts a transaction that is rolled back when ctx ends.
func (p *Pool) Begin(ctx context.Context) (*Tx, error) {
	tx, err := p.db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return nil, fmt.Errorf("begin: %w", err)
	}
	return &Tx{Queries: Queries{conn: tx, native: tx.Tx, dialect: p.dialect}, Bun: tx}, nil
}

// InTx commits what fn does, or nothing. If this process freezes meanwhile, the
// server ends the transaction and frees its locks.
func (p *Pool) InTx(ctx context.Context, fn func(tx *Tx) error) error {
	tx, err := p.Begin(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Bun.Rollback() }()
	if _, err := tx.Query(`SET LOCAL idle_in_transaction_session_timeout = '10s'`).Exec(ctx); err != nil {
		return err
	}
	if err := fn(tx); err != nil {
		return err
	}
	return tx.Bun.Commit()
}

// InSnapshot lets fn's reads see one moment.
func (p *Pool) InSnapshot(ctx context.Context, fn func(q DB) error) error {
	return p.db.RunInTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}, func(_ context.Context, tx bun.Tx) error {
		return fn(Queries{conn: tx, native: tx.Tx, dialect: p.dialect})
	})
}

func qualify(query, schema string) string {
	return strings.ReplaceAll(query, DefaultSchema+".", `"`+schema+`".`)
}

// Timeout bounds a statement or a short transaction.
const Timeout = 5 * time.Second
