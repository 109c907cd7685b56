// Package stage holds what the stages of a payment have in common.
package stage

import (
	"context"
	"log/slog"
	"time"

	"github.com/payonce/payonce/internal/clock"
	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/audit"
	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/telemetry"
	"github.com/payonce/payonce/sdk/internal/text"
	"github.com/payonce/payonce/sdk/paytype"
)

// Env is an installation as one process sees it.
type Env struct {
	Accounts  *accounts.Registry
	Telemetry *telemetry.Telemetry
	Logger    *slog.Logger
	Now       func() time.Time
	Vault     paytype.TokenVault
}

// ForProvider returns the context for any call that may reach a provider.
func (e Env) ForProvider(ctx context.Context) context.Context {
	return paytype.WithTokenVault(clock.With(ctx, e.Now), e.Vault)
}

// Entry returns an audit row about this moment.
func (e Env) Entry(subject rules.Subject, kind paytype.EventKind, verdict paytype.Verdict, detail string) audit.Entry {
	return audit.Entry{Subject: subject, At: e.Now(), Kind: kind, Verdict: verdict, Detail: detail}
}

// Queue adds a job that is due now.
func (e Env) Queue(ctx context.Context, tx *pg.Tx, kind string, targetID int64, subject rules.Subject) error {
	return jobs.Add(ctx, tx, jobs.Job{Subject: subject, Kind: kind, TargetID: targetID, Trace: telemetry.Parent(ctx), DueAt: e.Now()})
}

// Decision is who acts and why.
type Decision struct{ By, Why string }

// DecisionEntry returns the audit row of a person's decision.
func (e Env) DecisionEntry(subject rules.Subject, verdict paytype.Verdict, d Decision) audit.Entry {
	entry := e.Entry(subject, paytype.EventDecision, verdict, text.Clean(d.Why, len(d.Why)))
	entry.Actor = d.By
	return entry
}

// Hook is one of the app's handlers, or nil. Tasks that it adds are filed under subject.
type Hook[Row any] func(ctx context.Context, tx *pg.Tx, subject rules.Subject, row Row) error

// Step returns the step that calls the handler.
func (h Hook[Row]) Step(tx *jobs.Tx, subject rules.Subject, row Row) jobs.Step {
	if h == nil {
		return jobs.Step{}
	}
	return jobs.Step{Handler: func(ctx context.Context) error { return h(ctx, tx.Tx, subject, row) }}
}
