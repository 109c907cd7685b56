// Package adaptertest checks an adapter against the contract of [paytype.Provider],
// by running it against a simulator of its aggregator:
//
//	func TestConformance(t *testing.T) {
//		if err := adaptertest.Check(t.Context(), protocol, adaptertest.Options{}); err != nil {
//			t.Fatal(err)
//		}
//	}
//
// Run it with the race detector.
package adaptertest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/payonce/payonce/adapters/simulator"
)

// Options adjusts [Check]. The zero value suits most adapters.
type Options struct {
	// Unauthenticated says that the aggregator's webhooks carry no signature,
	// secret or token, so that Verify has nothing to refuse. Such an adapter
	// passes only if it believes no webhook.
	Unauthenticated bool

	// Grace is how long a status call may go on after its context ends. The
	// default is 3 seconds.
	Grace time.Duration
}

type rule struct {
	name  string
	check func(*bench)
}

var rules = []rule{
	{"same-id", checkSameID},
	{"features", checkFeatures},
	{"description", checkDescription},
	{"forged", checkForged},
	{"altered", checkAltered},
	{"stale", checkStale},
	{"empty", checkEmpty},
	{"cut-off", checkCutOff},
	{"methods", checkMethods},
	{"probes", checkProbes},
	{"token-outage", checkTokenOutage},
	{"offline", checkOffline},
	{"masking", checkMasking},
	{"not-income", checkNotIncome},
	{"unknown-status", checkUnknownStatus},
	{"reversal", checkReversal},
	{"other-event", checkOtherEvents},
	{"amounts", checkAmounts},
	{"currency", checkCurrency},
	{"by-reference", checkByReference},
	{"other-payment", checkOtherPayment},
	{"not-found", checkNotFound},
	{"rate-limit", checkRateLimit},
	{"credentials", checkCredentials},
	{"unavailable", checkUnavailable},
	{"error-body", checkErrorBodies},
	{"secrets", checkEchoedSecrets},
	{"secrets", checkExpectedSignature},
	{"ledger-rows", reading(checkLedgerRows)},
	{"ledger-pages", reading(checkLedgerPages)},
	{"ledger-errors", reading(checkLedgerErrors)},
	{"ledger-hint", reading(checkLedgerHint)},
	{"refund-once", refunding(checkRefundedOnce)},
	{"refund-refused", refunding(checkRefundRefused)},
	{"refund-in-doubt", refunding(checkRefundInDoubt)},
	{"login", checkLogin},
	{"context", checkContext},
	{"concurrency", checkConcurrency},
	{"creation", creating(checkCreated)},
	{"creation-limits", creating(checkCreationLimits)},
	{"display-text", creating(checkDisplayText)},
	{"prefill", creating(checkPrefill)},
	{"currency-limits", creating(checkCurrencyLimits)},
	{"payment-method", creating(checkPaymentMethods)},
	{"lapse", creating(checkLapse)},
	{"creation-once", creating(checkCreatedOnce)},
	{"creation-errors", creating(checkCreationErrors)},
	{"creation-link", creating(checkCreatedLink)},
	{"secrets", creating(checkCreationSecrets)},
	{"context", creating(checkCreationContext)},
	{"closing", creating(checkClosing)},
}

// Check runs every rule on the adapter that protocol.NewProvider returns. The
// error has a line for each fault: the rule, what happened and what to change.
//
// Each rule gets a simulator on loopback and an adapter of its own, which is
// closed afterwards if it is an [io.Closer].
func Check(ctx context.Context, protocol simulator.Protocol, options Options) error {
	if err := protocol.Validate(); err != nil {
		return fmt.Errorf("adaptertest: %w", err)
	}
	options.Grace = cmp.Or(options.Grace, 3*time.Second)
	var found report
	for _, rule := range rules {
		b, err := newBench(ctx, protocol, options, &found, rule.name)
		if err != nil {
			return fmt.Errorf("adaptertest: %w", err)
		}
		b.run(rule.check)
		b.close()
		if err := ctx.Err(); err != nil {
			return fmt.Errorf("adaptertest: stopped at rule %s: %w", rule.name, err)
		}
	}
	return found.err(protocol.Name)
}

type fault struct{ rule, seen, remedy string }

// report keeps the first of the faults that share a rule and a remedy, since one
// mistake fails hundreds of requests.
type report struct {
	mu     sync.Mutex
	faults []fault
}

func (r *report) add(f fault) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.ContainsFunc(r.faults, func(g fault) bool { return g.rule == f.rule && g.remedy == f.remedy }) {
		r.faults = append(r.faults, f)
	}
}

func (r *report) err(name string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.faults) == 0 {
		return nil
	}
	var lines strings.Builder
	for _, f := range r.faults {
		fmt.Fprintf(&lines, "\n[%s] %s. Fix: %s.", f.rule, f.seen, f.remedy)
	}
	return fmt.Errorf("adaptertest: %q breaks the contract:%s", name, lines.String())
}
