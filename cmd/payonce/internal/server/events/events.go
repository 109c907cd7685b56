// Package events tells shops what happened, by Standard Webhooks. An event is a
// task of the SDK, so it exists only if its handler's transaction commits, and is
// delivered at least once.
package events

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/hibiken/asynq"

	"github.com/payonce/payonce/cmd/payonce/internal/server/wire"
	"github.com/payonce/payonce/internal/shopevent"
	"github.com/payonce/payonce/sdk"
)

// The types of event.
const (
	PaymentSucceeded = "payment.succeeded"
	PartCredited     = "payment.part_credited"
	PaymentFailed    = "payment.failed"
	PaymentRefunded  = "payment.refunded"
	OrderPaid        = "order.paid"
	OrderExpired     = "order.expired"
	CaseOpened       = "case.opened"
	ProblemsFound    = "problems.found"
	EndpointTested   = "endpoint.tested"
)

// Event is the body of a request to a shop.
type Event[Data any] struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp" doc:"When it happened"`
	Test      bool      `json:"test,omitempty" doc:"It is about test money: hand nothing real over"`
	Data      Data      `json:"data"`
}

// Stored is an event as its task holds it. Tasks outlive a deploy: only add fields.
type Stored struct {
	Merchant string          `json:"merchant"` // empty for the operator
	ID       string          `json:"id"`
	Type     string          `json:"type"`
	Body     json.RawMessage `json:"body"`
}

// Read returns the event in a task's payload.
func Read(payload []byte) (Stored, error) {
	var event Stored
	err := json.Unmarshal(payload, &event)
	return event, err
}

// Publisher turns what the SDK's handlers hear into events.
type Publisher struct {
	Client *sdk.Client

	// Endpoints has every merchant, also those that take no events.
	Endpoints map[string]Endpoint

	// Operator may have no URL.
	Operator Endpoint

	Now func() time.Time
}

func (p Publisher) endpoint(merchant string) Endpoint {
	if merchant == "" {
		return p.Operator
	}
	return p.Endpoints[merchant]
}

// Handle returns config with the handlers and tasks that send events. All
// merchants share one queue, in which accounts take turns.
func (p Publisher) Handle(config sdk.WorkerConfig) sdk.WorkerConfig {
	config.OnSuccess = p.credit
	config.OnFailure = p.payment(PaymentFailed)
	config.OnRefund = p.refund
	config.OnExpired = p.expiry
	config.OnCase = p.openCase
	config.OnProbe = p.probe
	config.TaskConcurrency = concurrency
	config.Tasks = map[string]asynq.Handler{}
	for _, endpoint := range p.Endpoints {
		if endpoint.URL != "" {
			config.Tasks[shopevent.TaskType] = asynq.HandlerFunc(p.deliver)
		}
	}
	if p.Operator.URL != "" {
		config.Tasks[operatorTask] = asynq.HandlerFunc(p.deliver)
	}
	return config
}

func (p Publisher) payment(eventType string) sdk.PaymentHandler {
	return func(ctx context.Context, tx *sdk.Tx, payment sdk.Payment) error {
		return publish(ctx, p, tx, payment.Merchant, Event[wire.Payment]{Type: eventType, Test: payment.Test, Data: wire.NewPayment(payment)},
			payment.AccountKey, payment.TransactionID)
	}
}

// credit never calls a part a success, on which shops hand the goods over.
func (p Publisher) credit(ctx context.Context, tx *sdk.Tx, payment sdk.Payment) error {
	if !payment.Part {
		return p.payment(PaymentSucceeded)(ctx, tx, payment)
	}
	if err := p.payment(PartCredited)(ctx, tx, payment); err != nil || payment.Remaining.Minor > 0 {
		return err
	}
	return p.lastPart(ctx, tx, payment)
}

// lastPart is silent about a part that a person released after the order was paid.
func (p Publisher) lastPart(ctx context.Context, tx *sdk.Tx, part sdk.Payment) error {
	order, err := p.Client.OrderStatus(ctx, sdk.OrderRef{Merchant: part.Merchant, Reference: part.Reference})
	paidIt := func(other sdk.Payment) bool {
		return other.Part && other.Remaining.Minor == 0 && !other.CreditedAt.IsZero()
	}
	if err != nil || slices.ContainsFunc(order.Payments, paidIt) {
		return err
	}
	// Real money for the last part does not make the others real.
	test := part.Test || slices.ContainsFunc(order.Payments, func(other sdk.Payment) bool { return other.Part && other.Test })
	data := wire.PaidOrder{Reference: part.Reference, Amount: wire.NewMoney(order.Due), Metadata: order.Metadata, Test: test}
	return publish(ctx, p, tx, part.Merchant, Event[wire.PaidOrder]{Type: OrderPaid, Test: data.Test, Data: data}, part.Merchant, part.Reference)
}

func (p Publisher) refund(ctx context.Context, tx *sdk.Tx, r sdk.Refund) error {
	order, err := p.Client.OrderStatus(ctx, sdk.OrderRef{Merchant: r.Merchant, Reference: r.Reference})
	// A payment may name no order.
	if err != nil && !errors.Is(err, sdk.ErrInvalid) {
		return err
	}
	data := wire.NewRefund(r)
	data.Metadata = order.Metadata
	return publish(ctx, p, tx, r.Merchant, Event[wire.Refund]{Type: PaymentRefunded, Test: r.Test, Data: data}, r.ID)
}

// expiry counts the attempts, because an order that is started again can expire again.
// One that gets a new link can do so with no attempt, at another date.
func (p Publisher) expiry(ctx context.Context, tx *sdk.Tx, o sdk.Order) error {
	status, err := p.Client.OrderStatus(ctx, sdk.OrderRef{Merchant: o.Merchant, Reference: o.Reference})
	if err != nil {
		return err
	}
	account, err := p.Client.FindAccount(ctx, sdk.OnlyMerchants(o.Merchant), o.AccountKey)
	if err != nil {
		return err
	}
	data := wire.ExpiredOrder{Reference: o.Reference, Account: o.Account, Amount: wire.NewMoney(o.Amount), Metadata: status.Metadata, Test: account.Test}
	about := []string{o.Merchant, o.Reference, strconv.Itoa(len(status.Attempts))}
	if !o.LinkExpiresAt.IsZero() {
		about = append(about, strconv.FormatInt(o.LinkExpiresAt.UnixMicro(), 10))
	}
	return publish(ctx, p, tx, o.Merchant, Event[wire.ExpiredOrder]{Type: OrderExpired, Test: data.Test, Data: data}, about...)
}

// openCase names a case by its facts where a payment can have only one such case at a
// time. It counts the earlier closings, so that a shop does not skip one that opens again.
func (p Publisher) openCase(ctx context.Context, tx *sdk.Tx, c sdk.Case) error {
	// For an unknown merchant, an error would only be a second case that its shop is not told of.
	toShop := p.Endpoints[c.Merchant].URL != ""
	if !toShop && p.Operator.URL == "" {
		return nil
	}
	name := cmp.Or(c.TransactionID, c.Reference, c.ID)
	closings, err := p.countClosed(ctx, sdk.CaseQuery{Account: c.AccountKey, Search: name})
	if err != nil {
		return err
	}
	about := []string{c.AccountKey, name, string(c.Kind), string(c.Reason), c.Work, strconv.Itoa(closings)}
	if !isPaymentsState(c) {
		// An id alone can be given out again after a restore.
		about = append(about, c.ID, fmt.Sprint(c.Since.UnixMicro(), c.Until.UnixMicro()))
	}
	event := Event[wire.Case]{Type: CaseOpened, Test: c.Test, Data: wire.NewCase(c)}
	if toShop {
		err = publish(ctx, p, tx, c.Merchant, event, about...)
	}
	if err == nil && p.Operator.URL != "" {
		err = enqueue(ctx, p, tx, operatorTask, "", event, about)
	}
	return err
}

func isPaymentsState(c sdk.Case) bool {
	return c.TransactionID != "" && !c.Unreadable && (c.Kind == sdk.CaseHeld || c.Kind == sdk.CaseUnconfirmed || c.Reason == sdk.ReasonHandlerFailed)
}

func (p Publisher) countClosed(ctx context.Context, query sdk.CaseQuery) (count int, err error) {
	for {
		page, err := p.Client.ClosedCases(ctx, query)
		if count += len(page.Items); err != nil || page.Next == "" {
			return count, err
		}
		query.Cursor = page.Next
	}
}

// publish enqueues an event. about must name the fact, with nothing random or
// serial, so that a database restored from a backup gives the same id again.
func publish[Data any](ctx context.Context, p Publisher, tx *sdk.Tx, merchant string, event Event[Data], about ...string) error {
	endpoint, known := p.Endpoints[merchant]
	if !known {
		// Crediting it here would leave its shop untold for good.
		return fmt.Errorf("the merchant %q is not in this worker's config", merchant)
	}
	if endpoint.URL == "" {
		return nil
	}
	return enqueue(ctx, p, tx, shopevent.TaskType, merchant, event, about)
}

func enqueue[Data any](ctx context.Context, p Publisher, tx *sdk.Tx, taskType, merchant string, event Event[Data], about []string) error {
	event.Timestamp = p.Now().UTC()
	body, err := json.Marshal(event)
	if err != nil {
		return err
	}
	payload, err := json.Marshal(Stored{Merchant: merchant, ID: newID(event.Type, about), Type: event.Type, Body: body})
	if err != nil {
		return err
	}
	return tx.Enqueue(ctx, sdk.Task{Type: taskType, Payload: payload})
}

// newID must never change: shops remember the ids that they have seen.
func newID(eventType string, about []string) string {
	digest := sha256.New()
	for _, part := range append([]string{eventType}, about...) {
		fmt.Fprintf(digest, "%d:%s", len(part), part)
	}
	return "evt_" + hex.EncodeToString(digest.Sum(nil)[:16])
}
