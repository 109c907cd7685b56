package jobs

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/payonce/payonce/sdk/internal/audit"
	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/paytype"
)

// escaped is the run of a handler that ended its own transaction, so that its
// writes and its job's completion may have parted.
type escaped struct {
	// returned is the handler's error, or nil.
	returned error
}

func (e escaped) Error() string { return e.explain("ended the transaction that the SDK owns").Error() }

func (e escaped) explain(what string) error {
	if e.returned == nil {
		return fmt.Errorf("the handler %s. It returned no error", what)
	}
	return fmt.Errorf("the handler %s. It failed with: %w", what, e.returned)
}

const (
	rolledBack = "rolled back the transaction that the SDK owns. What it wrote afterwards may be in your tables: undo that before a retry"
	committed  = "committed the transaction that the SDK owns, so it counts as done and will not run again: check that its writes are complete"
)

// recordEscape shows the run to a person, and does not let it be repeated unasked.
func (e *Engine) recordEscape(job Job, now time.Time, run escaped) {
	key := "escape:" + rand.Text()
	e.persist(e.aborted, "record a handler that ended its transaction", func(ctx context.Context) error {
		return e.Control.InTx(ctx, func(tx *pg.Tx) error {
			undone, err := hasJob(ctx, tx, job)
			if err != nil {
				return err
			}
			if undone {
				setback := e.failure(job, now, Permanent(run.explain(rolledBack)))
				LogSetback(e.Logger, job, setback, run.returned)
				return SetBack(ctx, tx, job, setback)
			}
			detail := Describe(job, run.explain(committed))
			e.Logger.Error("a handler needs a person", "account", job.Account, "transaction_id", job.TransactionID, "error", detail)
			if err := audit.Log(ctx, tx, audit.Entry{Subject: job.Subject, At: now, Kind: paytype.EventAttempt, Verdict: paytype.VerdictFlagged, Detail: detail}); err != nil {
				return err
			}
			return cases.Open(ctx, tx, cases.Case{
				Finding: key, Subject: job.Subject, Kind: paytype.CaseFlagged, Reason: paytype.ReasonHandlerCommitted,
				Detail: detail, Since: now, Silent: job.Kind == cases.JobKind,
			})
		})
	})
}

// hasJob reports whether a started job is still to be completed, under whatever lease.
func hasJob(ctx context.Context, q pg.DB, j Job) (bool, error) {
	_, found, err := pg.First[int](ctx, q.Query(`SELECT 1 FROM payonce.jobs WHERE id = @id AND kind = @kind AND target_id = @target_id`, pg.Fields(j)))
	return found, err
}
