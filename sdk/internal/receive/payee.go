package receive

import (
	"context"
	"errors"

	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/text"
	"github.com/payonce/payonce/sdk/paytype"
)

const maxPayeeLength = 100

// readPayee files a webhook about money paid to someone else under the payment's
// names, so that support finds it.
func (d *delivery) readPayee(cause error) {
	d.payee, _ = errors.AsType[*paytype.PayeeError](cause)
	if d.payee != nil && rules.CheckRef(d.payee.Ref) == nil {
		d.notice.Subject = d.account.Subject(d.payee.Ref)
	}
}

// showPayee opens one case for each other payee, not for each payment: several
// merchants may rightly share a webhook address, and then one dismissal is enough.
func (rc *Receiver) showPayee(ctx context.Context, d *delivery) error {
	if d.payee == nil {
		return nil
	}
	return cases.Open(ctx, rc.Lookups, cases.Case{
		Finding: "payee:" + text.Clean(d.payee.Payee, maxPayeeLength), Subject: d.account.Subject(paytype.Ref{}),
		Kind: paytype.CaseDifference, Reason: paytype.ReasonOtherPayee, Detail: d.notice.Detail, Since: d.notice.At,
	})
}
