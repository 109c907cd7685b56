package sdk

import (
	"errors"
	"fmt"

	"github.com/payonce/payonce/sdk/internal/guard"
)

// interpret decides what an authentic request means: a claim, a hint, no
// payment, or a case for a person.
func (d *delivery) interpret() {
	outcome, err := d.readOutcome()
	if errors.Is(err, ErrUnsupported) {
		outcome.Ref, err = d.parseRef()
	}
	switch {
	case errors.Is(err, ErrNotPayment):
		d.decide(VerdictNotPayment, err)
	case err != nil:
		d.decide(VerdictUnreadable, err)
		ref, err := d.parseRef()
		if err != nil {
			ref = d.request.Declared
		}
		// If the payment can at least be named, the status API may settle it.
		if checkRef(ref) == nil {
			d.notice.Subject, d.notice.Hint = d.account.subject(ref), true
		}
	case final(outcome):
		d.notice.Subject, d.notice.Claim = d.account.subject(outcome.Ref), newClaim(outcome, d.account.Merchant, SourceWebhook)
		d.notice.Detail = string(outcome.Status)
	default:
		d.notice.Subject, d.notice.Hint = d.account.subject(outcome.Ref), true
		d.notice.Verdict = string(VerdictHint)
	}
}

func (d *delivery) readOutcome() (Transaction, error) {
	reader, ok := d.account.Provider.(OutcomeReader)
	if !ok {
		return Transaction{}, ErrUnsupported
	}
	return readChecked(d.request, reader.ReadOutcome, checkTransaction)
}

func (d *delivery) parseRef() (Ref, error) {
	return readChecked(d.request, d.account.Provider.ParseTransactionID, checkRef)
}

// readChecked calls an adapter's parser, and trusts neither its manners nor its result.
func readChecked[T Ref | Transaction](r *Request, read func(*Request) (T, error), check func(T) error) (T, error) {
	var result T
	err := guard.Recover(func() (err error) {
		if result, err = read(r); err != nil {
			return err
		}
		if err := check(result); err != nil {
			return fmt.Errorf("%w: %w", ErrMalformed, err)
		}
		return nil
	})
	if err != nil {
		var none T
		return none, err
	}
	return result, nil
}
