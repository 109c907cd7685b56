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

// The app's route, accounts and limits.
const (
	WebhookPrefix = "/webhooks/"

	SignedAccount    = "wave"
	HintAccount      = "wave-bearer"
	TokenAccount     = "token"
	NeighbourAccount = "neighbour"

	ChecksPerSecond   = 20
	WorkerConcurrency = 10
)

// PayonceSide is the library, with its receiver and worker apart.
var PayonceSide = Side{
	Name: "payonce", Receiver: payonceReceiver, Worker: PayonceWorker,
	countSince: `SELECT
		(SELECT count(*) FROM payonce.audit_log WHERE account_key = ?1 AND at >= ?0 AND kind = 'webhook') AS audit_rows,
		(SELECT count(*) FROM payonce.payments WHERE account_key = ?1 AND claimed_at >= ?0) AS claims`,
}

// NewProvider returns the real adapter, for the simulator at url.
func NewProvider(protocol simulator.Protocol, url string) (sdk.Provider, error) {
	return protocol.NewProvider(url, protocol.Credentials)
}

// OpenClient opens a client with the app's accounts.
func OpenClient(ctx context.Context, databaseURL, providerURL string) (*sdk.Client, error) {
	signed, signedErr := NewProvider(wavetest.Signed(), providerURL)
	bearer, bearerErr := NewProvider(wavetest.Bearer(), providerURL)
	if err := errors.Join(signedErr, bearerErr); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, ChildPatience)
	defer cancel()
	return sdk.Open(ctx, sdk.Config{
		DatabaseURL: databaseURL,
		Logger:      slog.New(slog.NewTextHandler(os.Stderr, nil)),
		Accounts: []sdk.Account{
			{Name: SignedAccount, Provider: signed},
			{Name: HintAccount, Provider: bearer, ChecksPerSecond: ChecksPerSecond, CreditUndeclared: true},
			{Name: NeighbourAccount, Provider: signed},
			{Name: TokenAccount, Provider: tokenProvider{}},
		},
	})
}

func runPayonceReceiver(ctx context.Context, config ChildConfig, ready ReadyFunc) error {
	client, err := OpenClient(ctx, config.DatabaseURL, config.ProviderURL)
	if err != nil {
		return err
	}
	defer client.Close()
	return Serve(ctx, client.Handler(WebhookPrefix), ready)
}

func runPayonceWorker(ctx context.Context, config ChildConfig, ready ReadyFunc) error {
	client, err := OpenClient(ctx, config.DatabaseURL, config.ProviderURL)
	if err != nil {
		return err
	}
	defer client.Close()
	app := sdk.WorkerConfig{
		RedisURL: config.RedisURL, Concurrency: WorkerConcurrency, HandlerTimeout: config.App.HandlerTimeout, ShutdownTimeout: time.Second,
		OnSuccess: func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
			if config.App.Delay > 0 && p.Account == SignedAccount {
				if err := Sleep(ctx, config.App.Delay); err != nil {
					return err
				}
			}
			if err := Credit(ctx, tx, p.TransactionID, p.Reference, p.Amount.Minor); err != nil || !config.App.WithTask {
				return err
			}
			return tx.Enqueue(ctx, sdk.Task{Type: receiptTask, Payload: []byte(p.TransactionID)})
		},
	}
	if config.App.WithTask {
		db, err := OpenDatabase(config.DatabaseURL, WorkerConcurrency)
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

// CreditsTable is the app's, on both sides. It has no unique key, so that a
// double credit would show.
const CreditsTable = `CREATE TABLE credits (
	id bigserial PRIMARY KEY, transaction_id text NOT NULL, reference text NOT NULL, amount bigint NOT NULL)`

// Credit is the app's one write for a payment.
func Credit(ctx context.Context, tx bun.IDB, transactionID, reference string, amount int64) error {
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
