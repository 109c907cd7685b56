// Package stage holds what the stages of a payment have in common. They import
// this package and not each other, and meet through the store.
package stage

import (
	"context"
	"log/slog"
	"time"

	"github.com/payonce/payonce/internal/clock"
	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/engine"
	"github.com/payonce/payonce/sdk/internal/store"
	"github.com/payonce/payonce/sdk/internal/telemetry"
	"github.com/payonce/payonce/sdk/internal/text"
	"github.com/payonce/payonce/sdk/paytype"
)

// Env is an installation as one process sees it.
type Env struct {
	Accounts  *accounts.Book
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
func (e Env) Entry(subject store.Subject, kind paytype.EventKind, verdict paytype.Verdict, detail string) store.Entry {
	return store.Entry{Subject: subject, At: e.Now(), Kind: kind, Verdict: verdict, Detail: detail}
}

// Queue adds a job that is due now.
func (e Env) Queue(ctx context.Context, tx *store.Tx, kind string, targetID int64, subject store.Subject) error {
	return tx.AddJob(ctx, store.Job{Subject: subject, Kind: kind, TargetID: targetID, Trace: telemetry.Parent(ctx), DueAt: e.Now()})
}

// Decision is who acts and why.
type Decision struct{ By, Why string }

// DecisionEntry returns the audit row of a person's decision.
func (e Env) DecisionEntry(subject store.Subject, verdict paytype.Verdict, d Decision) store.Entry {
	entry := e.Entry(subject, paytype.EventDecision, verdict, text.Clean(d.Why, len(d.Why)))
	entry.Actor = d.By
	return entry
}

// Hook is one of the app's handlers, or nil. Tasks that it adds are filed under subject.
type Hook[Row any] func(ctx context.Context, tx *store.Tx, subject store.Subject, row Row) error

// Step returns the step that calls the handler.
func (h Hook[Row]) Step(tx *engine.Tx, subject store.Subject, row Row) engine.Step {
	if h == nil {
		return engine.Step{}
	}
	return engine.Step{Handler: func(ctx context.Context) error { return h(ctx, tx.Tx, subject, row) }}
}
