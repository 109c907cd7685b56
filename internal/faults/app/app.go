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
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/payonce/payonce/adapters/catalogue"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
)

// Schema is the app's table. It has no unique constraint, so nothing but the SDK
// stands between a repeated webhook and a second credit.
const Schema = `CREATE TABLE credits (
	id text NOT NULL, account text NOT NULL, transaction_id text NOT NULL,
	reference text NOT NULL, amount bigint NOT NULL, currency text NOT NULL)`

// ConfigVariable is the environment variable that holds a [Config] as JSON.
const ConfigVariable = "PAYONCE_FAULTS_APP"

// Role is the part of the app that a process runs.
type Role string

// The roles. A receiver inherits its listener as file descriptor 3.
const (
	Receiver Role = "receiver"
	Worker   Role = "worker"
)

// Config describes a process of the app.
type Config struct {
	Role        Role
	DatabaseURL string
	RedisURL    string
	Journal     Journal

	// Simulators has the status API's URL for each protocol's name.
	Simulators map[string]string

	RetrySchedule []time.Duration
}

// Protocols returns every protocol. The app has one account for each, of the same name.
func Protocols() []simulator.Protocol { return catalogue.LiveSimulators() }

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

	http.DefaultTransport = mishapTransport{http.DefaultTransport, config.Journal}
	ctx := context.Background()
	client, err := open(ctx, config)
	if err != nil {
		return err
	}
	if config.Role == Receiver {
		return receive(client, config.Journal)
	}
	return work(ctx, client, config)
}

func open(ctx context.Context, config Config) (*sdk.Client, error) {
	var accounts []sdk.Account
	for _, protocol := range Protocols() {
		url, ok := config.Simulators[protocol.Name]
		if !ok {
			return nil, fmt.Errorf("no simulator for %s", protocol.Name)
		}
		provider, err := protocol.NewProvider(url, protocol.Credentials)
		if err != nil {
			return nil, err
		}
		accounts = append(accounts, sdk.Account{Name: protocol.Name, Provider: provider, ChecksPerSecond: 1000, CheckConcurrency: 64})
	}
	return sdk.Open(ctx, sdk.Config{
		DatabaseURL: config.DatabaseURL, Accounts: accounts, RetrySchedule: config.RetrySchedule, PublicURL: "https://shop.example/webhooks",
		PaymentWindow: 30 * time.Second, Logger: slog.New(slog.NewTextHandler(os.Stderr, nil)),
	})
}

func receive(client *sdk.Client, journal Journal) error {
	listener, err := net.FileListener(os.NewFile(3, "listener"))
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/webhooks/", client.Handler("/webhooks"))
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
	return http.Serve(listener, mux)
}
