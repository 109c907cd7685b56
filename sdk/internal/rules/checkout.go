package rules

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/payonce/payonce/sdk/internal/text"
	"github.com/payonce/payonce/sdk/paytype"
)

const (
	maxAttemptReference = 30

	// shortestLink is the least that a link must have left to be given out again.
	shortestLink = 2 * time.Minute
)

// AttemptReference returns a reference that every provider accepts, and that
// begins like the order's so that people recognise it on a statement.
func AttemptReference(order, random string) string {
	words := strings.FieldsFunc(strings.ToUpper(order), func(r rune) bool { return (r < 'A' || r > 'Z') && (r < '0' || r > '9') })
	prefix := strings.Join(words, "-")
	prefix = strings.TrimRight(prefix[:min(len(prefix), maxAttemptReference-len(random)-1)], "-")
	return strings.TrimLeft(prefix+"-"+random, "-")
}

// AttemptSuffixLength is how many letters of base32 end an attempt's reference.
const AttemptSuffixLength = 10

var attemptReference = regexp.MustCompile(fmt.Sprintf(`^([A-Z0-9]+-)*[A-Z2-7]{%d}$`, AttemptSuffixLength))

// IsAttemptReference reports whether [AttemptReference] could have made a reference.
func IsAttemptReference(reference string) bool { return attemptReference.MatchString(reference) }

// Start is what one call of Start asks for.
type Start struct {
	Amount paytype.Money

	// Total is the order's price in Amount's currency, if the caller names one.
	Total int64

	// LinkID is set if the call comes from a link's page.
	LinkID int64
}

func (r Start) price() paytype.Money {
	return paytype.Money{Minor: cmp.Or(r.Total, r.Amount.Minor), Currency: r.Amount.Currency}
}

// RefuseStart returns why a buyer must not be asked to pay.
func (d OrderSnapshot) RefuseStart(r Start, now time.Time) error {
	o := d.Policy.Foresee(d.Order).own()
	if err := cmp.Or(d.refusePaid(o), o.refuseEnded(now)); err != nil {
		return err
	}
	switch due := o.Due(); {
	case r.LinkID != 0:
		if err := d.refuseVisitor(o, r, now); err != nil {
			return err
		}
	case o.begun() && (r.Total == 0 || r.price() != due):
		return &paytype.FieldError{Field: "Total", Limit: fmt.Sprintf("must be %s, since the order is partly paid", due)}
	case d.linkOpen(now) && r.price() != due:
		return &paytype.FieldError{Field: "Total", Limit: fmt.Sprintf("or Amount must be %s, the price on the order's payment link", due)}
	case !o.begun():
		return nil
	}
	if left := o.Remaining(); r.Amount.Minor > left.Minor {
		return &paytype.FieldError{Field: "Amount", Limit: fmt.Sprintf("must be at most %s, which is what remains", left)}
	}
	return nil
}

// refusePaid returns [paytype.ErrAlreadyPaid] if the foreseen order may need no more money.
func (d OrderSnapshot) refusePaid(o Order) error {
	switch {
	case o.credited():
		return paytype.ErrAlreadyPaid
	case o.begun() && o.MarkedPaid:
		return fmt.Errorf("%w, and refunded: an order in parts is never opened again", paytype.ErrAlreadyPaid)
	case d.Unreadable || o.awaitsPerson():
		return fmt.Errorf("%w, or perhaps so: a payment waits for a person", paytype.ErrAlreadyPaid)
	default:
		return nil
	}
}

// AwaitsPerson reports whether money for the order, or perhaps so, waits for a decision.
func (d OrderSnapshot) AwaitsPerson() bool {
	return d.Unreadable || d.Policy.Foresee(d.Order).own().awaitsPerson()
}

func (o Order) refuseEnded(now time.Time) error {
	if o.begun() && (o.closed() || o.Link.past(now)) {
		return fmt.Errorf("%w: it is partly paid, and takes no more parts", paytype.ErrWithdrawn)
	}
	return nil
}

// Terms are how an order is to be paid. The zero Terms cancel it.
type Terms struct {
	Price   paytype.Money
	InParts bool
	LinkID  int64
}

// TermsOfStart returns the order's terms after a call that was not refused. The app's
// own call leaves behind a link that has ended.
func (d OrderSnapshot) TermsOfStart(r Start, now time.Time) Terms {
	terms := Terms{Price: r.price(), InParts: r.Total > r.Amount.Minor || (d.InParts() && r.Total == d.Total)}
	if d.linkOpen(now) {
		terms.Price, terms.InParts, terms.LinkID = d.Due(), terms.InParts || d.InParts(), d.Link.ID
	}
	return terms
}

// Has reports whether the order's row holds these terms already.
func (o Order) Has(t Terms) bool {
	return o.Link.ID == t.LinkID && o.InParts() == t.InParts && (!t.InParts || o.Due() == t.Price)
}

// RefuseCancel returns why an order cannot be withdrawn, if it cannot. One that is partly paid can.
func (d OrderSnapshot) RefuseCancel() error {
	switch o := d.Policy.Foresee(d.Order); {
	case o.Paid() || (o.KeepsMoney() && !o.begun()):
		return paytype.ErrAlreadyPaid
	case !o.declared():
		return fmt.Errorf("%w: it was never started or declared", paytype.ErrUnknownOrder)
	default:
		return nil
	}
}

// Serving returns the attempt that makes a new one needless: its link is still
// good, or its provider is being called.
func (o Order) Serving(wanted Attempt, now time.Time) (Attempt, bool) {
	for _, a := range slices.Backward(o.Attempts) {
		same := a.Started() && a.AccountKey == wanted.AccountKey && a.Money() == wanted.Money() && a.PayerHash == wanted.PayerHash
		good := a.Offered() && a.ClosedAt.IsZero() && !a.ExpiresAt.Before(o.Link.Until(now.Add(shortestLink))) && o.outcome(a) == ""
		if same && a.WithdrawnAt.IsZero() && (a.Creating || good) {
			return a, true
		}
	}
	return Attempt{}, false
}

// Withdraw returns the attempts to withdraw when the order takes new terms, and
// those of them to close at the provider. One part never withdraws another.
func (o Order) Withdraw(t Terms) (withdrawn, closed []Attempt) {
	if t.InParts && o.InParts() && o.Due() == t.Price {
		return nil, nil
	}
	stays := func(a Attempt) bool { return !a.WithdrawnAt.IsZero() || a.Money() == t.Price }
	return slices.DeleteFunc(slices.Clone(o.Attempts), stays), slices.DeleteFunc(o.Payable(), stays)
}

// Under returns the order as it is once it has taken new terms, as far as [Order.Serving] can tell.
func (o Order) Under(t Terms, now time.Time) Order {
	withdrawn, _ := o.Withdraw(t)
	o.Attempts = slices.Clone(o.Attempts)
	for i, a := range o.Attempts {
		if slices.Contains(withdrawn, a) {
			o.Attempts[i].WithdrawnAt = now
		}
	}
	if t.LinkID == 0 {
		o.Link = Link{}
	}
	return o
}

// CheckCreation returns why an adapter's result cannot be stored or given out.
func CheckCreation(c paytype.Creation) error {
	if c.URL == "" {
		return errors.New("the answer has no link")
	}
	if err := text.CheckKey(c.TransactionID); err != nil {
		return fmt.Errorf("the answer's transaction id %w", err)
	}
	return nil
}

// HashToken needs no salt: providers' tokens are long and random.
func HashToken(token string) string {
	if token == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}
