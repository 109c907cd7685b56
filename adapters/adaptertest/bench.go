package adaptertest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
)

// price has digits that an answer will not hold by chance.
var price = paytype.XOF(1_234_565)

// bench is one rule's simulator and adapter.
type bench struct {
	ctx      context.Context
	protocol simulator.Protocol
	options  Options
	report   *report
	rule     string

	// remedy, while set, replaces that of every fault.
	remedy string

	sim      *simulator.Simulator
	provider paytype.Provider
	api      tap
	secrets  secrets

	// seconds is the simulator's clock, which moves only between payments.
	seconds atomic.Int64
	orders  int
}

func newBench(ctx context.Context, protocol simulator.Protocol, options Options, found *report, rule string) (*bench, error) {
	b := &bench{ctx: ctx, protocol: protocol, options: options, report: found, rule: rule}
	b.seconds.Store(time.Now().Unix())

	tapped := protocol
	tapped.API = func(backend *simulator.Backend) http.Handler {
		b.api.real, b.api.loginPath, b.api.secrets = protocol.API(backend), protocol.LoginPath, &b.secrets
		return &b.api
	}
	// The adapter is made once the API answers, so that it can load keys from it.
	tapped.NewProvider = func(string, simulator.Credentials) (paytype.Provider, error) { return nil, nil }
	var err error
	if b.sim, err = simulator.Start(tapped, simulator.Options{Now: b.now}); err != nil {
		return nil, err
	}
	if b.provider, err = protocol.NewProvider(b.sim.URL(), b.sim.Credentials()); err != nil {
		return nil, errors.Join(fmt.Errorf("NewProvider: %w", err), b.sim.Close())
	}
	return b, nil
}

func (b *bench) now() time.Time { return time.Unix(b.seconds.Load(), 0) }

func (b *bench) close() {
	if closer, ok := b.provider.(io.Closer); ok {
		_ = closer.Close() // not part of the contract
	}
	_ = b.sim.Close() // fails only for a listener that is already closed
}

// run turns a failure of the simulator into a fault, so that no rule is skipped
// in silence.
func (b *bench) run(check func(*bench)) {
	defer func() {
		if cause := recover(); cause != nil {
			b.faultf("correct the Protocol", "the simulator failed: %v", cause)
		}
	}()
	b.learnSecrets()
	check(b)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (b *bench) faultf(remedy, format string, args ...any) {
	b.report.add(fault{rule: b.rule, seen: fmt.Sprintf(format, args...), remedy: cmp.Or(b.remedy, remedy)})
}

func (b *bench) order() simulator.Order {
	b.orders++
	return simulator.Order{Reference: fmt.Sprintf("ORD-%d", 1000+b.orders), Amount: price}
}

// create adds a payment in the given status to the ledger.
func (b *bench) create(order simulator.Order, status paytype.Status) simulator.Payment {
	b.seconds.Add(1)
	p := must(b.sim.Create(order))
	b.secrets.add(p.Creation.Token)
	switch status {
	case paytype.StatusSucceeded:
		return must(b.sim.Pay(p.ID))
	case paytype.StatusFailed:
		return must(b.sim.Fail(p.ID))
	default:
		return p
	}
}

func (b *bench) paid() simulator.Payment { return b.create(b.order(), paytype.StatusSucceeded) }

// webhook returns the true webhook about a paid payment.
func (b *bench) webhook(p simulator.Payment) simulator.Webhook {
	return must(b.sim.Webhook(p.ID, simulator.WebhookOptions{}))
}

// request returns the webhook about p, or nil if the aggregator sends none.
func (b *bench) request(p simulator.Payment, options simulator.WebhookOptions) *paytype.Request {
	w, err := b.sim.Webhook(p.ID, options)
	if errors.Is(err, simulator.ErrNoWebhook) {
		return nil
	}
	return b.sim.Request(must(w, err))
}

// paidRequest returns the true webhook about a new paid payment.
func (b *bench) paidRequest() *paytype.Request { return b.sim.Request(b.webhook(b.paid())) }

// poll is the query that polling makes for a declared payment.
func poll(p simulator.Payment) paytype.StatusQuery {
	return paytype.StatusQuery{
		Ref:    paytype.Ref{TransactionID: p.Creation.TransactionID, Reference: p.Reference},
		Amount: &p.Amount,
		Data:   p.Creation.Data,
	}
}

// byID is the query for a declared payment whose id is known.
func byID(p simulator.Payment) paytype.StatusQuery {
	q := poll(p)
	q.TransactionID = p.ID
	return q
}
