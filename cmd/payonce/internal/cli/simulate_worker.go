package cli

import (
	"context"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
)

// statusCalls notices when the status API has told the app of the payment.
// Counting calls would not do: the app also asks about earlier runs, and may have
// wrong keys.
type statusCalls struct {
	paid     atomic.Pointer[simulator.Payment]
	answered atomic.Bool
}

func (c *statusCalls) expect(p simulator.Payment) { c.paid.Store(&p) }

func (c *statusCalls) watch(api func(*simulator.Backend) http.Handler) func(*simulator.Backend) http.Handler {
	return func(backend *simulator.Backend) http.Handler {
		handler := api(backend)
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			paid, answer := c.paid.Load(), httptest.NewRecorder()
			handler.ServeHTTP(answer, r)
			// With its length known and flushed, the answer is whole before the server can close.
			maps.Copy(w.Header(), answer.Header())
			w.Header().Set("Content-Length", strconv.Itoa(answer.Body.Len()))
			w.WriteHeader(answer.Code)
			_, _ = w.Write(answer.Body.Bytes()) // Flush reports the error
			delivered := http.NewResponseController(w).Flush() == nil

			if delivered && paid != nil && answer.Code/100 == 2 && mentions(answer.Body.String(), paid) {
				c.answered.Store(true)
			}
		})
	}
}

// mentions looks for the receipt too, as some answers do not repeat the id.
func mentions(answer string, p *simulator.Payment) bool {
	return strings.Contains(answer, p.ID) || (p.Receipt != "" && strings.Contains(answer, p.Receipt))
}

// awaitWorker keeps the status API up until the app's worker has done its part.
func (r *replay) awaitWorker(ctx context.Context) error {
	believed := r.protocol.SignsOutcome && (slices.Contains(r.steps, stepConcurrent) || slices.Contains(r.steps, stepRepeated))
	await := r.awaitCredit
	switch {
	case r.client != nil:
	case believed:
		return nil
	default:
		await = r.awaitStatusCall
	}
	r.session.stderr.line("Waiting up to %s for the app's worker.", r.wait)
	result, err := await(ctx)
	r.results = append(r.results, result)
	return err
}

func (r *replay) awaitStatusCall(ctx context.Context) (stepResult, error) {
	answered, err := poll(ctx, r.wait, func() (bool, error) { return r.calls.answered.Load(), nil })
	result := stepResult{Step: "status-call", Expected: "answered", Got: "answered", Passed: answered}
	if !answered {
		result.Got, result.Advice = "none", r.silentWorkerAdvice()
	}
	return result, err
}

func (r *replay) silentWorkerAdvice() string {
	if r.sim.Calls()+r.sim.Logins() > 0 {
		return "the status API was called, and never for this payment with the right keys: check the worker's settings"
	}
	return "the status API was never called: check that a worker is running, with " + r.sim.URL() + " as the account's base URL"
}

func (r *replay) awaitCredit(ctx context.Context) (stepResult, error) {
	var timeline sdk.Timeline
	var states []sdk.State
	_, err := poll(ctx, r.wait, func() (settled bool, err error) {
		timeline, err = r.client.Timeline(ctx, sdk.TimelineQuery{Search: r.payment.ID})
		states = nil
		for _, p := range timeline.Payments {
			if p.TransactionID == r.payment.ID {
				states = append(states, p.State)
			}
		}
		return len(states) > 0 && !slices.Contains(states, sdk.StateReceived) && !slices.Contains(states, sdk.StateFailed), err
	})

	result := stepResult{Step: "credit", Expected: string(sdk.StateCredited), Got: strings.Join(asStrings(states), " and ")}
	switch {
	case result.Got == result.Expected:
		result.Passed = true
	case len(states) > 1:
		result.Advice = "several accounts claimed this transaction: give routes to one wallet the same Key"
	case !isKnown(timeline):
		result.Got, result.Advice = "no trace", "this payment is not in the database: give the app's DATABASE_URL and --schema"
	case len(states) == 0:
		result.Got, result.Advice = "not confirmed", r.silentWorkerAdvice()
	default:
		answer := r.session.answerFor(timeline, r.payment.ID)
		result.Advice = joinNonEmpty(" Next: ", answer.Text, answer.Next)
	}
	return result, err
}
