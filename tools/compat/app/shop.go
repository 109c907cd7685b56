package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/hibiken/asynq"

	"github.com/payonce/payonce/sdk"
)

// shop writes a row to the table effects for everything that it is told.
type shop struct {
	db     *sql.DB
	faulty bool
}

func (s shop) workerConfig(redisURL string) sdk.WorkerConfig {
	config := sdk.WorkerConfig{
		RedisURL:  redisURL,
		OnSuccess: s.credit,
		OnFailure: func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
			return note(ctx, tx, p.Reference, "failure")
		},
		OnHeld:    func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error { return note(ctx, tx, p.Reference, "held") },
		OnExpired: func(ctx context.Context, tx *sdk.Tx, o sdk.Order) error { return note(ctx, tx, o.Reference, "expired") },
		Tasks:     map[string]asynq.Handler{"receipt": asynq.HandlerFunc(s.sendReceipt)},
	}
	if s.faulty {
		// One that hangs then keeps all others waiting.
		config.Concurrency, config.TaskConcurrency, config.HandlerTimeout = 1, 1, 5*time.Minute
	}
	return config
}

func note(ctx context.Context, tx *sdk.Tx, order, effect string) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO effects VALUES (?, ?)`, order, effect)
	return err
}

func (s shop) credit(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
	task := sdk.Task{Type: "receipt", Payload: []byte(p.Reference)}
	if p.Reference == "delayed-task" {
		task.Delay = 5 * time.Minute
	}
	// The fault comes after the writes, which must then be undone.
	return errors.Join(
		note(ctx, tx, p.Reference, fmt.Sprint("credit ", p.Amount.Minor, " ", p.Amount.Currency)),
		tx.Enqueue(ctx, task),
		s.attempt(ctx, "handler", p.Reference))
}

func (s shop) sendReceipt(ctx context.Context, task *asynq.Task) error {
	order := string(task.Payload())
	if err := s.attempt(ctx, "task", order); err != nil {
		return err
	}
	_, err := s.db.ExecContext(ctx, `INSERT INTO effects VALUES ($1, 'receipt')`, order)
	return err
}

// attempt records a try at some work, outside any transaction. A faulty shop
// then goes wrong if the order is named after that work, like "dead-task".
func (s shop) attempt(ctx context.Context, work, order string) error {
	_, err := s.db.ExecContext(ctx, `INSERT INTO attempts VALUES ($1, $2, $3)`, order, work, sdk.IdempotencyKey(ctx))
	if err != nil || !s.faulty {
		return err
	}
	switch order {
	case "dead-" + work:
		return sdk.Permanent(errors.New("broken for good"))
	case "failing-" + work:
		return errors.New("broken for now")
	case "hung-" + work:
		<-ctx.Done()
		return ctx.Err()
	}
	return nil
}
