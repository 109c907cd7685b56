//go:build unix

// Package app is the shop that the fault suite tests: a receiver and a worker
// written against the SDK's public API.
package app

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"time"

	"github.com/payonce/payonce/sdk"
)

// Schema is the app's tables. They have no unique constraint, so nothing but the SDK
// stands between a repeated webhook and a second credit, or a repeated refund
// and a second debit.
const Schema = `CREATE TABLE credits (
	id text NOT NULL, account text NOT NULL, transaction_id text NOT NULL,
	reference text NOT NULL, amount bigint NOT NULL, currency text NOT NULL,
	remaining bigint NOT NULL DEFAULT 0, number bigserial);
CREATE TABLE debits (account text NOT NULL, transaction_id text NOT NULL, amount bigint NOT NULL)`

// ConfigVariable is the environment variable that holds a [Config] as JSON.
const ConfigVariable = "PAYONCE_FAULTS_APP"

// Role is the part of the app that a process runs.
type Role string

// The roles. A receiver inherits its listener as file descriptor 3.
const (
	Receiver Role = "receiver"
	Worker   Role = "worker"
	Mailer   Role = "mailer"
)

// Config describes a process of the app.
type Config struct {
	Role        Role
	DatabaseURL string
	RedisURL    string
	Journal     Journal

	// Simulators has the status API's URL for each protocol's name.
	Simulators map[string]string

	// Tenants are the merchants after the first.
	Tenants []TenantAccount

	RetrySchedule []time.Duration
}

// Run runs the process that the JSON describes, until its standard input ends.
func Run(configJSON string) error {
	var config Config
	if err := json.Unmarshal([]byte(configJSON), &config); err != nil {
		return fmt.Errorf("read %s: %w", ConfigVariable, err)
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()

	if config.Role == Mailer {
		return mail(config)
	}
	http.DefaultTransport = refundTransport{mishapTransport{http.DefaultTransport, config.Journal}, config.Journal}
	ctx := context.Background()
	client, err := Open(ctx, config, os.Stderr)
	if err != nil {
		return err
	}
	if config.Role == Receiver {
		return receive(client, config.Journal)
	}
	return work(ctx, client, config)
}

// Open returns the app's client, which logs to logs.
func Open(ctx context.Context, config Config, logs io.Writer) (*sdk.Client, error) {
	accounts, err := config.accounts()
	if err != nil {
		return nil, err
	}
	var source sdk.AccountSource
	if len(config.Tenants) > 0 {
		source = tenants(config.Tenants)
	}
	return sdk.Open(ctx, sdk.Config{
		AccountSource: source, AccountCacheLifetime: 5 * time.Minute,
		DatabaseURL: config.DatabaseURL, Accounts: accounts, RetrySchedule: config.RetrySchedule, PublicURL: "https://shop.example/webhooks",
		Links:         sdk.LinkSettings{URL: "https://shop.example/pay"},
		PaymentWindow: 30 * time.Second, Logger: slog.New(slog.NewTextHandler(logs, nil)),
	})
}

func receive(client *sdk.Client, journal Journal) error {
	listener, err := net.FileListener(os.NewFile(3, "listener"))
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/webhooks/", client.Handler("/webhooks"))
	serveRefunds(mux, client)
	if err := serveLinks(mux, client); err != nil {
		return err
	}
	mux.Handle("POST /start", starter{client, journal})
	mux.HandleFunc("POST /checkout", func(w http.ResponseWriter, r *http.Request) {
		var declaration sdk.Declaration
		if err := json.NewDecoder(r.Body).Decode(&declaration); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		} else if err := client.Expect(r.Context(), declaration); errors.Is(err, sdk.ErrInvalid) || errors.Is(err, sdk.ErrDeclarationConflict) {
			slog.Error("declaration refused", "error", err)
			http.Error(w, err.Error(), http.StatusBadRequest)
		} else if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	})
	fmt.Println("ready")
	return http.Serve(listener, exitOnPanic(mux))
}

// exitOnPanic makes a panic fail the run. net/http would recover, and the customer
// would take it for one more fault and try again.
func exitOnPanic(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer func() {
			cause := recover()
			if err, _ := cause.(error); errors.Is(err, http.ErrAbortHandler) {
				panic(err)
			} else if cause != nil {
				log.Fatalf("panic: %v\n%s", cause, debug.Stack())
			}
		}()
		next.ServeHTTP(w, r)
	})
}
