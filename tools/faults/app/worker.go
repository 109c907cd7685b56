//go:build unix

package app

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/hibiken/asynq"

	"github.com/payonce/payonce/sdk"
)

const handlerTimeout = 5 * time.Second

// Mischief is what the success handler does after its writes, for an order whose
// reference names it.
type Mischief string

// Each mischief happens on an order's first attempt only, unless its name says always.
const (
	Fail       Mischief = "fail"
	Panic      Mischief = "panic"
	Hang       Mischief = "hang"
	Kill       Mischief = "kill"
	Freeze     Mischief = "freeze"
	AlwaysFail Mischief = "always-fail"
	AlwaysKill Mischief = "always-kill"

	// SlowTask enqueues, on every attempt, a task that lasts until [Journal.EndSlowTask].
	SlowTask Mischief = "slow-task"
)

// Reference returns the reference of an order that brings on m.
func (m Mischief) Reference(order string) string { return order + "_" + string(m) }

// Incurable reports whether m happens on every attempt.
func (m Mischief) Incurable() bool { return m == AlwaysFail || m == AlwaysKill }

func work(ctx context.Context, client *sdk.Client, config Config) error {
	receipts, err := config.Journal.openTaskLog()
	if err != nil {
		return err
	}
	worker, err := client.NewWorker(sdk.WorkerConfig{
		RedisURL: config.RedisURL, HandlerTimeout: handlerTimeout, OnRefund: config.Journal.takeBack,
		OnSuccess: func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
			if err := credit(ctx, tx, p); err != nil {
				return err
			}
			return misbehave(ctx, tx, p, config.Journal)
		},
		Tasks: map[string]asynq.Handler{"receipt": asynq.HandlerFunc(func(ctx context.Context, task *asynq.Task) error {
			return noteReceipt(receipts, task, sdk.IdempotencyKey(ctx))
		}), string(SlowTask): asynq.HandlerFunc(func(ctx context.Context, task *asynq.Task) error {
			return config.Journal.runSlowTask(ctx, string(task.Payload()))
		})},
	})
	if err != nil {
		return err
	}
	fmt.Println("ready")
	return worker.Run(ctx)
}

// credit is written for bun and payonce's own queue, or for pgx and a plain asynq server.
func credit(ctx context.Context, tx *sdk.Tx, p sdk.Payment) (err error) {
	id := rand.Text()
	receipt := sdk.Task{Type: "receipt", Payload: []byte(id)}
	row := []any{id, p.Account, p.TransactionID, p.Reference, p.Amount.Minor, p.Amount.Currency, p.Remaining.Minor}
	if id[0]%2 == 0 {
		_, err = tx.ExecContext(ctx, `INSERT INTO credits VALUES (?, ?, ?, ?, ?, ?, ?)`, row...)
	} else {
		receipt.Queue = mailQueue
		_, err = tx.Pgx().Exec(ctx, `INSERT INTO credits VALUES ($1, $2, $3, $4, $5, $6, $7)`, row...)
	}
	if err != nil {
		return err
	}
	return tx.Enqueue(ctx, receipt)
}

func misbehave(ctx context.Context, tx *sdk.Tx, p sdk.Payment, journal Journal) error {
	_, name, named := strings.Cut(p.Reference, "_")
	if !named {
		return nil
	}
	mischief := Mischief(name)
	if mischief == SlowTask {
		return tx.Enqueue(ctx, sdk.Task{Type: name, Payload: []byte(p.Reference)})
	}
	first, err := journal.markCulprit(p.Reference)
	if err != nil || (!first && !mischief.Incurable()) {
		return err
	}

	switch mischief {
	case Fail, AlwaysFail:
		return errors.New("the handler fails on purpose")
	case Panic:
		panic("the handler panics on purpose")
	case Hang:
		// It ignores its deadline, then writes again as if nothing had happened.
		time.Sleep(handlerTimeout + time.Second)
		_ = credit(context.WithoutCancel(ctx), tx, p)
		return nil
	case Kill, AlwaysKill:
		return signalSelf(syscall.SIGKILL)
	case Freeze:
		return signalSelf(syscall.SIGSTOP)
	default:
		return sdk.Permanent(fmt.Errorf("unknown mischief %q", name))
	}
}

func signalSelf(signal syscall.Signal) error {
	err := syscall.Kill(os.Getpid(), signal)
	// Another thread may be the one to take the signal, a moment later.
	time.Sleep(time.Second)
	return err
}
