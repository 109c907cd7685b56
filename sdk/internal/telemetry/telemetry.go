// Package telemetry holds the SDK's OpenTelemetry instruments. Their names and
// attributes are public: dashboards and alerts depend on them.
package telemetry

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/payonce/payonce/sdk/paytype"
)

const scope = "github.com/payonce/payonce/sdk"

// Telemetry records metrics and spans.
type Telemetry struct {
	tracer trace.Tracer
	meter  metric.Meter

	accounts *accounts
	worst    metric.Registration

	webhooks     metric.Int64Counter
	checkouts    metric.Int64Counter
	ackTime      metric.Float64Histogram
	settleTime   metric.Float64Histogram
	runs         metric.Int64Counter
	providerTime metric.Float64Histogram
}

// New creates the instruments. At most labelledAccounts get series of their own.
func New(tracers trace.TracerProvider, meters metric.MeterProvider, labelledAccounts int, now func() time.Time) (*Telemetry, error) {
	t := &Telemetry{tracer: tracers.Tracer(scope), meter: meters.Meter(scope)}
	var errs []error
	counter := func(name, description string) metric.Int64Counter {
		c, err := t.meter.Int64Counter(name, metric.WithDescription(description))
		errs = append(errs, err)
		return c
	}
	seconds := func(name, description string, bounds ...float64) metric.Float64Histogram {
		h, err := t.meter.Float64Histogram(name, metric.WithDescription(description), metric.WithUnit("s"),
			metric.WithExplicitBucketBoundaries(bounds...))
		errs = append(errs, err)
		return h
	}
	t.webhooks = counter("payonce.webhooks", "Webhooks answered, by verdict.")
	t.checkouts = counter("payonce.checkouts", "Calls to create a payment, by result.")
	t.runs = counter("payonce.work.runs", "Runs of handlers and heavy tasks, by result.")
	t.ackTime = seconds("payonce.ack.duration", "Time to answer a webhook.",
		.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5)
	t.settleTime = seconds("payonce.settle.duration", "Time from a payment's claim to its committed credit.",
		.05, .1, .25, .5, 1, 2.5, 5, 15, 60, 300, 1800, 7200)
	t.providerTime = seconds("payonce.provider.call.duration", "Time of status calls, by result.",
		.025, .05, .1, .25, .5, 1, 2.5, 5, 10)
	t.accounts = &accounts{most: labelledAccounts, now: now, labelled: make(map[string]struct{})}
	var err error
	t.worst, err = t.accounts.observe(t.meter)
	return t, errors.Join(append(errs, err)...)
}

// Close ends the gauges.
func (t *Telemetry) Close() error { return t.worst.Unregister() }

// failures are the verdicts of webhooks and calls that may cost an account a payment.
var failures = []paytype.Verdict{
	paytype.VerdictNotAuthentic, paytype.VerdictUnreadable, paytype.VerdictUnavailable,
	paytype.VerdictCredentialsRefused, paytype.VerdictRateLimited,
}

func (t *Telemetry) judge(account, verdict string) {
	if slices.Contains(failures, paytype.Verdict(verdict)) {
		t.accounts.fail(account)
	}
}

// Webhook records an answer.
func (t *Telemetry) Webhook(ctx context.Context, account, verdict string, took time.Duration) {
	if !t.webhooks.Enabled(ctx) && !t.ackTime.Enabled(ctx) {
		return
	}
	t.judge(account, verdict)
	attrs := metric.WithAttributes(t.accounts.label(account), attribute.String("verdict", verdict))
	t.webhooks.Add(ctx, 1, attrs)
	t.ackTime.Record(ctx, took.Seconds(), attrs)
}

// Checkout records a call to create a payment.
func (t *Telemetry) Checkout(ctx context.Context, account, result string) {
	t.judge(account, result)
	t.checkouts.Add(ctx, 1, metric.WithAttributes(t.accounts.label(account), attribute.String("result", result)))
}

// Credited records a committed credit.
func (t *Telemetry) Credited(ctx context.Context, account, source string, took time.Duration) {
	if !t.settleTime.Enabled(ctx) {
		return
	}
	t.settleTime.Record(ctx, took.Seconds(),
		metric.WithAttributes(t.accounts.label(account), attribute.String("source", source)))
}

// Ran records one run of a handler or task.
func (t *Telemetry) Ran(ctx context.Context, work string, err error) {
	if !t.runs.Enabled(ctx) {
		return
	}
	result := "ok"
	if err != nil {
		result = "error"
	}
	t.runs.Add(ctx, 1, metric.WithAttributes(attribute.String("work", work), attribute.String("result", result)))
}

// ProviderCall records a status call.
func (t *Telemetry) ProviderCall(ctx context.Context, account, result string, took time.Duration) {
	t.judge(account, result)
	t.providerTime.Record(ctx, took.Seconds(),
		metric.WithAttributes(t.accounts.label(account), attribute.String("result", result)))
}

// Span is a span about a payment.
type Span struct{ span trace.Span }

// Start begins a span under a stored parent, or else under ctx's.
func (t *Telemetry) Start(ctx context.Context, name, parent string) (context.Context, Span) {
	if parent != "" {
		ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": parent})
	}
	ctx, span := t.tracer.Start(ctx, name)
	return ctx, Span{span}
}

// End names the payment and ends the span. A non-empty failure marks it failed.
func (s Span) End(account, transactionID, result, failure string) {
	if s.span.IsRecording() {
		s.span.SetAttributes(attribute.String("payonce.account", account), attribute.String("payonce.transaction_id", transactionID))
		if result != "" {
			s.span.SetAttributes(attribute.String("payonce.result", result))
		}
		if failure != "" {
			s.span.SetStatus(codes.Error, failure)
		}
	}
	s.span.End()
}

// Parent returns ctx's span as text to store with work, or "" if there is none.
func Parent(ctx context.Context) string {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier["traceparent"]
}

// Gauges is the installation's state at one moment.
type Gauges struct {
	Queues []QueueGauge
	Cases  map[string]int

	// WrongSecrets gives the refusals in a row, by account.
	WrongSecrets map[string]int

	// Failing is by topic, and FailingTasks by type.
	Failing, FailingTasks []Failing
}

// Failing counts what goes wrong with an account.
type Failing struct {
	Account, What string
	Count         int
}

// QueueGauge is the due work of one queue.
type QueueGauge struct {
	Name string
	Size int
	Age  time.Duration
}

// Observe calls read on each collection, until the returned function is called.
func (t *Telemetry) Observe(read func(context.Context) (Gauges, error)) (stop func() error, err error) {
	size, sizeErr := t.meter.Int64ObservableGauge("payonce.backlog.size", metric.WithDescription("Work that is due and not yet running."))
	age, ageErr := t.meter.Float64ObservableGauge("payonce.backlog.age", metric.WithUnit("s"), metric.WithDescription("How overdue the oldest work is."))
	cases, casesErr := t.meter.Int64ObservableGauge("payonce.cases", metric.WithDescription("What awaits a person, by kind."))
	secrets, secretsErr := t.meter.Int64ObservableGauge("payonce.wrong_secret", metric.WithDescription("Refusals in a row of an account whose webhook secret seems wrong."))
	failing, failingErr := t.meter.Int64ObservableGauge("payonce.failing", metric.WithDescription("An account's failed checkouts in a row, or its payments that had no webhook."))
	tasks, tasksErr := t.meter.Int64ObservableGauge("payonce.failing_tasks", metric.WithDescription("Tasks that have failed three times, and are still being retried."))
	if err := errors.Join(sizeErr, ageErr, casesErr, secretsErr, failingErr, tasksErr); err != nil {
		return nil, err
	}
	registration, err := t.meter.RegisterCallback(func(ctx context.Context, o metric.Observer) error {
		gauges, err := read(ctx)
		for _, queue := range gauges.Queues {
			attrs := metric.WithAttributes(attribute.String("queue", queue.Name))
			o.ObserveInt64(size, int64(queue.Size), attrs)
			o.ObserveFloat64(age, queue.Age.Seconds(), attrs)
		}
		for kind, count := range gauges.Cases {
			o.ObserveInt64(cases, int64(count), metric.WithAttributes(attribute.String("kind", kind)))
		}
		for account, refused := range gauges.WrongSecrets {
			o.ObserveInt64(secrets, int64(refused), metric.WithAttributes(attribute.String("account", account)))
		}
		for _, f := range gauges.Failing {
			o.ObserveInt64(failing, int64(f.Count), metric.WithAttributes(attribute.String("account", f.Account), attribute.String("topic", f.What)))
		}
		for _, f := range gauges.FailingTasks {
			o.ObserveInt64(tasks, int64(f.Count), metric.WithAttributes(attribute.String("account", f.Account), attribute.String("type", f.What)))
		}
		return err
	}, size, age, cases, secrets, failing, tasks)
	if err != nil {
		return nil, err
	}
	return registration.Unregister, nil
}
