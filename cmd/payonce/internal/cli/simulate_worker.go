package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/payonce/payonce/adapters/replay"
	"github.com/payonce/payonce/sdk"
)

// awaitCredit keeps the status API up until the database shows what came of the payment.
func (r *simulation) awaitCredit(ctx context.Context) (replay.Result, error) {
	var timeline sdk.Timeline
	var states []sdk.State
	err := poll(ctx, r.wait, func() (settled bool, err error) {
		timeline, err = r.client.Timeline(ctx, sdk.TimelineQuery{Search: r.payment.ID})
		states = nil
		for _, p := range timeline.Payments {
			if p.TransactionID == r.payment.ID {
				states = append(states, p.State)
			}
		}
		return len(states) > 0 && !slices.Contains(states, sdk.StateReceived) && !slices.Contains(states, sdk.StateFailed), err
	})

	result := replay.Result{Step: "credit", Expected: string(sdk.StateCredited), Got: strings.Join(asStrings(states), " and ")}
	switch {
	case result.Got == result.Expected:
		result.Passed = true
	case len(states) > 1:
		result.Advice = "several accounts claimed this transaction: give routes to one wallet the same Key"
	case !isKnown(timeline):
		result.Got, result.Advice = "no trace", "this payment is not in the database: give the app's DATABASE_URL and --schema"
	case len(states) == 0:
		result.Got, result.Advice = "not confirmed", r.player.ExplainSilence()
	default:
		answer := r.session.answerFor(timeline, r.payment.ID)
		result.Advice = joinNonEmpty(" Next: ", answer.Text, answer.Next)
	}
	return result, err
}
