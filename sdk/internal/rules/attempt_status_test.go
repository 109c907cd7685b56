package rules

import (
	"fmt"
	"strings"
	"testing"

	"github.com/payonce/payonce/sdk/paytype"
)

func TestAnAttemptsState(t *testing.T) {
	state := func(o Order, edits ...func(*OrderSnapshot)) string {
		a := snapshot(o, edits...).Status().Attempts[0]
		return strings.TrimSpace(fmt.Sprint(a.State, " ", a.Waiting))
	}
	said := func(v paytype.Verdict) func(*OrderSnapshot) {
		return func(d *OrderSnapshot) { d.Answers = []Answer{{Subject: d.Attempts[0].Subject, Verdict: v}} }
	}
	hint := func(d *OrderSnapshot) { d.Checks = []OpenCheck{{Subject: subject(""), Hinted: true, Unheard: true}} }
	open, byReference := order(try(1)), order(try(1, withoutID)).with(pay(1, failure))
	check(t, []row[string]{
		{"the buyer has not paid", state(open, said(paytype.VerdictPending)), "open buyer"},
		{"the provider is down", state(open, said(paytype.VerdictUnavailable)), "open provider_down"},
		{"the keys are refused", state(open, said(paytype.VerdictCredentialsRefused)), "open keys_refused"},
		{"there is no status API", state(open, said(paytype.VerdictUnsupported)), "open cannot_ask"},
		{"no worker runs", state(open, func(d *OrderSnapshot) { d.WorkerAlive = false }), "open no_worker"},
		{"a success outranks a failure", state(open.with(pay(1), pay(1, failure))), "paid"},
		{"paid though withdrawn", state(order(try(1, withdrawn)).with(pay(1))), "paid"},
		{"withdrawn", state(order(try(1, withdrawn))), "withdrawn"},
		{"failed", state(open.with(pay(1, failure))), "failed"},
		{"failed, but a hint is unanswered", state(open.with(pay(1, failure)), hint), "open provider_down"},
		{"lapsed, but a hint is unanswered", state(order(try(1, lapsed)), hint), "open provider_down"},
		{"a reference failed", state(byReference, said(paytype.VerdictFailed)), "failed"},
		{"a reference failed and is tried again", state(byReference, said(paytype.VerdictPending)), "open buyer"},
		{"a reference failed and its provider is down", state(byReference, said(paytype.VerdictUnavailable)), "open provider_down"},
		{"a reference failed and was declared again", state(order(try(1, withoutID, later)).with(pay(1, failure))), "open buyer"},
	})
}
