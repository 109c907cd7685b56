package bench

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/hibiken/asynq"
	"github.com/uptrace/bun"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/wave"
	"github.com/payonce/payonce/wave/wavetest"
)

// The baseline is the usual recipe, written with care and no more: it has no
// retry records, order locks or protection from a lost enqueue. It borrows the
// Wave adapter, so that both sides check and parse alike.
var baselineSide = side{
	name: "baseline", receiver: baselineReceiver, worker: baselineWorker,
	tables: []string{
		`CREATE SCHEMA baseline`,
		`CREATE TABLE baseline.events (
			id bigserial PRIMARY KEY, account text NOT NULL, transaction_id text NOT NULL, reference text NOT NULL,
			amount bigint NOT NULL, currency text NOT NULL, received_at timestamptz NOT NULL DEFAULT now(), done_at timestamptz,
			UNIQUE (account, transaction_id))`,
		`CREATE TABLE baseline.audit_log (
			id bigserial PRIMARY KEY, at timestamptz NOT NULL DEFAULT now(), account text NOT NULL, transaction_id text NOT NULL,
			verdict text NOT NULL, client_addr text NOT NULL, headers text NOT NULL, body bytea NOT NULL)`,
		`CREATE INDEX ON baseline.audit_log (transaction_id)`,
		`CREATE INDEX ON baseline.audit_log (at)`,
	},
	countSince: `SELECT
		(SELECT count(*) FROM baseline.audit_log WHERE account = ?1 AND at >= ?0) AS audit_rows,
		(SELECT count(*) FROM baseline.events WHERE account = ?1 AND received_at >= ?0) AS claims`,
}

const baselineTask = "credit"

type baselineHandler struct {
	db    *database
	queue *asynq.Client
	wave  *wave.Provider
}

func runBaselineReceiver(ctx context.Context, config childConfig, ready readyFunc) error {
	provider, err := wave.New(wave.Config{
		WebhookSecrets: []string{wavetest.Signed().Credentials.WebhookSecret}, BaseURL: config.ProviderURL,
	})
	if err != nil {
		return err
	}
	db, dbErr := openDatabase(config.DatabaseURL, config.BaselinePool)
	rdb, redisErr := openRedis(config.RedisURL)
	if err := errors.Join(dbErr, redisErr); err != nil {
		return err
	}
	defer db.Close()
	defer rdb.Close()
	return serve(ctx, &baselineHandler{db: db, queue: asynq.NewClientFromRedisClient(rdb), wave: provider}, ready)
}

func (h *baselineHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 256<<10))
	if err != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	request := &sdk.Request{Method: r.Method, URL: r.URL, Header: r.Header, Body: body, ReceivedAt: time.Now()}
	if h.wave.Verify(r.Context(), request) != nil {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	payment, err := h.wave.ReadOutcome(request)
	if err != nil || payment.Status != sdk.StatusSucceeded || payment.Amount == nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	if err := h.accept(r, body, payment); err != nil {
		slog.Error("webhook not accepted", "error", err)
		w.WriteHeader(http.StatusServiceUnavailable)
	}
}

func (h *baselineHandler) accept(r *http.Request, body []byte, payment sdk.Transaction) error {
	headers, err := json.Marshal(r.Header)
	if err != nil {
		return err
	}
	var inserted []int64
	err = h.db.RunInTx(r.Context(), nil, func(ctx context.Context, tx bun.Tx) error {
		err := tx.NewRaw(`INSERT INTO baseline.events (account, transaction_id, reference, amount, currency)
			VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING id`,
			signedAccount, payment.TransactionID, payment.Reference, payment.Amount.Minor, payment.Amount.Currency).Scan(ctx, &inserted)
		if err != nil {
			return err
		}
		verdict := "accepted"
		if len(inserted) == 0 {
			verdict = "duplicate"
		}
		_, err = tx.ExecContext(ctx, `INSERT INTO baseline.audit_log (account, transaction_id, verdict, client_addr, headers, body)
			VALUES (?, ?, ?, ?, ?, ?)`, signedAccount, payment.TransactionID, verdict, r.RemoteAddr, string(headers), body)
		return err
	})
	if err != nil || len(inserted) == 0 {
		return err
	}
	_, err = h.queue.EnqueueContext(r.Context(), asynq.NewTask(baselineTask, strconv.AppendInt(nil, inserted[0], 10)), asynq.MaxRetry(5))
	return err
}

func runBaselineWorker(ctx context.Context, config childConfig, ready readyFunc) error {
	db, dbErr := openDatabase(config.DatabaseURL, config.BaselinePool)
	rdb, redisErr := openRedis(config.RedisURL)
	if err := errors.Join(dbErr, redisErr); err != nil {
		return err
	}
	defer db.Close()
	defer rdb.Close()
	server := asynq.NewServerFromRedisClient(rdb, asynq.Config{
		Concurrency: workerConcurrency, TaskCheckInterval: 100 * time.Millisecond, LogLevel: asynq.WarnLevel,
	})
	err := server.Start(asynq.HandlerFunc(func(ctx context.Context, task *asynq.Task) error {
		id, err := strconv.ParseInt(string(task.Payload()), 10, 64)
		if err != nil {
			return err
		}
		return db.RunInTx(ctx, nil, func(ctx context.Context, tx bun.Tx) error { return settleBaselineEvent(ctx, tx, id) })
	}))
	if err != nil {
		return err
	}
	defer server.Shutdown()
	ready("")
	<-ctx.Done()
	return nil
}

func settleBaselineEvent(ctx context.Context, tx bun.Tx, id int64) error {
	var transactionID, reference string
	var amount int64
	var done bool
	err := tx.QueryRowContext(ctx, `SELECT transaction_id, reference, amount, done_at IS NOT NULL
		FROM baseline.events WHERE id = ? FOR UPDATE`, id).Scan(&transactionID, &reference, &amount, &done)
	if err != nil || done {
		return err
	}
	if err := credit(ctx, tx, transactionID, reference, amount); err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `UPDATE baseline.events SET done_at = now() WHERE id = ?`, id)
	return err
}
