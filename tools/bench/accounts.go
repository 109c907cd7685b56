package main

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/payonce/payonce/cmd/payonce/bench"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/console"
	"github.com/payonce/payonce/wave/wavetest"
)

const (
	mostSeries      = 2000
	mostOverviewKiB = 100
	mostDoctorLines = 100
)

// measureAccounts looks at a marketplace on its worst day: every provider refuses its keys.
func measureAccounts(ctx context.Context, l *lab) ([]bench.Section, error) {
	y, err := l.seedYear(ctx, "accounts", l.accounts)
	if err != nil {
		return nil, err
	}
	defer y.close()
	s := bench.Section{Title: fmt.Sprintf("%d accounts that all fail, with a year of %d payments: median of %d calls", l.accounts, l.storedPayments, queryRepeats)}
	err = y.db.ExecAll(ctx, `INSERT INTO payonce.check_gates (account_key, last_error, credentials_refused)
		SELECT key, 'credentials refused', true FROM payonce.accounts WHERE key LIKE 'shop-%'`, `ANALYZE payonce.check_gates`)
	if err != nil {
		return nil, err
	}

	handler, err := console.New(y.client, console.Config{Authorize: func(*http.Request) (console.Access, error) {
		return console.Access{User: "bench", AllMerchants: true}, nil
	}})
	if err != nil {
		return nil, err
	}
	all, err := y.client.Totals(ctx, sdk.PaymentQuery{})
	if err != nil {
		return nil, err
	}
	var overview *httptest.ResponseRecorder
	queries := yearQueries(y.client, time.UTC)
	for _, q := range []struct {
		query
		want int
		most float64
	}{
		{queries[0], all.Payments, slowestTotals}, {queries[2], all.Payments, slowestTotals}, {queries[1], all.Payments, 0},
		{query{name: "payments", meaning: "first page of all payments", run: func(ctx context.Context) (int, error) {
			page, err := y.client.Payments(ctx, sdk.PaymentQuery{Limit: 50})
			return len(page.Items), err
		}}, 50, slowestQuery},
		{query{name: "overview", meaning: "the console's overview", run: func(ctx context.Context) (int, error) {
			overview = httptest.NewRecorder()
			handler.ServeHTTP(overview, httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil))
			return overview.Code, nil
		}}, http.StatusOK, 0},
	} {
		took, err := q.median(ctx, q.want)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", q.meaning, err)
		}
		f := bench.Single("accounts_"+q.name+"_ms", q.meaning+", ms", took)
		if q.most > 0 {
			f = f.AtMost(q.most)
		}
		s.Figures = append(s.Figures, f)
	}
	s.Figures = append(s.Figures, bench.Single("accounts_overview_kib", "the overview's size, KiB", float64(overview.Body.Len())/1024).AtMost(mostOverviewKiB))
	diagnosis, err := l.doctor(ctx, y.db.URL)
	if err != nil {
		return nil, err
	}
	lines := strings.Count(diagnosis, "\n")
	s.Figures = append(s.Figures, bench.Single("accounts_doctor_lines", "lines that doctor prints", float64(lines)).AtMost(mostDoctorLines))
	series, err := l.countSeries(ctx, y.db)
	s.Figures = append(s.Figures, bench.Single("accounts_series", "a receiver's metric series, after a refusal on each account", float64(series)).AtMost(mostSeries))
	return []bench.Section{s}, err
}

// countSeries counts as Prometheus does: a histogram has one for each bucket, its sum and its count.
func (l *lab) countSeries(ctx context.Context, db *bench.Database) (series int, err error) {
	provider, err := bench.NewProvider(wavetest.Signed(), l.Wave.URL())
	if err != nil {
		return 0, err
	}
	reader := metric.NewManualReader()
	config := sdk.Config{
		DatabaseURL: db.URL, Logger: slog.New(slog.DiscardHandler),
		MeterProvider: metric.NewMeterProvider(metric.WithReader(reader), metric.WithCardinalityLimit(0)),
	}
	for n := range l.accounts {
		config.Accounts = append(config.Accounts, sdk.Account{Name: shopName(n), Merchant: shopName(n), Provider: provider})
	}
	client, err := sdk.Open(ctx, config)
	if err != nil {
		return 0, err
	}
	defer client.Close()
	receiver := client.Handler(bench.WebhookPrefix)
	for n := range l.accounts {
		answer := httptest.NewRecorder()
		receiver.ServeHTTP(answer, httptest.NewRequestWithContext(ctx, http.MethodPost, bench.WebhookPrefix+shopName(n), bytes.NewBufferString("{}")))
		if answer.Code != http.StatusUnauthorized {
			return 0, fmt.Errorf("an unsigned webhook was answered %d", answer.Code)
		}
	}
	var collected metricdata.ResourceMetrics
	if err := reader.Collect(ctx, &collected); err != nil {
		return 0, err
	}
	for _, scope := range collected.ScopeMetrics {
		for _, m := range scope.Metrics {
			switch data := m.Data.(type) {
			case metricdata.Sum[int64]:
				series += len(data.DataPoints)
			case metricdata.Gauge[int64]:
				series += len(data.DataPoints)
			case metricdata.Histogram[float64]:
				for _, point := range data.DataPoints {
					series += len(point.BucketCounts) + 2
				}
			default:
				return 0, fmt.Errorf("cannot count the series of %s", m.Name)
			}
		}
	}
	return series, nil
}
