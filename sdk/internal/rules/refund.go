package rules

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/payonce/payonce/sdk/paytype"
)

// Refund is money that went back, or is reserved to. Its table describes the fields.
type Refund struct {
	ID        int64
	PaymentID int64
	Number    int
	PublicID  string
	Subject
	Merchant string
	Test     bool

	Source      paytype.RefundSource
	State       paytype.RefundState
	Key         string
	LedgerID    string
	Outside     bool
	RequestKeys string

	Amount      int64
	Currency    string
	Kept        int64
	AfterCredit bool

	Actor, Why, Detail string
	Calls, Doubts      int

	Suspended      paytype.State
	SuspendedError string

	// RefundedAt is set once the money is known to have gone back.
	RequestedAt, RefundedAt time.Time

	// ListedAt and ReturnedFee are from the row that LedgerID names.
	ListedAt    time.Time
	ReturnedFee int64
}

// CountedAt returns the time at which a refund counts: when it went back, by its row
// if it has one, or else when it was asked for.
func (r Refund) CountedAt() time.Time { return cmp.Or(r.ListedAt, r.RefundedAt, r.RequestedAt) }

// Money returns the refund's amount.
func (r Refund) Money() paytype.Money { return paytype.Money{Minor: r.Amount, Currency: r.Currency} }

// Open reports whether the refund reserves its sum and has not ended.
func (r Refund) Open() bool {
	return r.State == paytype.RefundPending || r.State == paytype.RefundUnanswered
}

// wentBack keeps the first time that was learned.
func (r Refund) wentBack(at time.Time) Refund {
	if r.State == paytype.RefundRefused {
		r.State = paytype.RefundPending
	}
	r.RefundedAt, r.Detail = cmp.Or(r.RefundedAt, at), ""
	return r
}

// Refundable is a payment and its refunds, oldest first.
type Refundable struct {
	Payment Payment
	Refunds []Refund
}

// Priced returns a payment with the amount that a worker will give it, where its
// provider reports none and no credit or hold has been committed.
func (o Order) Priced(p Payment) Payment {
	complete := o.Complete(p)
	p.Amount, p.Currency, p.AmountUnverified = complete.Amount, complete.Currency, complete.AmountUnverified
	return p
}

// Left returns what is neither refunded nor reserved.
func (b Refundable) Left() int64 {
	left := b.Payment.Amount
	for _, r := range b.Refunds {
		if r.State != paytype.RefundRefused {
			left -= r.Amount
		}
	}
	return left
}

// Find returns the oldest refund that fits.
func (b Refundable) Find(fits func(Refund) bool) (Refund, bool) {
	if i := slices.IndexFunc(b.Refunds, fits); i >= 0 {
		return b.Refunds[i], true
	}
	return Refund{}, false
}

// Keep adds a refund, or replaces what it was before.
func (b *Refundable) Keep(r Refund) {
	if i := slices.IndexFunc(b.Refunds, func(was Refund) bool { return was.Number == r.Number }); i >= 0 {
		b.Refunds[i] = r
	} else {
		b.Refunds = append(b.Refunds, r)
	}
}

// Knows reports whether r tells nothing new of the money: it stands as it did.
func (b Refundable) Knows(r Refund) bool {
	_, known := b.Find(func(was Refund) bool {
		return was.Number == r.Number && was.State == r.State && was.RefundedAt.Equal(r.RefundedAt)
	})
	return known
}

// Requested returns the refund that the provider was asked for. A payment has at most one.
func (b Refundable) Requested() (Refund, bool) {
	return b.Find(func(r Refund) bool { return r.Source == paytype.RefundRequested })
}

// newRefund makes its id from the facts alone, so that a refund which a restore has
// erased gets the same one, however it is learnt of again.
func (b Refundable) newRefund(source paytype.RefundSource, amount paytype.Money, outside bool, now time.Time) Refund {
	p, place := b.Payment, 1
	for _, r := range b.Refunds {
		if r.State != paytype.RefundRefused && r.Amount == amount.Minor && r.Outside == outside {
			place++
		}
	}
	id := sha256.Sum256(fmt.Appendf(nil, "%x %x %d %t %d", p.AccountKey, p.TransactionID, amount.Minor, outside, place))
	return Refund{
		PaymentID: p.ID, Number: len(b.Refunds) + 1, PublicID: fmt.Sprintf("rf_%x", id[:12]), Subject: p.Subject, Merchant: p.Merchant, Test: p.Test,
		Source: source, State: paytype.RefundPending, Amount: amount.Minor, Currency: amount.Currency, Outside: outside, RequestedAt: now,
	}
}

// wentBack returns a refund that was made without a call. If it is the one that the
// provider refused before, it is that refund still, since it has its id.
func (b Refundable) wentBack(r Refund, at time.Time) Refund {
	if refused, found := b.Requested(); found && refused.State == paytype.RefundRefused && !r.Outside && r.Amount == refused.Amount {
		refused.Key, refused.LedgerID, refused.Actor, refused.Why = r.Key, r.LedgerID, r.Actor, r.Why
		r = refused
	}
	return r.wentBack(at)
}

func (b Refundable) money(minor int64) paytype.Money {
	return paytype.Money{Minor: minor, Currency: b.Payment.Currency}
}

func (b Refundable) refusal(format string, args ...any) error {
	return fmt.Errorf("payment %.80q %w: %s", b.Payment.TransactionID, paytype.ErrNotRefundable, fmt.Sprintf(format, args...))
}

func (b Refundable) checkPaid() error {
	if b.Payment.Status != paytype.StatusSucceeded {
		return b.refusal("it is %s, and no money is known to have come", b.Payment.State)
	}
	if b.Payment.Repeats() {
		return b.refusal("it is probably the same money as transaction %.80q; if it is other money, release it first", b.Payment.SameAs)
	}
	return nil
}

// Request returns the refund of a whole payment at the provider. One that is under
// way or done comes back as it is, and one that is unanswered or refused starts over,
// unless it was asked for under this key before.
func (b Refundable) Request(key, by, why string, now time.Time) (Refund, error) {
	was, _ := b.Requested()
	switch named, found := b.Named(key); {
	case was.requestedUnder(key):
		return was, nil
	case found:
		return Refund{}, b.refusal("the key %.80q names a refund of %s that was recorded; give a new key for a request", key, named.Money())
	}
	r, err := b.request(by, why, now)
	if r.RequestKeys = was.RequestKeys; key != "" {
		r.RequestKeys += KeyDigest(key) + " "
	}
	return r, err
}

// KeyDigest is how RequestKeys lists a key.
func KeyDigest(key string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(key))) }

func (r Refund) requestedUnder(key string) bool {
	return key != "" && slices.Contains(strings.Fields(r.RequestKeys), KeyDigest(key))
}

// Named returns the refund that was requested or recorded under a key.
func (b Refundable) Named(key string) (Refund, bool) {
	return b.Find(func(r Refund) bool { return key != "" && (r.Key == key || r.requestedUnder(key)) })
}

func (b Refundable) request(by, why string, now time.Time) (Refund, error) {
	r, found := b.Requested()
	switch err := b.checkPaid(); {
	case err != nil:
		return Refund{}, err
	case r.State == paytype.RefundUnanswered:
		return r.Repeated(), nil
	case found && r.State != paytype.RefundRefused:
		return r, nil
	case b.Payment.Amount == 0:
		return Refund{}, b.refusal("its amount is unknown or zero; refund it in the provider's portal, and record that")
	case b.Left() == 0:
		return Refund{}, b.refusal("all of it has gone back already")
	case b.Left() < b.Payment.Amount:
		return Refund{}, b.refusal("part of it has gone back, and the provider refunds only whole payments; pay the other %s another way, and record that", b.money(b.Left()))
	}
	next := b.newRefund(paytype.RefundRequested, b.money(b.Payment.Amount), false, now)
	if found {
		next.ID, next.Number, next.PublicID = r.ID, r.Number, r.PublicID
	}
	next.Actor, next.Why = by, why
	return next, nil
}

// DefaultKey is that of a record which names none.
const DefaultKey = "default"

// Record is a person's word that money went back.
type Record struct {
	Key     string
	Outside bool
	By, Why string

	// Amount is nil for all that is left.
	Amount *paytype.Money
}

// Record returns the refund that a person's word describes. A refund that a call
// or the ledger has already brought to light is not counted again.
func (b Refundable) Record(word Record, now time.Time) (Refund, error) {
	if err := b.checkPaid(); err != nil {
		return Refund{}, err
	}
	left, currency := b.Left(), b.Payment.Currency
	describes := func(r Refund) bool {
		if word.Amount == nil {
			return r.Outside == word.Outside && left == 0
		}
		return r.Outside == word.Outside && *word.Amount == r.Money()
	}
	// Without a key, only the same person can be repeating themselves.
	repeats := func(r Refund) bool {
		return describes(r) && (r.Actor == word.By || r.Source == paytype.RefundRequested)
	}
	if r, found := b.Named(word.Key); found {
		switch {
		case r.Key != word.Key:
			return Refund{}, b.refusal("the key %.80q names a request to the provider; give a new key for a record", word.Key)
		case word.Key == DefaultKey && !repeats(r):
			return Refund{}, b.needsKey(r)
		case !describes(r):
			return Refund{}, b.refusal("the key %.80q names another refund, of %s; give a new key for a further one", word.Key, r.Money())
		}
		return r, nil
	}
	unclaimed := func(r Refund) bool {
		return r.Key == "" && describes(r) && (r.State == paytype.RefundUnanswered || r.Source == paytype.RefundFound)
	}
	if r, found := b.Find(unclaimed); found {
		r.Key, r.Actor, r.Why = word.Key, cmp.Or(r.Actor, word.By), cmp.Or(r.Why, word.Why)
		return r.wentBack(now), nil
	}
	// A refund that was requested is of the whole payment, so none can follow it.
	earlier := func(r Refund) bool { return !r.RefundedAt.IsZero() && r.Source != paytype.RefundRequested }
	if first, found := b.Find(earlier); found && word.Key == DefaultKey {
		if r, found := b.Find(func(r Refund) bool { return earlier(r) && repeats(r) }); found {
			return r, nil
		}
		return Refund{}, b.needsKey(first)
	}

	amount := *cmp.Or(word.Amount, new(b.money(left)))
	switch requested, _ := b.Requested(); {
	case requested.Open():
		return Refund{}, b.refusal("a refund of all of it is under way at the provider")
	case currency == "" && b.Payment.State == paytype.StateReceived:
		return Refund{}, b.refusal("its amount is not known yet; try again once a worker has credited or held it")
	case currency == "" && word.Amount == nil:
		return Refund{}, b.refusal("its amount is unknown; give the amount that went back, which is taken for the whole")
	case currency == "" && len(b.Refunds) == 0:
	case left <= 0:
		return Refund{}, b.refusal("nothing is left of it")
	case amount.Currency != currency || amount.Minor > left:
		return Refund{}, b.refusal("%s is asked, and %s is left", amount, b.money(left))
	}
	r := b.newRefund(paytype.RefundRecorded, amount, word.Outside, now)
	r.Key, r.Actor, r.Why = word.Key, word.By, word.Why
	return b.wentBack(r, now), nil
}

func (b Refundable) needsKey(first Refund) error {
	who := first.Actor + " recorded"
	if first.Actor == "" {
		who = "the provider lists"
	}
	return b.refusal("%s a refund of %s on %s; if this is a further one, give it a key", who, first.Money(), first.RefundedAt.UTC().Format("2006-01-02 at 15:04 UTC"))
}

// Apply returns a payment and one of its refunds once each has followed the other.
// A refund waits for a payment that is on its way to the success handler.
func Apply(p Payment, r Refund) (Payment, Refund) {
	if r.State == paytype.RefundDone || p.State == paytype.StateReceived {
		return p, r
	}
	if p.State == paytype.StateRefunding {
		p.State = r.Suspended
	}
	switch {
	case !r.RefundedAt.IsZero():
		if p.Currency == "" {
			p.Amount, p.Currency, p.AmountUnverified = r.Amount, r.Currency, true
		}
		p.Refunded += r.Amount
		r.State, r.Kept = paytype.RefundDone, p.Amount-p.Refunded
		r.AfterCredit = p.State == paytype.StateCredited && p.Source != paytype.SourceImport
		if r.Kept == 0 && p.State != paytype.StateCredited {
			p.State = paytype.StateRefunded
		} else if r.Kept == 0 && p.Reason != "" {
			p = Dismissed(p)
		}
	case r.Open() && p.State != paytype.StateCredited:
		r.Suspended, p.State = p.State, paytype.StateRefunding
	}
	return p, r
}

// ToCredit returns a payment as the success handler sees it: less what went back before.
func ToCredit(p Payment) Payment {
	p.Amount, p.Refunded = p.Amount-p.Refunded, 0
	return p
}

// Credited returns what the success handler was given of a payment.
func Credited(p Payment, refunds []Refund) int64 {
	if p.Source == paytype.SourceImport {
		return p.Amount
	}
	for _, r := range refunds {
		if r.PaymentID == p.ID && r.State == paytype.RefundDone && !r.AfterCredit {
			p.Amount -= r.Amount
		}
	}
	return p.Amount
}
