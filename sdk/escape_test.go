package sdk_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

func TestAHandlerThatEndsItsTransactionIsACaseAndRunsOnce(t *testing.T) {
	t.Parallel()
	// The transaction id says what the handler runs, and the reference what it does then.
	var runs atomic.Int32
	r := newRig(t, onSuccess(func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) (err error) {
		runs.Add(1)
		switch p.TransactionID {
		case "Commit()":
			err = tx.SQL().Commit()
		case "Rollback()":
			return tx.SQL().Rollback()
		case "rollback as a query":
			_ = tx.QueryRowContext(ctx, "rollback").Scan()
		default:
			_, err = tx.ExecContext(ctx, p.TransactionID)
		}
		switch p.Reference {
		case "fails":
			return errors.Join(err, errors.New("late error"))
		case "hangs":
			<-ctx.Done()
			return ctx.Err()
		default:
			return errors.Join(err, tell(ctx, tx, "wrote", p.TransactionID))
		}
	}), func(r *rig) { r.worker.AllowSeveralPayments, r.worker.HandlerTimeout = true, 3*time.Second })

	committed := []hook{paid("Commit()", "fails"), paid("COMMIT", "fails"), paid("end", "writes"), paid("commit", "hangs"), paid("COMMIT AND CHAIN", "fails")}
	rolledBack := []hook{paid("ROLLBACK", "writes"), paid("abort", "fails"), paid("ROLLBACK; BEGIN", "writes"), paid("ROLLBACK AND CHAIN", "writes"), paid("rollback as a query", "writes"), paid("Rollback()", "")}
	r.deliver(append(committed, rolledBack...)...)
	r.Advance(2 * time.Hour)

	require.EqualValues(t, 11, runs.Load())
	require.Len(t, r.cases(), 11)
	for _, h := range committed {
		require.Equal(t, sdk.StateCredited, r.payment(h.id).State, h.id)
		require.Equal(t, sdk.ReasonHandlerCommitted, r.caseOf(h.id).Reason, h.id)
	}
	for _, h := range rolledBack {
		require.Equal(t, sdk.StateDead, r.payment(h.id).State, h.id)
		require.Contains(t, r.caseOf(h.id).Detail, "rolled back the transaction", h.id)
	}
	require.Contains(t, r.caseOf("COMMIT").Detail, "late error")
	require.NoError(t, r.Client.Dismiss(t.Context(), r.caseOf("COMMIT").ID, support))
	require.Len(t, r.cases(), 10)
}

func TestSavepointsAndWordsLikeCommitAreNoCase(t *testing.T) {
	t.Parallel()
	r := newRig(t, onSuccess(func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
		if _, err := tx.ExecContext(ctx, `SAVEPOINT start; ROLLBACK TO start`); err != nil {
			return err
		}
		return credit(ctx, tx, p)
	}))
	r.settle(paid("commit and chain; begin", ""))

	require.Len(t, r.credited(), 1)
	require.Empty(t, r.cases())
}
