package jobs

import (
	"context"
	"errors"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/telemetry"
	"github.com/payonce/payonce/sdk/internal/text"
)

// Router gives each job to what runs its kind.
type Router struct {
	// Preparations run in a transaction of Pool, which completes the job.
	Preparations map[string]Preparation
	Pool         *pg.Pool

	// Calls talk to a provider, so they keep no transaction open and complete their job themselves.
	Calls map[string]func(context.Context, Job) error

	HandlerTimeout time.Duration
	Telemetry      *telemetry.Telemetry
}

// Execute is an [Engine]'s [Config.Execute].
func (r Router) Execute(ctx context.Context, job Job) error {
	return Traced(ctx, r.Telemetry, job, func(ctx context.Context) error { return r.route(ctx, job) })
}

// Traced gives one run of a job its span and its count.
func Traced(ctx context.Context, t *telemetry.Telemetry, job Job, run func(context.Context) error) error {
	ctx, span := t.Start(ctx, "payonce."+job.Kind, job.Trace)
	err := run(ctx)
	var failure string
	if err != nil {
		failure = text.Clean(err.Error(), text.MaxDetailLength)
	}
	t.Ran(ctx, job.Name(), err)
	span.End(job.Account, job.TransactionID, "", failure)
	return err
}

func (r Router) route(ctx context.Context, job Job) error {
	if prepare, known := r.Preparations[job.Kind]; known {
		return Transact(ctx, r.Pool, job, r.HandlerTimeout, prepare)
	}
	if call, known := r.Calls[job.Kind]; known {
		return call(ctx, job)
	}
	return Postpone(errors.New("only a newer release can run this work"))
}
