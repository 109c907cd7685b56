package receive

import (
	"errors"

	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

var (
	errLedgerOn  = errors.New("money came in; the provider's ledger says how much, and whether it is a checkout")
	errLedgerOff = errors.New("money came in that may belong to no checkout, and the account's ledger is off: " +
		"set Account.ReadLedger to have such payments held, and reconcile a statement for this one")
)

// readAnnouncement files a webhook that names a row of the ledger under the row's id.
// It claims nothing, since the row may repeat a checkout.
func (d *delivery) readAnnouncement() {
	hinter, ok := d.account.Provider.(paytype.LedgerHinter)
	if !ok {
		return
	}
	ref, err := readChecked(d.request, func(r *paytype.Request) (paytype.Ref, error) {
		id, err := hinter.ReadLedgerHint(r)
		return paytype.Ref{TransactionID: id}, err
	}, rules.CheckRef)
	if err != nil {
		return
	}
	d.notice.Subject = d.account.Subject(ref)
	if d.account.ReadLedger {
		d.decide(paytype.VerdictAnnounced, errLedgerOn)
	} else {
		d.decide(paytype.VerdictAnnounced, errLedgerOff)
	}
}
