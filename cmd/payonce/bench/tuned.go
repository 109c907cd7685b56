package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/hibiken/asynq"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/payonce/payonce/sdk"
)

// The tuned baseline is the baseline as an expert would write it: pgx without
// database/sql, prepared statements, and one of them where it had a transaction or two.
var tunedSide = Side{Name: "tuned", Receiver: tunedReceiver, Worker: tunedWorker, tables: baselineSide.tables, countSince: baselineSide.countSince}

func measureTuned(ctx context.Context, l *Lab) ([]Section, error) {
	ours, theirs, err := l.Alternate(ctx,
		l.AfterCheckpoint(l.OnEmptyTables("payonce", PayonceSide)),
		l.AfterCheckpoint(l.OnEmptyTables("tuned", tunedSide)))
	if err != nil {
		return nil, err
	}
	f := speedRatios("tuned_", ours, theirs)
	return []Section{{
		Title:   fmt.Sprintf("Against the tuned baseline: medians of %d rounds of %d", l.Rounds, l.Requests),
		Sides:   []string{"payonce", "tuned"},
		Figures: []Figure{f[0].AtLeast(1.6), f[1], f[2].AtLeast(1.2), f[3]},
	}}, nil
}

func openTunedPool(ctx context.Context, config ChildConfig) (*pgxpool.Pool, error) {
	settings, err := pgxpool.ParseConfig(config.DatabaseURL)
	if err != nil {
		return nil, err
	}
	settings.MaxConns = int32(config.BaselinePool)
	// A plan that was made for an empty table would stay in use.
	settings.ConnConfig.RuntimeParams["enable_seqscan"] = "off"
	return pgxpool.NewWithConfig(ctx, settings)
}

func runTunedReceiver(ctx context.Context, config ChildConfig, ready ReadyFunc) error {
	pool, err := openTunedPool(ctx, config)
	if err != nil {
		return err
	}
	defer pool.Close()
	return serveBaseline(ctx, config, ready, func(r *http.Request, body []byte, payment sdk.Transaction) (id int64, err error) {
		headers, err := json.Marshal(r.Header)
		if err != nil {
			return 0, err
		}
		err = pool.QueryRow(r.Context(), `
			WITH event AS (
				INSERT INTO baseline.events (account, transaction_id, reference, amount, currency)
				VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING RETURNING id
			), audit AS (
				INSERT INTO baseline.audit_log (account, transaction_id, verdict, client_addr, headers, body)
				VALUES ($1, $2, CASE WHEN EXISTS (SELECT FROM event) THEN 'accepted' ELSE 'duplicate' END, $6, $7, $8)
			)
			SELECT coalesce((SELECT id FROM event), 0)`,
			SignedAccount, payment.TransactionID, payment.Reference, payment.Amount.Minor, payment.Amount.Currency,
			r.RemoteAddr, string(headers), body).Scan(&id)
		return id, err
	})
}

func runTunedWorker(ctx context.Context, config ChildConfig, ready ReadyFunc) error {
	pool, err := openTunedPool(ctx, config)
	if err != nil {
		return err
	}
	defer pool.Close()
	rdb, err := openRedis(config.RedisURL)
	if err != nil {
		return err
	}
	defer rdb.Close()
	queue := asynq.NewClientFromRedisClient(rdb)
	return serveTasks(ctx, config, ready, func(ctx context.Context, task *asynq.Task) error {
		if task.Type() == receiptTask {
			_, err := pool.Exec(ctx, `INSERT INTO receipts VALUES ($1)`, string(task.Payload()))
			return err
		}
		id, err := strconv.ParseInt(string(task.Payload()), 10, 64)
		if err != nil {
			return err
		}
		var transactionID string
		err = pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
			var reference string
			var amount int64
			err := tx.QueryRow(ctx, `UPDATE baseline.events SET done_at = now() WHERE id = $1 AND done_at IS NULL
				RETURNING transaction_id, reference, amount`, id).Scan(&transactionID, &reference, &amount)
			if errors.Is(err, pgx.ErrNoRows) {
				return nil
			} else if err != nil {
				return err
			}
			_, err = tx.Exec(ctx, `INSERT INTO credits (transaction_id, reference, amount) VALUES ($1, $2, $3)`, transactionID, reference, amount)
			return err
		})
		if err == nil && transactionID != "" && config.App.WithTask {
			_, err = queue.EnqueueContext(ctx, asynq.NewTask(receiptTask, []byte(transactionID)), asynq.MaxRetry(5))
		}
		return err
	})
}
