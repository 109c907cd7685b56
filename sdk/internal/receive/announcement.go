package receive

import (
	"encoding/json"
	"errors"

	"github.com/payonce/payonce/sdk/internal/guard"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

var (
	errLedgerOn  = errors.New("money came in; the provider's ledger says how much, and whether it is a checkout")
	errLedgerOff = errors.New("money came in that may belong to no checkout; without Account.ReadLedger, a person must confirm it")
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
		return
	}
	d.decide(paytype.VerdictAnnounced, errLedgerOff)
	if announcer, ok := hinter.(paytype.LedgerAnnouncer); ok {
		// A description that cannot be read leaves the id, which becomes a case too.
		_ = guard.Recover(func() error {
			row, err := announcer.ReadAnnouncedRow(d.request)
			if err != nil {
				return err
			}
			encoded, err := json.Marshal(row)
			d.notice.Announced = string(encoded)
			return err
		})
	}
}
