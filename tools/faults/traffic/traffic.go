// Package traffic plays the customers and the providers' webhook senders, and
// keeps the evidence of what they did.
package traffic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/tools/faults/checker"
)

const (
	maxCustomers = 2000
	maxRequests  = 128

	// trickle is the pace while the app is behind, and once enough payments were
	// made: enough for faults to meet traffic, too little to build a backlog.
	trickle = 20
)

// Config describes the traffic.
type Config struct {
	Seed uint64

	// Simulators are the first merchant's accounts, and Tenants the one account of
	// each other merchant. A protocol's name is its account's.
	Simulators, Tenants []*simulator.Simulator

	// Receivers are base URLs that serve /checkout, /start, /refund, /link, /pay/, /cancel and /webhooks/{protocol}.
	Receivers []string

	// Payments is how many orders are paid at least, and PerSecond their pace.
	Payments  int
	PerSecond float64
}

// Traffic is safe for concurrent use.
type Traffic struct {
	config   Config
	everyone []*simulator.Simulator
	requests chan struct{}

	// gate is read-locked by each request.
	gate sync.RWMutex

	turn, paid, unavailable atomic.Int64
	throttled               atomic.Bool

	mu      sync.Mutex
	waits   map[string]string // by reference
	orderAt map[string]string // the order of each link that the app gave out
	answers []checker.Answer

	// totals has the orders that may be paid in parts, and cancelled those of them that the shop ended.
	totals    map[string]int64
	cancelled map[string]bool

	// askedBack has the payments that the app agreed to refund at the provider.
	askedBack map[transaction]bool
}

type transaction struct {
	sim *simulator.Simulator
	id  string
}

// New returns traffic that is not yet flowing.
func New(config Config) *Traffic {
	return &Traffic{
		config: config, everyone: slices.Concat(config.Simulators, config.Tenants), requests: make(chan struct{}, maxRequests),
		waits: map[string]string{}, orderAt: map[string]string{}, askedBack: map[transaction]bool{},
		totals: map[string]int64{}, cancelled: map[string]bool{},
	}
}

// Run sends customers until enough have paid and mayEnd is closed, and returns
// when the providers have nothing left to deliver.
func (t *Traffic) Run(ctx context.Context, mayEnd <-chan struct{}) error {
	customers, ctx := errgroup.WithContext(ctx)
	customers.SetLimit(maxCustomers)
	pace := rate.NewLimiter(rate.Limit(t.config.PerSecond), 20)
	for n, paying := uint64(0), 0; ; n++ {
		enough := paying >= t.config.Payments
		if enough {
			select {
			case <-mayEnd:
				return customers.Wait()
			default:
			}
		}
		pace.SetLimit(rate.Limit(t.config.PerSecond))
		if enough || t.throttled.Load() {
			pace.SetLimit(trickle)
		}
		if err := pace.Wait(ctx); err != nil {
			return cmp.Or(customers.Wait(), err)
		}
		// A line of requests would delay every webhook until polling had found its payment.
		t.requests <- struct{}{}
		<-t.requests
		c := t.newCustomer(fmt.Sprintf("ORD-%d", n), rand.New(rand.NewPCG(t.config.Seed, n)))
		story := drawStory(c.random)
		if story.pays {
			paying++
		}
		customers.Go(func() error {
			if err := story.play(c, ctx); !errors.Is(err, errTurnedAway) {
				return err
			}
			return nil
		})
	}
}

// Order has one more customer pay, and returns when the webhook is delivered.
// wait is [checker.Payment.Wait].
func (t *Traffic) Order(ctx context.Context, random *rand.Rand, reference, wait string) error {
	t.expectWait(reference, wait)
	return t.newCustomer(reference, random).pays(ctx)
}

// OrderUnannounced is an Order that nothing tells the app about before its signed
// webhook, so the first statement to carry the reference is the claim.
func (t *Traffic) OrderUnannounced(ctx context.Context, random *rand.Rand, reference string) error {
	return t.newCustomer(reference, random).paysUnannounced(ctx)
}

// Throttle slows new customers to a trickle, or lets them come again.
func (t *Traffic) Throttle(on bool) { t.throttled.Store(on) }

// Pause waits for the requests under way, and holds back others until resume is called.
func (t *Traffic) Pause() (resume func()) {
	t.gate.Lock()
	return sync.OnceFunc(t.gate.Unlock)
}

// Paid counts the payments made so far.
func (t *Traffic) Paid() int { return int(t.paid.Load()) }

// Unavailable counts the requests that were answered 503.
func (t *Traffic) Unavailable() int { return int(t.unavailable.Load()) }

func (t *Traffic) expectWait(reference, wait string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.waits[reference] = wait
}

// Evidence returns the simulators' ledgers and the answers that webhooks got.
func (t *Traffic) Evidence() ([]checker.Payment, []checker.Answer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var ledger []checker.Payment
	for _, sim := range t.everyone {
		for _, p := range sim.Ledger() {
			p.Reference = cmp.Or(t.orderAt[p.Link], p.Reference)
			var refunds []int64
			for _, refund := range sim.Refunds(p.ID) {
				refunds = append(refunds, refund.Gross.Minor)
			}
			ledger = append(ledger, checker.Payment{
				Account: sim.Protocol().Name, TransactionID: p.ID, Reference: p.Reference,
				Amount: p.Amount.Minor, Currency: p.Amount.Currency, Wait: t.waits[p.Reference], Refunds: refunds,
				AskedBack: t.askedBack[transaction{sim, p.ID}], Total: t.totals[p.Reference], Cancelled: t.cancelled[p.Reference],
			})
		}
		for _, m := range sim.Movements() {
			if m.Kind == simulator.Counter {
				ledger = append(ledger, checker.Payment{
					Account: sim.Protocol().Name, TransactionID: m.PaymentID, Amount: m.Gross.Minor, Currency: m.Gross.Currency, Wait: checker.WaitNoOrder,
				})
			}
		}
	}
	return ledger, t.answers
}
