package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/cmd/payonce/bench"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/wave/wavetest"
)

// pollingWorkers is above one because the rate limit must hold across processes.
const pollingWorkers = 2

func measurePolling(ctx context.Context, l *lab) ([]bench.Section, error) {
	var calls callLog
	provider, err := bench.StartSender(calls.watch(wavetest.Bearer()), bench.HintAccount)
	if err != nil {
		return nil, err
	}
	defer provider.Close()
	r, err := l.FreshRig(ctx, bench.PayonceSide, provider)
	if err != nil {
		return nil, err
	}
	defer r.Stop()
	for range pollingWorkers {
		if _, err := r.Start(ctx, bench.PayonceWorker); err != nil {
			return nil, err
		}
	}

	l.Say("Polling: timing %d hints with nothing to poll", l.Samples)
	quiet, err := r.TimeSinglePayments(ctx)
	if err != nil {
		return nil, err
	}
	l.Say("Polling: declaring %d payments", l.declared)
	if err := declareUnpaid(ctx, r, l.declared); err != nil {
		return nil, err
	}
	if err := awaitPolls(ctx, provider); err != nil {
		return nil, err
	}
	l.Say("Polling: timing %d hints among the polls", l.Samples)
	callsBefore, started := provider.Calls(), time.Now()
	busy, err := r.TimeSinglePayments(ctx)
	if err != nil {
		return nil, err
	}
	callRate := float64(provider.Calls()-callsBefore) / time.Since(started).Seconds()

	return []bench.Section{{
		Title: fmt.Sprintf("%d declared payments polled by %d workers, at a limit of %d calls a second", l.declared, pollingWorkers, bench.ChecksPerSecond),
		Sides: []string{"polling", "quiet"},
		Figures: []bench.Figure{
			bench.Single("poll_calls_per_second", "status calls per second, mean", callRate),
			bench.Single("poll_busiest_second", "most status calls in any one second", float64(busiestSecond(calls.times()))).AtMost(bench.ChecksPerSecond),
			difference("hint_added_median_ms", "hint to committed credit, median, ms", bench.Median(busy), bench.Median(quiet)).AtMost(100),
			difference("hint_added_p95_ms", "hint to committed credit, p95, ms", bench.Percentile(busy, 95), bench.Percentile(quiet, 95)),
		},
	}}, r.Verify(ctx, r.Payments)
}

// declareUnpaid declares new orders on the sender's account.
func declareUnpaid(ctx context.Context, r *bench.Rig, count int) error {
	client, err := bench.OpenClient(ctx, r.DB.URL, r.Sender.URL())
	if err != nil {
		return err
	}
	defer client.Close()
	var declaring errgroup.Group
	declaring.SetLimit(bench.LabConnections)
	for range count {
		payment, err := r.Sender.NewOrder()
		if err != nil {
			return errors.Join(err, declaring.Wait())
		}
		declaring.Go(func() error {
			return client.Expect(ctx, sdk.Declaration{
				Account: r.Sender.Account, TransactionID: payment.ID, Reference: payment.Reference, Amount: payment.Amount,
			})
		})
	}
	return declaring.Wait()
}

// awaitPolls returns once polling is well under way.
func awaitPolls(ctx context.Context, provider *bench.Sender) error {
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, errors.New("the declared payments were not polled within a minute"))
	defer cancel()
	for enough := provider.Calls() + 2*bench.ChecksPerSecond; provider.Calls() < enough; {
		if err := bench.Sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

// callLog is when status calls reached the provider.
type callLog struct {
	mu sync.Mutex
	at []time.Time
}

func (c *callLog) watch(protocol simulator.Protocol) simulator.Protocol {
	newAPI := protocol.API
	protocol.API = func(backend *simulator.Backend) http.Handler {
		api := newAPI(backend)
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			c.mu.Lock()
			c.at = append(c.at, time.Now())
			c.mu.Unlock()
			api.ServeHTTP(w, r)
		})
	}
	return protocol
}

func (c *callLog) times() []time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.at)
}
