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
var baselineSide = Side{
	Name: "baseline", Receiver: baselineReceiver, Worker: baselineWorker,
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

// storeFunc commits a webhook, and returns its event's id, or 0 for a duplicate.
type storeFunc func(r *http.Request, body []byte, payment sdk.Transaction) (int64, error)

type baselineHandler struct {
	store storeFunc
	queue *asynq.Client
	wave  *wave.Provider
}

func runBaselineReceiver(ctx context.Context, config ChildConfig, ready ReadyFunc) error {
	db, err := OpenDatabase(config.DatabaseURL, config.BaselinePool)
	if err != nil {
		return err
	}
	defer db.Close()
	return serveBaseline(ctx, config, ready, db.storeBaselineEvent)
}

func serveBaseline(ctx context.Context, config ChildConfig, ready ReadyFunc, store storeFunc) error {
	provider, err := wave.New(wave.Config{
		WebhookSecrets: []string{wavetest.Signed().Credentials.WebhookSecret}, BaseURL: config.ProviderURL,
	})
	if err != nil {
		return err
	}
	rdb, err := openRedis(config.RedisURL)
	if err != nil {
		return err
	}
	defer rdb.Close()
	return Serve(ctx, &baselineHandler{store: store, queue: asynq.NewClientFromRedisClient(rdb), wave: provider}, ready)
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
	id, err := h.store(r, body, payment)
	if err == nil && id != 0 {
		_, err = h.queue.EnqueueContext(r.Context(), asynq.NewTask(baselineTask, strconv.AppendInt(nil, id, 10)), asynq.MaxRetry(5))
	}
	if err != nil {
		slog.Error("webhook not accepted", "error", err)
		w.WriteHeader(http.StatusServiceUnavailable)
	}
}

func (d *Database) storeBaselineEvent(r *http.Request, body []byte, payment sdk.Transaction) (int64, error) {
	headers, err := json.Marshal(r.Header)
	if err != nil {
		return 0, err
	}
	var inserted []int64
	err = d.RunInTx(r.Context(), nil, func(ctx context.Context, tx bun.Tx) error {
		err := tx.NewRaw(`INSERT INTO baseline.events (account, transaction_id, reference, amount, currency)
			VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING id`,
			SignedAccount, payment.TransactionID, payment.Reference, payment.Amount.Minor, payment.Amount.Currency).Scan(ctx, &inserted)
		if err != nil {
			return err
		}
		verdict := "accepted"
		if len(inserted) == 0 {
			verdict = "duplicate"
		}
		_, err = tx.ExecContext(ctx, `INSERT INTO baseline.audit_log (account, transaction_id, verdict, client_addr, headers, body)
			VALUES (?, ?, ?, ?, ?, ?)`, SignedAccount, payment.TransactionID, verdict, r.RemoteAddr, string(headers), body)
		return err
	})
	if err != nil || len(inserted) == 0 {
		return 0, err
	}
	return inserted[0], nil
}

func runBaselineWorker(ctx context.Context, config ChildConfig, ready ReadyFunc) error {
	db, dbErr := OpenDatabase(config.DatabaseURL, config.BaselinePool)
	rdb, redisErr := openRedis(config.RedisURL)
	if err := errors.Join(dbErr, redisErr); err != nil {
		return err
	}
	defer db.Close()
	defer rdb.Close()
	queue := asynq.NewClientFromRedisClient(rdb)
	return serveTasks(ctx, config, ready, func(ctx context.Context, task *asynq.Task) error {
		if task.Type() == receiptTask {
			return sendReceipt(ctx, db, task.Payload())
		}
		id, err := strconv.ParseInt(string(task.Payload()), 10, 64)
		if err != nil {
			return err
		}
		var credited string
		err = db.RunInTx(ctx, nil, func(ctx context.Context, tx bun.Tx) (err error) {
			credited, err = settleBaselineEvent(ctx, tx, id)
			return err
		})
		if err == nil && credited != "" && config.App.WithTask {
			_, err = queue.EnqueueContext(ctx, asynq.NewTask(receiptTask, []byte(credited)), asynq.MaxRetry(5))
		}
		return err
	})
}

func serveTasks(ctx context.Context, config ChildConfig, ready ReadyFunc, handler asynq.HandlerFunc) error {
	rdb, err := openRedis(config.RedisURL)
	if err != nil {
		return err
	}
	defer rdb.Close()
	concurrency := WorkerConcurrency
	if config.App.WithTask {
		// payonce runs as many tasks again.
		concurrency *= 2
	}
	server := asynq.NewServerFromRedisClient(rdb, asynq.Config{
		Concurrency: concurrency, TaskCheckInterval: 100 * time.Millisecond, LogLevel: asynq.WarnLevel,
	})
	if err := server.Start(handler); err != nil {
		return err
	}
	defer server.Shutdown()
	ready("")
	<-ctx.Done()
	return nil
}

// settleBaselineEvent returns the transaction that it credited, if any.
func settleBaselineEvent(ctx context.Context, tx bun.Tx, id int64) (string, error) {
	var transactionID, reference string
	var amount int64
	var done bool
	err := tx.QueryRowContext(ctx, `SELECT transaction_id, reference, amount, done_at IS NOT NULL
		FROM baseline.events WHERE id = ? FOR UPDATE`, id).Scan(&transactionID, &reference, &amount, &done)
	if err != nil || done {
		return "", err
	}
	if err := Credit(ctx, tx, transactionID, reference, amount); err != nil {
		return "", err
	}
	_, err = tx.ExecContext(ctx, `UPDATE baseline.events SET done_at = now() WHERE id = ?`, id)
	return transactionID, err
}
