package replay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
)

// Step is one way to deliver the payment's webhook.
type Step string

// The steps.
const (
	// Forged sends a success with a wrong secret, before anything is paid, and expects 401.
	Forged Step = "forged"
	// Concurrent sends copies of the true webhook at once, and expects 200.
	Concurrent Step = "concurrent"
	// Repeated sends copies one after another, and expects 200.
	Repeated Step = "repeated"
	// Stale sends the webhook signed an hour ago, and expects 401.
	Stale Step = "stale"
	// LateFailure sends a failure after the success, and expects 200.
	LateFailure Step = "late-failure"
	// Lost sends nothing, so that polling must find a declared payment.
	Lost Step = "lost"
)

// AllSteps returns the steps in the order in which they run. The forgery comes
// while nothing is paid, and the concurrent copies race for the first claim.
func AllSteps() []Step { return []Step{Forged, Concurrent, Repeated, Stale, LateFailure, Lost} }

// ChooseSteps puts the chosen steps in order, or says why they cannot be run. With
// none chosen, it returns all that the protocol has, but [Lost].
func ChooseSteps(protocol simulator.Protocol, chosen ...Step) ([]Step, error) {
	for _, s := range chosen {
		if !slices.Contains(AllSteps(), s) {
			return nil, fmt.Errorf("there is no step %q", s)
		}
	}
	has := func(s Step) bool { return slices.Contains(chosen, s) }
	switch {
	case has(Stale) && !protocol.SignsTime:
		return nil, fmt.Errorf("%s signs no time, so its webhooks cannot be stale", protocol.Name)
	case has(Lost) && len(chosen) > 1:
		return nil, errors.New("lost sends no webhook, so it stands alone")
	case has(LateFailure) && !has(Concurrent) && !has(Repeated):
		return nil, errors.New("late-failure follows a success: add concurrent or repeated")
	}
	return slices.DeleteFunc(AllSteps(), func(s Step) bool {
		if len(chosen) > 0 {
			return !has(s)
		}
		return s == Lost || (s == Stale && !protocol.SignsTime)
	}), nil
}

func (p *Player) send(ctx context.Context, id string, s Step, config Config) (result Result, reached bool, err error) {
	options, plan, expected := simulator.WebhookOptions{Status: paytype.StatusSucceeded}, simulator.Plan{}, http.StatusOK
	switch s {
	case Forged:
		options.Forged, expected = true, http.StatusUnauthorized
	case Stale:
		options.Stale, expected = true, http.StatusUnauthorized
	case Concurrent:
		plan.Copies, plan.Concurrency = config.Copies, config.Copies
	case Repeated:
		plan.Copies = config.Copies
	case LateFailure:
		options.Status = paytype.StatusFailed
	}
	webhook, err := p.sim.Webhook(id, options)
	if err != nil {
		return Result{}, false, err
	}
	// An app that does not answer would cost a timeout for every copy.
	sending, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	plan.OnDelivery = func(d simulator.Delivery) {
		if d.Err != nil {
			stop(d.Err)
		}
	}
	deliveries := p.sim.Deliver(sending, config.Target, plan, webhook)
	if err := ctx.Err(); err != nil {
		return Result{}, false, err
	}

	result = Result{Step: string(s), Expected: fmt.Sprint(expected), Passed: true}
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
	cause := context.Cause(sending)
	if cause != nil {
		result.Passed, result.Advice = false, "check the URL, and that the app is running: "+cause.Error()
	}
	return result, cause == nil, nil
}

func describeAnswers(answers map[int]int) string {
	var parts []string
	for _, statusCode := range slices.Sorted(maps.Keys(answers)) {
		if statusCode == 0 {
			parts = append(parts, fmt.Sprintf("no answer x%d", answers[0]))
		} else {
			parts = append(parts, fmt.Sprintf("%d x%d", statusCode, answers[statusCode]))
		}
	}
	return strings.Join(parts, ", ")
}

func answerAdvice(s Step, statusCode int) string {
	switch {
	case statusCode/100 == 2 && s == Forged:
		return "the app accepted a forgery: make sure that this URL is served by the SDK's handler"
	case statusCode/100 == 2 && s == Stale:
		return "the app accepted a signature that is an hour old: lower the adapter's tolerance"
	case statusCode == http.StatusUnauthorized:
		return "the app refused a genuine webhook: check its settings, that nothing changes the body first, and any declared token"
	case statusCode/100 == 3:
		return "providers do not follow redirects: give the final URL"
	case statusCode == http.StatusNotFound:
		return "no such route or account: check the URL, and that the app has the account"
	case statusCode == http.StatusForbidden, statusCode == http.StatusMethodNotAllowed:
		return "mount the handler for POST, outside any session or CSRF middleware"
	case statusCode == http.StatusServiceUnavailable:
		return "the app could not commit the webhook: read its log, and run payonce doctor"
	default:
		return "the SDK's handler does not answer this: check what else serves the URL"
	}
}
