package shop

import (
	"fmt"
	"net/http"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/sdk/metric"
)

// serveMetrics serves what is recorded through meters to Prometheus, at /metrics.
func serveMetrics(addr string) (meters *metric.MeterProvider, stop func(), err error) {
	exporter, err := prometheus.New()
	if err != nil {
		return nil, nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.Handler())
	if stop, err = Serve("metrics", addr, mux); err != nil {
		return nil, nil, fmt.Errorf("METRICS_ADDR: %w", err)
	}
	return metric.NewMeterProvider(metric.WithReader(exporter)), stop, nil
}
