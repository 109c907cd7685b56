// Worker credits the shop's payments, sends receipts and polls for lost webhooks.
// Any number may run.
package main

import (
	"context"
	"log/slog"

	"github.com/hibiken/asynq"

	"github.com/payonce/payonce/examples/shop/internal/shop"
	"github.com/payonce/payonce/sdk"
)

const receiptTask = "receipt"

func main() { shop.Main(run) }

func run(ctx context.Context, config sdk.Config) error {
	var env shop.Env
	redisURL, holdUndeclared := env.Required("REDIS_URL"), env.Flag("HOLD_UNDECLARED")
	if env.Err != nil {
		return env.Err
	}
	s, err := shop.Open(ctx, config)
	if err != nil {
		return err
	}
	defer s.Close()

	worker, err := s.Payments.NewWorker(sdk.WorkerConfig{
		RedisURL:       redisURL,
		HoldUndeclared: holdUndeclared,
		OnSuccess:      credit,
		OnRefund:       takeBack,
		OnHeld:         alert,
		Tasks:          map[string]asynq.Handler{receiptTask: asynq.HandlerFunc(sendReceipt)},
	})
	if err != nil {
		return err
	}
	slog.Info("working")
	return worker.Run(ctx)
}

// credit commits exactly once per payment, and the receipt task with it.
func credit(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO public.shop_credits (account, transaction_id, reference, amount) VALUES (?, ?, ?, ?)`,
		p.Account, p.TransactionID, p.Reference, p.Amount.Minor)
	if err != nil {
		return err
	}
	return tx.Enqueue(ctx, sdk.Task{Type: receiptTask, Payload: []byte(p.Reference)})
}

// takeBack commits exactly once per refund of a credited payment.
func takeBack(ctx context.Context, tx *sdk.Tx, r sdk.Refund) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO public.shop_refunds (account, transaction_id, reference, amount) VALUES (?, ?, ?, ?)`,
		r.Account, r.TransactionID, r.Reference, r.Amount.Minor)
	return err
}

func alert(ctx context.Context, _ *sdk.Tx, p sdk.Payment) error {
	slog.WarnContext(ctx, "a payment needs a person", "account", p.Account, "reference", p.Reference, "reason", p.Reason)
	return nil
}

// sendReceipt runs at least once. A real shop calls its mail or SMS service here,
// and passes it the key.
func sendReceipt(ctx context.Context, task *asynq.Task) error {
	slog.InfoContext(ctx, "receipt", "reference", string(task.Payload()), "idempotency_key", sdk.IdempotencyKey(ctx))
	return nil
}
