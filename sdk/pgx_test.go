package sdk_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/internal/pgtest"
	"github.com/payonce/payonce/sdk/internal/sqlctest"
)

// sellTicket uses what sqlc generates, and the other two faces in between.
func sellTicket(ctx context.Context, t *testing.T, tx *sdk.Tx, p sdk.Payment) error {
	queries := new(sqlctest.Queries).WithTx(tx.Pgx())
	_, err := queries.Ticket(ctx, p.Reference)
	assert.ErrorIs(t, err, pgx.ErrNoRows)
	buyer := sqlctest.Buyer{Name: "N'Diaye ?", Phones: []string{"+221770000000"}}
	ticket, err := queries.AddTicket(ctx, sqlctest.AddTicketParams{Reference: p.Reference, Seats: []int32{1, 2}, Buyer: buyer})
	assert.NoError(t, err)
	assert.Equal(t, buyer, ticket.Buyer)
	assert.NoError(t, credit(ctx, tx, p))

	copied, err := queries.AddSeats(ctx, []sqlctest.AddSeatsParams{{Number: 1, Reference: p.Reference}, {Number: 2, Reference: p.Reference}})
	assert.NoError(t, err)
	assert.EqualValues(t, 2, copied)
	queries.MoveSeats(ctx, []int32{1, 2}).Exec(func(_ int, err error) { assert.NoError(t, err) })
	assert.NoError(t, tell(ctx, tx, "sold", p.Reference))

	assert.ErrorContains(t, pgx.BeginFunc(ctx, tx.Pgx(), func(savepoint pgx.Tx) error {
		assert.NoError(t, tx.Enqueue(ctx, sdk.Task{Type: "receipt"}))
		_, err := savepoint.Exec(ctx, `INSERT INTO seats VALUES (3, ''), (101, '')`)
		return err
	}), "duplicate key")
	seats, err := queries.SeatsAmong(ctx, []int32{3, 101, 102})
	assert.Len(t, seats, 2)
	return err
}

func TestGeneratedPgxCodeCommitsWithTheCreditOrNotAtAll(t *testing.T) {
	t.Parallel()
	for _, route := range []string{"direct", "PgBouncer"} {
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			outcome := errors.New("not yet")
			r := newRig(t, onSuccess(func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
				return errors.Join(sellTicket(ctx, t, tx, p), outcome)
			}), func(r *rig) {
				if route == "PgBouncer" {
					r.config.DatabaseURL = behindPgBouncer(t, r.servers.DatabaseURL)
				}
			})
			r.exec(sqlctest.Schema)
			r.settle(paid("T1", "ORD-1"))
			require.Zero(t, r.count(`tickets`)+r.count(`seats`)+r.count(`credits`)+r.count(`told`))

			outcome = nil
			r.Advance(time.Hour)
			require.Equal(t, 1, r.count(`tickets WHERE seats = '{1,2}' AND buyer->'phones'->>0 = '+221770000000'`))
			require.Equal(t, []string{"T1"}, r.credited())
			require.Len(t, r.tasksRun(), 1, "the savepoint took its task with it")
		})
	}
}

func TestPgxCannotEndTheHandlersTransaction(t *testing.T) {
	t.Parallel()
	r := newRig(t, onSuccess(func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
		defer func() { assert.Error(t, tx.Pgx().Rollback(ctx)) }()
		if err := credit(ctx, tx, p); err != nil {
			return err
		}
		switch p.TransactionID {
		case "by-method":
			return sdk.Permanent(tx.Pgx().Commit(ctx))
		case "by-statement":
			_, err := tx.Pgx().Exec(ctx, "COMMIT AND CHAIN")
			return err
		default:
			return nil
		}
	}))
	r.settle(paid("plain", ""), paid("by-method", ""), paid("by-statement", ""))
	r.Advance(2 * time.Hour)
	require.Equal(t, []string{"plain", "by-statement"}, r.credited())
	require.Contains(t, r.caseFor(sdk.ReasonHandlerFailed).Detail, "the SDK commits or rolls back")
	require.Equal(t, "by-statement", r.caseFor(sdk.ReasonHandlerCommitted).TransactionID)
}

func TestPgxFailsOnceItsHandlerHasReturned(t *testing.T) {
	t.Parallel()
	var kept pgx.Tx
	var conn *pgx.Conn
	r := newRig(t, onSuccess(func(ctx context.Context, tx *sdk.Tx, _ sdk.Payment) error {
		kept, conn = tx.Pgx(), tx.Pgx().Conn()
		objects := kept.LargeObjects()
		_, err := objects.Create(ctx, 4242)
		return err
	}))
	r.settle(paid("T1", ""))
	require.Equal(t, 1, r.count(`pg_largeobject_metadata WHERE oid = 4242`))

	ctx, insert := t.Context(), `INSERT INTO told (what) VALUES ('late') RETURNING id`
	_, execErr := kept.Exec(ctx, insert)
	rows, _ := kept.Query(ctx, insert)
	_, queryErr := pgx.CollectRows(rows, pgx.RowTo[int])
	_, beginErr := kept.Begin(ctx)
	var batch pgx.Batch
	batch.Queue(insert)
	for _, err := range []error{execErr, queryErr, beginErr, kept.QueryRow(ctx, insert).Scan(new(int)), kept.SendBatch(ctx, &batch).Close()} {
		require.ErrorIs(t, err, pgx.ErrTxClosed)
		require.ErrorContains(t, err, "the handler has returned")
	}
	_, err := conn.Exec(ctx, insert)
	require.Error(t, err)
	require.Zero(t, r.count(`told`))
}

func TestAHandlerThatTimesOutInPgxWritesNothing(t *testing.T) {
	t.Parallel()
	late := make(chan error, 1)
	r := newRig(t, onSuccess(func(_ context.Context, tx *sdk.Tx, _ sdk.Payment) (err error) {
		for err == nil {
			_, err = tx.Pgx().Exec(context.Background(), `INSERT INTO told (what) VALUES ($1)`, "busy")
		}
		late <- err
		return nil
	}), func(r *rig) { r.worker.HandlerTimeout = 50 * time.Millisecond })
	r.settle(paid("T1", ""))
	require.ErrorIs(t, receive(t, late), pgx.ErrTxClosed)
	require.Zero(t, r.count(`told`))
}

func TestAStatementThatIsNeverSentDoesNotLoseTheCredit(t *testing.T) {
	t.Parallel()
	r := newRig(t, onSuccess(func(ctx context.Context, tx *sdk.Tx, _ sdk.Payment) error {
		expired, cancel := context.WithCancel(ctx)
		cancel()
		_, err := tx.Pgx().Exec(expired, `SELECT`)
		assert.ErrorIs(t, err, context.Canceled)
		return nil
	}))
	r.settle(paid("T1", "ORD-1"))
	require.Equal(t, sdk.StateCredited, r.payment("T1").State)
}

func TestAPaymentIsDeclaredInTheAppsPgxTransaction(t *testing.T) {
	t.Parallel()
	r := newRig(t, byDefault)
	conn, err := pgx.Connect(t.Context(), r.servers.DatabaseURL)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	declare := func(francs int64, outcome error) error {
		return pgx.BeginFunc(t.Context(), conn, func(tx pgx.Tx) error {
			d := sdk.Declaration{Account: "a", TransactionID: "T1", Reference: `CMD-é '$1`, Amount: sdk.XOF(francs)}
			return errors.Join(r.Client.ExpectPgx(t.Context(), tx, d), outcome)
		})
	}
	require.Error(t, declare(9000, errors.New("out of stock")))
	require.Zero(t, r.count(`payonce.declarations`))
	require.NoError(t, declare(5000, nil))
	require.NoError(t, declare(5000, nil))
	require.ErrorIs(t, declare(9000, nil), sdk.ErrDeclarationConflict)
	r.settle(paid("T1", ""))
	require.Equal(t, []string{`CMD-é '$1`}, r.strings(`SELECT reference FROM credits`))
}

func TestASavepointThatTheSDKDoesNotSeeKeepsOrUndoesTheRightTasks(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(context.Context, *sdk.Tx, string) func() error{
		"raw connection": func(ctx context.Context, tx *sdk.Tx, statement string) func() error {
			conn := tx.Pgx().Conn()
			return func() error { return pgtest.Err(conn.Exec(ctx, statement)) }
		},
		"prepared statement": func(ctx context.Context, tx *sdk.Tx, statement string) func() error {
			prepared, err := tx.SQL().PrepareContext(ctx, statement)
			return func() error { return errors.Join(err, pgtest.Err(prepared.ExecContext(ctx))) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var ran []string
			r := newRig(t, onSuccess(func(ctx context.Context, tx *sdk.Tx, _ sdk.Payment) error {
				savepoint, rollBack := open(ctx, tx, "SAVEPOINT a"), open(ctx, tx, "ROLLBACK TO a")
				enqueue := func(payload string) error {
					return tx.Enqueue(ctx, sdk.Task{Type: "receipt", Payload: []byte(payload)})
				}
				return errors.Join(enqueue("kept"), savepoint(), tell(ctx, tx, "", ""), enqueue("undone"), rollBack())
			}), onReceipt(func(_ context.Context, task *asynq.Task) error {
				ran = append(ran, string(task.Payload()))
				return nil
			}))
			r.settle(paid("T1", ""))
			require.Equal(t, []string{"kept"}, ran)
		})
	}
}

func TestOpenRowsAreTheHandlersOwnFault(t *testing.T) {
	t.Parallel()
	r := newRig(t, onSuccess(func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
		if err := credit(ctx, tx, p); err != nil {
			return err
		}
		if p.TransactionID == "in a callback" {
			var batch pgx.Batch
			batch.Queue(`SELECT`).Exec(func(pgconn.CommandTag) error { return pgtest.Err(tx.Pgx().Exec(ctx, `SELECT`)) })
			return tx.Pgx().SendBatch(ctx, &batch).Close()
		}
		rows, err := tx.Pgx().Query(ctx, `SELECT generate_series(1, 10)`)
		if rows.Next() && p.TransactionID == "in a loop" {
			return tx.Enqueue(ctx, sdk.Task{Type: "receipt"})
		}
		return err
	}))
	r.settle(paid("left open", ""), paid("in a loop", ""), paid("in a callback", ""))
	require.Equal(t, 3, r.count(`payonce.jobs WHERE attempts = 1 AND outages = 0 AND last_error LIKE '%rows or a batch open%'`))
	require.Empty(t, r.credited())
}
