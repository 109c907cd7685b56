package trial

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/payonce/payonce/adapters/recording"
	"github.com/payonce/payonce/internal/wiretap"
	"github.com/payonce/payonce/sdk/paytype"
)

// recorder calls an adapter, and keeps each step as it was, unmasked.
type recorder struct {
	provider paytype.Provider

	mu       sync.Mutex
	steps    []recording.Step
	outcomes []recording.Outcome

	// host is the last that the adapter called.
	host string
}

var errNoAnswer = errors.New("the provider did not answer")

func (r *recorder) create(ctx context.Context, request paytype.CreationRequest) (paytype.Creation, error) {
	outcome := r.take(ctx, recording.Step{Create: &request})
	return outcome.Creation, outcome.Err
}

func (r *recorder) fetch(ctx context.Context, q paytype.StatusQuery) (paytype.Transaction, error) {
	outcome := r.take(ctx, recording.Step{Fetch: &q})
	return outcome.Transaction, outcome.Err
}

func (r *recorder) closePayment(ctx context.Context, q paytype.StatusQuery) error {
	return r.take(ctx, recording.Step{Close: &q}).Err
}

func (r *recorder) take(ctx context.Context, step recording.Step) recording.Outcome {
	// A login can outlive the call that began it.
	var mu sync.Mutex
	var calls []wiretap.Call
	outcome := step.Run(wiretap.With(ctx, func(call wiretap.Call) {
		mu.Lock()
		defer mu.Unlock()
		calls = append(calls, call)
	}), r.provider)
	mu.Lock()
	step.Calls = slices.Clone(calls)
	mu.Unlock()
	if ctx.Err() == nil {
		r.keep(step, outcome)
	}
	if n := len(step.Calls); n > 0 {
		last := step.Calls[n-1]
		r.host = last.Host
		silent := []int{0, http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}
		if outcome.Err != nil && slices.Contains(silent, last.StatusCode) {
			outcome.Err = fmt.Errorf("%w: %w", errNoAnswer, outcome.Err)
		}
	}
	return outcome
}

// keep leaves out a poll that only repeats the step before it.
func (r *recorder) keep(step recording.Step, outcome recording.Outcome) {
	step.Result = outcome.Result()
	r.mu.Lock()
	defer r.mu.Unlock()
	if n := len(r.steps); n > 0 && step.Fetch != nil && reflect.DeepEqual(step.Fetch, r.steps[n-1].Fetch) && step.Result == r.steps[n-1].Result {
		return
	}
	r.steps, r.outcomes = append(r.steps, step), append(r.outcomes, outcome)
}

func (r *recorder) masked(config Config) recording.Recording {
	r.mu.Lock()
	defer r.mu.Unlock()
	m := &masker{public: map[string]bool{}}
	m.addPayer(config.Payer.FirstName, config.Payer.LastName, config.Payer.Email, config.Payer.Phone)
	masked := recording.Recording{
		Protocol: config.Protocol.Name, RecordedAt: time.Now().UTC().Truncate(time.Second), Settings: m.settings(config.Protocol, config.Settings),
	}
	if describer, ok := r.provider.(paytype.Describer); ok {
		masked.Simulated = describer.Describe().Simulated
	}
	for i, step := range r.steps {
		m.learn(step, r.outcomes[i])
	}
	for _, step := range r.steps {
		masked.Steps = append(masked.Steps, m.step(step))
	}
	return masked
}
