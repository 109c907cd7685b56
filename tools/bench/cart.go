package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/cmd/payonce/bench"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/wave/wavetest"
)

// windowsToDeadline keeps the defaults' proportion, 30 minutes to 24 hours.
const windowsToDeadline = 48

// measureCart counts the status calls for one payment that is never made, on simulated time.
func measureCart(ctx context.Context, l *lab) ([]bench.Section, error) {
	l.Say("Cart: following one for %s of simulated time, with a ledger and without", windowsToDeadline*l.window)
	with, err := l.followCart(ctx, true)
	if err != nil {
		return nil, err
	}
	without, err := l.followCart(ctx, false)
	if err != nil {
		return nil, err
	}
	var gaps []float64
	var last time.Duration
	for _, at := range without {
		if at <= l.window {
			gaps, last = append(gaps, (at-last).Seconds()), at
		}
	}
	return []bench.Section{{
		Title: fmt.Sprintf("Status calls for one abandoned cart, with a window of %s", l.window),
		Figures: []bench.Figure{
			bench.Single("cart_calls_with_ledger", "calls, with a ledger", float64(len(with))).AtMost(5),
			bench.Single("cart_calls", "calls, without", float64(len(without))),
			bench.Single("cart_median_gap_seconds", "time between calls in the window, median, s", bench.Median(gaps)).AtLeast(5),
			bench.Single("cart_longest_gap_seconds", "time between calls in the window, longest, s", slices.Max(append(gaps, (l.window-last).Seconds()))).AtMost(10),
		},
	}}, nil
}

// askedProvider notes each status call.
type askedProvider struct {
	sdk.Provider
	sdk.LedgerReader
	note func()
}

func (p askedProvider) FetchStatus(ctx context.Context, q sdk.StatusQuery) (sdk.Transaction, error) {
	p.note()
	return p.Provider.FetchStatus(ctx, q)
}

// followCart returns how long after the declaration each status call was made.
func (l *lab) followCart(ctx context.Context, readLedger bool) (calls []time.Duration, err error) {
	if err := l.Database.ExecAll(ctx, `DROP SCHEMA IF EXISTS payonce CASCADE`); err != nil {
		return nil, err
	}
	var elapsed atomic.Int64
	start := time.Now().Truncate(time.Second)
	now := func() time.Time { return start.Add(time.Duration(elapsed.Load())) }
	wave, err := simulator.Start(wavetest.Signed(), simulator.Options{Now: now})
	if err != nil {
		return nil, err
	}
	defer wave.Close()
	ledger, ok := wave.Provider().(sdk.LedgerReader)
	if !ok {
		return nil, errors.New("the provider has no ledger")
	}
	var mu sync.Mutex
	provider := askedProvider{wave.Provider(), ledger, func() {
		mu.Lock()
		defer mu.Unlock()
		calls = append(calls, now().Sub(start))
	}}

	deadline := windowsToDeadline * l.window
	client, err := sdk.Open(ctx, sdk.Config{
		DatabaseURL: l.Database.URL, Now: now, Logger: slog.New(slog.DiscardHandler), PaymentWindow: l.window, CheckDeadline: deadline,
		// The rate is kept in real time, which would only make this slow.
		Accounts: []sdk.Account{{Name: shopAccount, Provider: provider, ReadLedger: readLedger, ChecksPerSecond: 1e6}},
	})
	if err != nil {
		return nil, err
	}
	defer client.Close()
	worker, err := newCreditingWorker(client, l.RedisURL)
	if err != nil {
		return nil, err
	}
	cart, err := wave.Create(simulator.Order{Reference: "ORD-1", Amount: sdk.XOF(5000)})
	if err == nil {
		err = client.Expect(ctx, sdk.Declaration{Account: shopAccount, TransactionID: cart.ID, Reference: cart.Reference, Amount: cart.Amount})
	}
	for at := time.Duration(0); err == nil && at <= deadline+time.Minute; {
		elapsed.Store(int64(at))
		if err = worker.Drain(ctx); at < l.window {
			at += time.Second
		} else {
			at += 30 * time.Second
		}
	}
	return calls, err
}
