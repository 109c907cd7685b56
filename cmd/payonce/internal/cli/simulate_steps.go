package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
)

// step is one way to deliver the payment's webhook.
type step string

const (
	stepForged      step = "forged"
	stepConcurrent  step = "concurrent"
	stepRepeated    step = "repeated"
	stepStale       step = "stale"
	stepLateFailure step = "late-failure"
	stepLost        step = "lost"
)

// allSteps are in the order in which they run. The forgery comes while nothing is
// paid, and the concurrent copies race for the first claim.
var allSteps = []step{stepForged, stepConcurrent, stepRepeated, stepStale, stepLateFailure, stepLost}

func chooseSteps(chosen []step, protocol simulator.Protocol) ([]step, error) {
	has := func(s step) bool { return slices.Contains(chosen, s) }
	switch {
	case has(stepStale) && !protocol.SignsTime:
		return nil, fmt.Errorf("%s signs no time, so its webhooks cannot be stale", protocol.Name)
	case has(stepLost) && len(chosen) > 1:
		return nil, errors.New("lost sends no webhook, so it stands alone")
	case has(stepLateFailure) && !has(stepConcurrent) && !has(stepRepeated):
		return nil, errors.New("late-failure follows a success: add concurrent or repeated")
	}
	return slices.DeleteFunc(slices.Clone(allSteps), func(s step) bool {
		if len(chosen) > 0 {
			return !has(s)
		}
		return s == stepLost || (s == stepStale && !protocol.SignsTime)
	}), nil
}

// stepResult is what the app did, against what it should have.
type stepResult struct {
	Step     string `json:"step"`
	Sent     int    `json:"sent"`
	Expected string `json:"expected"`
	Got      string `json:"got"`
	Passed   bool   `json:"passed"`
	Advice   string `json:"advice"`
}

func (r *replay) send(ctx context.Context, s step) (stepResult, error) {
	options, plan, expected := simulator.WebhookOptions{Status: sdk.StatusSucceeded}, simulator.Plan{}, http.StatusOK
	switch s {
	case stepForged:
		options.Forged, expected = true, http.StatusUnauthorized
	case stepStale:
		options.Stale, expected = true, http.StatusUnauthorized
	case stepConcurrent:
		plan.Copies, plan.Concurrency = r.copies, r.copies
	case stepRepeated:
		plan.Copies = r.copies
	case stepLateFailure:
		options.Status = sdk.StatusFailed
	}
	webhook, err := r.sim.Webhook(r.payment.ID, options)
	if err != nil {
		return stepResult{}, err
	}
	// An app that does not answer would cost a timeout for every copy.
	sending, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	plan.OnDelivery = func(d simulator.Delivery) {
		if d.Err != nil {
			stop(d.Err)
		}
	}
	deliveries := r.sim.Deliver(sending, simulator.ToURL(r.webhookURL.String()), plan, webhook)
	if err := ctx.Err(); err != nil {
		return stepResult{}, err
	}

	result := stepResult{Step: string(s), Expected: fmt.Sprint(expected), Passed: true}
	answers := make(map[int]int)
	for _, delivery := range deliveries {
		for _, statusCode := range delivery.StatusCodes {
			answers[statusCode]++
			result.Sent++
			if statusCode != expected {
				result.Passed, result.Advice = false, answerAdvice(s, statusCode)
			}
		}
	}
	result.Got = describeAnswers(answers)
	if cause := context.Cause(sending); cause != nil {
		r.unreachable, result.Passed, result.Advice = true, false, "check --url, and that the app is running: "+errorText(cause)
	}
	return result, nil
}

func describeAnswers(answers map[int]int) string {
	return strings.Join(mapped(slices.Sorted(maps.Keys(answers)), func(statusCode int) string {
		if statusCode == 0 {
			return fmt.Sprintf("no answer x%d", answers[0])
		}
		return fmt.Sprintf("%d x%d", statusCode, answers[statusCode])
	}), ", ")
}

func answerAdvice(s step, statusCode int) string {
	switch {
	case statusCode/100 == 2 && s == stepForged:
		return "the app accepted a forgery: make sure that this URL is served by the SDK's handler"
	case statusCode/100 == 2 && s == stepStale:
		return "the app accepted a signature that is an hour old: lower the adapter's tolerance"
	case statusCode == http.StatusUnauthorized:
		return "the app refused a genuine webhook: check its settings, that nothing changes the body first, and any declared token"
	case statusCode/100 == 3:
		return "providers do not follow redirects: give the final URL"
	case statusCode == http.StatusNotFound:
		return "no such route or account: check --url, and that the app has the account"
	case statusCode == http.StatusForbidden, statusCode == http.StatusMethodNotAllowed:
		return "mount the handler for POST, outside any session or CSRF middleware"
	case statusCode == http.StatusServiceUnavailable:
		return "the app could not commit the webhook: read its log, and run payonce doctor"
	default:
		return "the SDK's handler does not answer this: check what else serves the URL"
	}
}
