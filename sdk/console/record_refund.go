package console

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/payonce/payonce/sdk"
)

// recordKey returns the key of the payment's next recorded refund. It changes with
// each refund, so forms that showed the same refunds record one between them, even
// if they are sent at once.
func (p paymentView) recordKey() string {
	n := len(p.Refunds) + 1
	for _, r := range p.Refunds {
		// A record that settles a known refund adds only its key.
		if r.Key != "" {
			n++
		}
	}
	return "console-" + strconv.Itoa(n)
}

// madeBy reports whether a refund is what this very record left. One that was
// requested keeps its own author.
func madeBy(record sdk.RefundRecord, r sdk.Refund) bool {
	return r.Key == record.Key && r.Amount == *record.Amount && r.OutsideProvider == record.OutsideProvider &&
		(r.Source == sdk.RefundRequested || (r.By == record.By && r.Why == record.Why))
}

// recordRefund offers to put on record that money has gone back. Where that may be
// on record already, the person is shown it and chooses.
func (v *visit) recordRefund() error {
	page, err := v.refundPage(ActionRecordRefund)
	if err != nil {
		return err
	}
	p, f := page.Payment, page.Form
	f.URL = v.with("form", p.recordKey())
	record := sdk.RefundRecord{Account: p.AccountKey, TransactionID: p.TransactionID, Key: cmp.Or(v.param("form"), paymentView{}.recordKey())}
	record.Amount = f.amount(f.required("refunded", ""), cmp.Or(p.Amount.Currency, p.DeclaredAmount.Currency, "XOF"))
	record.OutsideProvider = f.choice("channel", "provider", "outside") == "outside"
	record.Decision = f.decision()
	if !f.ready() {
		// Until the person has been asked, the form stays as old as it was.
		if f.posted {
			f.URL = v.with("", "")
		}
		return f.show("refund", page)
	}
	if i := slices.IndexFunc(p.Refunds, func(r sdk.Refund) bool { return madeBy(record, r) }); i >= 0 {
		return v.redirect(v.orderOf(p.Payment, "known", p.Refunds[i].ID))
	}

	stale, asked := record.Key != p.recordKey(), v.r.PostForm.Has("repeat")
	page.Earlier = slices.DeleteFunc(slices.Clone(p.Refunds), func(r sdk.Refund) bool {
		return r.RefundedAt.IsZero() || (!stale && !asked && r.Amount != *record.Amount)
	})
	if len(page.Earlier) > 0 {
		if v.r.PostForm.Get("repeat") == "same" {
			return v.redirect(v.orderOf(p.Payment, "known", page.Earlier[len(page.Earlier)-1].ID))
		}
		// "Another" counts only for the refunds that were shown with the question.
		f.ask("repeat", stale, "same", "another")
	}
	record.Key = p.recordKey()
	return v.sendRecord(page, record)
}

func (v *visit) sendRecord(page *refundPage, record sdk.RefundRecord) error {
	var made sdk.Refund
	done, err := page.Form.submit(func() (err error) {
		made, err = v.client.RecordRefund(v.r.Context(), record)
		return err
	})
	switch {
	case err != nil:
		return err
	case done && !made.Repeat:
		return v.redirect(page.Back)
	case done && made.Source == sdk.RefundFound && madeBy(record, made):
		return v.redirect(v.orderOf(page.Payment.Payment, "known", made.ID))
	}
	// A colleague's form may have taken the key since the refunds were read.
	if now, err := v.refundPage(ActionRecordRefund); err != nil {
		return err
	} else if now.Payment.recordKey() != record.Key {
		return v.recordRefund()
	}
	return page.Form.show("refund", page)
}

// refundStory says who put a refund on record, when and for how much.
func (l locale) refundStory(r sdk.Refund) string {
	if r.By == "" {
		return l.say("record.found", l.money(r.Amount), l.moment(r.RequestedAt))
	}
	return l.say("record.by", l.money(r.Amount), r.By, l.moment(r.RequestedAt), r.Why)
}
