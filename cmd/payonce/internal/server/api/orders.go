package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/payonce/payonce/cmd/payonce/internal/server/events"
	"github.com/payonce/payonce/cmd/payonce/internal/server/wire"
	"github.com/payonce/payonce/internal/shopevent"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
)

func (a *api) addOrders() {
	route(a, huma.Operation{OperationID: "get-order", Method: http.MethodGet, Path: "/v1/orders/{reference}", Summary: "Say where an order stands"}, a.order)
	route(a, huma.Operation{
		OperationID: "cancel-order", Method: http.MethodPost, Path: "/v1/orders/{reference}/cancel",
		Summary:     "Withdraw an unpaid order, and its payment link",
		Description: "Safe to repeat. Money that still arrives is held for a person, and parts already paid become a case.",
	}, a.cancel)
}

type order struct {
	Reference string `json:"reference"`
	State     string `json:"state" doc:"paid, partly_paid, attention, pending, refunded, cancelled, expired or unpaid"`
	Waiting   string `json:"waiting,omitempty" doc:"What a pending or partly paid order waits for"`

	Situation  string `json:"situation" doc:"What to tell the customer, such as paid, paid_twice, awaiting_buyer, no_answer or dismissed. More may be added: deliver on state"`
	NextStep   string `json:"next_step,omitempty" doc:"What a person should do first, such as wait, repair, release or give_back"`
	Unanswered string `json:"unanswered,omitempty" doc:"Why the provider has not said whether an attempt was paid. The buyer should not pay again"`

	Due       *wire.Money `json:"due,omitempty"`
	Remaining *wire.Money `json:"remaining,omitempty" doc:"What is still to pay. No refund raises it"`
	Received  *wire.Money `json:"received,omitempty"`
	Credited  *wire.Money `json:"credited,omitempty"`
	Refunded  *wire.Money `json:"refunded,omitempty"`
	Kept      *wire.Money `json:"kept,omitempty" doc:"What was received and has not gone back"`
	GiveBack  *wire.Money `json:"give_back,omitempty" doc:"Set if the next step is give_back"`

	Metadata map[string]string `json:"metadata,omitempty" doc:"That of its link, or else of its newest checkout that has some"`

	Attempts []attempt      `json:"attempts" nullable:"false"`
	Payments []wire.Payment `json:"payments" nullable:"false"`
	Refunds  []wire.Refund  `json:"refunds" nullable:"false"`
	Cases    []wire.Case    `json:"cases" nullable:"false"`

	EventsDelivered   bool               `json:"events_delivered" doc:"False while an event is about to be made, is being retried, or is a case"`
	UndeliveredEvents []undeliveredEvent `json:"undelivered_events" nullable:"false"`
}

type attempt struct {
	Account       string      `json:"account"`
	TransactionID string      `json:"transaction_id,omitempty"`
	State         string      `json:"state" doc:"open, paid, failed, lapsed or withdrawn"`
	Amount        *wire.Money `json:"amount,omitempty"`
	ExpiresAt     time.Time   `json:"expires_at,omitzero"`
}

type undeliveredEvent struct {
	ID            string    `json:"id" doc:"Its webhook-id"`
	Type          string    `json:"type"`
	Attempts      int       `json:"attempts"`
	LastError     string    `json:"last_error,omitempty"`
	NextAttemptAt time.Time `json:"next_attempt_at,omitzero"`
	CaseID        string    `json:"case_id,omitempty" doc:"Set once it is given up. Retrying the case sends it again"`
}

// OrderPath names an order.
type OrderPath struct {
	Reference string `path:"reference"`
}

// checkAddressable refuses a new order that no [OrderPath] could name. Clients resolve
// dots in a path, even if encoded, and the router takes %2F alone for the path's end.
func checkAddressable(reference string) error {
	if slices.Contains([]string{"/", ".", ".."}, reference) {
		return &paytype.FieldError{Field: "reference", Limit: `must not be "/", "." or "..", which no URL can name`}
	}
	return nil
}

func (p OrderPath) of(caller merchant) sdk.OrderRef {
	return sdk.OrderRef{Merchant: string(caller), Reference: p.Reference}
}

type orderQuery struct {
	OrderPath
	Refresh bool `query:"refresh" doc:"Ask the providers first, as a return page should"`
}

func (a *api) order(ctx context.Context, caller merchant, in *orderQuery) (order, error) {
	read := a.Client.OrderStatus
	if in.Refresh {
		read = a.Client.CheckOrder
	}
	status, err := read(ctx, in.of(caller))
	if err != nil {
		return order{}, err
	}
	if status.State == sdk.OrderUnknown && status.Answer.Situation == sdk.SituationCheckoutRefused {
		return order{}, fmt.Errorf("%w %q: the provider made no checkout for it, so nobody could pay", sdk.ErrUnknownOrder, in.Reference)
	}
	if status.State == sdk.OrderUnknown {
		return order{}, fmt.Errorf("%w %q", sdk.ErrUnknownOrder, in.Reference)
	}
	return newOrder(status), nil
}

func (a *api) cancel(ctx context.Context, caller merchant, in *OrderPath) (order, error) {
	if err := a.Client.Cancel(ctx, in.of(caller)); err != nil {
		return order{}, err
	}
	return a.order(ctx, caller, &orderQuery{OrderPath: *in})
}

func newOrder(s sdk.OrderStatus) order {
	o := order{
		Reference: s.Reference, State: string(s.State), Waiting: string(s.Waiting), Metadata: s.Metadata,
		Situation: string(s.Answer.Situation), NextStep: string(s.Answer.Next.Step), Unanswered: string(s.Answer.Unanswered), Kept: wire.NewMoney(s.Answer.Kept),
		Due: wire.NewMoney(s.Due), Received: wire.NewMoney(s.Received), Credited: wire.NewMoney(s.Credited), Refunded: wire.NewMoney(s.Refunded),
		Remaining: wire.NewMoney(s.Remaining), Attempts: wire.List(s.Attempts, newAttempt), Payments: wire.List(s.Payments, wire.NewPayment),
		Refunds: wire.List(s.Refunds, wire.NewRefund), Cases: wire.List(s.Cases, wire.NewCase),
		UndeliveredEvents: wire.List(slices.DeleteFunc(slices.Clone(s.Tasks), func(t sdk.OpenTask) bool { return t.Type != shopevent.TaskType }), newUndeliveredEvent),
	}
	if s.Answer.Next.Step == sdk.StepGiveBack {
		o.GiveBack = wire.NewMoney(s.Answer.Next.Amount)
	}
	// A handler that is still to run, or has given up, has not made its event. A dead task
	// is among the undelivered events, or else is the operator's.
	handlerDied := slices.ContainsFunc(s.Cases, func(c sdk.Case) bool {
		return c.Kind == sdk.CaseDead && !slices.ContainsFunc(s.Tasks, func(t sdk.OpenTask) bool { return t.CaseID == c.ID })
	})
	o.EventsDelivered = len(o.UndeliveredEvents) == 0 && !s.HandlerDue && !handlerDied
	return o
}

func newAttempt(a sdk.Attempt) attempt {
	return attempt{Account: a.Account, TransactionID: a.TransactionID, State: string(a.State), Amount: wire.NewMoney(a.Amount), ExpiresAt: a.ExpiresAt.UTC()}
}

func newUndeliveredEvent(task sdk.OpenTask) undeliveredEvent {
	event, _ := events.Read(task.Payload) // one that cannot be read is still listed, with its error
	return undeliveredEvent{
		ID: event.ID, Type: event.Type, Attempts: task.Attempts, LastError: task.LastError, NextAttemptAt: task.DueAt.UTC(), CaseID: task.CaseID,
	}
}
