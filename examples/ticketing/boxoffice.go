package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/hibiken/asynq"
	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paypage"
	"github.com/payonce/payonce/sdk/sdktest"
)

const (
	account        = "orange-money"
	sendTicketTask = "send-ticket"

	// gatewayDelay is how long the pretend SMS gateway takes for a message.
	gatewayDelay = 25 * time.Millisecond
)

// tickets has no unique constraint, so that a second ticket for an order would show.
const tables = `
CREATE TABLE tickets (order_number text NOT NULL, price bigint NOT NULL);
CREATE TABLE sent_tickets (idempotency_key text PRIMARY KEY, order_number text NOT NULL)`

// boxOffice is the merchant's app: a webhook receiver, the buyer's page and a worker.
type boxOffice struct {
	client *sdk.Client
	db     *sql.DB
	url    string
	close  func() error
}

func openBoxOffice(ctx context.Context, servers *sdktest.Servers, provider sdk.Provider) (_ *boxOffice, err error) {
	db, err := sql.Open("pgx", servers.DatabaseURL)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(8)
	db.SetMaxIdleConns(8)
	if _, err := db.ExecContext(ctx, tables); err != nil {
		return nil, errors.Join(fmt.Errorf("create tables: %w", err), db.Close())
	}

	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	defer func() {
		if err != nil {
			server.Close()
		}
	}()
	client, err := sdk.Open(ctx, sdk.Config{
		DatabaseURL: servers.DatabaseURL, PublicURL: server.URL + "/webhooks", Links: sdk.LinkSettings{URL: server.URL + "/pay"},
		// The crowd pays straight into the account, with no link.
		Accounts: []sdk.Account{{Name: account, Provider: provider, CreditUndeclared: true}},
	})
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	page, err := paypage.New(client, paypage.Config{Shop: paypage.Shop{Name: "Concert night"}})
	if err != nil {
		return nil, errors.Join(err, client.Close(), db.Close())
	}
	office := &boxOffice{client: client, db: db}
	worker, err := client.NewWorker(sdk.WorkerConfig{
		RedisURL:        servers.RedisURL,
		OnSuccess:       issueTicket,
		Tasks:           map[string]asynq.Handler{sendTicketTask: asynq.HandlerFunc(office.sendTicket)},
		TaskConcurrency: 32,
	})
	if err != nil {
		return nil, errors.Join(err, client.Close(), db.Close())
	}

	mux.Handle("/webhooks/", client.Handler("/webhooks"))
	mux.Handle("/pay/", page)
	ctx, stopWorker := context.WithCancel(ctx)
	stopped := make(chan error, 1)
	go func() { stopped <- worker.Run(ctx) }()

	office.url = server.URL
	office.close = func() error {
		server.Close()
		stopWorker()
		return errors.Join(<-stopped, client.Close(), db.Close())
	}
	return office, nil
}

// issueTicket commits exactly once per payment, and its task with it.
func issueTicket(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
	if _, err := tx.ExecContext(ctx, `INSERT INTO tickets VALUES (?, ?)`, p.Reference, p.Amount.Minor); err != nil {
		return err
	}
	return tx.Enqueue(ctx, sdk.Task{Type: sendTicketTask, Payload: []byte(p.Reference)})
}

// sendTicket runs at least once. The table plays an SMS gateway, which ignores an
// idempotency key that it has seen.
func (o *boxOffice) sendTicket(ctx context.Context, task *asynq.Task) error {
	if err := pause(ctx, gatewayDelay); err != nil {
		return err
	}
	_, err := o.db.ExecContext(ctx, `INSERT INTO sent_tickets VALUES ($1, $2) ON CONFLICT DO NOTHING`,
		sdk.IdempotencyKey(ctx), string(task.Payload()))
	return err
}
