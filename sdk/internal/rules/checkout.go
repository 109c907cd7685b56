package rules

import (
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

// RefuseStart returns [paytype.ErrAlreadyPaid] if a buyer must not be asked to pay.
func (d OrderSnapshot) RefuseStart() error {
	switch foreseen := d.Policy.Foresee(d.Order).own(); {
	case foreseen.credited():
		return paytype.ErrAlreadyPaid
	case d.Unreadable || foreseen.awaitsPerson():
		return fmt.Errorf("%w, or perhaps so: a payment waits for a person", paytype.ErrAlreadyPaid)
	default:
		return nil
	}
}

// RefuseCancel returns why an order cannot be withdrawn, if it cannot.
func (o Order) RefuseCancel() error {
	switch {
	case o.Paid() || slices.ContainsFunc(o.own().Payments, Payment.Kept):
		return paytype.ErrAlreadyPaid
	case len(o.Attempts) == 0:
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
		good := a.Offered() && a.ClosedAt.IsZero() && a.ExpiresAt.Sub(now) >= shortestLink && o.outcome(a) == ""
		if same && a.WithdrawnAt.IsZero() && (a.Creating || good) {
			return a, true
		}
	}
	return Attempt{}, false
}

// Withdraw returns the attempts to withdraw when the order's price becomes price,
// and those of them to close at the provider. Cancelling is a zero price.
func (o Order) Withdraw(price paytype.Money) (withdrawn, closed []Attempt) {
	stays := func(a Attempt) bool { return !a.WithdrawnAt.IsZero() || a.Money() == price }
	return slices.DeleteFunc(slices.Clone(o.Attempts), stays), slices.DeleteFunc(o.Payable(), stays)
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
