package sdk

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"time"

	"github.com/uptrace/bun"

	"github.com/payonce/payonce/sdk/internal/store"
	"github.com/payonce/payonce/sdk/internal/telemetry"
	"github.com/payonce/payonce/sdk/internal/valid"
)

// Tx is a handler's transaction. The SDK commits it, together with the mark that
// the handler has run, when the handler returns nil. An error, a panic, a timeout
// or a failed statement rolls everything back.
//
// It is used like a bun.DB, with ? placeholders. Only what goes through it
// happens exactly once.
type Tx struct {
	bun.IDB

	tx      *store.Tx
	subject store.Subject
	now     func() time.Time
}

// SQL returns the same transaction for database/sql, sqlc or GORM, with $1
// placeholders. Do not commit it or roll it back.
func (tx *Tx) SQL() *sql.Tx { return tx.tx.Bun.Tx }

// RunInTx runs fn in a savepoint. The options are ignored.
func (tx *Tx) RunInTx(ctx context.Context, opts *sql.TxOptions, fn func(ctx context.Context, tx bun.Tx) error) error {
	// bun rolls a savepoint back with the context that opened it. Had that
	// expired, fn's writes would stay.
	return tx.IDB.RunInTx(context.WithoutCancel(ctx), opts, func(_ context.Context, savepoint bun.Tx) error {
		return fn(ctx, savepoint)
	})
}

// Task is heavy work, such as a mail, an SMS or a call to a carrier.
type Task struct {
	// Type selects the handler in [WorkerConfig.Tasks], by exact match.
	Type string `validate:"tasktype"`

	// Payload is at most 1 MiB.
	Payload []byte `validate:"max=1048576"`

	// Delay postpones the first attempt.
	Delay time.Duration `validate:"gte=0"`
}

// Enqueue adds a task that exists only if this transaction commits. The task then
// runs at least once; see [IdempotencyKey].
func (tx *Tx) Enqueue(ctx context.Context, task Task) error {
	if err := valid.Struct(task); err != nil {
		return err
	}
	err := tx.tx.AddJob(ctx, store.Job{
		Subject: tx.subject, Kind: store.JobTask, Lane: store.TaskLane(task.Type), TaskKey: rand.Text(), Payload: task.Payload,
		Trace: telemetry.Parent(ctx), DueAt: tx.now().Add(task.Delay),
	})
	if err != nil {
		return fmt.Errorf("enqueue task %s: %w", task.Type, err)
	}
	return nil
}

type idempotencyKey struct{}

// IdempotencyKey returns the running task's key: the same on every run of that
// task, and different for any other. Pass it to the service that the task calls.
// Outside a task it returns "".
func IdempotencyKey(ctx context.Context) string {
	key, _ := ctx.Value(idempotencyKey{}).(string)
	return key
}
