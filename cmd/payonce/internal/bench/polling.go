package bench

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
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/wave/wavetest"
)

// pollingWorkers is above one because the rate limit must hold across processes.
const pollingWorkers = 2

func measurePolling(ctx context.Context, l *lab) ([]section, error) {
	var calls callLog
	provider, err := startSender(calls.watch(wavetest.Bearer()), hintAccount)
	if err != nil {
		return nil, err
	}
	defer provider.Close()
	r, err := l.freshRig(ctx, payonceSide, provider)
	if err != nil {
		return nil, err
	}
	defer r.stop()
	for range pollingWorkers {
		if _, err := r.start(ctx, payonceWorker); err != nil {
			return nil, err
		}
	}

	l.say("Polling: timing %d hints with nothing to poll", l.samples)
	quiet, err := r.timeSinglePayments(ctx)
	if err != nil {
		return nil, err
	}
	l.say("Polling: declaring %d payments", l.declared)
	if err := r.declareUnpaid(ctx, l.declared); err != nil {
		return nil, err
	}
	if err := awaitPolls(ctx, provider); err != nil {
		return nil, err
	}
	l.say("Polling: timing %d hints among the polls", l.samples)
	callsBefore, started := provider.Calls(), time.Now()
	busy, err := r.timeSinglePayments(ctx)
	if err != nil {
		return nil, err
	}
	callRate := float64(provider.Calls()-callsBefore) / time.Since(started).Seconds()

	return []section{{
		Title: fmt.Sprintf("%d declared payments polled by %d workers, at a limit of %d calls a second", l.declared, pollingWorkers, checksPerSecond),
		Sides: []string{"polling", "quiet"},
		Figures: []figure{
			single("poll_calls_per_second", "status calls per second, mean", callRate),
			single("poll_busiest_second", "most status calls in any one second", float64(busiestSecond(calls.times()))).atMost(checksPerSecond),
			difference("hint_added_median_ms", "hint to committed credit, median, ms", median(busy), median(quiet)).atMost(100),
			difference("hint_added_p95_ms", "hint to committed credit, p95, ms", percentile(busy, 95), percentile(quiet, 95)),
		},
	}}, r.verify(ctx, r.payments)
}

// declareUnpaid declares new orders on the sender's account.
func (r *rig) declareUnpaid(ctx context.Context, count int) error {
	client, err := openClient(ctx, r.db.url, r.sender.URL())
	if err != nil {
		return err
	}
	defer client.Close()
	var declaring errgroup.Group
	declaring.SetLimit(labConnections)
	for range count {
		payment, err := r.sender.newOrder()
		if err != nil {
			return errors.Join(err, declaring.Wait())
		}
		declaring.Go(func() error {
			return client.Expect(ctx, sdk.Declaration{
				Account: r.sender.account, TransactionID: payment.ID, Reference: payment.Reference, Amount: payment.Amount,
			})
		})
	}
	return declaring.Wait()
}

// awaitPolls returns once polling is well under way.
func awaitPolls(ctx context.Context, provider *sender) error {
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, errors.New("the declared payments were not polled within a minute"))
	defer cancel()
	for enough := provider.Calls() + 2*checksPerSecond; provider.Calls() < enough; {
		if err := sleep(ctx, 100*time.Millisecond); err != nil {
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
