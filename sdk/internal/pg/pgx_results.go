package pg

import (
	"cmp"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// The results of a [pgxTx] read from its connection, so they too stop when its transaction ends.

// read runs fn unless there is an error already, or the transaction has ended.
func (w *Watch) read(err error, fn func() error) error {
	if err != nil {
		return err
	}
	ended := w.use(func(*connection) { err = fn() })
	return cmp.Or(ended, err)
}

type pgxRow struct {
	watch *Watch
	row   pgx.Row
	err   error
}

func (r pgxRow) Scan(dest ...any) error {
	return r.watch.read(r.err, func() error { return r.row.Scan(dest...) })
}

// pgxRows has no Rows if its statement was not sent.
type pgxRows struct {
	pgx.Rows
	watch *Watch
	err   error
}

func (r *pgxRows) Next() (more bool) {
	r.err = r.watch.read(r.err, func() error {
		more = r.Rows.Next()
		return nil
	})
	return more
}

// Scan closes the rows after an error.
func (r *pgxRows) Scan(dest ...any) error {
	return r.watch.read(r.err, func() error { return r.Rows.Scan(dest...) })
}

func (r *pgxRows) Close() {
	if r.Rows != nil {
		_ = r.watch.use(func(*connection) { r.Rows.Close() })
	}
}

func (r *pgxRows) Conn() *pgx.Conn { return r.watch.expose() }

func (r *pgxRows) Err() error {
	if r.err != nil {
		return r.err
	}
	return r.Rows.Err()
}

func (r *pgxRows) CommandTag() pgconn.CommandTag {
	if r.Rows == nil {
		return pgconn.CommandTag{}
	}
	return r.Rows.CommandTag()
}

func (r *pgxRows) FieldDescriptions() []pgconn.FieldDescription {
	if r.Rows == nil {
		return nil
	}
	return r.Rows.FieldDescriptions()
}

type pgxBatch struct {
	pgx.BatchResults
	watch *Watch
	err   error
}

func (b *pgxBatch) Exec() (tag pgconn.CommandTag, err error) {
	err = b.watch.read(b.err, func() (err error) {
		tag, err = b.BatchResults.Exec()
		return err
	})
	return tag, err
}

func (b *pgxBatch) Query() (pgx.Rows, error) {
	rows := &pgxRows{watch: b.watch}
	rows.err = b.watch.read(b.err, func() (err error) {
		rows.Rows, err = b.BatchResults.Query()
		return err
	})
	return rows, rows.err
}

func (b *pgxBatch) QueryRow() pgx.Row {
	row := pgxRow{watch: b.watch}
	row.err = b.watch.read(b.err, func() error {
		row.row = b.BatchResults.QueryRow()
		return nil
	})
	return row
}

func (b *pgxBatch) Close() error {
	return b.watch.read(b.err, func() error { return b.BatchResults.Close() })
}

// Tx is nil: a batch cannot begin a transaction inside this one.
func (*pgxBatch) Tx() pgx.Tx { return nil }
