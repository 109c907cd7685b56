package telemetry

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

const (
	// otherAccounts is no valid name of an account.
	otherAccounts = "(other)"

	worstAccounts = 10

	// A failure is remembered for one to two of these.
	failurePeriod = 5 * time.Minute
)

// accounts bounds the series that name an account.
type accounts struct {
	most int
	now  func() time.Time

	mu       sync.Mutex
	labelled map[string]struct{}

	// failures are this period's and the last one's.
	failures [2]map[string]int64
	period   time.Time
}

// label names the first accounts that a process meets. An exporter keeps a series
// for good, so a label is never taken back.
func (a *accounts) label(account string) attribute.KeyValue {
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, known := a.labelled[account]; !known && account != "" {
		if len(a.labelled) >= a.most {
			return attribute.String("account", otherAccounts)
		}
		a.labelled[account] = struct{}{}
	}
	return attribute.String("account", account)
}

func (a *accounts) fail(account string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.forget(); account != "" {
		a.failures[0][account]++
	}
}

func (a *accounts) forget() {
	switch period := a.now().Truncate(failurePeriod); {
	case period.Equal(a.period):
	case period.Sub(a.period) == failurePeriod:
		a.failures, a.period = [2]map[string]int64{{}, a.failures[0]}, period
	default:
		a.failures, a.period = [2]map[string]int64{{}, {}}, period
	}
}

func (a *accounts) recentFailures() map[string]int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.forget()
	sums := maps.Clone(a.failures[0])
	for account, n := range a.failures[1] {
		sums[account] += n
	}
	return sums
}

// observe reports the worst accounts as gauges, whose series end with the trouble.
func (a *accounts) observe(meter metric.Meter) (metric.Registration, error) {
	worst, worstErr := meter.Int64ObservableGauge("payonce.account.failures",
		metric.WithDescription("Recent refused webhooks and failed status calls of the accounts that have the most."))
	failing, failingErr := meter.Int64ObservableGauge("payonce.accounts.failing",
		metric.WithDescription("Accounts with a recent refused webhook or failed status call."))
	if err := errors.Join(worstErr, failingErr); err != nil {
		return nil, err
	}
	return meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		failures := a.recentFailures()
		o.ObserveInt64(failing, int64(len(failures)))
		names := slices.SortedFunc(maps.Keys(failures), func(x, y string) int {
			return cmp.Or(cmp.Compare(failures[y], failures[x]), cmp.Compare(x, y))
		})
		for _, name := range names[:min(len(names), worstAccounts)] {
			o.ObserveInt64(worst, failures[name], metric.WithAttributes(attribute.String("account", name)))
		}
		return nil
	}, worst, failing)
}
