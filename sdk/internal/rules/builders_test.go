package rules

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/paytype"
)

const (
	orderRef = "ORD-1042"
	price    = 25_000
)

var (
	noon = time.Date(2026, time.March, 10, 12, 0, 0, 0, time.UTC)

	// The policies of an installation that declares its payments, and of one that only receives webhooks.
	shop        = Policy{Undeclared: DefaultUndeclared, Declares: true}
	receiveOnly = Policy{Undeclared: DefaultUndeclared}
)

func xof(minor int64) paytype.Money { return paytype.Money{Minor: minor, Currency: "XOF"} }

func subject(id string) Subject {
	return Subject{AccountKey: "wave", TransactionID: id, Reference: orderRef}
}

func edited[T any](value T, edits ...func(*T)) T {
	for _, edit := range edits {
		edit(&value)
	}
	return value
}

// pay returns a success of the full price that no worker has seen. Its row's id is n, and its transaction's "Tn".
func pay(n int64, edits ...func(*Payment)) Payment {
	return edited(Payment{
		ID: n, Subject: subject(fmt.Sprint("T", n)), Status: paytype.StatusSucceeded, State: paytype.StateReceived,
		Amount: price, Currency: "XOF", Source: paytype.SourceWebhook, Undeclared: DefaultUndeclared, ClaimedAt: noon,
	}, edits...)
}

func of(minor int64) func(*Payment)       { return func(p *Payment) { p.Amount = minor } }
func refunded(minor int64) func(*Payment) { return func(p *Payment) { p.Refunded = minor } }
func in(s paytype.State) func(*Payment)   { return func(p *Payment) { p.State = s } }
func stamped(u Undeclared) func(*Payment) { return func(p *Payment) { p.Undeclared = u } }
func named(ref string) func(*Payment)     { return func(p *Payment) { p.Reference = ref } }

func held(r paytype.Reason) func(*Payment) {
	return func(p *Payment) { p.State, p.Reason = paytype.StateHeld, r }
}

func flagged(p *Payment) { p.State, p.Reason = paytype.StateCredited, paytype.ReasonAmountDiffers }

func releasedFrom(r paytype.Reason) func(*Payment) {
	return func(p *Payment) { *p = Released(edited(*p, held(r))) }
}

func credited(p *Payment)  { p.State = paytype.StateCredited }
func dismissed(p *Payment) { p.State = paytype.StateDismissed }
func failure(p *Payment)   { p.Status, p.State = paytype.StatusFailed, paytype.StateFailed }
func unconfirmed(p *Payment) {
	p.Status, p.State, p.Reason = paytype.StatusPending, paytype.StateUnconfirmed, paytype.ReasonNeverConfirmed
}
func noAmount(p *Payment)     { p.Amount, p.Currency = 0, "" }
func inEuros(p *Payment)      { p.Currency = "EUR" }
func otherAccount(p *Payment) { p.AccountKey = "orange" }
func assigned(p *Payment)     { *p = Assigned(*p, orderRef) }
func priceKnown(p *Payment)   { p.DeclaredAmount, p.DeclaredCurrency = price, "XOF" }
func imported(p *Payment)     { p.State, p.Source = paytype.StateCredited, paytype.SourceImport }
func aCopy(p *Payment) {
	p.State, p.Reason, p.SameAs = paytype.StateHeld, paytype.ReasonSameMoney, "T1"
}
func fromLedger(p *Payment) { p.Source = paytype.SourceLedger }
func orderless(p *Payment)  { *p = edited(*p, fromLedger, held(paytype.ReasonNoOrder)) }

// try returns the attempt that declares pay(n), a minute before it.
func try(n int64, edits ...func(*Attempt)) Attempt {
	return edited(Attempt{
		ID: n, Subject: subject(fmt.Sprint("T", n)), Amount: price, Currency: "XOF",
		DeclaredAt: noon.Add(-time.Minute), ExpiresAt: noon.Add(30 * time.Minute),
	}, edits...)
}

func asking(minor int64) func(*Attempt) { return func(a *Attempt) { a.Amount = minor } }

func withoutID(a *Attempt) { a.TransactionID = "" }
func withdrawn(a *Attempt) { a.WithdrawnAt = noon }
func lapsed(a *Attempt)    { a.LapsedAt = noon }
func closed(a *Attempt)    { a.ClosedAt = noon }
func later(a *Attempt)     { a.DeclaredAt = noon.Add(time.Minute) }
func linkless(a *Attempt)  { a.Link = "" }
func started(a *Attempt) {
	a.OrderReference, a.Reference, a.Link = orderRef, fmt.Sprint(orderRef, "-A", a.ID), "https://pay.example"
}

func order(attempts ...Attempt) Order { return Order{Reference: orderRef, Attempts: attempts} }

// with adds payments, and marks the order paid by the first that is credited.
func (o Order) with(payments ...Payment) Order {
	for _, p := range payments {
		o.Payments = append(o.Payments, p)
		if p.State == paytype.StateCredited && !o.MarkedPaid {
			o.MarkedPaid, o.PaidBy = true, p.ID
		}
	}
	return o
}

func expired(o *Order) { o.MarkedExpired = true }
func adopted(o *Order) { o.MarkedPaid = true }

func attemptIDs(attempts []Attempt) (ids []int64) {
	for _, a := range attempts {
		ids = append(ids, a.ID)
	}
	return ids
}

// row is one line of a table: what a rule gave, and what it should.
type row[T any] struct {
	name      string
	got, want T
}

func check[T any](t *testing.T, rows []row[T]) {
	t.Helper()
	for _, r := range rows {
		t.Run(r.name, func(t *testing.T) { require.Equal(t, r.want, r.got) })
	}
}

// standing is a payment's state and reason in words, such as "held undeclared".
func standing(p Payment) string { return strings.TrimSpace(fmt.Sprint(p.State, " ", p.Reason)) }

func message(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
