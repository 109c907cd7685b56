package rules

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/payonce/payonce/sdk/paytype"
)

// Attempt is one attempt to pay an order. Its Reference is the one that the provider knows.
type Attempt struct {
	ID int64
	Subject
	Merchant   string
	Amount     int64
	Currency   string
	TokenHash  string `json:"token_hash"`
	Data       string
	Metadata   string
	DeclaredAt time.Time `json:"declared_at"`
	ExpiresAt  time.Time `json:"expires_at"`

	// LapsedAt is when the provider confirmed it unpaid, after ExpiresAt.
	LapsedAt time.Time `json:"lapsed_at"`

	// WithdrawnAt is when the app stopped wanting money on it, and ClosedAt when
	// a job was queued to close it at the provider.
	WithdrawnAt time.Time `json:"withdrawn_at"`
	ClosedAt    time.Time `json:"closed_at"`

	// The rest is set only if Start made it. Link is empty until Start returns it.
	OrderReference string `json:"order_reference"`
	PayerHash      string `json:"payer_hash"`
	Link           string
	Creating       bool
}

// Started reports whether Start made the attempt.
func (a Attempt) Started() bool { return a.OrderReference != "" }

// Order returns the reference of the attempt's order.
func (a Attempt) Order() string { return cmp.Or(a.OrderReference, a.Reference) }

// Offered reports whether a buyer may have been sent to pay the attempt.
func (a Attempt) Offered() bool { return !a.Started() || a.Link != "" }

// Live reports whether the attempt was offered and not withdrawn.
func (a Attempt) Live() bool { return a.Offered() && a.WithdrawnAt.IsZero() }

// Money returns the amount that was asked for.
func (a Attempt) Money() paytype.Money { return paytype.Money{Minor: a.Amount, Currency: a.Currency} }

// Order is what is stored about a merchant's reference. Its lists are oldest first.
// Under a payment's lock, Payments is left out of an unpaid order of at most one attempt
// and no parts.
type Order struct {
	Merchant  string
	Reference string
	Attempts  []Attempt
	Payments  []Payment

	// PaidBy is the payment that first paid the order. It is zero for an order
	// that was paid before payonce was adopted.
	MarkedPaid bool  `json:"paid"`
	PaidBy     int64 `json:"paid_by"`

	MarkedExpired bool `json:"expired"`

	// MarkedCancelled is only for an order in parts that has no link.
	MarkedCancelled bool `json:"cancelled"`

	// Total is zero unless the order may be paid in parts.
	Total    int64
	Currency string

	// Link is zero unless the order has a payment link.
	Link Link
}

// declared reports whether the app has asked for money under this reference.
func (o Order) declared() bool { return len(o.Attempts) > 0 || o.linked() }

// Names returns the transaction ids and references that providers know the order by.
func (o Order) Names() (ids, references []string) {
	references = []string{o.Reference}
	for _, a := range o.Attempts {
		if a.TransactionID != "" {
			ids = append(ids, a.TransactionID)
		}
		if a.Started() {
			references = append(references, a.Reference)
		}
	}
	return ids, references
}

// AttemptOf returns a payment's own attempt: the one declared with its id or else,
// on its account, with its reference and no id.
func (o Order) AttemptOf(p Payment) (Attempt, bool) {
	var own Attempt
	for _, a := range o.Attempts {
		switch {
		case a.AccountKey != p.AccountKey:
		case a.TransactionID != "" && a.TransactionID == p.TransactionID:
			return a, true
		case a.TransactionID == "" && a.covers(p.asProviderKnows()):
			own = a
		}
	}
	return own, own.Currency != ""
}

// latest returns the newest live attempt, or else the newest that was offered.
func (o Order) latest() Attempt {
	for _, fits := range []func(Attempt) bool{Attempt.Live, Attempt.Offered} {
		for _, a := range slices.Backward(o.Attempts) {
			if fits(a) {
				return a
			}
		}
	}
	return Attempt{}
}

// Due returns the order's price. Without a total or a link, that is what was asked when
// money first came, since a later attempt may be for the balance, and until then what was asked last.
func (o Order) Due() paytype.Money {
	if o.InParts() {
		return paytype.Money{Minor: o.Total, Currency: o.Currency}
	}
	if o.linked() {
		return o.Link.Money()
	}
	for _, p := range o.own().Payments {
		if a, declared := o.AttemptOf(p); p.Kept() && declared && a.Live() {
			return a.Money()
		} else if p.Kept() && !declared && p.DeclaredCurrency != "" {
			return paytype.Money{Minor: p.DeclaredAmount, Currency: p.DeclaredCurrency}
		}
	}
	return o.latest().Money()
}

// paidBesides reports whether the order is paid, leaving one payment aside.
func (o Order) paidBesides(id int64) bool {
	if !o.MarkedPaid || (id != 0 && o.PaidBy == id) {
		return false
	}
	givenBack := slices.ContainsFunc(o.Payments, func(p Payment) bool { return p.ID == o.PaidBy && !p.Kept() })
	return !givenBack || slices.ContainsFunc(o.Payments, func(p Payment) bool { return p.ID != id && p.counts() })
}

// Paid reports whether a credit has paid the order, and was not refunded.
func (o Order) Paid() bool { return o.paidBesides(0) }

// Cancelled reports whether the app has withdrawn the order. A later declaration undoes
// that, unless the order has a link or is paid in parts.
func (o Order) Cancelled() bool {
	switch {
	case o.linked():
		return !o.Link.CancelledAt.IsZero()
	case o.InParts():
		return o.MarkedCancelled
	}
	withdrawn := func(a Attempt) bool { return !a.WithdrawnAt.IsZero() }
	return slices.ContainsFunc(o.Attempts, withdrawn) && !slices.ContainsFunc(o.Attempts, Attempt.Live)
}

// current reports whether a payment came after the order was last started. One
// that was given back before then no longer describes the order.
func (o Order) current(p Payment) bool {
	latest := o.latest()
	own, _ := o.AttemptOf(p)
	return !latest.Started() || own.ID == latest.ID || p.ClaimedAt.After(latest.DeclaredAt)
}

// Expires reports whether the order has now ended without being paid. One that is
// partly paid ends only at its link's date.
func (o Order) Expires(now time.Time) bool {
	if o = o.own(); o.linked() {
		return o.linkExpires(now)
	}
	latest := o.latest()
	paid := func(p Payment) bool {
		return p.Status == paytype.StatusSucceeded && (p.Kept() || p.Part || o.current(p))
	}
	return !o.MarkedPaid && !o.MarkedExpired && latest.Currency != "" && latest.Live() &&
		!slices.ContainsFunc(o.Payments, paid) && !slices.ContainsFunc(o.Attempts, o.unheard)
}

// unheard reports whether an attempt's provider has yet to say that it was paid or has lapsed.
func (o Order) unheard(a Attempt) bool {
	return a.Live() && a.LapsedAt.IsZero() && o.outcome(a) != paytype.StatusSucceeded
}

// KeepsMoney reports whether any of the order's own payments is kept.
func (o Order) KeepsMoney() bool { return slices.ContainsFunc(o.own().Payments, Payment.Kept) }

// Minds reports whether the app should hear that a payment failed. Closing an
// attempt makes it fail, and so does a lapse: neither is news.
func (c Policy) Minds(o Order, failure Payment) bool {
	a, declared := o.AttemptOf(failure)
	return c.Owns(o, failure) && !o.Paid() && (!declared || a.Live()) && !a.lapsedIn(failure)
}

// lapsedIn reports whether a failure says only that the attempt ran out. Some providers
// have one word for both, so any that comes after the attempt's end counts.
func (a Attempt) lapsedIn(failure Payment) bool {
	over := !a.ExpiresAt.IsZero() && !failure.ClaimedAt.Before(a.ExpiresAt)
	return over || strings.EqualFold(failure.ProviderStatus, paytype.ProviderStatusExpired)
}

// Payable returns the offered attempts that a provider may still take money on.
func (o Order) Payable() []Attempt {
	return slices.DeleteFunc(slices.Clone(o.Attempts), func(a Attempt) bool {
		return !a.Offered() || !a.ClosedAt.IsZero() || !a.LapsedAt.IsZero() || o.outcome(a) == paytype.StatusSucceeded
	})
}

// Needless returns the attempts to close once a payment has paid the order. Those
// that the app created itself are the app's to close.
func (o Order) Needless(paid Payment) []Attempt {
	if paid.Remaining > 0 {
		return nil
	}
	own, _ := o.AttemptOf(paid)
	return slices.DeleteFunc(o.Payable(), func(a Attempt) bool { return !a.Started() || a.ID == own.ID })
}

// outcome returns what is on record of an attempt, or "". A success outranks the
// rest, and a failure from before the attempt was declared again is forgotten.
func (o Order) outcome(a Attempt) paytype.Status {
	var status paytype.Status
	for _, p := range o.Payments {
		switch {
		case !a.covers(p.asProviderKnows()):
		case p.Status == paytype.StatusSucceeded:
			return p.Status
		case a.TransactionID != "" || !p.ClaimedAt.Before(a.DeclaredAt):
			status = p.Status
		}
	}
	return status
}
