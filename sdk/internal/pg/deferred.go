package pg

import (
	"context"
	"database/sql/driver"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Defer is [Statement.Run] for a hot statement of a job's transaction. It may wait to
// travel with the next statement or the commit, and its error is then theirs. It is
// always run before them, so nothing can be committed without it.
func (s Statement) Defer(ctx context.Context) error {
	if s.err != nil || !s.prepared || !s.q.defers {
		return s.Run(ctx)
	}
	parameters := s.parameters()
	parameters[0] = deferral{}
	_, err := s.q.native.ExecContext(ctx, s.text.prepared, parameters...)
	return err
}

// deferral is the first argument of a statement that may wait.
type deferral struct{}

func isDeferral(arg driver.NamedValue) bool {
	_, is := arg.Value.(deferral)
	return is
}

// deferredStatement has its values encoded, so their owner may change them.
type deferredStatement struct {
	name    string
	values  [][]byte
	formats []int16
}

func (c *connection) deferStatement(ctx context.Context, query string, args []driver.NamedValue) error {
	conn := c.Conn.Conn()
	description, err := conn.Prepare(ctx, query, query)
	if err != nil {
		return err
	}
	var encoded pgx.ExtendedQueryBuilder
	if err := encoded.Build(conn.TypeMap(), description, Column(args, func(arg driver.NamedValue) any { return arg.Value })); err != nil {
		return err
	}
	c.deferred = append(c.deferred, deferredStatement{description.Name, encoded.ParamValues, encoded.ParamFormats})
	if failedOrEnded := c.wire().TxStatus() != 'T'; failedOrEnded || c.watch.eager || len(c.deferred) >= mostDeferred {
		return c.flush(ctx)
	}
	return nil
}

const mostDeferred = 16

// flush sends the deferred statements by themselves.
func (c *connection) flush(ctx context.Context) error {
	if len(c.deferred) == 0 {
		return nil
	}
	_, err := c.sendDeferred(ctx, "")
	return err
}

// sendDeferred sends them and then a single statement, which Postgres skips if one of them fails.
func (c *connection) sendDeferred(ctx context.Context, statement string) (pgconn.CommandTag, error) {
	if len(c.deferred) == 0 {
		return c.Conn.Conn().Exec(ctx, statement)
	}
	var batch pgconn.Batch
	for _, d := range c.deferred {
		batch.ExecPrepared(d.name, d.values, d.formats, nil)
	}
	if statement != "" {
		batch.ExecParams(statement, nil, nil, nil, nil)
	}
	results, err := c.wire().ExecBatch(ctx, &batch).ReadAll()
	// Unless nothing was sent, they have run, or the transaction cannot commit.
	if !pgconn.SafeToRetry(err) {
		c.deferred = nil
	}
	if err != nil {
		return pgconn.CommandTag{}, err
	}
	return results[len(results)-1].CommandTag, nil
}
