package main

import (
	"context"
	"fmt"
	"time"

	"github.com/payonce/payonce/cmd/payonce/bench"
	"github.com/payonce/payonce/sdk"
)

const (
	queryRepeats = 5
	queryTimeout = time.Minute

	// slowestQuery is in milliseconds.
	slowestQuery = 200
)

// query is one of an operator's questions.
type query struct {
	name, meaning string

	// finds is whether the seeded history has an answer, so that a query cannot
	// be fast by missing it.
	finds bool
	run   func(context.Context) (found int, err error)
}

func (l *lab) timeQueries(ctx context.Context, client *sdk.Client, db *bench.Database) (bench.Section, error) {
	var known sdk.Payment
	err := db.QueryRowContext(ctx, `SELECT transaction_id, reference, receipt FROM payonce.payments
		WHERE id >= ? AND state = 'credited' ORDER BY id LIMIT 1`, l.storedPayments/2).Scan(&known.TransactionID, &known.Reference, &known.Receipt)
	if err != nil {
		return bench.Section{}, err
	}
	s := bench.Section{Title: fmt.Sprintf("Search and first pages with %d settled payments stored: slowest of %d calls", l.storedPayments, queryRepeats)}
	for _, q := range operatorQueries(client, known) {
		slowest, err := q.slowest(ctx)
		if err != nil {
			return bench.Section{}, fmt.Errorf("%s: %w", q.meaning, err)
		}
		s.Figures = append(s.Figures, bench.Single(q.name+"_ms", q.meaning+", ms", bench.Milliseconds(slowest)).AtMost(slowestQuery))
	}
	found, err := timeFind(ctx, client, known)
	s.Figures = append(s.Figures, found...)
	return s, err
}

func (q query) slowest(ctx context.Context) (slowest time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	for range queryRepeats {
		started := time.Now()
		found, err := q.run(ctx)
		if err != nil {
			return 0, err
		}
		if (found > 0) != q.finds {
			return 0, fmt.Errorf("%d results do not match the seeded history", found)
		}
		slowest = max(slowest, time.Since(started))
	}
	return slowest, nil
}

func operatorQueries(client *sdk.Client, known sdk.Payment) []query {
	search := func(name string) func(context.Context) (int, error) {
		return func(ctx context.Context) (int, error) {
			timeline, err := client.Timeline(ctx, sdk.TimelineQuery{Search: name})
			return len(timeline.Payments), err
		}
	}
	payments := func(q sdk.PaymentQuery) func(context.Context) (int, error) {
		return func(ctx context.Context) (int, error) {
			page, err := client.Payments(ctx, q)
			return len(page.Items), err
		}
	}
	midway := time.Now().Add(-seedAge / 2)
	queries := []query{
		{"search_id", "search by transaction id", true, search(known.TransactionID)},
		{"search_reference", "search by order reference", true, search(known.Reference)},
		{"search_receipt", "search by receipt number", true, search(known.Receipt)},
		{"search_miss", "search for an unknown name", false, search("ORD-unknown")},
		{"payments", "all payments", true, payments(sdk.PaymentQuery{})},
		{"payments_account", "one account's payments", true, payments(sdk.PaymentQuery{Account: bench.HintAccount})},
		{"payments_date", "a past week's payments", true, payments(sdk.PaymentQuery{From: midway, Until: midway.AddDate(0, 0, 7)})},
	}
	for _, s := range []struct {
		state  sdk.State
		seeded bool
	}{
		{sdk.StateCredited, true}, {sdk.StateFailed, true}, {sdk.StateHeld, true}, {sdk.StateDismissed, true},
		{sdk.StateReceived, false}, {sdk.StateUnconfirmed, false}, {sdk.StateDead, false},
	} {
		queries = append(queries, query{"payments_" + string(s.state), string(s.state) + " payments", s.seeded, payments(sdk.PaymentQuery{State: s.state})})
	}
	return append(queries,
		query{"cases", "cases", true, func(ctx context.Context) (int, error) {
			page, err := client.Cases(ctx, sdk.CaseQuery{})
			return len(page.Items), err
		}},
		query{"stats", "two weeks' statistics, as on the console's first page", true, func(ctx context.Context) (webhooks int, err error) {
			accounts, err := client.Stats(ctx, sdk.StatsQuery{Days: 14})
			for _, account := range accounts {
				webhooks += account.Webhooks[sdk.VerdictAccepted]
			}
			return webhooks, err
		}},
		query{"health", "health", true, func(ctx context.Context) (int, error) {
			health, err := client.Health(ctx)
			return health.Cases[sdk.CaseHeld], err
		}},
	)
}
