package settle

import (
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/store"
	"github.com/payonce/payonce/sdk/paytype"
)

// WithDeclaration returns the payment completed by what was declared.
func WithDeclaration(locked store.LockedPayment) store.Payment {
	p := locked.Payment
	if locked.Match == store.MatchNone {
		return p
	}
	p.Reference = locked.DeclarationRef
	p.DeclaredAmount, p.DeclaredCurrency = locked.DeclarationAmount, locked.DeclarationCurrency
	// Only a declaration of this very transaction says what it was created for.
	if p.Currency == "" && locked.Match == store.MatchID {
		p.Amount, p.Currency, p.AmountUnverified = p.DeclaredAmount, p.DeclaredCurrency, true
	}
	return p
}

func amountDiffers(p store.Payment) bool {
	return p.DeclaredCurrency != "" && (p.Amount != p.DeclaredAmount || p.Currency != p.DeclaredCurrency)
}

// HoldReason returns why a success must wait for a person, or "".
//
// A release overrules what the person was shown. That includes the amount in
// every case, but not that the order has been paid in the meantime.
func HoldReason(c rules.Policy, locked store.LockedPayment) paytype.Reason {
	p := WithDeclaration(locked)
	switch {
	case locked.OrderPaid && !c.AllowSeveralPayments && p.Waived != paytype.ReasonOrderAlreadyPaid:
		return paytype.ReasonOrderAlreadyPaid
	case p.Currency == "":
		return paytype.ReasonNoAmount
	case p.Waived != "":
		return ""
	case amountDiffers(p):
		return paytype.ReasonAmountDiffers
	case locked.Match == store.MatchNone && c.HoldUndeclared:
		return paytype.ReasonUndeclared
	default:
		return ""
	}
}

// flagReason returns what a declaration that came after the credit contradicts, or "".
func flagReason(c rules.Policy, locked store.LockedPayment) paytype.Reason {
	p := WithDeclaration(locked)
	switch {
	case p.Reference != locked.Reference && locked.OrderPaid && !c.AllowSeveralPayments:
		return paytype.ReasonOrderAlreadyPaid
	case amountDiffers(p):
		return paytype.ReasonAmountDiffers
	case p.Reference != locked.Reference:
		return paytype.ReasonReferenceDiffers
	default:
		return ""
	}
}
