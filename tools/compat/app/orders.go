//go:build !schema1

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
)

func (s shop) takeOrders(config *sdk.Config, worker *sdk.WorkerConfig) {
	for i := range config.Accounts {
		config.Accounts[i].Provider = fullProvider{provider{s}}
	}
	worker.OnCase = func(ctx context.Context, tx *sdk.Tx, c sdk.Case) error {
		return errors.Join(note(ctx, tx, c.Reference, fmt.Sprint("case ", c.Kind, " ", c.ID)), s.attempt(ctx, "case", c.Reference))
	}
	worker.OnRefund = func(ctx context.Context, tx *sdk.Tx, r sdk.Refund) error {
		return note(ctx, tx, r.Reference, fmt.Sprint("refund ", r.Amount.Minor, " ", r.ID))
	}
}

func routeOrders(client *sdk.Client) {
	route("/start", client.Start)
	route("/status", client.OrderStatus)
	route("/totals", client.Totals)
	route("/days", func(ctx context.Context, q sdk.PaymentQuery) ([]sdk.DayTotals, error) {
		return client.TotalsByDay(ctx, q, time.UTC)
	})
	route("/cancel", func(ctx context.Context, o sdk.OrderRef) (struct{}, error) { return struct{}{}, client.Cancel(ctx, o) })
}

// fullProvider also creates, closes and refunds payments. Its ledger is the table ledger.
type fullProvider struct{ provider }

func (fullProvider) CheckCreation(paytype.CreationRequest) error { return nil }

// CreatePayment knows the order by its description, and records each attempt in the table created.
func (p fullProvider) CreatePayment(ctx context.Context, r paytype.CreationRequest) (paytype.Creation, error) {
	_, err := p.db.ExecContext(ctx, `INSERT INTO created VALUES ($1, $2)`, r.Description, r.Reference)
	return paytype.Creation{TransactionID: "T-" + r.Description, URL: "https://pay.example/" + r.Reference},
		errors.Join(err, p.attempt(ctx, "creation", r.Description))
}

func (p fullProvider) ClosePayment(ctx context.Context, q sdk.StatusQuery) error {
	return p.attempt(ctx, "close", strings.TrimPrefix(q.TransactionID, "T-"))
}

func (p fullProvider) RefundPayment(ctx context.Context, payment sdk.Ref) error {
	order := strings.TrimPrefix(payment.TransactionID, "T-")
	if err := p.attempt(ctx, "refund", order); err != nil || order != "refused-refund" {
		return err
	}
	return paytype.ErrRefused
}

func (p fullProvider) ReadLedger(ctx context.Context, q paytype.LedgerQuery) (page paytype.LedgerPage, err error) {
	var rows []byte
	err = p.db.QueryRowContext(ctx, `
		SELECT coalesce(json_agg(entry), '[]') FROM ledger WHERE (entry->>'At')::timestamptz <@ tstzrange($1, $2)`, q.From, q.Until).Scan(&rows)
	if err == nil {
		err = json.Unmarshal(rows, &page.Rows)
	}
	return page, err
}
