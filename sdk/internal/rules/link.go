package rules

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk/paytype"
)

// Link is a payment link. Its table describes the fields.
type Link struct {
	ID                  int64
	Token               string
	Merchant, Reference string
	Amount              int64
	Currency            string
	MinimumPart         int64 `json:"minimum_part"`
	Description         string
	AccountKeys         []string `json:"account_keys" bun:",array"`
	ReturnURL           string   `json:"return_url"`
	Metadata            string
	CreatedAt           time.Time `json:"created_at"`
	ExpiresAt           time.Time `json:"expires_at"`
	CancelledAt         time.Time `json:"cancelled_at"`
}

// Money returns the link's price.
func (l Link) Money() paytype.Money { return paytype.Money{Minor: l.Amount, Currency: l.Currency} }

func (l Link) past(now time.Time) bool { return !l.ExpiresAt.IsZero() && !now.Before(l.ExpiresAt) }

// Least returns the least that a buyer may pay of what remains.
func (l Link) Least(remaining paytype.Money) paytype.Money {
	if l.MinimumPart > 0 {
		remaining.Minor = min(remaining.Minor, l.MinimumPart)
	}
	return remaining
}

// Until cuts an attempt's window short at the link's date.
func (l Link) Until(end time.Time) time.Time {
	if l.past(end) {
		return l.ExpiresAt
	}
	return end
}

func (o Order) linked() bool { return o.Link.ID != 0 }

// Metadata returns that of the order's link, or else of its newest attempt that has some.
func (o Order) Metadata() string {
	var newest string
	for _, a := range o.Attempts {
		newest = cmp.Or(a.Metadata, newest)
	}
	return cmp.Or(o.Link.Metadata, newest)
}

// linkLasts reports whether nothing on record has ended the order's link.
func (o Order) linkLasts() bool { return o.linked() && !o.MarkedPaid && !o.closed() }

// LinkState returns where one of the order's links, present or past, stands.
func (d OrderSnapshot) LinkState(l Link, now time.Time) paytype.LinkState {
	switch o, present := d.Policy.Foresee(d.Order), d.Link.ID == l.ID; {
	case present && o.credited():
		return paytype.LinkPaid
	case present && o.MarkedPaid:
		return paytype.LinkRefunded
	case !l.CancelledAt.IsZero():
		return paytype.LinkCancelled
	case l.past(now) || (present && o.MarkedExpired):
		return paytype.LinkExpired
	case !present:
		return paytype.LinkCancelled
	default:
		return paytype.LinkOpen
	}
}

func (d OrderSnapshot) linkOpen(now time.Time) bool {
	return d.linked() && d.LinkState(d.Link, now) == paytype.LinkOpen
}

// LinkFor returns the link that answers a call for one: the order's own, with what
// the call adds to it, or else the wanted one, which has no ID yet.
func (d OrderSnapshot) LinkFor(wanted Link, now time.Time) (Link, error) {
	had, state := d.Link, d.LinkState(d.Link, now)
	samePrice := d.linked() && had.Money() == wanted.Money() && had.MinimumPart == wanted.MinimumPart
	switch {
	case samePrice && (state == paytype.LinkPaid || state == paytype.LinkRefunded):
		return had, nil
	case samePrice && state == paytype.LinkExpired && wanted.past(now):
		return had, nil
	case wanted.past(now):
		return Link{}, &paytype.FieldError{Field: "ExpiresAt", Limit: "must be in the future"}
	case samePrice && state == paytype.LinkOpen:
		return had.updated(wanted), nil
	case d.linkOpen(now):
		return Link{}, fmt.Errorf("%w: the order has a link for %s; cancel that first, or use another reference", paytype.ErrDeclarationConflict, had.price())
	}
	o := d.Policy.Foresee(d.Order).own()
	if err := cmp.Or(d.refusePaid(o), o.refuseEnded(now)); err != nil {
		return Link{}, err
	}
	switch due := o.Due(); {
	case due.Currency == "" || due == wanted.Money():
		return wanted, nil
	case o.begun():
		return Link{}, &paytype.FieldError{Field: "Amount", Limit: fmt.Sprintf("must be the order's total, %s, since part of it is paid", due)}
	// Otherwise a slip of the hand would sell an app's order for less.
	case !o.linked() && !o.Cancelled():
		return Link{}, fmt.Errorf("%w: the order's price is %s; cancel it first, or use another reference", paytype.ErrDeclarationConflict, due)
	default:
		return wanted, nil
	}
}

func (l Link) price() string {
	if l.MinimumPart == 0 {
		return l.Money().String() + " at once"
	}
	return fmt.Sprintf("%s in parts of at least %s", l.Money(), l.Least(l.Money()))
}

// updated keeps what a repeated call leaves out.
func (l Link) updated(wanted Link) Link {
	l.Description, l.ReturnURL = cmp.Or(wanted.Description, l.Description), cmp.Or(wanted.ReturnURL, l.ReturnURL)
	l.Metadata, l.ExpiresAt = cmp.Or(wanted.Metadata, l.Metadata), cmp.Or(wanted.ExpiresAt, l.ExpiresAt)
	if len(wanted.AccountKeys) > 0 {
		l.AccountKeys = wanted.AccountKeys
	}
	return l
}

// TermsOfLink returns the order's terms once it has a new link.
func (d OrderSnapshot) TermsOfLink(l Link) Terms {
	return Terms{Price: l.Money(), InParts: l.MinimumPart > 0 || d.Policy.Foresee(d.Order).begun(), LinkID: l.ID}
}

// refuseVisitor returns why a link's page may not start an attempt on a foreseen order.
func (d OrderSnapshot) refuseVisitor(o Order, r Start, now time.Time) error {
	if d.Link.ID != r.LinkID || !d.linkOpen(now) {
		return fmt.Errorf("%w: its link takes no more payments", paytype.ErrWithdrawn)
	}
	if least := d.Link.Least(o.Remaining()); r.Amount.Minor < least.Minor {
		return &paytype.FieldError{Field: "Amount", Limit: "must be at least " + least.String()}
	}
	return nil
}

// A link's visitors may make so many attempts on one account within a span.
const (
	mostVisitorAttempts = 10
	visitorAttemptSpan  = 30 * time.Minute
)

// RefuseVisitorAttempt keeps whoever has a link from using up an account's allowance.
func (o Order) RefuseVisitorAttempt(accountKey string, now time.Time) error {
	var recent int
	for _, a := range o.Attempts {
		if a.AccountKey == accountKey && now.Sub(a.DeclaredAt) < visitorAttemptSpan && o.outcome(a) != paytype.StatusSucceeded {
			recent++
		}
	}
	if recent >= mostVisitorAttempts {
		return paytype.ErrTooManyAttempts
	}
	return nil
}

// mostAskedByVisitor bounds the calls that one visit can cause.
const mostAskedByVisitor = 4

// InDoubt returns the newest attempts that a link's visitor may just have paid.
func (s Status) InDoubt(now time.Time) []Subject {
	var subjects []Subject
	for _, a := range slices.Backward(s.Attempts) {
		payable := a.State != paytype.AttemptPaid && now.Before(a.ExpiresAt)
		if (a.State == paytype.AttemptOpen || payable) && len(subjects) < mostAskedByVisitor {
			subjects = append(subjects, a.Subject)
		}
	}
	return subjects
}

// linkExpires is [Order.Expires] for an order with a link. A part that is on its way to
// the app may be the last, and the provider must have been heard about every attempt.
func (o Order) linkExpires(now time.Time) bool {
	undecided := func(p Payment) bool { return p.State == paytype.StateReceived || (p.Kept() && !o.begun()) }
	return o.linkLasts() && o.Link.past(now) && !slices.ContainsFunc(o.Payments, undecided) && !slices.ContainsFunc(o.Attempts, o.unheard)
}

// NextLookAtLink returns when to ask again whether an order expires, or zero for never.
// Past the date, the waits double.
func (o Order) NextLookAtLink(now time.Time) time.Time {
	switch {
	case !o.linkLasts():
		return time.Time{}
	case o.Link.past(now):
		return now.Add(max(now.Sub(o.Link.ExpiresAt), 10*time.Second))
	default:
		return o.Link.ExpiresAt
	}
}

// CutShort returns the attempts whose window the link's date has ended before their provider's.
func (o Order) CutShort() []Attempt {
	return slices.DeleteFunc(slices.Clone(o.Attempts), func(a Attempt) bool {
		return !o.Link.past(a.ExpiresAt) || !a.Started() || !a.Offered() || o.outcome(a) != ""
	})
}
