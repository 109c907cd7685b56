package bench

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/hibiken/asynq"
	"github.com/uptrace/bun"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/wave/wavetest"
)

const (
	webhookPrefix = "/webhooks/"

	signedAccount = "wave"
	hintAccount   = "wave-bearer"
	tokenAccount  = "token"

	checksPerSecond   = 20
	workerConcurrency = 10
)

var payonceSide = side{
	name: "payonce", receiver: payonceReceiver, worker: payonceWorker,
	countSince: `SELECT
		(SELECT count(*) FROM payonce.audit_log WHERE account_key = ?1 AND at >= ?0 AND kind = 'webhook') AS audit_rows,
		(SELECT count(*) FROM payonce.payments WHERE account_key = ?1 AND claimed_at >= ?0) AS claims`,
}

func newProvider(protocol simulator.Protocol, url string) (sdk.Provider, error) {
	return protocol.NewProvider(url, protocol.Credentials)
}

func openClient(ctx context.Context, databaseURL, providerURL string) (*sdk.Client, error) {
	signed, signedErr := newProvider(wavetest.Signed(), providerURL)
	bearer, bearerErr := newProvider(wavetest.Bearer(), providerURL)
	if err := errors.Join(signedErr, bearerErr); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, childPatience)
	defer cancel()
	return sdk.Open(ctx, sdk.Config{
		DatabaseURL: databaseURL,
		Logger:      slog.New(slog.NewTextHandler(os.Stderr, nil)),
		Accounts: []sdk.Account{
			{Name: signedAccount, Provider: signed},
			{Name: hintAccount, Provider: bearer, ChecksPerSecond: checksPerSecond},
			{Name: neighbourAccount, Provider: signed},
			{Name: tokenAccount, Provider: tokenProvider{}},
		},
	})
}

func runPayonceReceiver(ctx context.Context, config childConfig, ready readyFunc) error {
	client, err := openClient(ctx, config.DatabaseURL, config.ProviderURL)
	if err != nil {
		return err
	}
	defer client.Close()
	return serve(ctx, client.Handler(webhookPrefix), ready)
}

func runPayonceWorker(ctx context.Context, config childConfig, ready readyFunc) error {
	client, err := openClient(ctx, config.DatabaseURL, config.ProviderURL)
	if err != nil {
		return err
	}
	defer client.Close()
	app := sdk.WorkerConfig{
		RedisURL: config.RedisURL, Concurrency: workerConcurrency, HandlerTimeout: config.App.HandlerTimeout, ShutdownTimeout: time.Second,
		OnSuccess: func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
			if config.App.Delay > 0 && p.Account == signedAccount {
				if err := sleep(ctx, config.App.Delay); err != nil {
					return err
				}
			}
			if err := credit(ctx, tx, p.TransactionID, p.Reference, p.Amount.Minor); err != nil || !config.App.WithTask {
				return err
			}
			return tx.Enqueue(ctx, sdk.Task{Type: receiptTask, Payload: []byte(p.TransactionID)})
		},
	}
	if config.App.WithTask {
		db, err := openDatabase(config.DatabaseURL, workerConcurrency)
		if err != nil {
			return err
		}
		defer db.Close()
		app.Tasks = map[string]asynq.Handler{receiptTask: asynq.HandlerFunc(func(ctx context.Context, task *asynq.Task) error {
			return sendReceipt(ctx, db, task.Payload())
		})}
	}
	worker, err := client.NewWorker(app)
	if err != nil {
		return err
	}
	ready("")
	return worker.Run(ctx)
}

// creditsTable is the app's, on both sides. It has no unique key, so that a
// double credit would show.
const creditsTable = `CREATE TABLE credits (
	id bigserial PRIMARY KEY, transaction_id text NOT NULL, reference text NOT NULL, amount bigint NOT NULL)`

func credit(ctx context.Context, tx bun.IDB, transactionID, reference string, amount int64) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO credits (transaction_id, reference, amount) VALUES (?, ?, ?)`, transactionID, reference, amount)
	return err
}

// tokenProvider is a protocol whose webhook is a per-payment token, so that even
// a forgery costs a look-up in Postgres.
type tokenProvider struct{}

func (tokenProvider) Verify(ctx context.Context, r *sdk.Request) error {
	return r.MatchToken(ctx, string(r.Body))
}

func (tokenProvider) ParseTransactionID(r *sdk.Request) (sdk.Ref, error) { return r.Declared, nil }

func (tokenProvider) FetchStatus(context.Context, sdk.StatusQuery) (sdk.Transaction, error) {
	return sdk.Transaction{}, sdk.ErrUnsupported
}
