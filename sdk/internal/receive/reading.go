package receive

import (
	"errors"
	"fmt"

	"github.com/payonce/payonce/sdk/internal/claim"
	"github.com/payonce/payonce/sdk/internal/guard"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// interpret decides what an authentic request means: a claim, a hint, no
// payment, or a case for a person.
func (d *delivery) interpret() {
	outcome, err := d.readOutcome()
	if errors.Is(err, paytype.ErrUnsupported) {
		outcome.Ref, err = d.parseRef()
	}
	switch {
	case errors.Is(err, paytype.ErrNotPayment):
		d.decide(paytype.VerdictNotPayment, err)
		d.readAnnouncement()
		d.readPayee(err)
	case err != nil:
		d.decide(paytype.VerdictUnreadable, err)
		ref, err := d.parseRef()
		if err != nil {
			ref = d.request.Declared
		}
		// If the payment can at least be named, the status API may settle it.
		if rules.CheckRef(ref) == nil {
			d.notice.Subject, d.notice.Hint = d.account.Subject(ref), true
		}
	case rules.Final(outcome) && d.account.Believes(outcome.Status):
		d.notice.Subject, d.notice.Claim = d.account.Subject(outcome.Ref), claim.New(outcome, d.account.Stamp(), paytype.SourceWebhook)
		d.notice.Detail = string(outcome.Status)
	default:
		d.notice.Subject, d.notice.Hint = d.account.Subject(outcome.Ref), true
		d.notice.Verdict = paytype.VerdictHint
	}
}

func (d *delivery) readOutcome() (paytype.Transaction, error) {
	reader, ok := d.account.Provider.(paytype.OutcomeReader)
	if !ok {
		return paytype.Transaction{}, paytype.ErrUnsupported
	}
	return readChecked(d.request, reader.ReadOutcome, rules.CheckTransaction)
}

func (d *delivery) parseRef() (paytype.Ref, error) {
	return readChecked(d.request, d.account.Provider.ParseTransactionID, rules.CheckRef)
}

// readChecked calls an adapter's parser, and trusts neither its manners nor its result.
func readChecked[T paytype.Ref | paytype.Transaction](r *paytype.Request, read func(*paytype.Request) (T, error), check func(T) error) (T, error) {
	var result T
	err := guard.Recover(func() (err error) {
		if result, err = read(r); err != nil {
			return err
		}
		if err := check(result); err != nil {
			return fmt.Errorf("%w: %w", paytype.ErrMalformed, err)
		}
		return nil
	})
	if err != nil {
		var none T
		return none, err
	}
	return result, nil
}
