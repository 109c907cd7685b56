package sdk_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/payonce/payonce/sdk"
)

func TestOneTraceLeadsFromWebhookToTask(t *testing.T) {
	t.Parallel()
	spans := tracetest.NewSpanRecorder()
	r := newRig(t, func(r *rig) { r.config.TracerProvider = trace.NewTracerProvider(trace.WithSpanProcessor(spans)) })
	r.a.set("T1", "", sdk.StatusSucceeded, 5000)
	r.settle(hook{id: "T1"})

	var names []string
	for i, span := range spans.Ended() {
		names = append(names, span.Name())
		if i > 0 {
			parent := spans.Ended()[i-1].SpanContext()
			require.Equal(t, parent.TraceID(), span.SpanContext().TraceID())
			require.Equal(t, parent.SpanID(), span.Parent().SpanID())
		}
	}
	require.Equal(t, []string{"payonce.webhook", "payonce.check", "payonce.success", "payonce.task"}, names)
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	reader := metric.NewManualReader()
	r := newRig(t, func(r *rig) { r.config.MeterProvider = metric.NewMeterProvider(metric.WithReader(reader)) })
	r.a.set("T2", "ORD-1", sdk.StatusSucceeded, 5000)
	r.settle(paid("T1", "ORD-1"), paid("T1", "ORD-1"), hook{id: "T2"})
	require.Equal(t, 404, send(r.Client, "anything", hook{}))
	r.forge("b", 5)
	r.run(r.newWorker(r.Client, r.worker))
	r.await(1, `payonce.workers`)

	require.Subset(t, series(t, reader), []string{
		"payonce.webhooks{account=a,verdict=accepted} 1",
		"payonce.webhooks{account=a,verdict=duplicate} 1",
		"payonce.webhooks{account=,verdict=unknown_account} 1",
		"payonce.ack.duration{account=a,verdict=hint} 1",
		"payonce.settle.duration{account=a,source=webhook} 1",
		"payonce.provider.call.duration{account=a,result=succeeded} 1",
		"payonce.work.runs{result=ok,work=receipt} 1",
		"payonce.backlog.size{queue=events} 0",
		"payonce.backlog.age{queue=task:receipt} 0",
		"payonce.cases{kind=held} 1",
		"payonce.cases{kind=dead} 0",
		"payonce.wrong_secret{account=b} 5",
	})
}

func series(t *testing.T, reader *metric.ManualReader) []string {
	t.Helper()
	var collected metricdata.ResourceMetrics
	require.NoError(t, reader.Collect(t.Context(), &collected))
	var lines []string
	for _, m := range collected.ScopeMetrics[0].Metrics {
		add := func(attrs attribute.Set, value float64) {
			lines = append(lines, fmt.Sprintf("%s{%s} %g", m.Name, attrs.Encoded(attribute.DefaultEncoder()), value))
		}
		switch data := m.Data.(type) {
		case metricdata.Sum[int64]:
			for _, p := range data.DataPoints {
				add(p.Attributes, float64(p.Value))
			}
		case metricdata.Gauge[int64]:
			for _, p := range data.DataPoints {
				add(p.Attributes, float64(p.Value))
			}
		case metricdata.Gauge[float64]:
			for _, p := range data.DataPoints {
				add(p.Attributes, p.Value)
			}
		case metricdata.Histogram[float64]:
			for _, p := range data.DataPoints {
				add(p.Attributes, float64(p.Count))
			}
		}
	}
	return lines
}

func TestMetricsNameTheFirstAccountsAndTheWorst(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	reader := metric.NewManualReader()
	client := r.open(func(c *sdk.Config) {
		c.MeterProvider, c.MetricAccounts, c.Accounts = metric.NewMeterProvider(metric.WithReader(reader)), 2, nil
		for i := range 15 {
			c.Accounts = append(c.Accounts, sdk.Account{Name: fmt.Sprintf("shop-%02d", i), Provider: r.a})
		}
	})
	for i := range 15 {
		require.Equal(t, 401, send(client, fmt.Sprintf("shop-%02d", i), hook{auth: "forged"}))
	}
	r.Clock.Add(5 * time.Minute)
	require.Equal(t, 401, send(client, "shop-14", hook{auth: "forged"}))

	lines := series(t, reader)
	require.Subset(t, lines, []string{
		"payonce.webhooks{account=shop-01,verdict=not_authentic} 1",
		"payonce.webhooks{account=(other),verdict=not_authentic} 14",
		"payonce.account.failures{account=shop-14} 2",
		"payonce.accounts.failing{} 15",
	})
	require.Len(t, lines, 3+3+10+1)

	r.Clock.Add(10 * time.Minute)
	lines = series(t, reader)
	require.Contains(t, lines, "payonce.accounts.failing{} 0")
	require.Len(t, lines, 3+3+1)
}
