package sdk

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk/internal/audit"
	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/receive"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/timeline"
	"github.com/payonce/payonce/sdk/internal/valid"
)

// TimelineQuery names an order or a payment.
type TimelineQuery struct {
	// Search is a whole transaction id, order reference or receipt number. An
	// unreadable webhook, which may name no payment, is also found by its case's ID.
	Search string `validate:"required,key"`

	Scope Scope

	// Account, if set, limits the answer to the account with this name or key.
	Account string
}

// Timeline is the story of an order and its payments. It has no events if
// nothing is known under the name.
type Timeline struct {
	// Orders has the order's reference, if a payment or a declaration gives one.
	// Where a transaction id or a receipt fits several orders, the timeline covers
	// them all: search again by one of these.
	Orders []string

	// Merchants are those who use the name. Two may use one reference for unrelated orders.
	Merchants []string

	// Status is where the order stands, or a transaction that has none. It is nil
	// if the name leads to several orders or merchants.
	Status *OrderStatus

	// Payments are the order's transactions, newest first.
	Payments []Payment

	// Refunds are those of the payments, oldest first.
	Refunds []Refund

	// Cases are what awaits a person.
	Cases []Case

	// Tasks are those that have not run to their end, oldest first.
	Tasks []OpenTask

	// Events are in order of time, and end with the work that is still to run.
	Events []Event

	// Truncated means that only the newest 500 rows of the audit log are included.
	Truncated bool
}

// Timeline finds an order by any of its names, also in the archive. It shows
// every attempt to pay that order, and refused webhooks that named one.
func (c *Client) Timeline(ctx context.Context, q TimelineQuery) (Timeline, error) {
	if err := valid.Struct(q); err != nil {
		return Timeline{}, err
	}
	accounts, err := c.inScope(ctx, q.Scope, q.Account)
	if err != nil {
		return Timeline{}, err
	}
	var found timeline.Timeline
	err = c.general.InSnapshot(ctx, func(snapshot pg.DB) (err error) {
		found, err = timeline.Read(ctx, snapshot, accounts, q.Search, c.config.Now())
		return err
	})
	if err != nil {
		return Timeline{}, fmt.Errorf("read the timeline: %w", err)
	}
	return newTimeline(found), nil
}

func newTimeline(s timeline.Timeline) Timeline {
	timeline, history := Timeline{Orders: s.Orders, Merchants: s.Merchants, Truncated: s.Truncated}, s.History
	for _, row := range history.Payments {
		timeline.Payments = append(timeline.Payments, newPayment(row))
	}
	for _, row := range history.Refunds {
		timeline.Refunds = append(timeline.Refunds, newRefund(row))
	}
	for _, row := range history.Cases {
		timeline.Cases = append(timeline.Cases, newCase(row))
	}
	for _, row := range history.Tasks {
		timeline.Tasks = append(timeline.Tasks, newOpenTask(row, history.Cases))
	}
	timeline.Events = append(byTime(pastEvents(history)), byTime(comingEvents(history))...)
	if s.Order != nil {
		order := OrderRef{Merchant: s.About.Merchant, Reference: s.About.Reference}
		timeline.Status = new(newOrderStatusAmid(order, *s.Order, history.Cases, timeline.Events))
	}
	return timeline
}

func pastEvents(history timeline.History) []Event {
	var events, withdrawals, tasks []Event
	for _, d := range history.Declarations {
		if !d.WithdrawnAt.IsZero() {
			withdrawals = append(withdrawals, newEvent(d.Subject, d.WithdrawnAt, EventDeclaration, VerdictWithdrawn, ""))
		}
		event := newEvent(d.Subject, d.DeclaredAt, EventDeclaration, VerdictDeclared, "")
		event.Amount = Money{Minor: d.Amount, Currency: d.Currency}
		events = append(events, event)
	}
	for _, entry := range slices.Backward(history.Entries) {
		event := newEvent(entry.Subject, entry.At, entry.Kind, entry.Verdict, entry.Detail)
		event.By = entry.Actor
		if event.Kind == EventWebhook {
			event.Request = newLoggedRequest(entry)
		}
		if event.Kind == EventTask {
			tasks = append(tasks, event)
		} else {
			events = append(events, event)
		}
	}
	for _, p := range history.Payments {
		if !p.CreditedAt.IsZero() {
			event := newEvent(p.Subject, p.CreditedAt, EventPayment, VerdictCredited, "")
			event.Amount = Money{Minor: rules.Credited(p, history.Refunds), Currency: p.Currency}
			events = append(events, event)
		}
	}
	// At equal times, a task follows the credit that made it.
	return slices.Concat(events, withdrawals, tasks)
}

func comingEvents(history timeline.History) []Event {
	var events []Event
	for _, job := range history.Jobs {
		kind := EventAttempt
		if job.Kind == jobs.KindTask {
			kind = EventTask
		}
		events = append(events, newEvent(job.Subject, job.DueAt, kind, VerdictWaiting, jobs.Job{Kind: job.Kind, Lane: job.Lane}.Name()))
	}
	for _, check := range history.Checks {
		events = append(events, newEvent(check.Subject, check.DueAt, EventCheck, VerdictWaiting, check.Detail))
	}
	return events
}

func byTime(events []Event) []Event {
	slices.SortStableFunc(events, func(a, b Event) int { return a.At.Compare(b.At) })
	return events
}

func newEvent(s rules.Subject, at time.Time, kind EventKind, verdict Verdict, detail string) Event {
	return Event{At: at, Kind: kind, Verdict: verdict, Account: s.Account, AccountKey: s.AccountKey, TransactionID: s.TransactionID, Reference: s.Reference, Detail: detail}
}

func newLoggedRequest(entry audit.Entry) *LoggedRequest {
	r := receive.RestoreRequest(entry)
	return &LoggedRequest{
		Method: r.Method, SubPath: r.SubPath, Query: r.URL.RawQuery, ClientAddr: r.ClientAddr, Header: r.Header,
		Body: r.Body, BodySize: int(entry.BodySize), BodySHA256: entry.BodySHA256,
	}
}
