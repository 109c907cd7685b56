package reconcile

import (
	"fmt"

	"github.com/payonce/payonce/sdk/internal/valid"
)

// Refusal is a statement that is not kept, in parts that the console can translate.
type Refusal struct {
	Cause  Cause
	Values []string
}

// Cause is why a statement is refused.
type Cause string

const (
	otherLayout     Cause = "other_layout"
	otherAccount    Cause = "other_account"
	otherMerchant   Cause = "other_merchant"
	keptOnAccount   Cause = "kept_on_account"
	keptByMerchant  Cause = "kept_by_merchant"
	otherTime       Cause = "other_time"
	otherFee        Cause = "other_fee"
	otherRefund     Cause = "other_refund"
	otherType       Cause = "other_type"
	repeatedID      Cause = "repeated_id"
	noCurrency      Cause = "no_currency"
	tooManyRows     Cause = "too_many_rows"
	removedMeantime Cause = "removed"
)

const (
	chooseAccount = ": choose the account that it is for"
	orRemove      = ", or remove the statement that was kept there"
	removeWrong   = " in statement %s: if that one is wrong, remove it first"
)

var complaints = map[Cause]string{
	otherLayout:     "has the layout %s, which is from %s, and account %q is at %s" + chooseAccount,
	otherAccount:    "has the id %.60q, which is on record for account %[3]q and not for %[2]q" + chooseAccount,
	otherMerchant:   "has the id %.60q, which is on record for another merchant's account and not for %q" + chooseAccount,
	keptOnAccount:   "has the id %.60q, which is on record for account %[3]q and not for %[2]q" + chooseAccount + orRemove,
	keptByMerchant:  "has the id %.60q, which is on record for another merchant's account and not for %q" + chooseAccount + orRemove,
	otherTime:       "dates row %.60q %s, which is dated %s" + removeWrong + "; if not, check this one's time zone",
	otherFee:        "gives row %.60q a fee of %s, which is %s" + removeWrong,
	otherRefund:     "has the refund %.60q for %s, which is for %s" + removeWrong,
	otherType:       "gives row %.60q another type than it has" + removeWrong,
	repeatedID:      "has two rows with the id %.60q that differ in amount or time",
	noCurrency:      "names no currency, and account %q has had no payment to tell it: give the currency",
	tooManyRows:     "has over two million rows: export a shorter period",
	removedMeantime: "was removed while it was being kept",
}

func refuse(cause Cause, values ...string) error { return &Refusal{Cause: cause, Values: values} }

func (r *Refusal) Error() string { return r.Unwrap().Error() }

func (r *Refusal) Unwrap() error {
	values := make([]any, len(r.Values))
	for i, value := range r.Values {
		values[i] = value
	}
	return valid.Error("the statement", fmt.Sprintf(complaints[r.Cause], values...))
}
