package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/payonce/payonce/adapters/replay"
	"github.com/payonce/payonce/sdk"
)

// isNewToTheApp reports whether the database has no declaration or payment under
// this run's order or transaction id. Only then may the run release what it finds there.
func (r *simulation) isNewToTheApp(ctx context.Context) (bool, error) {
	for _, name := range []string{r.payment.ID, r.payment.Reference} {
		timeline, err := r.client.Timeline(ctx, sdk.TimelineQuery{Search: name})
		declared := slices.ContainsFunc(timeline.Events, func(e sdk.Event) bool { return e.Kind == sdk.EventDeclaration })
		if err != nil || declared || len(timeline.Payments) > 0 {
			return false, err
		}
	}
	return true, nil
}

// followToCredit keeps the status API up until the database shows what came of the
// payment. Holding it as undeclared is right, and a release then reaches the handler.
// Declaring it instead would make an app that only receives webhooks hold them all.
func (r *simulation) followToCredit(ctx context.Context, mayRelease bool) error {
	seen, err := r.awaitWorker(ctx)
	if hold, held := seen.undeclaredHold(); err == nil && held && mayRelease {
		result := replay.Result{Step: "release", Expected: "released", Got: "held as undeclared, then released", Passed: true}
		decision := sdk.Decision{By: "payonce simulate", Why: "the replay test's own payment, which nobody declared"}
		if err := r.client.Release(ctx, hold.ID, sdk.Release{Decision: decision}); err != nil {
			result.Got, result.Passed, result.Advice = "held as undeclared", false, errorText(err)
		}
		if r.results, r.released = append(r.results, result), result.Passed; !r.released {
			return ctx.Err()
		}
		seen, err = r.awaitWorker(ctx)
	}
	r.results = append(r.results, r.judgeCredit(seen))
	return err
}

// sighting is what the database has of the run's payment.
type sighting struct {
	timeline sdk.Timeline
	states   []sdk.State
	cases    []sdk.Case
}

func (s sighting) settled() bool {
	return len(s.states) > 0 && !slices.Contains(s.states, sdk.StateReceived) && !slices.Contains(s.states, sdk.StateFailed) &&
		(!slices.Contains(s.states, sdk.StateHeld) || len(s.cases) > 0)
}

func (s sighting) undeclaredHold() (sdk.Case, bool) {
	if !slices.Equal(s.states, []sdk.State{sdk.StateHeld}) || len(s.cases) != 1 {
		return sdk.Case{}, false
	}
	return s.cases[0], s.cases[0].Reason == sdk.ReasonUndeclared
}

func (r *simulation) awaitWorker(ctx context.Context) (seen sighting, err error) {
	err = poll(ctx, r.wait, func() (bool, error) {
		timeline, err := r.client.Timeline(ctx, sdk.TimelineQuery{Search: r.payment.ID})
		seen = sighting{timeline: timeline}
		for _, p := range timeline.Payments {
			if p.TransactionID == r.payment.ID {
				seen.states = append(seen.states, p.State)
			}
		}
		for _, open := range timeline.Cases {
			if open.TransactionID == r.payment.ID {
				seen.cases = append(seen.cases, open)
			}
		}
		return seen.settled(), err
	})
	return seen, err
}

func (r *simulation) judgeCredit(seen sighting) replay.Result {
	result := replay.Result{Step: "credit", Expected: string(sdk.StateCredited), Got: strings.Join(asStrings(seen.states), " and ")}
	switch _, undeclared := seen.undeclaredHold(); {
	case result.Got == result.Expected:
		result.Passed = true
	case len(seen.states) > 1:
		result.Advice = "several accounts claimed this transaction: give routes to one wallet the same Key"
	case !isKnown(seen.timeline):
		result.Got, result.Advice = "no trace", "this payment is not in the database: give the app's DATABASE_URL and --schema"
	case len(seen.states) == 0:
		result.Got, result.Advice = "not confirmed", r.player.ExplainSilence()
	case undeclared:
		result.Got, result.Advice = "held as undeclared", "no declaration fits this account and transaction id: check the one that the app made, "+
			"or leave out --declare, --reference and --transaction-id"
	default:
		answer := r.session.answerFor(seen.timeline, r.payment.ID)
		result.Advice = joinNonEmpty(" Next: ", answer.Text, answer.Next)
	}
	return result
}
